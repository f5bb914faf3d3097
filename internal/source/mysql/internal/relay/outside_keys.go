package relay

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// listingLimit is below the wait for a lock, after which MariaDB would leave a table out of its answer without an error.
const listingLimit = 5 * time.Second

// outsideKeys is how changes reach a member's tables along foreign keys that lead through other databases, by today's definitions.
// It never changes once it is made.
type outsideKeys struct {
	// tables has the member's tables with such a key, and all their ancestors.
	tables map[row.TableName]bool
	// reach has the tables whose changes pass through another database.
	reach map[row.TableName]*reach
}

// reach is what a table's deletes and updates do to a member's tables.
type reach struct{ ofDelete, ofUpdate []wire.Cascade }

func (r *reach) of(e rowimage.Event) []wire.Cascade {
	switch {
	case r == nil, e.CascadesLogged, e.Kind == rowimage.Insert:
		return nil
	case e.Kind == rowimage.Delete:
		return r.ofDelete
	}
	return r.ofUpdate
}

// loadOutsideKeys also reads the tables of some DDL, which the server's lists may not show yet.
func loadOutsideKeys(ctx context.Context, server *conn.Server, g grant, redefined []row.TableName) (*outsideKeys, error) {
	children, err := listChildren(ctx, server, g)
	if err != nil {
		return nil, err
	}
	keys := &outsideKeys{tables: map[row.TableName]bool{}, reach: map[row.TableName]*reach{}}
	children = append(children, slices.DeleteFunc(slices.Clone(redefined), func(name row.TableName) bool { return name.Name == "" })...)
	if len(children) == 0 {
		return keys, nil
	}
	today, err := schema.LoadTables(ctx, server, children)
	if err != nil {
		return nil, err
	}
	for name, unread := range today.Unread {
		if today.Tables[name] = unread.Latest; unread.Latest == nil {
			return nil, forMember{problem.Passing(v1alpha1.ReasonTableUnreadable,
				"the relay cannot read a table on the way of a foreign key from another database: %s", unread.Cause)}
		}
	}
	catalog := new(schema.Catalog)
	for name, t := range today.Tables {
		if t != nil {
			t = t.Named(name)
			t.Watched = g.has(name) && slices.ContainsFunc(t.Parents(), g.lacks)
			catalog = catalog.With(t)
		}
	}
	for _, t := range catalog.All() {
		if t.Watched {
			keys.tables[t.Name] = true
			keys.addAncestors(catalog, slices.DeleteFunc(t.Parents(), g.has))
		}
	}
	return keys, nil
}

func listChildren(ctx context.Context, server *conn.Server, g grant) (children []row.TableName, err error) {
	for _, database := range g.databases {
		limited, cancel := context.WithTimeout(ctx, listingLimit)
		found, err := server.Query(limited, "SELECT DISTINCT table_name, referenced_table_schema FROM information_schema.key_column_usage"+
			" WHERE table_schema = ? AND referenced_table_schema IS NOT NULL", database)
		if cancel(); err != nil {
			return nil, err
		}
		for _, key := range found {
			if g.lacksDatabase(string(key[1].Text)) {
				children = append(children, g.dialect.Fold(row.TableName{Database: database, Name: string(key[0].Text)}))
			}
		}
	}
	return children, nil
}

func (k *outsideKeys) addAncestors(catalog *schema.Catalog, names []row.TableName) {
	for _, name := range names {
		if k.reach[name] != nil {
			continue
		}
		of := func(deleted bool, columns ...string) (cascades []wire.Cascade) {
			for _, change := range follower.CascadesOf(catalog, name, deleted, columns) {
				cascades = append(cascades, wire.Cascade{Table: change.Table, Columns: change.Columns})
			}
			return sorted(cascades)
		}
		t := catalog.Table(name)
		k.tables[name], k.reach[name] = true, &reach{ofDelete: of(true), ofUpdate: of(t != nil && t.Versioned, statement.AnyColumn)}
		if t != nil {
			k.addAncestors(catalog, t.Parents())
		}
	}
}

// dependsOn says whether a statement may change the keys.
func (k *outsideKeys) dependsOn(s statement.Statement, g grant) bool {
	var added []statement.ForeignKey
	switch s := s.(type) {
	case statement.CreateTable:
		added = s.ForeignKeys
	case statement.AlterTable:
		added = s.Added.ForeignKeys
	}
	names := follower.RedefinedBy(s)
	own := len(g.only(names))
	return k.isTouchedBy(names) || own > 0 && (own < len(names) || slices.ContainsFunc(added, func(key statement.ForeignKey) bool { return g.lacks(key.Parent) }))
}

func (k *outsideKeys) isTouchedBy(redefined []row.TableName) bool {
	for name := range k.tables {
		if slices.Contains(redefined, name) || slices.Contains(redefined, row.TableName{Database: name.Database}) {
			return true
		}
	}
	return slices.Contains(redefined, row.TableName{})
}

// reachOf gives what a write that is logged as text may do. It can leave a member's databases by one key and return by another.
func (k *outsideKeys) reachOf(s statement.Statement) (cascades []wire.Cascade) {
	write, _ := s.(statement.Write)
	for _, name := range write.Tables {
		r := k.reach[name]
		if r != nil && write.Deletes {
			cascades = append(cascades, r.ofDelete...)
		}
		if r != nil && len(write.Assigns) > 0 {
			cascades = append(cascades, r.ofUpdate...)
		}
	}
	return sorted(cascades)
}

// all gives every cascade that the keys can cause.
func (k *outsideKeys) all() (cascades []wire.Cascade) {
	for r := range maps.Values(k.reach) {
		cascades = slices.Concat(cascades, r.ofDelete, r.ofUpdate)
	}
	return sorted(cascades)
}

func sorted(cascades []wire.Cascade) []wire.Cascade {
	slices.SortFunc(cascades, func(a, b wire.Cascade) int {
		if order := schema.CompareNames(a.Table, b.Table); order != 0 {
			return order
		}
		return slices.Compare(a.Columns, b.Columns)
	})
	return slices.CompactFunc(cascades, func(a, b wire.Cascade) bool { return reflect.DeepEqual(a, b) })
}
