package mysql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Catalog is the definitions of tables, for a source that does not read the binlog. It is immutable, and two are == unless
// something changed. The zero value is empty.
type Catalog struct {
	catalog *schema.Catalog
	dialect statement.Dialect
}

// AnyColumn stands for columns whose names are unknown.
const AnyColumn = statement.AnyColumn

// CatalogOf takes what Codec.DecodeSchema gives.
func CatalogOf(s source.Schema) Catalog { return Catalog{catalog: s.(*schema.Catalog)} }

// On gives the catalog with a server's way of reading SQL.
func (c Catalog) On(d *Database) Catalog { return Catalog{c.catalog, schema.DialectOf(d.server)} }

func (c Catalog) known() *schema.Catalog { return cmp.Or(c.catalog, new(schema.Catalog)) }

func (c Catalog) with(catalog *schema.Catalog) Catalog { return Catalog{catalog, c.dialect} }

// Schema is for Codec.EncodeSchema, and for the Database.
func (c Catalog) Schema() source.Schema { return c.known() }

// Covers says that the catalog was read from a server for that scope.
func (c Catalog) Covers(scope source.Scope) bool { return c.known().Coverage() == scope.Coverage() }

// Fold spells a name as the server compares it.
func (c Catalog) Fold(name row.TableName) row.TableName { return c.dialect.Fold(name) }

// Table gives any table of the catalog, watched or not, or nil.
func (c Catalog) Table(name row.TableName) *row.Table {
	if t := c.known().Table(name); t != nil {
		return t.Row()
	}
	return nil
}

// Assumed lists the watched tables in which the type of some column is only assumed.
func (c Catalog) Assumed() (names []row.TableName) {
	for _, t := range c.known().All() {
		if t.Watched && t.Assumes() {
			names = append(names, t.Name)
		}
	}
	return names
}

// Cascades gives what foreign keys do to watched tables when rows of parent are deleted, or have some columns set.
func (c Catalog) Cascades(parent row.TableName, deleted bool, columns ...string) []source.UnknownRows {
	return follower.CascadesOf(c.known(), parent, deleted, columns)
}

// Statement gives the rows that a statement may have changed, in any table, and the tables that it may have redefined. A name
// without a table stands for many.
func (c Catalog) Statement(sql, database string) (changes []source.UnknownRows, redefined []row.TableName) {
	return follower.Published(c.known(), c.parse(sql, database))
}

func (c Catalog) parse(sql, database string) statement.Statement {
	return statement.Parse(sql, statement.Session{Dialect: c.dialect, Database: database})
}

// RewrittenIn gives the rows that may have changed unseen, if a later catalog has other tables, columns or foreign keys.
func (c Catalog) RewrittenIn(later Catalog) (changes []source.UnknownRows) {
	for _, t := range c.known().All() {
		next := later.known().Table(t.Name)
		if t == next || len(t.Columns) == 0 {
			continue
		}
		// A key's DDL can come after the changes that it passed on, or not at all.
		if next != nil && (!t.HasActionsOf(next) || !next.HasActionsOf(t)) {
			cause := fmt.Sprintf("the foreign keys of %s have changed, and cascades may have been missed", t.Name)
			changes = append(changes, source.UnknownRows{Table: t.Name, Cause: cause})
			for _, reached := range later.Cascades(t.Name, true, AnyColumn) {
				changes = append(changes, source.UnknownRows{Table: reached.Table, Cause: cause})
			}
		}
		if !t.Watched {
			continue
		}
		if next == nil {
			changes = append(changes, source.UnknownRows{Table: t.Name, Cause: fmt.Sprintf("%s is gone", t.Name)})
		} else if columns := t.Rewritten(next); len(columns) > 0 {
			cause := fmt.Sprintf("column %s of %s is gone, or has another type", columns[0], t.Name)
			changes = append(changes, source.UnknownRows{Table: t.Name, Columns: columns, Cause: cause})
		}
	}
	return changes
}

// The methods below are for a source that has no server to ask, and learns definitions from the changes.

// Declaration is a column as a message describes it. Type is as SQL declares it, such as decimal(12,2) unsigned.
type Declaration struct {
	Name, Type string
	// Assumed says that the type is only a guess.
	Assumed bool
}

func (d Declaration) column() statement.Column {
	sql := "CREATE TABLE t (" + conn.QuoteName(d.Name) + " " + d.Type + ")"
	if create, ok := statement.Parse(sql, statement.Session{}).(statement.CreateTable); ok && len(create.Columns) == 1 {
		c := schema.New(create, "utf8mb4").Columns[0]
		c.Assumed = d.Assumed
		return c
	}
	return statement.Column{Column: row.Column{Name: d.Name, Type: "unknown"}}
}

// Column describes it to the rules.
func (d Declaration) Column() row.Column {
	return (&schema.Table{Columns: []statement.Column{d.column()}}).Row().Columns[0]
}

// Awaiting fits the catalog to a scope, and notes why each of the named tables that it lacks has no columns yet.
func (c Catalog) Awaiting(scope source.Scope, names []row.TableName, why string) Catalog {
	catalog := c.known().WithCoverage("")
	for _, t := range catalog.All() {
		if !scope.Watches(t.Name) {
			catalog = catalog.Without(t.Name)
		}
	}
	for _, name := range names {
		if t := catalog.Table(name); t == nil || !t.Watched {
			catalog = catalog.With(&schema.Table{Name: name, Watched: true, Unsure: true, Unread: why})
		}
	}
	return c.with(catalog)
}

// Learn takes a watched table's columns from a message. Unless they are all of them, it keeps the others that it has.
func (c Catalog) Learn(name row.TableName, columns []Declaration, primaryKey []string, all bool) Catalog {
	t := &schema.Table{Name: name, Watched: true}
	if old := c.known().Table(name); old != nil {
		t.Keys = old.Keys
		t.Columns = slices.DeleteFunc(slices.Clone(old.Columns), func(had statement.Column) bool {
			return all && !slices.ContainsFunc(columns, func(d Declaration) bool { return d.Name == had.Name })
		})
	}
	if len(primaryKey) > 0 {
		t.PrimaryKey = primaryKey
	}
	for _, declared := range columns {
		switch i := t.Index(declared.Name); {
		case i < 0:
			declared.Type = cmp.Or(declared.Type, "longtext")
			t.Columns = append(t.Columns, declared.column())
		case declared.Type != "":
			t.Columns[i] = declared.column()
		}
	}
	return c.with(c.known().With(t))
}

// LearnKeys takes the foreign keys that a statement gives a watched table. One that is dropped is kept, which errs towards a sweep.
func (c Catalog) LearnKeys(scope source.Scope, sql, database, why string) Catalog {
	var name row.TableName
	var keys []statement.ForeignKey
	switch s := c.parse(sql, database).(type) {
	case statement.CreateTable:
		name, keys = s.Name, s.ForeignKeys
	case statement.AlterTable:
		name, keys = s.Name, s.Added.ForeignKeys
	}
	if len(keys) == 0 || !scope.Watches(name) {
		return c
	}
	t := cmp.Or(c.known().Table(name), &schema.Table{Watched: true, Unsure: true, Unread: why}).Named(name)
	if !t.HasActionsOf(&schema.Table{Keys: statement.Keys{ForeignKeys: keys}}) {
		t.ForeignKeys = slices.Concat(t.ForeignKeys, keys)
	}
	return c.with(c.known().With(t))
}
