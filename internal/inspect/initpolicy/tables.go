package initpolicy

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

// maxRows bounds the answer to one query.
const maxRows = 10_000

// table is one table, or the shards that have the same columns and differ in a number at the end of their names.
type table struct {
	*row.Table

	shards []string
	// stem is the name without the shards' number.
	stem    string
	indexes []index
}

// index is columns by which rows can be found quickly: a whole unique index, or the first column of any other.
type index struct {
	columns []int
	unique  bool
}

func loadTables(ctx context.Context, server *conn.Server, database string) (tables []*table, err error) {
	database = schema.DialectOf(server).Fold(row.TableName{Database: database}).Database
	snapshot, err := schema.LoadDatabases(ctx, server, []string{database}, func(row.TableName) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, name := range slices.SortedFunc(maps.Keys(snapshot.Tables), func(a, b row.TableName) int { return strings.Compare(a.Name, b.Name) }) {
		if snapshot.Tables[name] == nil || name.Database != database {
			continue
		}
		t := &table{Table: snapshot.Tables[name].Row(), shards: []string{name.Name}, stem: name.Name}
		if i := slices.IndexFunc(tables, t.isShardOf); i >= 0 {
			tables[i].shards, tables[i].stem = append(tables[i].shards, name.Name), withoutNumber(name.Name)
			continue
		}
		if err := t.loadIndexes(ctx, server); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func withoutNumber(name string) string { return strings.TrimRight(name, "0123456789") }

func (t *table) isShardOf(other *table) bool {
	stem := withoutNumber(t.Name)
	return stem != t.Name && stem != other.Name && stem == withoutNumber(other.Name) && reflect.DeepEqual(t.Columns, other.Columns)
}

func (t *table) loadIndexes(ctx context.Context, server *conn.Server) error {
	parts, err := server.Query(ctx, "SELECT seq_in_index, non_unique, column_name FROM information_schema.statistics"+
		" WHERE table_schema = ? AND table_name = ? AND index_type != 'FULLTEXT' ORDER BY index_name, seq_in_index", t.Database, t.Name)
	var declared []index
	for _, part := range parts {
		if string(part[0].Text) == "1" {
			declared = append(declared, index{unique: string(part[1].Text) == "0"})
		}
		last := &declared[len(declared)-1]
		last.columns = append(last.columns, t.Find(string(part[2].Text)))
	}
	add := func(i index) {
		if t.keyable(i.columns) && !slices.ContainsFunc(t.indexes, func(known index) bool { return slices.Equal(known.columns, i.columns) }) {
			t.indexes = append(t.indexes, i)
		}
	}
	for _, i := range declared {
		if i.unique {
			add(i)
		}
	}
	for _, i := range declared {
		add(index{columns: i.columns[:1]})
	}
	return err
}

// keyable says whether keys commonly hold such columns.
func (t *table) keyable(columns []int) bool {
	return !slices.ContainsFunc(columns, func(i int) bool {
		return i < 0 || t.Columns[i].Unfit != "" || !isInteger(t.Columns[i]) && !isText(t.Columns[i]) && !isUUID(t.Columns[i])
	})
}

func isInteger(c row.Column) bool { return c.Kind == row.Integer }

func isText(c row.Column) bool { return c.Kind == row.Text || c.Kind == row.Enum || c.Kind == row.UUID }

func isUUID(c row.Column) bool { return c.Kind == row.FixedBytes && c.Length == 16 }

// argument gives a piece of a key as a value of the column, if it can be one.
func argument(c row.Column, piece string) (value any, ok bool) {
	if isUUID(c) {
		bytes, err := hex.DecodeString(strings.ReplaceAll(piece, "-", ""))
		return bytes, err == nil && len(bytes) == c.Length
	}
	return piece, pattern.Fits(pattern.OfColumn(c), piece)
}

// find returns the rows in which each column of the index has one of its values. Only the wanted columns are present.
func (t *table) find(ctx context.Context, server *conn.Server, by index, values [][]any, wanted []int) (rows []row.Row, err error) {
	var selected, conditions []string
	for _, column := range wanted {
		selected = append(selected, conn.QuoteName(t.Columns[column].Name))
	}
	for i, column := range by.columns {
		if len(values[i]) == 0 {
			return nil, nil
		}
		conditions = append(conditions, fmt.Sprintf("%s IN (?%s)", conn.QuoteName(t.Columns[column].Name), strings.Repeat(",?", len(values[i])-1)))
	}
	for _, shard := range t.shards {
		found, err := server.Query(ctx, fmt.Sprintf("SELECT DISTINCT %s FROM %s.%s WHERE %s LIMIT %d", strings.Join(selected, ", "),
			conn.QuoteName(t.Database), conn.QuoteName(shard), strings.Join(conditions, " AND "), maxRows), slices.Concat(values...)...)
		// A refusal concerns this table alone, as when its character set lacks a letter of some key.
		if _, refused := errors.AsType[*conn.Refusal](err); err != nil && !refused {
			return nil, err
		}
		for _, values := range found {
			placed := make(row.Row, len(t.Columns))
			for i, column := range wanted {
				placed[column] = values[i]
			}
			rows = append(rows, placed)
		}
	}
	return rows, nil
}

var notInRuleName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func (t *table) rule() Rule {
	const longestName = 56 // which leaves room for a number
	name := notInRuleName.ReplaceAllString(t.stem, "_")
	if name = strings.Trim(name[:min(len(name), longestName)], "_"); name == "" {
		name = "table"
	}
	if len(t.shards) > 1 {
		return Rule{Name: name, TablePattern: regexp.QuoteMeta(t.stem) + "[0-9]+"}
	}
	return Rule{Name: name, Table: t.Name}
}
