package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

func tableOf(name string, columns ...row.Column) *row.Table {
	return &row.Table{TableName: row.TableName{Database: "shop", Name: name}, Columns: columns, PartialRowAdvice: "the log lacks a value; write with binlog_row_image=FULL"}
}

var item = tableOf("item",
	row.Column{Name: "id", Kind: row.Integer, Bits: 32},
	row.Column{Name: "sku", Kind: row.Text, Length: 20},
	row.Column{Name: "qty", Kind: row.Integer, Bits: 32},
	row.Column{Name: "slug", Kind: row.LongText, Generated: true},
	row.Column{Name: "weight", Kind: row.Float, Bits: 32, Unfit: "FLOAT is approximate"},
)

// rowOf reads the first values of an item, in which NULL, ? (absent) and ! (unreadable) are special. The rest are NULL.
func rowOf(text string) row.Row {
	if text == "" {
		return nil
	}
	values := make(row.Row, len(item.Columns))
	for i, word := range strings.Fields(text + strings.Repeat(" NULL", len(values)))[:len(values)] {
		state, special := map[string]row.State{"NULL": row.Null, "?": row.Absent, "!": row.Unreadable}[word]
		if values[i].State = state; !special {
			values[i] = row.Value{Text: []byte(word), State: row.Present}
		}
	}
	return values
}

func specOf(given ...v1alpha1.Rule) *v1alpha1.PolicySpec {
	spec := &v1alpha1.PolicySpec{Rules: given}
	spec.Source.MySQL.Database = "shop"
	spec.Target.Redis.Protect = []string{"*:login:*"}
	for i := range given {
		if given[i].Table == "" && given[i].TablePattern == "" && given[i].Query == "" {
			given[i].Table = "item"
		}
	}
	return spec
}

func compiled(t testing.TB, given ...v1alpha1.Rule) *rules.Set {
	set, err := rules.Compile(specOf(given...), false)
	require.NoError(t, err)
	return set
}

func keys(templates ...string) v1alpha1.Rule { return v1alpha1.Rule{Name: "r", Keys: templates} }

func with(rule v1alpha1.Rule, when string, columns ...string) v1alpha1.Rule {
	rule.When, rule.Columns = when, columns
	return rule
}

// mapped gives Map only the columns that it asked for, as the decoder does, and fails if it repeats a key.
func mapped(t require.TestingT, binding *rules.Binding, before, after row.Row) (emitted, causes []string) {
	for i, need := range binding.Needs() {
		for _, values := range []row.Row{before, after} {
			if values != nil && need == row.Skip {
				values[i] = row.Value{}
			}
		}
	}
	var out effect.List
	binding.Map(before, after, &out, func(_ *rules.Rule, cause string) { causes = append(causes, cause) })
	added := out.Len()
	for _, e := range out.Take().Effects {
		emitted = append(emitted, e.Key)
	}
	require.Len(t, emitted, added)
	return emitted, causes
}

