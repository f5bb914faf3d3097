package schema

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Table is a definition with all that later DDL builds on. It is never changed once shared.
type Table struct {
	Name    row.TableName      `json:"-"`
	Columns []statement.Column `json:"columns,omitempty"`
	statement.Keys
	// Charset and Collation are the defaults for new columns.
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
	// Versioned says that MariaDB may log a delete as an update.
	Versioned bool `json:"versioned,omitempty"`
	// Watched is false for a table that only affects watched ones, such as the parent of a foreign key.
	Watched bool `json:"watched,omitempty"`
	// Unsure marks a definition from a later time, or none at all. Rows must not be read with it.
	Unsure bool `json:"unsure,omitempty"`
	// Unread, in an unsure table without columns, says why the server's definition could not be read.
	Unread string `json:"unread,omitempty"`
}

// New gives the table that a statement with a list of columns creates.
func New(create statement.CreateTable, databaseCharset string) *Table {
	t := &Table{
		Name: create.Name, Columns: slices.Clone(create.Columns), Keys: create.Keys,
		Charset: cmp.Or(create.Charset, databaseCharset), Collation: create.Collation, Versioned: create.Versioned,
	}
	for i, c := range t.Columns {
		t.Columns[i] = t.resolve(c)
	}
	t.requirePrimaryKey()
	return t
}

// Named returns a copy under another name.
func (t Table) Named(name row.TableName) *Table {
	t.Name = name
	return &t
}

// Row gives the part of the definition that reading rows needs.
func (t *Table) Row() *row.Table {
	table := &row.Table{TableName: t.Name, Unread: t.Unread}
	for _, c := range t.Columns {
		table.Columns = append(table.Columns, c.Column)
	}
	for _, name := range t.PrimaryKey {
		if i := t.Index(name); i >= 0 {
			table.PrimaryKey = append(table.PrimaryKey, i)
		}
	}
	rowimage.Describe(table)
	return table
}

// Index is the position of a column, or -1.
func (t *Table) Index(column string) int {
	return slices.IndexFunc(t.Columns, func(c statement.Column) bool { return strings.EqualFold(c.Name, column) })
}

// ReadsLike says whether this definition, which was worked out from DDL, gives a row the same values as the server's. A column
// that is only assumed may differ unless it has been spelt: it was new, so nothing cached holds it.
func (t *Table) ReadsLike(actual *Table, spelt []int) bool {
	if len(t.Columns) != len(actual.Columns) {
		return false
	}
	for i, c := range t.Columns {
		shown := actual.Columns[i].Column
		if slices.EqualFunc(c.Labels, shown.Labels, func(ours, theirs string) bool { return theirs == asShown(ours) }) {
			shown.Labels = c.Labels
		}
		if !reflect.DeepEqual(c.Stored(), shown.Stored()) && (!c.Assumed || c.Name != shown.Name || slices.Contains(spelt, i)) {
			return false
		}
	}
	return true
}

// asShown is a label as SHOW CREATE TABLE gives it, which has a question mark for what utf8mb3 lacks.
func asShown(label string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff {
			return '?'
		}
		return r
	}, label)
}

// Assumes says whether the type of some column is only assumed.
func (t *Table) Assumes() bool {
	return slices.ContainsFunc(t.Columns, func(c statement.Column) bool { return c.Assumed })
}

// HasActionsOf says whether the table has each foreign-key action that other has.
func (t *Table) HasActionsOf(other *Table) bool {
	for _, wanted := range other.ForeignKeys {
		covers := func(key statement.ForeignKey) bool {
			return key.Parent == wanted.Parent && slices.EqualFunc(key.Columns, wanted.Columns, strings.EqualFold) &&
				key.OnDelete == wanted.OnDelete && key.OnUpdate == wanted.OnUpdate
		}
		if (wanted.OnDelete != "" || wanted.OnUpdate != "") && !slices.ContainsFunc(t.ForeignKeys, covers) {
			return false
		}
	}
	return true
}

// WithGenerated adds the generated columns, which may change along with the given ones.
func (t *Table) WithGenerated(columns []string) []string {
	columns = slices.Clone(columns)
	for _, c := range t.Columns {
		if c.Generated && !hasName(columns, c.Name) {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

// Parents are the tables whose changes can change this one's rows.
func (t *Table) Parents() []row.TableName {
	var parents []row.TableName
	for _, key := range t.ForeignKeys {
		if key.OnDelete != "" || key.OnUpdate != "" {
			parents = append(parents, key.Parent)
		}
	}
	return parents
}

func (t *Table) requirePrimaryKey() {
	for i, c := range t.Columns {
		t.Columns[i].NotNull = c.NotNull || hasName(t.PrimaryKey, c.Name)
	}
}

func hasName(columns []string, name string) bool {
	return slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(c, name) })
}
