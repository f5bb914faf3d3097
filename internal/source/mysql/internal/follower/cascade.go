package follower

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Cascades gives all the changes that foreign keys can pass on from parent to watched tables, on a server that does not log them.
func Cascades(catalog *schema.Catalog, parent row.TableName) []source.UnknownRows {
	return cascade(catalog, parent, true, []string{statement.AnyColumn})
}

// CheckLogged refuses a source whose binlog filters hide a watched table, or a parent whose cascades only its own rows show.
func CheckLogged(ctx context.Context, server *conn.Server, scope source.Scope, catalog *schema.Catalog) error {
	databases := slices.Clone(scope.Databases())
	if !server.Info().LogsCascades {
		for _, parent := range catalog.Parents() {
			databases = append(databases, parent.Database)
		}
	}
	return server.CheckLogged(ctx, databases)
}

// cascade follows foreign keys to any depth, and gives an UnknownRows for each watched table that can change when rows of parent
// are deleted or have some columns set.
func cascade(catalog *schema.Catalog, parent row.TableName, deleted bool, columns []string) []source.UnknownRows {
	r := &cascadeReach{catalog: catalog, origin: parent, reached: map[reachStep]bool{}}
	if r.reach(parent, columns...); deleted {
		r.reach(parent, "")
	}
	return r.spread()
}

// cascadeThrough is cascade for one key's action. known says that the keys which read only the key's own columns have been passed on.
func cascadeThrough(catalog *schema.Catalog, k *lookback.Key, deleted, known bool) []source.UnknownRows {
	r := &cascadeReach{catalog: catalog, origin: k.Parent.Name, reached: map[reachStep]bool{}}
	if r.act(k.Child.Definition, k.Definition, deleted); known && len(r.found) > 0 {
		r.found[0].Known = k.Definition.Columns
	}
	return r.spread()
}

// cascadeReach works out what a change can do, by the definitions alone.
type cascadeReach struct {
	catalog *schema.Catalog
	origin  row.TableName
	pending []reachStep
	reached map[reachStep]bool
	found   []source.UnknownRows
}

type reachStep struct {
	table row.TableName
	// column is empty for deleted rows.
	column string
}

func (r *cascadeReach) reach(table row.TableName, columns ...string) {
	for _, column := range columns {
		if next := (reachStep{table, strings.ToLower(column)}); !r.reached[next] {
			r.pending, r.reached[next] = append(r.pending, next), true
		}
	}
}

func (r *cascadeReach) spread() []source.UnknownRows {
	for ; len(r.pending) > 0; r.pending = r.pending[1:] {
		at := r.pending[0]
		for _, child := range r.catalog.Children(at.table) {
			for _, key := range child.ForeignKeys {
				if key.Parent == at.table && actionOn(key, at.column) != "" {
					r.act(child, key, at.column == "")
				}
			}
		}
	}
	return r.found
}

func (r *cascadeReach) act(child *schema.Table, key statement.ForeignKey, parentDeleted bool) {
	change := source.UnknownRows{Table: child.Name, Cascade: true, Cause: fmt.Sprintf(
		"a foreign key may have passed a change of %s on to %s, which the server does not log, and no snapshot showed the rows", r.origin, child.Name)}
	if parentDeleted && key.OnDelete == statement.Cascade {
		change.OnlyDeletes = true
		r.reach(child.Name, "")
	} else {
		change.Columns = child.WithGenerated(key.Columns)
		r.reach(child.Name, change.Columns...)
	}
	if child.Watched && !slices.ContainsFunc(r.found, func(m source.UnknownRows) bool { return sameRows(m, change) }) {
		r.found = append(r.found, change)
	}
}

func sameRows(a, b source.UnknownRows) bool {
	return a.Table == b.Table && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Known, b.Known)
}

// actionOn says what a key does when its parent has a column set, or with no column, a row deleted.
func actionOn(key statement.ForeignKey, column string) statement.Action {
	if column == "" {
		return key.OnDelete
	}
	for _, referenced := range referencedBy(key) {
		if strings.EqualFold(column, referenced) || column == statement.AnyColumn || referenced == statement.AnyColumn {
			return key.OnUpdate
		}
	}
	return ""
}

// referencedBy allows for DDL that leaves the parent's columns out.
func referencedBy(key statement.ForeignKey) []string {
	if len(key.ParentColumns) == 0 {
		return []string{statement.AnyColumn}
	}
	return key.ParentColumns
}
