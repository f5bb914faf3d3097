package follower

import (
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// This file serves changes that a publisher has read from the binlog. They come in no sure order, and with no position at which
// to read definitions, so a statement is judged by its own text.

// Present reads today's definitions. A table that cannot be read just now keeps its earlier one, and whole is then false.
func Present(ctx context.Context, server *conn.Server, scope source.Scope, earlier *schema.Catalog) (_ *schema.Catalog, whole bool, err error) {
	d := &definitions{server: server, scope: scope, catalog: earlier}
	if earlier.Coverage() != scope.Coverage() {
		d.catalog = new(schema.Catalog).WithCoverage(scope.Coverage())
	}
	today, err := schema.LoadDatabases(ctx, server, scope.Databases(), d.follows)
	if err != nil {
		return nil, false, err
	}
	d.catalog = d.catalog.Without(slices.DeleteFunc(names(d.catalog.All()), func(name row.TableName) bool {
		_, unread := today.Unread[name]
		return unread || today.Tables[name] != nil || !d.follows(name)
	})...)
	d.putSnapshot(today)
	d.put(slices.DeleteFunc(standIns(today), func(t *schema.Table) bool { return d.catalog.Table(t.Name) != nil })...)
	d.prune()
	return d.catalog, len(today.Unread) == 0, nil
}

// CascadesOf gives what foreign keys do to watched tables when rows of parent are deleted, or have some columns set.
func CascadesOf(catalog *schema.Catalog, parent row.TableName, deleted bool, columns []string) []source.UnknownRows {
	return cascade(catalog, parent, deleted, columns)
}

// Published gives the rows that a statement may have changed, in any table. redefined names the tables whose definition it
// may have changed; a name without a table stands for many.
func Published(catalog *schema.Catalog, parsed statement.Statement) (changes []source.UnknownRows, redefined []row.TableName) {
	report := func(cause string, names ...row.TableName) {
		for _, name := range names {
			changes = append(changes, source.UnknownRows{Table: name, Cause: fmt.Sprintf(cause, name)})
		}
	}
	switch s := parsed.(type) {
	case statement.Write:
		// What its triggers wrote is in no message.
		if len(s.Tables) != 1 || !IsToolTable(s.Tables[0]) {
			changes = append(changes, source.UnknownRows{Cause: "a write was logged as a statement, without its rows; use binlog_format=ROW in every session"})
		}
	case statement.ReplaceRows:
		report(s.Verb+" ran on %s", s.Tables...)
	case statement.CreateTable:
		if !s.Temporary && (s.Select != nil || s.Replace) {
			report("%s was replaced, or filled by a statement whose rows were not logged", s.Name)
		}
	case statement.AlterTable:
		changes = alteredBy(s)
	case statement.RenameTables:
		for _, r := range s {
			changes = append(changes, renamed(r, slices.ContainsFunc(s, func(other statement.Rename) bool {
				return slices.Contains(originalsOf(other.From), other.To) && (other == r || other.To == r.From)
			}))...)
		}
	case statement.DropTables:
		if !s.Temporary {
			report("%s was dropped", s.Tables...)
		}
	case statement.DropDatabase:
		report("%s was dropped", tablesOf(catalog, s.Name)...)
	case statement.DefineDatabase:
		if s.Replace {
			report("%s was dropped", tablesOf(catalog, s.Name)...)
		}
	case statement.Unknown:
		changes = append(changes, source.UnknownRows{Cause: "the publisher sent a statement that unstale does not understand"})
	}
	return changes, RedefinedBy(parsed)
}

func tablesOf(catalog *schema.Catalog, database string) []row.TableName {
	return slices.DeleteFunc(names(catalog.All()), func(name row.TableName) bool { return name.Database != database })
}

func renamed(r statement.Rename, swap bool) []source.UnknownRows {
	cause := fmt.Sprintf("%s was renamed to %s", r.From, r.To)
	return []source.UnknownRows{{Table: r.To, Cause: cause, OnlineSwap: swap}, {Table: r.From, Cause: cause, OnlineSwap: swap}}
}

func alteredBy(s statement.AlterTable) (changes []source.UnknownRows) {
	var columns []string
	for _, c := range s.Columns {
		if c.Old != "" {
			columns = append(columns, c.Old)
		}
		if c.Old != "" && c.New.Name != "" && c.New.Name != c.Old {
			columns = append(columns, c.New.Name)
		}
	}
	switch {
	case s.Opaque || s.Convert || s.ReplacesRows != "":
		changes = []source.UnknownRows{{Table: s.Name, Cause: fmt.Sprintf("ALTER TABLE may have changed any row of %s", s.Name)}}
	case len(columns) > 0:
		cause := fmt.Sprintf("ALTER TABLE dropped, renamed or redefined column %s of %s", columns[0], s.Name)
		changes = []source.UnknownRows{{Table: s.Name, Columns: columns, Cause: cause}}
	}
	if s.Partner != anyTable {
		changes = append(changes, source.UnknownRows{Table: s.Partner, Cause: fmt.Sprintf("ALTER TABLE with %s ran on %s", s.ReplacesRows, s.Partner)})
	}
	if s.NewName != anyTable && s.NewName != s.Name {
		changes = append(changes, renamed(statement.Rename{From: s.Name, To: s.NewName}, false)...)
	}
	return changes
}
