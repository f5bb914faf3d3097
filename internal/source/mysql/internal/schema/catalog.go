// Package schema knows the definitions of tables: it reads them from the server, and carries them forward through DDL.
package schema

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Catalog is what is known of the source's schema at one point of the binlog. It is immutable: a method that edits gives
// a new one, or the same if nothing changed. The zero value is empty.
type Catalog struct {
	// coverage identifies the rules that chose the tables. A table that those rules watch, and that is not here, does not exist.
	coverage string
	tables   map[row.TableName]*Table
	// rows has what Tables gives of each table. An entry is shared with later catalogs until its table changes.
	rows map[row.TableName]*row.Table
	// sorted gives them in order. It is nil in the zero value.
	sorted func() []*row.Table
	// charsets are the defaults of databases.
	charsets map[string]string
	// sideWrites are ordered from the oldest to the newest.
	sideWrites []SideWrite
}

// SideWrite says where else a write to a table or view goes. The account cannot read triggers and views from the server, so
// this is learnt from the DDL that passes by.
type SideWrite struct {
	Name row.TableName   `json:"name"`
	To   statement.Write `json:"to,omitzero"`
	// Partial says that the table may have further triggers, from before we watched.
	Partial bool `json:"partial,omitempty"`
}

// maxSideWrites bounds the checkpoint. Forgetting one can only cost a sweep.
const maxSideWrites = 128

// Tables gives the watched tables that exist, ordered by name. Each call gives the same slice, which must not be changed.
func (c *Catalog) Tables() []*row.Table {
	if c == nil || c.sorted == nil {
		return nil
	}
	return c.sorted()
}

// All gives every table, ordered by name.
func (c *Catalog) All() []*Table {
	if c == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(c.tables), func(a, b *Table) int { return CompareNames(a.Name, b.Name) })
}

// CompareNames orders tables by database and name.
func CompareNames(a, b row.TableName) int {
	return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Name, b.Name))
}

// Table gives a table, or nil.
func (c *Catalog) Table(name row.TableName) *Table { return c.tables[name] }

// SameTables says whether both catalogs have the very same definitions.
func (c *Catalog) SameTables(other *Catalog) bool {
	return c == other || maps.Equal(c.tables, other.tables)
}

// Children gives the tables whose rows can change with those of parent.
func (c *Catalog) Children(parent row.TableName) []*Table {
	var children []*Table
	for _, t := range c.tables {
		if slices.Contains(t.Parents(), parent) {
			children = append(children, t)
		}
	}
	return children
}

// Parents gives, in order, each table whose changes a foreign key passes on. The catalog lacks those that cannot be read.
func (c *Catalog) Parents() []row.TableName {
	var parents []row.TableName
	for _, t := range c.tables {
		parents = append(parents, t.Parents()...)
	}
	slices.SortFunc(parents, func(a, b row.TableName) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(parents)
}

// With adds or replaces tables.
func (c *Catalog) With(tables ...*Table) *Catalog {
	next := c
	for _, t := range tables {
		if reflect.DeepEqual(t, c.tables[t.Name]) {
			continue
		}
		if next == c {
			next = c.clone()
		}
		next.set(t)
	}
	return next
}

// Without removes tables.
func (c *Catalog) Without(names ...row.TableName) *Catalog {
	if !slices.ContainsFunc(names, func(name row.TableName) bool { return c.tables[name] != nil }) {
		return c
	}
	next := c.clone()
	for _, name := range names {
		delete(next.tables, name)
		delete(next.rows, name)
	}
	return next
}

// WithKeys lets edit change a copy of each foreign key that refers to parent.
func (c *Catalog) WithKeys(parent row.TableName, edit func(*statement.ForeignKey)) *Catalog {
	var edited []*Table
	for _, child := range c.Children(parent) {
		child = child.Named(child.Name)
		child.ForeignKeys = slices.Clone(child.ForeignKeys)
		for i, key := range child.ForeignKeys {
			if key.Parent == parent {
				child.ForeignKeys[i].ParentColumns = slices.Clone(key.ParentColumns)
				edit(&child.ForeignKeys[i])
			}
		}
		edited = append(edited, child)
	}
	return c.With(edited...)
}

// Coverage identifies the rules that chose the tables.
func (c *Catalog) Coverage() string { return c.coverage }

// WithCoverage sets it.
func (c Catalog) WithCoverage(coverage string) *Catalog {
	c.coverage = coverage
	return &c
}

// Charset is a database's default character set, or empty if it is not known to exist.
func (c *Catalog) Charset(database string) string { return c.charsets[database] }

// WithCharset sets a database's default character set.
func (c *Catalog) WithCharset(database, charset string) *Catalog {
	if c.charsets[database] == charset {
		return c
	}
	next := c.clone()
	next.charsets[database] = charset
	return next
}

// SideWrite gives what is known of where writes to a table or view go.
func (c *Catalog) SideWrite(name row.TableName) (SideWrite, bool) {
	if i := slices.IndexFunc(c.sideWrites, func(r SideWrite) bool { return r.Name == name }); i >= 0 {
		return c.sideWrites[i], true
	}
	return SideWrite{}, false
}

// WithSideWrite adds or replaces a SideWrite.
func (c *Catalog) WithSideWrite(sideWrite SideWrite) *Catalog {
	next := *c.WithoutSideWrites(func(name row.TableName) bool { return name == sideWrite.Name })
	next.sideWrites = append(slices.Clone(next.sideWrites[max(0, len(next.sideWrites)-maxSideWrites+1):]), sideWrite)
	return &next
}

// WithoutSideWrites removes those whose names match.
func (c *Catalog) WithoutSideWrites(match func(row.TableName) bool) *Catalog {
	next := *c
	next.sideWrites = slices.DeleteFunc(slices.Clone(c.sideWrites), func(r SideWrite) bool { return match(r.Name) })
	if len(next.sideWrites) == len(c.sideWrites) {
		return c
	}
	return &next
}

// clone gives a copy whose maps may be changed until it is shared.
func (c *Catalog) clone() *Catalog {
	tables, rows, charsets := map[row.TableName]*Table{}, map[row.TableName]*row.Table{}, map[string]string{}
	maps.Copy(tables, c.tables)
	maps.Copy(rows, c.rows)
	maps.Copy(charsets, c.charsets)
	sorted := sync.OnceValue(func() []*row.Table {
		return slices.Clip(slices.SortedFunc(maps.Values(rows), func(a, b *row.Table) int { return CompareNames(a.TableName, b.TableName) }))
	})
	return &Catalog{coverage: c.coverage, tables: tables, rows: rows, sorted: sorted, charsets: charsets, sideWrites: c.sideWrites}
}

func (c *Catalog) set(t *Table) {
	c.tables[t.Name] = t
	if t.Watched && (len(t.Columns) > 0 || t.Unread != "") {
		c.rows[t.Name] = t.Row()
	} else {
		delete(c.rows, t.Name)
	}
}
