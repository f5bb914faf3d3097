package value_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/value"
)

var table = &row.Table{Columns: []row.Column{
	{Name: "id", Kind: row.Integer, Bits: 64}, {Name: "price", Kind: row.Decimal}, {Name: "live", Kind: row.Integer, Bits: 8}, {Name: "title", Kind: row.Text},
	{Name: "at", Kind: row.DateTime}, {Name: "doc", Kind: row.JSON}, {Name: "note", Kind: row.LongText},
}}

func product(title string) row.Row {
	var values row.Row
	for _, text := range []string{"9007199254740993", "19.90", "1", title, "2026-01-02 03:04:05", `{"a": [1], "b": 2}`} {
		values = append(values, row.Value{Text: []byte(text), State: row.Present})
	}
	return append(values, row.Value{State: row.Null})
}

func judge(t *testing.T, spec v1alpha1.Value, cached value.Content) value.Verdict {
	t.Helper()
	v, err := value.Compile(spec)
	require.NoError(t, err)
	require.NoError(t, v.Check(table))
	want, err := v.Bind(table)(product("é"))
	require.NoError(t, err)
	return v.Judge(cached, want, table, product("é"))
}

func TestJSONIsJudgedByItsMeaning(t *testing.T) {
	const ours = `{"id":9007199254740993,"price":19.90,"live":1,"title":"é","at":"2026-01-02 03:04:05","doc":{"a":[1],"b":2},"note":null}`
	for _, c := range []struct {
		old, replacement string
		want             value.Verdict
	}{
		{`19.90`, ` 1.99e1 `, value.Fresh},
		{`19.90`, `"19.9"`, value.Fresh},
		{`"live":1`, `"live":true`, value.Fresh},
		{`é`, `\u00e9`, value.Fresh},
		{`2026-01-02 03:04:05`, `2026-01-02T04:04:05.000+01:00`, value.Fresh},
		{`"a":[1],"b":2`, `"b":2.0,"a":[1]`, value.Fresh},
		{`"note":null`, `"added":1`, value.Fresh},
		{`993`, `992`, value.Stale},
		{`"live":1`, `"live":false`, value.Stale},
		{`"live":1,`, ``, value.Stale},
		{`é`, `É`, value.Stale},
		{`03:04:05`, `03:04:05.1`, value.Stale},
		{`"b":2`, `"b":2,"c":null`, value.Stale},
		{`[1]`, `[1,1]`, value.Stale},
		{`"note":null`, `"note":""`, value.Stale},
		{ours, `null`, value.Opaque},
		{ours, `a:1:{s:2:"id";i:7;}`, value.Opaque},
		{ours, ours + `x`, value.Opaque},
	} {
		cached := value.Content{Text: strings.Replace(ours, c.old, c.replacement, 1)}
		require.Equal(t, c.want, judge(t, v1alpha1.Value{}, cached), cached.Text)
	}
}

func TestHashesAreJudgedByFieldOrByTest(t *testing.T) {
	spec := v1alpha1.Value{Format: v1alpha1.FormatHash, Columns: []string{"price", "note"}}
	price := value.Field{Name: "price", Text: "19.9"}
	require.Equal(t, value.Fresh, judge(t, spec, value.Content{Fields: []value.Field{price}}))
	require.Equal(t, value.Stale, judge(t, spec, value.Content{Fields: []value.Field{{Name: "price", Text: "19"}}}))
	require.Equal(t, value.Stale, judge(t, spec, value.Content{Fields: []value.Field{price, {Name: "note", Text: "old"}}}))
	require.Equal(t, value.Opaque, judge(t, spec, value.Content{Text: "{}"}))

	spec.Test = "cached.name == title"
	require.Equal(t, value.Fresh, judge(t, spec, value.Content{Fields: []value.Field{{Name: "name", Text: "é"}}}))
	require.Equal(t, value.Stale, judge(t, spec, value.Content{Text: `{"name": "e"}`}))
	require.Equal(t, value.Opaque, judge(t, spec, value.Content{Text: "*"}))
}

func TestBadValuesAreRefusedByCause(t *testing.T) {
	for cause, spec := range map[string]v1alpha1.Value{
		"begin with SELECT": {Query: "SET @a = 1"},
		"in quotes":         {Query: "SELECT 1 FROM t WHERE a = '#{title}'"},
		"not closed":        {Query: "SELECT #{id"},
		"list needs":        {List: true},
		"exactly one":       {Format: v1alpha1.FormatText},
		"remove columns":    {Expression: "id", Columns: []string{"id"}},
		`stored as "id"`:    {Rename: map[string]string{"price": "id"}},
		"true or false":     {Test: "price"},
	} {
		v, err := value.Compile(spec)
		if err == nil {
			err = v.Check(table)
		}
		require.ErrorContains(t, err, cause)
	}
}

func TestFailuresQuoteNoRow(t *testing.T) {
	for title, spec := range map[string]v1alpha1.Value{
		"secret":                                {Expression: "{'a': 1}[title]"},
		strings.Repeat("secret", value.MaxSize): {},
	} {
		v, err := value.Compile(spec)
		require.NoError(t, err)
		_, err = v.Bind(table)(product(title))
		require.Error(t, err)
		require.NotContains(t, err.Error(), "secret")
	}
}
