package fetch

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
)

// Where visibility is assumed, a pending commit is waited for this long, then twice as long, up to the last pause.
const (
	firstPause = time.Millisecond
	lastPause  = 32 * time.Millisecond
)

// selection is some columns of a table, always with its primary key.
type selection struct {
	table   *row.Table
	columns []int
}

func selectColumns(table *row.Table, names []string) selection {
	columns := slices.Clone(table.PrimaryKey)
	for _, name := range names {
		columns = append(columns, table.Find(name))
	}
	slices.Sort(columns)
	return selection{table, slices.Compact(columns)}
}

func quoted(table *row.Table) string {
	return conn.QuoteName(table.Database) + "." + conn.QuoteName(table.Name)
}

func (s selection) list(columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = conn.QuoteName(s.table.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

func (s selection) literal(column int, text string) string {
	return conn.Literal(s.table.Columns[column], row.Value{Text: []byte(text), State: row.Present})
}

// read returns rows that are indexed like the table's columns.
func (s selection) read(ctx context.Context, run func(ctx context.Context, database, sql string) (conn.Selection, error), where string) ([]row.Row, error) {
	found, err := run(ctx, s.table.Database, "SELECT "+s.list(s.columns)+" FROM "+quoted(s.table)+" WHERE "+where)
	if err != nil {
		return nil, ReadError{err}
	}
	for i, narrow := range found.Rows {
		found.Rows[i] = make(row.Row, len(s.table.Columns))
		for j, column := range s.columns {
			found.Rows[i][column] = narrow[j]
		}
	}
	return found.Rows, nil
}

// among is the condition that a row has one of the primary keys. Those from before a change of the table's are left out.
func (s selection) among(primaryKeys [][]string) string {
	columns, choices := s.table.PrimaryKey, []string{"FALSE"}
	var singles []string
	for _, parts := range primaryKeys {
		switch {
		case len(parts) != len(columns):
		case len(parts) == 1:
			singles = append(singles, s.literal(columns[0], parts[0]))
		default:
			choices = append(choices, strings.Join(s.equalities(parts), " AND "))
		}
	}
	if singles != nil {
		return s.list(columns) + " IN (" + strings.Join(singles, ", ") + ")"
	}
	return strings.Join(choices, " OR ")
}

// equalities compare the first columns of the primary key.
func (s selection) equalities(parts []string) (terms []string) {
	for i, part := range parts {
		terms = append(terms, s.list(s.table.PrimaryKey[i:i+1])+" = "+s.literal(s.table.PrimaryKey[i], part))
	}
	return terms
}

// committedRows returns rows that show every change that the binlog has told of.
//
// Without a barrier a SELECT can come before the commit. Such a change already shows in an uncommitted read, and holds
// its row's lock. So a row is safe once it reads as it did uncommitted, or has had a commit since; the rest are left out.
func (f *Fetcher) committedRows(ctx context.Context, s selection, primaryKeys [][]string) ([]row.Row, error) {
	where := s.among(primaryKeys)
	if f.Server.ConfirmsVisibility() {
		return s.read(ctx, f.Server.Select, where)
	}
	rows, err := s.read(ctx, f.Server.SelectUncommitted, where)
	if err != nil {
		return nil, err
	}
	uncommitted := spellings(rows)
	var first map[string]bool
	for pause := firstPause; ; pause *= 2 {
		if rows, err = s.read(ctx, f.Server.Select, where); err != nil {
			return nil, err
		}
		if first == nil {
			first = spellings(rows)
		}
		all := len(rows)
		rows = slices.DeleteFunc(rows, func(values row.Row) bool {
			text := spelling(values)
			return first[text] && !uncommitted[text]
		})
		if len(rows) == all && all >= len(uncommitted) || pause > lastPause {
			return rows, nil
		}
		time.Sleep(pause)
	}
}

func spellings(rows []row.Row) map[string]bool {
	set := make(map[string]bool, len(rows))
	for _, values := range rows {
		set[spelling(values)] = true
	}
	return set
}

func spelling(values row.Row) string {
	var text []byte
	for _, v := range values {
		text = effect.AppendPart(append(text, byte(v.State)), v.Text)
	}
	return string(text)
}
