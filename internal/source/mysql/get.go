package mysql

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

// Without GTIDs, Get polls for a pending commit. Its pause doubles from firstPause to lastPause.
const (
	firstPause = time.Millisecond
	lastPause  = 32 * time.Millisecond
)

// Get reads rows by their primary keys, such that they show every change that the binlog has told of.
//
// Without GTIDs nothing confirms a commit, so a SELECT may miss a change that is already in the binlog. Such a change does show
// under READ UNCOMMITTED, and holds its row's lock. So Get reads uncommitted first. A row is then safe once a normal read gives
// the same, or the row differs between two normal reads, which shows a commit. The other rows are left out.
func (s *Source) Get(ctx context.Context, table *row.Table, columns []string, primaryKeys [][]string) ([]row.Row, error) {
	selected := withPrimaryKey(table, columns)
	sql := selected.statement(selected.among(primaryKeys))
	read := func(run func(ctx context.Context, database, sql string) (source.Result, error)) ([]row.Row, error) {
		found, err := run(ctx, table.Database, sql)
		return selected.widen(found.Rows), err
	}
	if s.server.ConfirmsVisibility() {
		return read(s.server.Select)
	}
	rows, err := read(s.server.SelectUncommitted)
	if err != nil {
		return nil, err
	}
	uncommitted := spellings(rows)
	var first map[string]bool
	for pause := firstPause; ; pause *= 2 {
		if rows, err = read(s.server.Select); err != nil {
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

func spelling(values row.Row) string { return fmt.Sprintf("%q", values) }
