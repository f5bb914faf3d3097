package expression_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/pattern"
)

var table, values = func() (*row.Table, row.Row) {
	present := func(text string) row.Value { return row.Value{Text: []byte(text), State: row.Present} }
	null := row.Value{State: row.Null}
	t, r := new(row.Table), row.Row(nil)
	for _, c := range []struct {
		column row.Column
		value  row.Value
	}{
		{row.Column{Name: "ID", Kind: row.Integer, Bits: 32}, present("42")},
		{row.Column{Name: "small", Kind: row.Integer, Bits: 64, Unsigned: true}, present("35")},
		{row.Column{Name: "huge", Kind: row.Integer, Bits: 64, Unsigned: true}, present("18446744073709551610")},
		{row.Column{Name: "padded", Kind: row.Integer, Bits: 32, Unsigned: true, Zerofill: 5}, present("00017")},
		{row.Column{Name: "price", Kind: row.Decimal, Length: 8, Scale: 2}, present("19.90")},
		{row.Column{Name: "wide", Kind: row.Decimal, Length: 25}, present("1234567890123456789012345")},
		{row.Column{Name: "score", Kind: row.Float, Bits: 32}, present("0.1")},
		{row.Column{Name: "flag", Kind: row.BitField, Length: 1}, present("\x01")},
		{row.Column{Name: "sku", Kind: row.Text, Length: 20}, present(" Éa b/c~ ")},
		{row.Column{Name: "type", Kind: row.Enum, Labels: []string{"Book", "Pen"}}, present("Book")},
		{row.Column{Name: "namespace", Kind: row.LongText}, present("n")},
		{row.Column{Name: "unit price", Kind: row.Integer, Bits: 32}, present("3")},
		{row.Column{Name: "größe", Kind: row.Integer, Bits: 32}, present("4")},
		{row.Column{Name: "guid", Kind: row.FixedBytes, Length: 16}, present("\x10\x26\xba\xba\x6c\xcd\x78\x0c\x95\x64\x5b\x8c\x65\x60\x24\xdb")},
		{row.Column{Name: "at", Kind: row.DateTime, Scale: 3}, present("2025-01-01 02:03:04.500")},
		{row.Column{Name: "day", Kind: row.Date}, present("2024-12-30")},
		{row.Column{Name: "never", Kind: row.Date}, present("0000-00-00")},
		{row.Column{Name: "doc", Kind: row.JSON}, present(`{"n": 9007199254740993, "p": 1.50, "nil": null, "tags": ["a", "b"], "user": {"name": "Bo"}}`)},
		{row.Column{Name: "maria", Kind: row.LongText}, present(`{"slug":"x"}`)},
		{row.Column{Name: "nothing", Kind: row.Text, Length: 9}, null},
		{row.Column{Name: "nobody", Kind: row.Integer, Bits: 32}, null},
		{row.Column{Name: "nodoc", Kind: row.JSON}, null},
		{row.Column{Name: "absent", Kind: row.Integer, Bits: 32}, row.Value{State: row.Absent}},
		{row.Column{Name: "garbled", Kind: row.JSON}, row.Value{State: row.Unreadable}},
	} {
		t.Columns, r = append(t.Columns, c.column), append(r, c.value)
	}
	return t, r
}()

func text(t *testing.T, source string) (*expression.Expression, string, error) {
	e, err := expression.CompileText(source)
	require.NoError(t, err)
	require.NoError(t, e.Check(table))
	result, err := e.Bind(table).Append(nil, values)
	return e, string(result), err
}

