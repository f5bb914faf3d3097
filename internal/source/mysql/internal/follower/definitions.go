package follower

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// definitions keeps the catalog of table definitions as they are at the stream's position in the binlog.
//
// Each DDL statement is applied to the catalog. The server can show only its current definitions, so a snapshot
// of them is held until the stream reaches the snapshot's position. It then replaces the definitions that we
// were unsure of, and checks the others.
type definitions struct {
	server  *conn.Server
	scope   source.Scope
	catalog *schema.Catalog
}

// follows says whether a table is watched, or is being built to take a watched one's place.
func (d *definitions) follows(name row.TableName) bool {
	return d.scope.Watches(name) || slices.ContainsFunc(originalsOf(name), d.scope.Watches)
}

// needs says whether a table belongs in the catalog.
func (d *definitions) needs(name row.TableName) bool {
	return d.follows(name) || len(d.catalog.Children(name)) > 0
}

// put stores definitions.
func (d *definitions) put(tables ...*schema.Table) {
	marked := make([]*schema.Table, len(tables))
	for i, t := range tables {
		marked[i] = t.Named(t.Name)
		marked[i].Watched = d.scope.Watches(t.Name)
	}
	d.catalog = d.catalog.With(marked...)
}

// prune drops the tables that no longer bear on a watched one.
func (d *definitions) prune() {
	needed := map[row.TableName]bool{}
	var mark func(row.TableName)
	mark = func(name row.TableName) {
		if t := d.catalog.Table(name); t != nil && !needed[name] {
			needed[name] = true
			for _, parent := range t.Parents() {
				mark(parent)
			}
		}
	}
	all := names(d.catalog.All())
	for _, name := range all {
		if d.follows(name) {
			mark(name)
		}
	}
	d.catalog = d.catalog.Without(slices.DeleteFunc(all, func(name row.TableName) bool { return needed[name] })...)
}

// putSnapshot replaces definitions with those of a snapshot.
func (d *definitions) putSnapshot(s *schema.Snapshot) {
	var present []*schema.Table
	var absent []row.TableName
	for name, actual := range s.Tables {
		if actual != nil {
			present = append(present, actual)
		} else {
			absent = append(absent, name)
		}
	}
	d.catalog = d.catalog.Without(absent...)
	d.put(present...)
	for database, charset := range s.Charsets {
		d.catalog = d.catalog.WithCharset(database, charset)
	}
}

func names(tables []*schema.Table) []row.TableName {
	names := make([]row.TableName, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}
