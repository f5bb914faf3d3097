package expression_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// pair has the columns a and b.
func pair(a, b row.Kind) *row.Table {
	return &row.Table{Columns: []row.Column{{Name: "a", Kind: a}, {Name: "b", Kind: b}}}
}

func rowOf(texts ...string) (values row.Row) {
	for _, text := range texts {
		values = append(values, row.Value{Text: []byte(text), State: row.Present})
	}
	return values
}

func bound(t testing.TB, source string, table *row.Table) *expression.Evaluator {
	e, err := expression.CompileDocument(source)
	require.NoError(t, err)
	return e.Bind(table)
}

// A sweep finds a key only if it fits its shape.
func FuzzExpression(f *testing.F) {
	for _, source := range []string{
		"price * 100 % 7", "`unit price` * größe", "'{' + \"}\" + r'''if'''", "id > 1 ? day : never", "lpad(lower(trim(sku)), 12, 'é')",
		"doc.tags.map(t, upper(t)).join('+')", "doc.?a.or(doc.?user).optMap(u, u.name).orValue('none')", "cel.bind(n, [id], {n[0]: n}[42][0])",
		"'%d-%s'.format([id, doc.user])", "sku.split(' ')[1].replace('b', 'c', 1)", "string(jdkString(sku) + unhex(hex(guid)))", "coalesce(nothing, -id)",
		"formatTime(at + duration('1h'), '%G%V', 'Asia/Tokyo')", "sku.matches('^ \\\\pL') && 'a' in doc.tags", "int(double(price) / 3u)", "(doc.tags + doc.tags)[3]",
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := expression.CompileText(source)
		if err != nil || e.Check(table) != nil {
			return
		}
		key, err := e.Bind(table).Append(nil, values)
		if _, panicked := errors.AsType[runtime.Error](err); err != nil {
			require.False(t, panicked, err)
			return
		}
		require.True(t, pattern.Fits(e.Shape(table), string(key)), "%q", key)
		require.True(t, pattern.Fits(e.Shape(nil), string(key)), "%q without types", key)
	})
}

// Reading a document in place must give what encoding/json decodes.
func FuzzDocument(f *testing.F) {
	for _, text := range []string{
		`{"a": [1, -2.50, 1e3, {"}": "\"]"}], "k": null, "k": true}`, " [ [ ] , { } ,\n\"\\\\\" ] ", `{"\u006b": "\ud83d\ude00", "": ""}`,
		"{\"k\": \"\xff\"}", `{"k": 1} trailing`, `{"k": }`, `[1,]`, `"text"`, "7", "2025-01-01", "",
	} {
		f.Add(text)
	}
	table := pair(row.LongText, row.LongText)
	whole, member, last := bound(f, "[json(a)]", table), bound(f, "[a.k]", table), bound(f, "[a[size(json(a)) - 1]]", table)
	f.Fuzz(func(t *testing.T, text string) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var want any
		invalid := decoder.Decode(&want) != nil
		got, err := whole.Document(rowOf(text), 1<<30)
		if invalid || err != nil {
			// A number may be out of range.
			require.True(t, err != nil && (invalid || hugeNumber.MatchString(text)), err)
			return
		}
		requireSame := func(want, got any) { require.Equal(t, withFloats([]any{want}), withFloats(got)) }
		requireSame(want, got)
		if members, _ := want.(map[string]any); members["k"] != nil {
			got, _ = member.Document(rowOf(text), 1<<30)
			requireSame(members["k"], got)
		}
		if items, _ := want.([]any); len(items) > 0 {
			got, _ = last.Document(rowOf(text), 1<<30)
			requireSame(items[len(items)-1], got)
		}
	})
}

var hugeNumber = regexp.MustCompile(`[eE]\+?\d{3}|\d{200}`)

// withFloats lets two spellings of a number compare equal.
func withFloats(document any) any {
	switch document := document.(type) {
	case json.Number:
		number, _ := document.Float64()
		return number
	case []any:
		items := make([]any, len(document))
		for i, item := range document {
			items[i] = withFloats(item)
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for name, member := range document {
			members[name] = withFloats(member)
		}
		return members
	}
	return document
}

func FuzzDecimal(f *testing.F) {
	f.Add("19.90", "-3")
	f.Add("18446744073709551615", "0.001")
	f.Add("-0.50", "0007")
	asSelected, table := regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`), pair(row.Decimal, row.Decimal)
	sum, product := bound(f, "a + b", table), bound(f, "a * b", table)
	f.Fuzz(func(t *testing.T, a, b string) {
		if !asSelected.MatchString(a) || !asSelected.MatchString(b) {
			return
		}
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		for evaluator, want := range map[*expression.Evaluator]*big.Rat{sum: new(big.Rat).Add(x, y), product: new(big.Rat).Mul(x, y)} {
			text, err := evaluator.Append(nil, rowOf(a, b))
			if err != nil {
				require.ErrorContains(t, err, "integer overflow")
				continue
			}
			got, _ := new(big.Rat).SetString(string(text))
			require.Zero(t, want.Cmp(got), "%s", text)
			require.True(t, pattern.Fits(pattern.Number, string(text)))
		}
	})
}

func FuzzFormatTime(f *testing.F) {
	f.Add("%Y%y%m%d%j %H:%M:%S.%L%f é%b%a%z%G%V%s%%", "Asia/Tokyo", int64(253402300799))
	f.Add("%G-%Y", "-08:00", int64(-62135596800))
	f.Add("%", "UTC", int64(0))
	f.Fuzz(func(t *testing.T, format, zone string, seconds int64) {
		e, err := expression.CompileText("formatTime(a, r'" + format + "', b)")
		if err != nil {
			return
		}
		table := pair(row.DateTime, row.Text)
		if key, err := e.Bind(table).Append(nil, rowOf(time.Unix(seconds, 0).UTC().Format(time.DateTime), zone)); err == nil {
			require.True(t, pattern.Fits(e.Shape(table), string(key)), "%q", key)
		}
	})
}

func FuzzJDKString(f *testing.F) {
	f.Add("a\x00é😀")
	e, err := expression.CompileText("jdkString('k:' + a)")
	require.NoError(f, err)
	table := pair(row.LongText, row.LongText)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > 1000 {
			return
		}
		key, err := e.Bind(table).Append(nil, rowOf(text))
		require.NoError(t, err)
		require.True(t, pattern.Fits(e.Shape(table), string(key)))
		const header = len("\xac\xed\x00\x05t")
		content := key[header+2:]
		require.Len(t, content, int(binary.BigEndian.Uint16(key[header:])))
		require.NotContains(t, content, byte(0))
		require.False(t, bytes.ContainsFunc(content, func(r rune) bool { return r > 0xffff }), "Java writes surrogates")
	})
}
