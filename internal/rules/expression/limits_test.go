package expression_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
)

func allocatedBy(work func()) (mebibytes uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return (after.TotalAlloc - before.TotalAlloc) >> 20
}

func TestHugeValuesTakeLittleMemory(t *testing.T) {
	var members strings.Builder
	for i := range 2 * expression.MaxItems {
		fmt.Fprintf(&members, `"k%d": {}, `, i)
	}
	object, array := "{"+members.String()+`"last": 7}`, "["+strings.Repeat("0,", 2*expression.MaxItems)+"7]"
	nested := func(depth int) string { return strings.Repeat("[", depth) + "7" + strings.Repeat("]", depth) }
	long := strings.Repeat("x", 4<<20)
	for _, c := range []struct {
		source, text string
		want         any
	}{
		{"a.last", object, "7"},
		{"has(a.k1) && !has(a.k)", object, "true"},
		{"a[size(json(a)) - 1]", array, "7"},
		{"7 in a", array, "true"},
		{"size(a[0][0][0])", nested(9000), "1"},
		{"size(a[0])", nested(1_000_000), "the text is not JSON"},
		{"size(json(a))", object, expression.ErrItems},
		{"json(a) == json(a)", array, expression.ErrItems},
		{"json(a)", "[" + strings.Repeat("[],", 1_000_000) + "[]]", expression.ErrDocumentSize},
		{"a.split('')[0]", long, expression.ErrItems},
		{"a.split('x', 2)[0]", long, ""},
		{"a.replace('x', a)", long, expression.ErrCost},
		{"a.split('', 1000).join(a)", long[:100_000], expression.ErrCost},
		{"'%s'.format([json(a)])", object, expression.ErrCost},
		{"'x'.matches(a)", "(" + long[:1000] + "){1000}", expression.ErrCost},
		{"size([" + strings.Repeat("a, ", 100) + "a])", long, expression.ErrSize},
		{"cel.bind(x, [a], " + strings.Repeat("cel.bind(x, [x, x], ", 40) + "x" + strings.Repeat(")", 41), "x", expression.ErrCost},
		{"cel.bind(x, [[a]], " + strings.Repeat("cel.bind(x, x + x, ", 16) + "x == x" + strings.Repeat(")", 17), long[:100_000], expression.ErrCost},
	} {
		t.Run(c.source[:min(len(c.source), 40)], func(t *testing.T) {
			evaluator, values := bound(t, c.source, pair(row.LongText, row.LongText)), rowOf(c.text)
			var got any
			var err error
			require.Less(t, allocatedBy(func() { got, err = evaluator.Document(values, 1<<20) }), uint64(200))
			if limit, ok := c.want.(error); ok {
				require.ErrorIs(t, err, limit)
			} else if err != nil {
				require.EqualError(t, err, c.want.(string))
			} else {
				require.Equal(t, c.want, fmt.Sprint(got))
			}
		})
	}
}

func TestLongButPlainExpressionsAreAccepted(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("cel.bind(n, id, ", 40) + "n" + strings.Repeat(")", 40):           "42",
		strings.Repeat("doc.tags.exists(t, t == 'c') || ", 40) + "false":                 "false",
		strings.Repeat("doc.?user.optMap(u, u.name).orValue('') + ", 20) + "''":          strings.Repeat("Bo", 20),
		"size([" + strings.Repeat("{'name': lower(sku), 'tags': [id + 1]}, ", 40) + "])": "40",
	} {
		_, got, err := text(t, source)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
