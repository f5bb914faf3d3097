package initpolicy

import (
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/source"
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
	// parents is nil until parentsOf has been asked.
	parents *[]link
}

// index is columns by which rows can be found quickly: a whole unique index, or the first column of any other.
type index struct {
	columns []int
	unique  bool
}

func loadTables(ctx context.Context, server source.Inspector, database string) (tables []*table, err error) {
	defined, err := server.Tables(ctx, database)
	if err != nil {
		return nil, err
	}
	for _, definition := range defined {
		name := definition.Name
		t := &table{Table: definition, shards: []string{name}, stem: name}
		if i := slices.IndexFunc(tables, t.isShardOf); i >= 0 {
			tables[i].shards, tables[i].stem = append(tables[i].shards, name), withoutNumber(name)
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
	return stem != t.Name && stem != other.Name && stem == withoutNumber(other.Name) &&
		slices.EqualFunc(t.Columns, other.Columns, func(a, b row.Column) bool { return reflect.DeepEqual(a.Stored(), b.Stored()) })
}

func (t *table) loadIndexes(ctx context.Context, server source.Inspector) error {
	declared, err := server.Indexes(ctx, t.Table)
	add := func(i index) {
		if t.keyable(i.columns) && !slices.ContainsFunc(t.indexes, func(known index) bool { return slices.Equal(known.columns, i.columns) }) {
			t.indexes = append(t.indexes, i)
		}
	}
	for _, i := range declared {
		if i.Unique {
			add(index{columns: i.Columns, unique: true})
		}
	}
	for _, i := range declared {
		add(index{columns: i.Columns[:1]})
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
func argument(c row.Column, piece string) (value string, ok bool) {
	if isUUID(c) {
		bytes, err := hex.DecodeString(strings.ReplaceAll(piece, "-", ""))
		return string(bytes), err == nil && len(bytes) == c.Length
	}
	return piece, pattern.Fits(pattern.OfColumn(c), piece)
}

// find returns the rows in which each column of the index has one of its values. Only the wanted columns are present.
func (t *table) find(ctx context.Context, server source.Inspector, by index, values [][]string, wanted []int) (rows []row.Row, err error) {
	if slices.ContainsFunc(values, func(choices []string) bool { return len(choices) == 0 }) {
		return nil, nil
	}
	for _, name := range t.shards {
		shard := *t.Table
		shard.Name = name
		found, err := server.Search(ctx, source.Match{Table: &shard, Columns: wanted, By: by.columns, Values: values, Limit: maxRows})
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// readWhole is find for every column that a cached value may hold as text. It takes the first few rows, or none if those are too large.
func (t *table) readWhole(ctx context.Context, server source.Inspector, by []int, values [][]string) (rows []row.Row, err error) {
	const most = 2000
	for _, withLongText := range []bool{true, false} {
		rows = nil
		for _, name := range t.shards {
			shard := *t.Table
			shard.Name = name
			var found iter.Seq[row.Row]
			if _, found, err = server.Find(ctx, source.Match{Table: &shard, Columns: t.legibleColumns(withLongText), By: by, Values: values, Limit: most}); err != nil {
				break
			}
			for values := range found {
				rows = append(rows, slices.Clone(values))
			}
		}
		if !errors.Is(err, source.ErrTooLarge) {
			break
		}
	}
	if err != nil {
		return nil, ctx.Err() // Rows that cannot be read are only no evidence, and a server that is gone fails the next search.
	}
	return rows, nil
}

func (t *table) legibleColumns(withLongText bool) (columns []int) {
	for i, c := range t.Columns {
		if c.IsNumber() || isText(c) || isUUID(c) || withLongText && c.Kind == row.LongText {
			columns = append(columns, i)
		}
	}
	return columns
}

// longestRuleName leaves room for a number.
const longestRuleName = 56

var notInRuleName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func (t *table) rule() Rule {
	name := notInRuleName.ReplaceAllString(t.stem, "_")
	if name = strings.Trim(name[:min(len(name), longestRuleName)], "_"); name == "" {
		name = "table"
	}
	if len(t.shards) > 1 {
		return Rule{Name: name, TablePattern: regexp.QuoteMeta(t.stem) + "[0-9]+"}
	}
	return Rule{Name: name, Table: t.Name}
}