func TestText(t *testing.T) {
	for source, want := range map[string]string{
		"id % 16": "10", "Id + 1": "43", "id / 5": "8", "id * 1.5": "63.0", "-id": "-42", "padded + 1": "18",
		"small % 16": "3", "small % 16u": "3", "small - 40": "-5", "huge % 16": "10", "huge / 1000": "18446744073709551",
		"price * 100": "1990.00", "int(price * 100)": "1990", "price + 1": "20.90", "price / 3": "6.633333", "-price": "-19.90",
		"double(price)": "19.9", "uint(id) + 1u": "43", "wide + 1": "1234567890123456789012346", "price % 2": "1.90",
		"`unit price` * größe": "12", "namespace + type": "nBook", "'{' + \"}\" + 'if'": "{}if",

		// Where text is wanted, a column keeps its spelling.
		"string(price)": "19.90", "string(padded)": "00017", "string(at)": "2025-01-01 02:03:04.500",
		"id > 1 ? day : never": "2024-12-30", "coalesce(never, day)": "0000-00-00", "hex(flag)": "01",

		"lower(trim(sku))": "éa b/c~", "upper(sku)": " ÉA B/C~ ", "lower(type)": "book", "lpad(id, 6, '0')": "000042",
		"sku.trim().substring(0, 2).replace('a', '-')": "É-", "size(sku)": "9", "'%d-%s'.format([id, type])": "42-Book",
		"urlencode(sku)": "+%C3%89a+b%2Fc~+", "rawurlencode(sku)": "%20%C3%89a%20b%2Fc~%20",
		"upper(hex(guid))": "1026BABA6CCD780C95645B8C656024DB", "unhex('6162')": "ab",
		"uuid(guid)": "1026baba-6ccd-780c-9564-5b8c656024db", "uuidSwapped(guid)": "6ccd780c-baba-1026-9564-5b8c656024db",
		"base64(guid)": "ECa6umzNeAyVZFuMZWAk2w==", "base64url('??>>?')": "Pz8-Pj8", "base64.encode(guid)": "ECa6umzNeAyVZFuMZWAk2w==",
		"md5(id)": "a1d0c6e83f027327d8461063f4ac58a6", "sha1(id)": "92cfceb39d57d914ed8b14d0e37643de0797ae56",
		"sha256(id)":                 "73475cb40a568e8da8a045ced110137e159f890ac4da883b6b17dc651b3a8049",
		"sha512('').substring(0, 8)": "cf83e135", "crc32('MySQL')": "3259397556", "guid + b'\\xff'": string(values[13].Text) + "\xff",

		"formatTime(at, '%Y%m%d%H%M%S%f')": "20250101020304500000", "formatTime(day, '%G-W%V %j %a %b %y%%')": "2025-W01 365 Mon Dec 24%",
		"formatTime(at, '%d %H:%M %z', 'America/Denver')": "31 19:03 -0700", "formatTime(at, '%H.%L', '+08:00')": "10.500",
		"unix(at)": "1735696984", "unixMilli(at)": "1735696984500", "unix(fromZone(at, 'Asia/Tokyo'))": "1735664584",
		"at.getFullYear()": "2025", "day + duration('36h')": "2024-12-31 12:00:00",

		"doc.user.name": "Bo", "doc.n": "9007199254740993", "doc.p": "1.50", "doc['tags'][1]": "b", "maria.slug": "x",
		"json(maria).slug": "x", "doc.tags.map(t, upper(t)).join('+')": "A+B", "lower(doc.?user.name)": "bo",
		"doc.?colour.orValue('none')": "none", "nodoc.?colour.orValue('none')": "none", "cel.bind(n, id + 1, n * n)": "1849",

		"coalesce(nothing, 'none')": "none", "coalesce(lower(nothing), nobody + 1 == null)": "true", "nobody == null ? 0 : nobody": "0",
		"id > 1 ? 1 : absent": "1", "id > 1 ? 'a' : null": "a", "doc.user.?name.orValue(0)": "Bo", "id > 1 ? doc.user.name : 0": "Bo",
		"[doc.user.name, 1][0]": "Bo",
	} {
		t.Run(source, func(t *testing.T) {
			e, got, err := text(t, source)
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.True(t, pattern.Fits(e.Shape(table), got), "its shape")
			require.True(t, pattern.Fits(e.Shape(nil), got), "its shape without types")
		})
	}
}

