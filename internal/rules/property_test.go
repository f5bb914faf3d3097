package rules_test

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

func formatted[T any](format string, g *rapid.Generator[T]) *rapid.Generator[string] {
	return rapid.Map(g, func(value T) string { return fmt.Sprintf(format, value) })
}

func moments(layout string) *rapid.Generator[string] {
	return rapid.Map(rapid.Int64Range(-30610224000000, 253402300799999), func(ms int64) string { return time.UnixMilli(ms).UTC().Format(layout) })
}

var (
	awkwardText = rapid.StringOfN(rapid.OneOf(rapid.RuneFrom([]rune("::aZ1_-/ *[\\\x00\nİẞK😀")), rapid.Rune()), 0, 12, -1)
	sixteen     = rapid.SliceOfN(rapid.Byte(), 16, 16)

	// specimens pairs a column of each type with the texts that SELECT can give for it.
	specimens = []struct {
		row.Column
		texts *rapid.Generator[string]
	}{
		{row.Column{Name: "int", Kind: row.Integer, Bits: 32}, formatted("%d", rapid.Int32())},
		{row.Column{Name: "big", Kind: row.Integer, Bits: 64}, formatted("%d", rapid.OneOf(rapid.Int64(), rapid.Just[int64](math.MinInt64)))},
		{row.Column{Name: "unsigned", Kind: row.Integer, Bits: 64, Unsigned: true}, formatted("%d", rapid.Uint64())},
		{row.Column{Name: "padded", Kind: row.Integer, Bits: 16, Unsigned: true, Zerofill: 4}, formatted("%04d", rapid.Uint16())},
		{row.Column{Name: "price", Kind: row.Decimal, Length: 6, Scale: 2}, rapid.StringMatching(`-?(0|[1-9]\d{0,3})\.\d\d`)},
		{row.Column{Name: "day", Kind: row.Date}, rapid.OneOf(moments(time.DateOnly), rapid.Just("0000-00-00"))},
		{row.Column{Name: "at", Kind: row.DateTime, Scale: 3}, moments(time.DateTime + ".000")},
		{row.Column{Name: "span", Kind: row.Time}, rapid.StringMatching(`-?[1-7]?\d\d:[0-5]\d:[0-5]\d`)},
		{row.Column{Name: "made", Kind: row.Year}, rapid.SampledFrom(list{"0000", "1901", "2155"})},
		{row.Column{Name: "state", Kind: row.Enum, Labels: list{"a:B", "c", "😀"}}, rapid.SampledFrom(list{"a:B", "c", "😀", ""})},
		{row.Column{Name: "flags", Kind: row.Set, Labels: list{"x", "y", "z"}}, rapid.SampledFrom(list{"", "y", "x,z", "x,y,z"})},
		{row.Column{Name: "uuid", Kind: row.UUID}, rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)},
		{row.Column{Name: "ip", Kind: row.IPv6}, rapid.Map(sixteen, func(b []byte) string { return netip.AddrFrom16([16]byte(b)).String() })},
		{row.Column{Name: "bits", Kind: row.BitField, Length: 16}, formatted("%s", rapid.SliceOfN(rapid.Byte(), 2, 2))},
		{row.Column{Name: "guid", Kind: row.FixedBytes, Length: 16}, formatted("%s", sixteen)},
		{row.Column{Name: "raw", Kind: row.Bytes, Length: 5}, formatted("%s", rapid.SliceOfN(rapid.Byte(), 0, 5))},
		{row.Column{Name: "name", Kind: row.Text, Length: 12}, awkwardText},
		{row.Column{Name: "body", Kind: row.LongText}, awkwardText},
		{row.Column{Name: "doc", Kind: row.JSON}, rapid.SampledFrom(list{`{"a": "x:y"}`, `{"a": -1.5}`, `{"a": 1e30}`, `{"a": true}`, `{}`})},
	}

	everyType = func() *row.Table {
		table := tableOf("item")
		for _, specimen := range specimens {
			table.Columns = append(table.Columns, specimen.Column)
		}
		return table
	}()
)