func TestMap(t *testing.T) {
	both, byID := keys("item:#{id}", "sku:#{sku}"), keys("item:#{id}")
	for _, c := range []struct {
		name          string
		rule          v1alpha1.Rule
		before, after string
		keys, miss    string
	}{
		{"insert", both, "", "1 a 0", "item:1 sku:a", ""},
		{"delete", both, "1 a 0", "", "item:1 sku:a", ""},
		{"update", both, "1 a 0", "1 a 5", "item:1 sku:a", ""},
		{"key changes", both, "1 a 0", "9 n 0", "item:1 item:9 sku:a sku:n", ""},
		{"column changes and key does not", keys("k:#{lower(sku)}"), "1 a", "1 A", "k:a", ""},
		{"values", v1alpha1.Rule{Values: []v1alpha1.Value{{Key: "v:#{id}", Format: v1alpha1.FormatHash}}}, "", "1", "v:1", ""},
		{"constant", keys("all"), "1", "2", "all", ""},
		{"case of names", keys("k:#{ ID }:#{Qty + 1}"), "", "1 a 2", "k:1:3", ""},
		{"escapes", keys(`{#{id}}#{'#{'}x}#{b'\xff'}#{{'a': '}'}[sku]}`), "", "1 a", "{1}#{x}\xff}", ""},
		{"NULL", both, "1 NULL", "1 a", "item:1 sku:a", ""},
		{"NULL in an expression", keys("k:#{md5(sku)}"), "", "1 NULL", "", ""},
		{"NULL beside an unknown", keys("k:#{qty}:#{sku}"), "", "1 NULL ?", "", ""},
		{"protected", keys("k:#{sku}", "#{slug}"), "", "1 login:1 0 unstale:x", "", ""},

		{"ignored column", with(byID, "", "sku"), "1 a 0", "1 a 5", "", ""},
		{"listed column", with(byID, "", "SKU"), "1 a 0", "1 b 0", "item:1", ""},
		{"listed column becomes NULL", with(byID, "", "sku"), "1 a", "1 NULL", "item:1", ""},
		{"listed float", with(byID, "", "weight"), "1 a 0 s 1.5", "1 a 0 s 2.5", "item:1", ""},
		{"unlisted key column", with(byID, "", "sku"), "1 a", "2 a", "item:1 item:2", ""},
		{"unlisted column of when", with(byID, "qty > 0", "sku"), "1 a 1", "1 a 0", "item:1", ""},
		{"columns do not filter inserts", with(byID, "", "sku"), "", "1 NULL", "item:1", ""},
		{"listed column has vanished", with(byID, "", "title"), "1 a 0", "1 a 5", "item:1", ""},

		{"when is false", with(byID, "qty > 5"), "1 a 0", "1 a 1", "", ""},
		{"when is false for an insert", with(byID, "weight > 2"), "", "1 a 0 s 1.5", "", ""},
		{"when holds for one row", with(both, "qty > 5"), "1 a 9", "1 b 0", "item:1 sku:a sku:b", ""},
		{"when fails", with(byID, "1 / qty > 5"), "", "1 a 0", "item:1", ""},
		{"when meets NULL", with(byID, "qty > 5"), "", "1 a NULL", "item:1", ""},
		{"when's column has vanished", with(byID, "state == 'x'"), "", "1", "item:1", ""},

		{"minimal update", byID, "1 ? ?", "? ? 8", "item:1", ""},
		{"minimal update of one part", keys("k:#{id}:#{sku}"), "1 a ?", "? b ?", "k:1:a k:1:b", ""},
		{"minimal update lacks a key", both, "1 ? ?", "? ? 8", "item:1", "binlog_row_image"},
		{"minimal update lacks the old key", both, "1 ? ?", "? b ?", "item:1 sku:b", "binlog_row_image"},
		{"minimal update of an ignored column", with(both, "", "sku"), "1 ? ?", "? ? 8", "", ""},
		{"minimal update of a listed column", with(byID, "", "qty"), "1 ? ?", "? ? 8", "item:1", ""},
		{"minimal update under when", with(byID, "qty > 5"), "1 ? ?", "? ? 0", "item:1", ""},
		{"minimal update hides a generated key", keys("k:#{slug}"), "1 ? ? a", "? b ? ?", "k:a", "binlog_row_image"},
		{"minimal update hides a generated column", with(byID, "", "slug"), "1 ? ? ?", "? b ? ?", "item:1", ""},
		{"minimal insert leaves out a default", both, "", "1 ? 0", "item:1", "binlog_row_image"},
		{"minimal delete", both, "1 ? ?", "", "item:1", "binlog_row_image"},
		{"unreadable is not unchanged", with(both, "", "qty"), "1 a 0", "1 ! 0", "item:1 sku:a", "lacks a value"},

		{"expression fails", keys("k:#{10 / qty}", "item:#{id}"), "1 a 0", "1 a 5", "k:2 item:1", "its expression failed"},
		{"error would quote the row", keys("k:#{{'a': 1}[sku]}", "j:#{sku.x}"), "", "1 hunter2", "", "its expression failed"},
		{"longest key", keys("k:#{slug}"), "", "1 a 0 " + strings.Repeat("x", 4094), "k:" + strings.Repeat("x", 4094), ""},
		{"key too long", keys("k:#{slug}"), "", "1 a 0 " + strings.Repeat("x", 4095), "", "longer than 4096"},
		{"key's column has vanished", with(keys("k:#{title}", "item:#{id}"), "", "sku"), "1 a 0", "1 a 1", "item:1", `no column "title"`},
		{"key's column is unfit", keys("k:#{weight}"), "", "1 a 0 s 1.5", "", "FLOAT"},
	} {
		t.Run(c.name, func(t *testing.T) {
			emitted, causes := mapped(t, compiled(t, c.rule).Bind(item), rowOf(c.before), rowOf(c.after))
			require.Equal(t, c.keys, strings.Join(emitted, " "))
			if c.miss == "" {
				require.Empty(t, causes)
				return
			}
			require.Len(t, causes, 1)
			require.Contains(t, causes[0], c.miss)
			require.NotContains(t, causes[0], "hunter2")
		})
	}
}

func TestOddColumnNames(t *testing.T) {
	for name, placeholder := range map[string]string{
		"in": "in", "null": "NULL", "type": "type", "2fa": "2fa", "größe": "GRÖßE", "名": "名", "order-id": "order-id", "first name": "first name",
		"a$b": "a$b", "a.b": "a.b", "a}`b": "`a}``b`", "it's": "`it's`", "true": "string(`true`)", "if": "string(if)", "价格": "价格 + 0",
	} {
		set := compiled(t, with(keys("k:#{"+placeholder+"}"), "", "other"))
		table := tableOf("item", row.Column{Name: name, Kind: row.Integer, Bits: 32}, row.Column{Name: "other", Kind: row.Integer, Bits: 32})
		require.Empty(t, set.Check([]*row.Table{table}), name)
		emitted, _ := mapped(t, set.Bind(table), nil, rowOf("7")[:2])
		require.Equal(t, []string{"k:7"}, emitted, name)
		require.Len(t, set.Affected(table.TableName, []string{name}), 1, name)
	}
}

func TestBareColumnsAllocateNothing(t *testing.T) {
	binding := compiled(t, with(keys("item:#{id}", "sku:#{sku}", "slug:#{slug}"), "", "qty")).Bind(item)
	before, after := rowOf("1 a 0"), rowOf("1 b 1")
	var out effect.List
	run := func() { binding.Map(before, after, &out, nil) }
	for range 1000 {
		run()
	}
	out.Take()
	require.Zero(t, testing.AllocsPerRun(100, run))
	require.NotZero(t, out.Len())
}

func BenchmarkMap(b *testing.B) {
	for name, rule := range map[string]v1alpha1.Rule{
		"column": keys("item:#{id}"), "function": keys("sku:#{lower(sku)}"), "arithmetic": keys("item:#{id % 16}:#{id}"),
		"when": with(keys("item:#{id}"), "sku != 'draft'"),
	} {
		b.Run(name, func(b *testing.B) {
			binding, before, after := compiled(b, rule).Bind(item), rowOf("123456 Ab-12 0"), rowOf("123456 Ab-12 1")
			var out effect.List
			b.ReportAllocs()
			for b.Loop() {
				if binding.Map(before, after, &out, nil); out.Len() == 1000 {
					out.Take()
				}
			}
		})
	}
}
