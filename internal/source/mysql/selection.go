package mysql

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// selection is some columns of a table, and writes the parts of a SELECT of them.
type selection struct {
	table   *row.Table
	columns []int
}

// withPrimaryKey selects the named columns and the primary key.
func withPrimaryKey(table *row.Table, names []string) selection {
	columns := slices.Clone(table.PrimaryKey)
	for _, name := range names {
		columns = append(columns, table.Find(name))
	}
	slices.Sort(columns)
	return selection{table, slices.Compact(columns)}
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

// statement is the SELECT, with the rest following WHERE.
func (s selection) statement(rest string) string {
	return "SELECT " + s.from() + " WHERE " + rest
}

func (s selection) from() string {
	return cmp.Or(s.list(s.columns), "1") + " FROM " + conn.QuoteTable(s.table.TableName)
}

// widen puts the values of selected rows where the table has their columns.
func (s selection) widen(rows []row.Row) []row.Row {
	for i, narrow := range rows {
		rows[i] = make(row.Row, len(s.table.Columns))
		s.place(narrow, rows[i])
	}
	return rows
}

// widenInTurn reuses one row, so that the memory does not grow with the columns that were not selected.
func (s selection) widenInTurn(rows []row.Row) iter.Seq[row.Row] {
	return func(yield func(row.Row) bool) {
		wide := make(row.Row, len(s.table.Columns))
		for _, narrow := range rows {
			if s.place(narrow, wide); !yield(wide) {
				return
			}
		}
	}
}

func (s selection) place(narrow, wide row.Row) {
	for i, column := range s.columns {
		wide[column] = narrow[i]
	}
}

// matching is the condition that some columns have one of the tuples of values. It uses no row constructor, within which MariaDB
// compares text without regard to its column's character set.
func (s selection) matching(columns []int, values [][]string) string {
	var choices, singles []string
	for n := 0; len(values) > 0; values = values[n:] {
		// Bulk changes come in the order of their ids. A range costs the server one search of the index, and a list two for each value.
		if n = s.consecutive(columns, values); n > 2 {
			choices = append(choices, fmt.Sprintf("%s BETWEEN %s AND %s", s.list(columns), s.literal(columns[0], values[0][0]), s.literal(columns[0], values[n-1][0])))
		} else if n = 1; len(columns) == 1 {
			singles = append(singles, s.literal(columns[0], values[0][0]))
		} else {
			choices = append(choices, strings.Join(s.equalities(columns, values[0]), " AND "))
		}
	}
	if singles != nil {
		choices = append(choices, s.list(columns)+" IN ("+strings.Join(singles, ",")+")")
	}
	return cmp.Or(strings.Join(choices, " OR "), "FALSE")
}

// consecutive counts the first values that are integers, each one more than the last.
func (s selection) consecutive(columns []int, values [][]string) (n int) {
	if len(columns) != 1 || s.table.Columns[columns[0]].Kind != row.Integer {
		return 0
	}
	first, err := strconv.ParseUint(values[0][0], 10, 63)
	for err == nil && n < len(values) && values[n][0] == strconv.FormatUint(first+uint64(n), 10) {
		n++
	}
	return n
}

// among is the condition that a row has one of the primary keys. A key with the wrong number of columns, from
// before an ALTER TABLE, is left out.
func (s selection) among(primaryKeys [][]string) string {
	columns := s.table.PrimaryKey
	return s.matching(columns, slices.DeleteFunc(slices.Clone(primaryKeys), func(parts []string) bool { return len(parts) != len(columns) }))
}

// equalities compare as many of the columns as there are parts.
func (s selection) equalities(columns []int, parts []string) (terms []string) {
	for i, part := range parts {
		terms = append(terms, s.list(columns[i:i+1])+" = "+s.literal(columns[i], part))
	}
	return terms
}

// inOrderAfter gives the condition and ORDER BY for the rows after a primary key. It writes a > 1 OR a = 1 AND b > 2, since
// servers use no index for (a, b) > (1, 2).
func (s selection) inOrderAfter(after [][]byte) string {
	var order, parts, choices []string
	for i, column := range s.table.PrimaryKey {
		order = append(order, s.list([]int{column}))
		if len(s.table.Columns[column].Labels) > 0 {
			order[i] = "CONCAT(" + order[i] + ")" // an ENUM or SET sorts by its number, but compares by its text
		}
		if i < len(after) {
			choices = append(choices, strings.Join(append(s.equalities(s.table.PrimaryKey, parts), order[i]+" > "+s.literal(column, string(after[i]))), " AND "))
			parts = append(parts, string(after[i]))
		}
	}
	return "(" + cmp.Or(strings.Join(choices, " OR "), "TRUE") + ") ORDER BY " + strings.Join(order, ", ")
}