func TestNoText(t *testing.T) {
	for want, sources := range map[error][]string{
		expression.ErrNull: {
			"lower(nothing)", "nobody + 1", "md5('a' + nothing)", "nothing.trim()", "nobody > 1 ? 'a' : 'b'", "id > 1 ? null : nothing",
			"doc.nil", "doc.?colour", "lower(doc.?colour)", "nodoc.a.b", "nodoc.map(x, x).join()", "absent + nobody",
		},
		expression.ErrUnknown: {"absent + 1", "coalesce(absent, 0)", "garbled.a", "garbled.?a", "absent == null ? 1 : 2", "dropped + 1"},
		expression.ErrCost: {
			"cel.bind(l, [1,2,3,4,5,6,7,8,9,10], size(l.map(a, l.map(b, l.map(c, l.map(d, l.map(e, l.map(f, id))))))))",
			"sku" + strings.Repeat(".replace('', 'aaaaaaaaa')", 12),
		},
	} {
		for _, source := range sources {
			t.Run(source, func(t *testing.T) {
				_, _, err := text(t, source)
				require.ErrorIs(t, err, want)
			})
		}
	}
	for _, source := range []string{
		"1 / (id - 42)", "price / 0", "doc.colour", "sku.a", "doc.tags", "unix(never)", "uuid(sku)", "jdkLong(huge)",
		"coalesce(nothing, 1 / (id - 42))", "lpad(id, 1000, '0')", "doc.n == 'a'",
	} {
		t.Run(source, func(t *testing.T) {
			_, _, err := text(t, source)
			require.Error(t, err)
			require.NotErrorIs(t, err, expression.ErrNull, "a failure must not pass for the lack of a key")
		})
	}
}

func TestTests(t *testing.T) {
	for source, want := range map[string]bool{
		"price == 19.9": true, "19.9 == price": true, "20 > price": true, "price >= 20u": false, "price in [1, 19.90]": true,
		"price != 0 && price != 9.99": true, "huge > 0": true, "huge == 18446744073709551610u": true, "small == 35": true,
		"wide > huge": true, "score == 0.1": true, "score < 1": true, "flag == 1": true, "padded == 17": true,
		"type != 'Pen'": true, "type in ['Pen']": false, "sku.contains('b/')": true, "namespace.matches('^n$')": true,
		"at > timestamp('2025-01-01T00:00:00Z')": true, "day < at": true,
		"nothing == null": true, "nothing != 'draft'": true, "nothing in ['a']": false, "at == null": false, "lower(nothing) == 'a'": false,
		"has(doc.user)": true, "has(nodoc.user)": false, "'a' in doc.tags": true, "'slug' in maria": true, "doc.tags.exists(t, t == 'c')": false,
		"id == 0 && absent == 1": false, "absent == 1 || id == 42": true,
	} {
		t.Run(source, func(t *testing.T) {
			e, err := expression.CompileTest(source)
			require.NoError(t, err)
			require.NoError(t, e.Check(table))
			got, err := e.Bind(table).Test(values)
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

// Were any of these false, a rule would ignore changes in silence.
func TestMistypedTestsAreNotEvaluable(t *testing.T) {
	for _, source := range []string{"id == '42'", "small == '35'", "id in ['42']", "type == 1", "day == '2024-12-30'", "flag", "guid == 'a'"} {
		t.Run(source, func(t *testing.T) {
			e, err := expression.CompileTest(source)
			require.NoError(t, err)
			require.Error(t, e.Check(table))
			_, err = e.Bind(table).Test(values)
			require.Error(t, err)
		})
	}
}

func TestRefusedWithoutATable(t *testing.T) {
	for source, want := range map[string]string{
		"id +":                                 "Syntax error",
		"lowr(sku)":                            "'lowr'",
		"md5()":                                "no matching overload",
		"[id]":                                 "a list or map",
		"formatTime(at, '%Q')":                 "time format",
		"formatTime(at, '%')":                  "time format",
		"formatTime(at, '%Y', 'Mars/Olympus')": "unknown time zone",
		"fromZone(at, 'Local')":                "unknown time zone",
		"id" + strings.Repeat(" + 1", 600):     "the limit is 2048",
	} {
		_, err := expression.CompileText(source)
		require.ErrorContains(t, err, want)
	}
}
