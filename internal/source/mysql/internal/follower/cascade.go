package follower

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// actions lists the watched tables in which foreign keys may change unknown rows, when a parent's row is deleted or updated.
type actions struct {
	onDelete []source.UnknownRows
	onUpdate []updateAction
}

// updateAction is set off by an update that changes a referenced column.
type updateAction struct {
	column      string
	unknownRows []source.UnknownRows
}

// unloggedActions gives the actions whose rows the server leaves out of the binlog.
func (f *follower) unloggedActions(parent row.TableName, cascadesLogged bool) actions {
	if cascadesLogged {
		return actions{}
	}
	found := actions{onDelete: cascade(f.catalog, parent, true, nil)}
	if t := f.catalog.Table(parent); t != nil && t.Versioned && len(found.onDelete) > 0 {
		found.onUpdate = []updateAction{{statement.AnyColumn, found.onDelete}}
	}
	var referenced []string
	for _, child := range f.catalog.Children(parent) {
		for _, key := range child.ForeignKeys {
			if key.Parent == parent {
				referenced = append(referenced, referencedBy(key)...)
			}
		}
	}
	slices.Sort(referenced)
	for _, column := range slices.Compact(referenced) {
		if unknownRows := cascade(f.catalog, parent, false, []string{column}); len(unknownRows) > 0 {
			found.onUpdate = append(found.onUpdate, updateAction{column, unknownRows})
		}
	}
	return found
}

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

// watchReferenced wraps next, which may be nil, so that an update of a column that a foreign key refers to also reports the
// children's unknown rows. It adds those columns to needs.
func (f *follower) watchReferenced(t *schema.Table, onUpdate []updateAction, needs []row.Need,
	next func(before, after row.Row) error,
) func(before, after row.Row) error {
	columns := make([]int, len(onUpdate))
	for i, action := range onUpdate {
		if columns[i] = t.Index(action.column); columns[i] >= 0 {
			needs[columns[i]] = max(needs[columns[i]], row.Compare)
		}
	}
	return func(before, after row.Row) error {
		for i, column := range columns {
			if before == nil || column >= 0 && (after == nil || unchanged(before[column], after[column])) {
				continue
			}
			if err := f.reportAll(onUpdate[i].unknownRows); err != nil {
				return err
			}
		}
		if next == nil {
			return nil
		}
		return next(before, after)
	}
}

func unchanged(before, after row.Value) bool {
	return after.State == row.Absent || after.State != row.Unreadable && before.State == after.State && bytes.Equal(before.Text, after.Text)
}

// cascade follows foreign keys to any depth, and gives an UnknownRows for each watched table that can change when rows of parent
// are deleted or have some columns set.
func cascade(catalog *schema.Catalog, parent row.TableName, deleted bool, columns []string) []source.UnknownRows {
	type step struct {
		table row.TableName
		// column is empty for deleted rows.
		column string
	}
	var pending []step
	reached := map[step]bool{}
	reach := func(table row.TableName, columns ...string) {
		for _, column := range columns {
			if next := (step{table, strings.ToLower(column)}); !reached[next] {
				pending, reached[next] = append(pending, next), true
			}
		}
	}
	if reach(parent, columns...); deleted {
		reach(parent, "")
	}

	var unknownRows []source.UnknownRows
	for ; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		for _, child := range catalog.Children(at.table) {
			for _, key := range child.ForeignKeys {
				action := actionOn(key, at.column)
				if key.Parent != at.table || action == "" {
					continue
				}
				change := source.UnknownRows{Table: child.Name, Cause: fmt.Sprintf("a foreign key may have passed a change of %s on to %s, which the server does not log", parent, child.Name)}
				if at.column == "" && action == statement.Cascade {
					change.OnlyDeletes = true
					reach(child.Name, "")
				} else {
					change.Columns = child.WithGenerated(key.Columns)
					reach(child.Name, change.Columns...)
				}
				known := func(m source.UnknownRows) bool { return sameRows(m, change) }
				if child.Watched && !slices.ContainsFunc(unknownRows, known) {
					unknownRows = append(unknownRows, change)
				}
			}
		}
	}
	return unknownRows
}

func sameRows(a, b source.UnknownRows) bool {
	return a.Table == b.Table && slices.Equal(a.Columns, b.Columns)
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
