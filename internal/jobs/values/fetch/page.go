package fetch

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// Page is a stretch of a walk through a rule's rows.
type Page struct {
	// Refreshes has one for each fetched value of each row.
	Refreshes []effect.Refresh
	Rows      int
	// Next is the start again if this is the Last page.
	Next checkpoint.Place
	Last bool
}

func (f *Fetcher) tablesOf(rule *rules.Rule) []*row.Table {
	tables := slices.DeleteFunc(slices.Clone(f.Tables()), func(t *row.Table) bool { return !rule.Watches(t.TableName) })
	slices.SortFunc(tables, func(a, b *row.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// Page reads the keys of up to limit rows that meet a condition from the policy, which may be empty.
func (f *Fetcher) Page(ctx context.Context, rule *rules.Rule, from checkpoint.Place, where string, limit int) (Page, error) {
	tables := slices.DeleteFunc(f.tablesOf(rule), func(t *row.Table) bool { return t.Name < from.Table })
	if len(tables) == 0 {
		return Page{Last: true}, nil
	}
	page := Page{Last: len(tables) == 1}
	if !page.Last {
		page.Next.Table = tables[1].Name
	}
	table, err := f.Table(ctx, rule, tables[0].TableName)
	if table == nil {
		return page, err
	}
	if table.Name != from.Table || len(from.After) > len(table.PrimaryKey) {
		from.After = nil
	}
	var columns []string
	for _, key := range rule.Templates() {
		if key.Fetched {
			columns = append(columns, namingColumns(rule, key, table)...)
		}
	}
	rows, err := f.Source.Page(ctx, source.Page{Table: table, Columns: columns, After: from.After, Where: where, Limit: limit})
	if err != nil {
		return Page{}, ReadError{err}
	}
	if page.Rows = len(rows); page.Rows == limit {
		page.Next, page.Last = checkpoint.Place{Table: table.Name, After: table.KeyOf(rows[limit-1])}, false
	}
	page.Refreshes = f.refreshesOf(rule, table, rows)
	return page, nil
}

func (f *Fetcher) refreshesOf(rule *rules.Rule, table *row.Table, rows []row.Row) (refreshes []effect.Refresh) {
	for i, key := range rule.Templates() {
		if !key.Fetched {
			continue
		}
		keyOf := f.namer(rule, key, table)
		for _, values := range rows {
			if name, named := keyOf(values); named {
				origin, _ := rules.AppendOrigin(nil, i, table, values) // a selected row has its primary key
				refreshes = append(refreshes, effect.Refresh{Rule: rule.Index, Key: name.Key, Origin: string(origin)})
			}
		}
	}
	return refreshes
}

// RandomPlace picks one of the rule's tables and, if the source can, a point in it.
func (f *Fetcher) RandomPlace(ctx context.Context, rule *rules.Rule) checkpoint.Place {
	tables := f.tablesOf(rule)
	if len(tables) == 0 {
		return checkpoint.Place{}
	}
	table := tables[rand.IntN(len(tables))]
	return checkpoint.Place{Table: table.Name, After: f.Source.RandomKey(ctx, table)}
}

// EstimateRows is the source's guess at the size of the rule's tables, or 0.
func (f *Fetcher) EstimateRows(ctx context.Context, rule *rules.Rule) (total int64) {
	tables := f.tablesOf(rule)
	if len(tables) == 0 {
		return 0
	}
	for name, rows := range f.Source.EstimateRows(ctx, tables[0].Database) {
		if rule.Watches(name) {
			total += rows
		}
	}
	return total
}