// calls has @ for an operand.
var calls = list{
	"lower(@)", "upper(@)", "trim(@)", "hex(@)", "unhex(hex(@))", "uuid(guid)", "uuidSwapped(guid)", "md5(@)", "sha1(@)", "sha256(@)",
	"sha512(@)", "crc32(@)", "base64(@)", "base64url(@)", "urlencode(@)", "rawurlencode(@)", "jdkString(@)", "jdkLong(big)",
	"jdkInteger(int)", "lpad(@, 9, 'é')", "string(@)", "string(@) + 'K:😀' + string(@)", "coalesce(@, @)", "(int > 0 ? dyn(@) : @)",
	"(int > 0 ? string(@) : null)", "(price * int)", "(unsigned % 7)", "(double(price) / 3)", "int(price)", "(int > 5)", "size(name)",
	"unixMilli(at)", "formatTime(at, '%Y%y%m%d%j:%H%M%S%L%f é%b%a%z%G%V%s%%', 'Asia/Tokyo')", "(at + duration('1h'))",
	"doc.a", "doc.?a.orValue(0)", "(doc.a + 1)", "(doc.a + 'x')", "(int > 0 ? doc.a : 1)", "name.replace('a', '::')",
}

func drawOperand(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom(everyType.Columns).Draw(t, "column").Name
	}
	call := rapid.SampledFrom(calls).Draw(t, "call")
	for strings.Contains(call, "@") {
		call = strings.Replace(call, "@", drawOperand(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), 1)
	}
	return call
}

func drawTemplate(t *rapid.T) string {
	literals := rapid.SampledFrom(list{"", ":", "_", "1", `[*\?`, "茶", `#{b'\xff\x00'}`})
	var parts list
	for range rapid.IntRange(1, 3).Draw(t, "placeholders") {
		parts = append(parts, literals.Draw(t, "literal")+"#{"+drawOperand(t, rapid.IntRange(0, 3).Draw(t, "depth"))+"}")
	}
	parts[rapid.IntRange(0, len(parts)-1).Draw(t, "named part")] += "k"
	return rapid.SampledFrom(list{"", "k:", "k[1]:"}).Draw(t, "prefix") + strings.Join(parts, "")
}

func drawRow(t *rapid.T) row.Row {
	values := make(row.Row, len(specimens))
	for i, specimen := range specimens {
		values[i] = row.Value{Text: []byte(specimen.texts.Draw(t, specimen.Name)), State: row.Present}
		if rapid.IntRange(0, 20).Draw(t, "null") == 13 {
			values[i] = row.Value{State: row.Null}
		}
	}
	return values
}

func TestASweepFindsEveryKeyThatARuleProduces(t *testing.T) {
	checked := 0
	// Examples come from fixed seeds, so that every run tries the same ones.
	cases := rapid.Custom(func(t *rapid.T) func(*testing.T) {
		rule := keys(drawTemplate(t), "k[1]:other:#{int}")
		rule.Sweep.OwnsPattern = rapid.Bool().Draw(t, "ownsPattern")
		rule.Leases = true
		rows := rapid.SliceOfN(rapid.Custom(drawRow), 4, 4).Draw(t, "rows")
		return func(t *testing.T) {
			set := compiled(t, rule)
			binding, swept := set.Bind(everyType), set.Rules()[0]
			typed, untyped := set.Patterns([]*row.Table{everyType}), set.Patterns(nil)
			for _, values := range rows {
				emitted, _ := mapped(t, binding, nil, values)
				for _, key := range emitted {
					checked++
					for _, patterns := range []*rules.Patterns{typed, untyped} {
						verdict := patterns.Match(swept, key)
						found := verdict == rules.Ours || verdict == rules.Ambiguous && !rule.Sweep.OwnsPattern
						require.True(t, found, "%q gave %q, which is %s", rule.Keys[0], key, verdict)
						require.True(t, pattern.MatchGlob(pattern.GlobOf(patterns.Prefixes(swept)), key))
						require.GreaterOrEqual(t, clientsVerdict(t, patterns, key), verdict, "%q gave %q", rule.Keys[0], key)
					}
					_, owned := typed.Owner(key)
					require.True(t, owned)
				}
			}
		}
	})
	for seed := range 600 {
		cases.Example(seed)(t)
	}
	require.Greater(t, checked, 3600, "too few rows gave keys")
}
