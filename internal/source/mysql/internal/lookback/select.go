package lookback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

const (
	// valuesPerQuery is how many parents, rows or texts share a query.
	valuesPerQuery = 500
	// A table whose read takes slowRead and fails is likely to be locked. It is then left alone for tableRest, so that it
	// does not use up the snapshots that other tables need.
	slowRead  = 300 * time.Millisecond
	tableRest = 5 * time.Second
)

// readRows makes sure that the snapshot's version of some rows has been read. It takes their primary keys from the given ones.
func (p *past) readRows(ctx context.Context, rows *tableRows, wanted []row.Row) {
	if rows.lost || rows.identity == nil {
		return
	}
	var keys []row.Row
	var stored []*storedRow
	for _, values := range wanted {
		if name, known := rows.nameOf(values); known && !rows.row(name).read {
			keys, stored = append(keys, pick(values, rows.identity)), append(stored, rows.row(name))
		}
	}
	p.read(ctx, rows, rows.Row.PrimaryKey, keys)
	for _, r := range stored {
		r.read = true
	}
}

// readChildren makes sure that the snapshot's children of some parents have been read.
func (p *past) readChildren(ctx context.Context, k *Key, parents []row.Row) {
	rows := p.rowsOf(k.Child)
	if rows.lost {
		return
	}
	read := rows.indexes[k].read
	p.read(ctx, rows, k.Columns, slices.DeleteFunc(slices.Clone(parents), func(values row.Row) (skip bool) {
		name := encode(values)
		skip, read[name] = read[name] || !allPresent(values), true
		return skip
	}))
}

func allPresent(values row.Row) bool {
	return !slices.ContainsFunc(values, func(v row.Value) bool { return v.State != row.Present })
}

// read adds the snapshot's rows in which some columns have given values. If it cannot, the table is lost.
func (p *past) read(ctx context.Context, rows *tableRows, by []int, values []row.Row) {
	t := rows.Table
	for chunk := range slices.Chunk(values, valuesPerQuery) {
		var found []row.Row
		limit := (pastBudget-p.size)/(rowCost+valueCost*len(t.kept)) + 1
		ok := limit > 1 && p.query(t, func() (err error) {
			if err = p.reader.learn(ctx, t, factsLimit); err == nil {
				found, err = p.snapshot.Select(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d",
					t.list(t.kept), conn.QuoteTable(t.Name), t.among(by, chunk), limit))
			}
			return err
		})
		// A row that is too many is also over the budget.
		if !ok || slices.ContainsFunc(found, func(values row.Row) bool { return !p.charge(values) }) {
			p.lose(t)
			return
		}
		for _, values := range found {
			rows.addFromSnapshot(values)
		}
	}
}

// query runs a read for a table, unless that is resting, and says whether it worked.
func (p *past) query(t *Table, read func() error) bool {
	began := time.Now()
	if p.ended || began.Before(p.reader.resting[t]) {
		return false
	}
	err := read()
	if p.ended = errors.Is(err, conn.ErrSnapshotEnded); err != nil && time.Since(began) >= slowRead {
		p.reader.resting[t] = time.Now().Add(tableRest)
	}
	return err == nil
}

func (t *Table) list(columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = conn.QuoteName(t.Row.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

// among uses no row constructor, within which some servers compare text without regard to its column's character set.
func (t *Table) among(columns []int, choices []row.Row) string {
	terms := make([]string, len(choices))
	for i, values := range choices {
		parts := make([]string, len(values))
		for j, value := range values {
			if parts[j] = conn.Literal(t.Row.Columns[columns[j]], value); len(columns) > 1 {
				parts[j] = t.list(columns[j:j+1]) + " = " + parts[j]
			}
		}
		terms[i] = strings.Join(parts, " AND ")
	}
	if len(columns) == 1 {
		return t.list(columns) + " IN (" + strings.Join(terms, ", ") + ")"
	}
	return strings.Join(terms, " OR ")
}
