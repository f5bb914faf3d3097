package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source/mysql/conn"
)

// query is one lookup's SELECT, for any number of changed rows.
type query struct {
	// head ends where the list of values begins.
	head    string
	limit   int
	matched []row.Column
	// selected holds the table's index of each column of the result.
	selected []int
	placed   row.Row
}

func newQuery(lookup *rules.Lookup, table *row.Table, binding *rules.Binding) (*query, error) {
	if table == nil {
		return nil, errors.New("the table is gone")
	}
	q := &query{limit: lookup.MaxRows + 1, placed: make(row.Row, len(table.Columns))}
	var selected, matched []string
	for i, need := range binding.Needs() {
		if need == row.Spell {
			q.selected, selected = append(q.selected, i), append(selected, conn.QuoteName(table.Columns[i].Name))
		}
	}
	if selected == nil {
		selected = []string{"1"}
	}
	for _, name := range lookup.Columns {
		i := table.Find(name)
		if i < 0 {
			return nil, fmt.Errorf("the column %q is gone", name)
		}
		q.matched, matched = append(q.matched, table.Columns[i]), append(matched, conn.QuoteName(name))
	}
	// No DISTINCT: it would merge values that the collation takes for one, though they give different keys.
	q.head = fmt.Sprintf("SELECT %s FROM %s.%s WHERE (%s) IN ",
		strings.Join(selected, ", "), conn.QuoteName(table.Database), conn.QuoteName(table.Name), strings.Join(matched, ", "))
	return q, nil
}

func (q *query) run(ctx context.Context, from Source, values [][]string) ([]row.Row, error) {
	args := make([]any, 0, len(values)*len(q.matched))
	for _, tuple := range values {
		if len(tuple) != len(q.matched) {
			return nil, errors.New("a binary value cannot be told from the next")
		}
		for i, text := range tuple {
			args = append(args, argument(q.matched[i], text))
		}
	}
	tuple := "(" + repeat("?", len(q.matched)) + ")"
	return from.Query(ctx, fmt.Sprintf("%s(%s) LIMIT %d", q.head, repeat(tuple, len(values)), q.limit), args...)
}

func repeat(item string, count int) string {
	return strings.Join(slices.Repeat([]string{item}, count), ",")
}

// argument gives a value the column's own type, so that the comparison is exact and can use an index.
func argument(column row.Column, text string) any {
	switch column.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return n
		}
	case "bit":
		var n uint64
		for _, b := range []byte(text) {
			n = n<<8 | uint64(b)
		}
		return n
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return []byte(text)
	}
	return text
}

// place puts a result's values where the table has their columns. The row is valid until the next call.
func (q *query) place(selected row.Row) row.Row {
	for i, column := range q.selected {
		q.placed[column] = selected[i]
	}
	return q.placed
}
