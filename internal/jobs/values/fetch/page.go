package fetch

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
)

// Place is a point in a walk through a rule's rows, by table name and primary key. The zero Place is the start.
type Place struct {
	Table string `json:"table,omitempty"`
	// After holds the first columns of the last primary key, or all.
	After [][]byte `json:"after,omitempty"`
}

// Page is a stretch of a walk.
type Page struct {
	// Effects has a Refresh for each fetched value of each row.
	Effects []effect.Effect
	Rows    int
	// Next is the start again if this is the Last page.
	Next Place
	Last bool
}

func (f *Fetcher) tablesOf(rule *rules.Rule) []*row.Table {
	tables := slices.DeleteFunc(slices.Clone(f.Tables()), func(t *row.Table) bool { return !rule.Watches(t.TableName) })
	slices.SortFunc(tables, func(a, b *row.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// Page reads the keys of up to limit rows that meet an SQL condition, which may be empty.
func (f *Fetcher) Page(ctx context.Context, rule *rules.Rule, from Place, where string, limit int) (Page, error) {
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
	s := selectColumns(table, columns)
	// The line break ends a comment at the end of the condition.
	rows, err := s.read(ctx, f.Server.Select, fmt.Sprintf("(%s\n) AND %s LIMIT %d", cmp.Or(where, "TRUE"), s.inOrderAfter(from.After), limit))
	if err != nil {
		return Page{}, err
	}
	if page.Rows = len(rows); page.Rows == limit {
		page.Next, page.Last = Place{Table: table.Name}, false
		for _, column := range table.PrimaryKey {
			page.Next.After = append(page.Next.After, rows[limit-1][column].Text)
		}
	}
	page.Effects = f.refreshesOf(rule, table, rows)
	return page, nil
}

// RowsAfter reads the primary key and the named columns of up to limit rows that follow last, which is nil at the start.
func RowsAfter(ctx context.Context, server *conn.Server, table *row.Table, columns []string, last row.Row, limit int) ([]row.Row, error) {
	var after [][]byte
	if last != nil {
		for _, column := range table.PrimaryKey {
			after = append(after, last[column].Text)
		}
	}
	s := selectColumns(table, columns)
	return s.read(ctx, server.Select, fmt.Sprintf("%s LIMIT %d", s.inOrderAfter(after), limit))
}

func (f *Fetcher) refreshesOf(rule *rules.Rule, table *row.Table, rows []row.Row) (effects []effect.Effect) {
	for i, key := range rule.Templates() {
		if !key.Fetched {
			continue
		}
		keyOf := f.namer(rule, key, table)
		for _, values := range rows {
			if name, named := keyOf(values); named {
				origin, _ := rules.AppendOrigin(nil, i, table, values) // a selected row has its primary key
				effects = append(effects, effect.Effect{Verb: effect.Refresh, Rule: rule.Index, Key: name.Key, Arg: string(origin)})
			}
		}
	}
	return effects
}

// inOrderAfter spells the comparison out, since servers use no index for one of tuples.
func (s selection) inOrderAfter(after [][]byte) string {
	var order, parts, choices []string
	for i, column := range s.table.PrimaryKey {
		order = append(order, s.list([]int{column}))
		if len(s.table.Columns[column].Labels) > 0 {
			order[i] = "CONCAT(" + order[i] + ")" // an ENUM or SET sorts by its number, but compares by its text
		}
		if i < len(after) {
			choices = append(choices, strings.Join(append(s.equalities(parts), order[i]+" > "+s.literal(column, string(after[i]))), " AND "))
			parts = append(parts, string(after[i]))
		}
	}
	return "(" + cmp.Or(strings.Join(choices, " OR "), "TRUE") + ") ORDER BY " + strings.Join(order, ", ")
}

// RandomPlace picks one of the rule's tables and, if its primary key begins with a number, a point in it.
func (f *Fetcher) RandomPlace(ctx context.Context, rule *rules.Rule) Place {
	tables := f.tablesOf(rule)
	if len(tables) == 0 {
		return Place{}
	}
	table := tables[rand.IntN(len(tables))]
	place := Place{Table: table.Name}
	if len(table.PrimaryKey) == 0 || !table.Columns[table.PrimaryKey[0]].IsNumber() {
		return place
	}
	found, err := f.Server.Select(ctx, table.Database, fmt.Sprintf("SELECT FLOOR(MIN(%[1]s) + (MAX(%[1]s) - MIN(%[1]s)) * %[2]f) FROM %[3]s",
		conn.QuoteName(table.Columns[table.PrimaryKey[0]].Name), rand.Float64(), quoted(table)))
	if err == nil && found.Rows[0][0].State == row.Present {
		place.After = [][]byte{found.Rows[0][0].Text}
	}
	return place
}

// EstimateRows is the source's guess at the size of the rule's tables, or 0.
func (f *Fetcher) EstimateRows(ctx context.Context, rule *rules.Rule) (total int64) {
	tables := f.tablesOf(rule)
	if len(tables) == 0 {
		return 0
	}
	found, _ := f.Server.Query(ctx, "SELECT table_name, table_rows FROM information_schema.tables WHERE table_schema = ?", tables[0].Database)
	for _, values := range found {
		if rule.Watches(row.TableName{Database: tables[0].Database, Name: string(values[0].Text)}) {
			rows, _ := strconv.ParseInt(string(values[1].Text), 10, 64) // NULL counts as none
			total += rows
		}
	}
	return total
}
