package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

const (
	// manyValues is where a join begins to cost less than a list.
	manyValues = 100
	// indexLife is how long the name of an index is used before it is read again.
	indexLife = time.Minute
	// noSuchIndex is the server's error for an index that has gone.
	noSuchIndex = 1176
)

// knownIndex has no name if no index starts with the column.
type knownIndex struct {
	name string
	read time.Time
}

// Find has no DISTINCT, which would merge values that the collation takes for one, though they give different keys.
func (s *Source) Find(ctx context.Context, m source.Match) (int, iter.Seq[row.Row], error) {
	selected := selection{m.Table, m.Columns}
	find := func(sql string) ([]row.Row, error) {
		return s.server.Find(ctx, m.Table.TableName, fmt.Sprintf("%s LIMIT %d", sql, m.Limit))
	}
	if join := s.joinFor(ctx, m); join != "" {
		rows, err := find(join)
		if refusal, ok := errors.AsType[*conn.Refusal](err); !ok || refusal.Code != noSuchIndex {
			return len(rows), selected.widenInTurn(rows), err
		}
		s.indexes.Clear()
	}
	rows, err := find(selected.statement(selected.matching(m.By, m.Values)))
	return len(rows), selected.widenInTurn(rows), err
}

// joinFor is a SELECT of many scattered ids by a join, or is empty. For a list, MySQL searches the index once to plan and once to read,
// or else plans by statistics that may be out of date. A join with a forced index needs neither.
func (s *Source) joinFor(ctx context.Context, m source.Match) string {
	if len(m.Values) < manyValues || len(m.By) != 1 || m.Table.Columns[m.By[0]].Kind != row.Integer || s.server.Info().MariaDB {
		return ""
	}
	var ids []string
	scattered, last := 0, int64(0)
	for _, tuple := range m.Values {
		id, err := strconv.ParseInt(tuple[0], 10, 64)
		if err != nil {
			return ""
		}
		if id != last+1 {
			scattered++
		}
		ids, last = append(ids, strconv.FormatInt(id, 10)), id
	}
	if scattered < manyValues {
		return ""
	}
	index := s.indexOn(ctx, m.Table, m.By[0])
	if index == "" {
		return ""
	}
	selected := selection{table: m.Table}
	return fmt.Sprintf("SELECT %s FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (`unstale:id` BIGINT PATH '$')) `unstale:ids`"+
		" STRAIGHT_JOIN %s FORCE INDEX (%s) ON %s = `unstale:id`",
		cmp.Or(selected.list(m.Columns), "1"), strings.Join(ids, ","), conn.QuoteTable(m.Table.TableName), conn.QuoteName(index), selected.list(m.By))
}

func (s *Source) indexOn(ctx context.Context, table *row.Table, column int) string {
	id := [2]string{table.String(), table.Columns[column].Name}
	if known, ok := s.indexes.Load(id); ok && time.Since(known.(knownIndex).read) < indexLife {
		return known.(knownIndex).name
	}
	known := knownIndex{read: time.Now()}
	indexes, _ := s.Indexes(ctx, table) // a list works without
	if i := slices.IndexFunc(indexes, func(index source.Index) bool { return index.Columns[0] == column }); i >= 0 {
		known.name = indexes[i].Name
	}
	s.indexes.Store(id, known)
	return known.name
}
