package value_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/value"
)

// A query's texts must be its own, in order, with a placeholder between each two and none inside.
func FuzzQuery(f *testing.F) {
	for _, sql := range []string{"SELECT a FROM t WHERE b = #{b} AND c = #{ `c``d` }", "/* a */ (WITH x", "-- a\nselect '#{b}'", "SELECT #{", "SET @a = 1"} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		v, err := value.Compile(v1alpha1.Value{Key: "k", Query: sql})
		if err != nil || sql == "" {
			return
		}
		require.Len(t, v.Query.Texts, len(v.Query.Columns)+1)
		rest := sql
		for i, text := range v.Query.Texts {
			require.NotContains(t, text, "#{")
			require.True(t, strings.HasPrefix(rest, text))
			if rest = rest[len(text):]; i < len(v.Query.Columns) {
				require.True(t, strings.HasPrefix(rest, "#{"))
				_, rest, _ = strings.Cut(rest, "}")
			}
		}
		require.Empty(t, rest)
	})
}

// The auditor must never call stale what unstale itself has stored, and must cope with any content.
func FuzzJudge(f *testing.F) {
	f.Add(`{"a": [1.50, null, true, "2025-01-01 00:00:00"]}`, `{"doc": {"a": ["1.5"]}}`)
	f.Add("plain", "1e9")
	table := &row.Table{Columns: []row.Column{{Name: "doc", Kind: row.JSON}, {Name: "text", Kind: row.LongText}, {Name: "raw", Kind: row.LongBytes}}}
	f.Fuzz(func(t *testing.T, text, cached string) {
		if !utf8.ValidString(text) {
			return
		}
		stored := row.Value{Text: []byte(text), State: row.Present}
		values := row.Row{stored, stored, stored}
		for _, spec := range []v1alpha1.Value{{Format: v1alpha1.FormatJSON}, {Format: v1alpha1.FormatHash}, {Expression: "{'doc': doc}"}} {
			v, err := value.Compile(spec)
			require.NoError(t, err)
			if content, err := v.Bind(table)(values); err == nil {
				require.Equal(t, value.Fresh, v.Judge(content, content, table, values))
				v.Judge(value.Content{Text: cached}, content, table, values)
			}
		}
	})
}
