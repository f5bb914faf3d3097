package rules

import (
	"reflect"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// RowKeys is a template of which each key belongs to one row, and is stale only if that row has gone.
type RowKeys struct {
	Table *row.Table

	rule *Rule
	key  *Key
}

// RowOf says whether a key that a narrowed sweep has found can stay for as long as one row gives it, and gives that row's primary
// key. A key that several rows can give cannot: those that are left tell nothing of the others.
func (p *Patterns) RowOf(rule *Rule, key string) (of RowKeys, primaryKey []string, ok bool) {
	if len(p.extents) == 0 {
		return of, nil, false
	}
	var only *form
	for _, forms := range p.forms {
		for i := range forms {
			if forms[i].allows(key) {
				if only != nil {
					return of, nil, false
				}
				only = &forms[i]
			}
		}
	}
	if only == nil || p.extents[only.Key] != goneRows || only.action != effect.Delete || len(only.each) > 0 || p.soleTables[rule.Index] == nil {
		return of, nil, false
	}
	table := p.soleTables[rule.Index]
	parts, unique := pattern.Split(only.possible, key)
	if !unique {
		return of, nil, false
	}
	columns := only.PlainColumns(table)
	for _, column := range table.PrimaryKey {
		at := slices.Index(columns, column)
		if at < 0 {
			return of, nil, false
		}
		primaryKey = append(primaryKey, parts[at])
	}
	return RowKeys{table, rule, only.Key}, primaryKey, true
}

// soleTable is the rule's table, unless it has several or has had several definitions, or its rows cannot be read again.
func (r *Rule) soleTable(tables []*row.Table) *row.Table {
	watched := r.among(tables)
	if r.query != nil || len(watched) == 0 || slices.ContainsFunc(watched, func(t *row.Table) bool { return !holdsAlike(t, watched[0]) }) ||
		!CanReadAgain(watched[0]) || r.CheckTable(watched[0]) != nil {
		return nil
	}
	return watched[0]
}

// Columns are those that Given reads.
func (k RowKeys) Columns() []string {
	return slices.Concat(k.key.Columns(k.Table), k.rule.whenColumns())
}

// Given returns the keys that the rows give.
func (k RowKeys) Given(rows []row.Row) map[string]bool {
	given, renderer := map[string]bool{}, k.key.Bind(k.Table)
	counts := func(row.Row) (bool, error) { return true, nil }
	if k.rule.when != nil {
		counts = k.rule.when.Bind(k.Table).Test
	}
	for _, values := range rows {
		holds, _ := counts(values) // A row on which the test fails vouches for no key.
		if key, err := renderer.Render(nil, values); holds && err == nil {
			given[string(key)] = true
		}
	}
	return given
}

func holdsAlike(a, b *row.Table) bool {
	return a.TableName == b.TableName && slices.Equal(a.PrimaryKey, b.PrimaryKey) &&
		slices.EqualFunc(a.Columns, b.Columns, func(x, y row.Column) bool { return reflect.DeepEqual(x.Stored(), y.Stored()) })
}
