package follower

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// definitions keeps the catalog of table definitions as they are at the stream's position in the binlog.
//
// Each DDL statement is applied to the catalog. The server can show only its current definitions, so a snapshot
// of them is held until the stream reaches the snapshot's position. It then replaces the definitions that we
// were unsure of, and checks the others.
type definitions struct {
	ctx     context.Context
	server  *conn.Server
	scope   source.Scope
	catalog *schema.Catalog
	// ahead holds the snapshots that the stream has not reached, oldest first. Each was taken for a table that no other
	// has, which bounds them.
	ahead []*schema.Snapshot
}

func (d *definitions) loadAll() (*schema.Snapshot, error) {
	return schema.LoadDatabases(d.ctx, d.server, d.scope.Databases(), d.follows)
}

// follows says whether a table is watched, or is being built to take a watched one's place.
func (d *definitions) follows(name row.TableName) bool {
	return d.scope.Watches(name) || slices.ContainsFunc(originalsOf(name), d.scope.Watches)
}

// needs says whether a table belongs in the catalog.
func (d *definitions) needs(name row.TableName) bool {
	return d.follows(name) || len(d.catalog.Children(name)) > 0
}

// resume takes up a stored catalog, and has all of it checked.
func (d *definitions) resume(from conn.Position, catalog *schema.Catalog) error {
	today, err := d.loadAll()
	if err != nil {
		return err
	}
	d.catalog, d.ahead = cmp.Or(catalog, &schema.Catalog{}), []*schema.Snapshot{today}
	if d.catalog.Coverage() != d.scope.Coverage() {
		d.rescope(from, today)
	}
	return d.recheck(from, names(d.catalog.All())...)
}

// rescope fits the catalog to edited rules. For a table that they add, only the server's current definition is known.
func (d *definitions) rescope(from conn.Position, today *schema.Snapshot) {
	d.catalog = d.catalog.WithCoverage(d.scope.Coverage())
	for database, charset := range today.Charsets {
		d.catalog = d.catalog.WithCharset(database, cmp.Or(d.catalog.Charset(database), charset))
	}
	d.put(d.catalog.All()...)
	d.prune()

	var joining []*schema.Table
	for name, t := range today.Tables {
		if t != nil && d.catalog.Table(name) == nil {
			joining = append(joining, t.Named(name))
		}
	}
	if len(joining) > 0 && !from.Covers(today.At) {
		unchanged := lookAhead(d.ctx, d.server, from, today.At)
		for _, t := range joining {
			t.Unsure = !unchanged(t.Name)
		}
	}
	d.put(joining...)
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

// recheck makes sure that a snapshot at or after the position now holds the tables, and takes one if none does.
func (d *definitions) recheck(now conn.Position, tables ...row.TableName) error {
	var unread []row.TableName
	for _, name := range tables {
		held := false
		for _, s := range d.ahead {
			if !s.At.Covers(now) {
				delete(s.Tables, name)
			} else if _, ok := s.Tables[name]; ok {
				held = true
			}
		}
		if !held {
			unread = append(unread, name)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	s, err := schema.LoadTables(d.ctx, d.server, unread)
	if err == nil {
		d.ahead = append(d.ahead, s)
	}
	return err
}

// markUnsure marks tables as unsure until the stream reaches a snapshot of them. Till then the snapshot's definition stands
// in, for its foreign keys and for checking rules, but never for reading rows.
func (d *definitions) markUnsure(now conn.Position, tables ...row.TableName) error {
	if err := d.recheck(now, tables...); err != nil {
		return err
	}
	var guesses []*schema.Table
	for _, name := range tables {
		old := cmp.Or(d.catalog.Table(name), &schema.Table{})
		guess := cmp.Or(d.fromSnapshotAhead(name), old).Named(name)
		guess.Unsure = true
		for _, key := range old.ForeignKeys {
			if !slices.ContainsFunc(guess.ForeignKeys, func(k statement.ForeignKey) bool { return reflect.DeepEqual(k, key) }) {
				guess.ForeignKeys = append(slices.Clip(guess.ForeignKeys), key)
			}
		}
		guesses = append(guesses, guess)
	}
	d.put(guesses...)
	return d.addParents(now, guesses...)
}

// addParents brings in the parents that the catalog lacks.
func (d *definitions) addParents(now conn.Position, tables ...*schema.Table) error {
	for _, t := range tables {
		for _, parent := range t.Parents() {
			if d.catalog.Table(parent) != nil {
				continue
			}
			if err := d.markUnsure(now, parent); err != nil {
				return err
			}
		}
	}
	return nil
}

// fromSnapshotAhead gives a table from a snapshot ahead, or nil.
func (d *definitions) fromSnapshotAhead(name row.TableName) *schema.Table {
	for _, s := range d.ahead {
		if t := s.Tables[name]; t != nil {
			return t
		}
	}
	return nil
}

// applySnapshot puts a snapshot that the stream has reached into the catalog. It returns the watched tables whose definitions
// there turn out to have been wrong.
func (d *definitions) applySnapshot(s *schema.Snapshot) (wrong []row.TableName) {
	var present []*schema.Table
	var absent []row.TableName
	for name, actual := range s.Tables {
		if held := d.catalog.Table(name); held != nil && held.Watched && !held.Unsure && (actual == nil || !held.ReadsLike(actual)) {
			wrong = append(wrong, name)
		}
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
	d.prune()
	return wrong
}

func names(tables []*schema.Table) []row.TableName {
	names := make([]row.TableName, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}
