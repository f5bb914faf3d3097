package template_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/rules/template"
)

var table = &row.Table{Columns: []row.Column{{Name: "id", Kind: row.Integer, Bits: 32}, {Name: "a b", Kind: row.LongText}, {Name: "sku", Kind: row.LongText}}}

// Whatever key a template gives, a sweep must find it, and a rule that names the same key must count as sharing it.
func FuzzTemplate(f *testing.F) {
	for _, source := range []string{
		"item:#{id}", "cart:{#{ ID }}", "#{a b}:#{`a b`}", "#{'#{'}#{b'\\xac'}", "k#{{'}': id}['}']}", "#{lower(sku)}:#{id-1}", "#{", "#{}", "#{'}",
		"#{id > 0 ? 'a:' + sku : 'b'}", "#{jdkString('k:' + sku)}",
	} {
		f.Add(source, int32(-7), "É:x")
	}
	f.Fuzz(func(t *testing.T, source string, id int32, text string) {
		parsed, err := template.Parse(source)
		if err != nil || parsed.Check(table) != nil || !utf8.ValidString(text) {
			return
		}
		word := row.Value{Text: []byte(text), State: row.Present}
		rendered, err := parsed.Bind(table).Render(nil, row.Row{{Text: []byte(strconv.Itoa(int(id))), State: row.Present}, word, word})
		if err != nil {
			return
		}
		key, shape := string(rendered), parsed.Shape(table)
		require.True(t, strings.Contains(source, "#{") || key == source)
		require.True(t, pattern.Fits(shape, key), "%q", key)
		require.True(t, strings.HasPrefix(key, pattern.Prefix(shape)))
		comparer := pattern.Comparer{Steps: 1 << 30}
		require.True(t, comparer.AnyOverlap([]pattern.Outline{pattern.OutlineOf(shape)}, []pattern.Outline{pattern.OutlineOf(pattern.Literal(key))}))
	})
}
