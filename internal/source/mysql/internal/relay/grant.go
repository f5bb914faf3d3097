package relay

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// hidden stands for any table outside a member's databases. No table can have a name that ends in a space.
var hidden = row.TableName{Database: "(not granted) ", Name: "(not granted) "}

// grant is the databases of one member, folded as the server folds them.
type grant struct {
	databases []string
	dialect   statement.Dialect
}

func newGrant(databases []string, dialect statement.Dialect) grant {
	g := grant{dialect: dialect}
	for _, database := range databases {
		g.databases = append(g.databases, dialect.Fold(row.TableName{Database: database}).Database)
	}
	slices.Sort(g.databases)
	g.databases = slices.Compact(g.databases)
	return g
}

// tenant is the same for all members with these databases.
func (g grant) tenant() string { return strings.Join(g.databases, "\x00") }

func (g grant) has(name row.TableName) bool {
	_, found := slices.BinarySearch(g.databases, g.dialect.Fold(name).Database)
	return found
}

func (g grant) lacks(name row.TableName) bool { return !g.has(name) }

func (g grant) lacksDatabase(name string) bool { return g.lacks(row.TableName{Database: name}) }

// confine gives what a member may know of a statement. Its Parsed is nil if the statement is none of the member's business,
// and Unknown if the statement reaches both granted tables and others.
func (g grant) confine(s binlog.Statement) binlog.Statement {
	confined := binlog.Statement{ServerCollation: s.ServerCollation, Databases: slices.DeleteFunc(slices.Clone(s.Databases), g.lacksDatabase)}
	if !g.lacksDatabase(s.Database) {
		confined.Database = s.Database
	}
	if _, writes := s.Parsed.(statement.Write); !writes || len(s.Databases) == 0 || len(confined.Databases) > 0 {
		confined.Parsed = g.confineParsed(s.Parsed)
	}
	return confined
}

func (g grant) confineParsed(parsed statement.Statement) statement.Statement {
	switch s := parsed.(type) {
	case statement.Write:
		return g.confineWrite(s)
	case statement.ReplaceRows:
		s.Tables = g.only(s.Tables)
		return keptIf(len(s.Tables) > 0, s)
	case statement.DropTables:
		s.Tables = g.only(s.Tables)
		return keptIf(len(s.Tables) > 0, s)
	case statement.CreateTable:
		return g.confineCreate(s)
	case statement.AlterTable:
		s.Added = g.maskKeys(s.Added)
		return g.wholeOrMiss(s)
	case statement.RenameTables:
		own := slices.DeleteFunc(slices.Clone(s), func(r statement.Rename) bool { return g.lacks(r.From) && g.lacks(r.To) })
		return g.wholeOrMiss(own)
	case statement.DefineDatabase, statement.DropDatabase:
		return g.wholeOrMiss(s)
	case statement.CreateTrigger:
		s.Body = g.maskWrite(s.Body)
		return keptIf(g.has(s.Table), s)
	case statement.DefineView:
		s.Base = g.maskWrite(s.Base)
		return keptIf(g.has(s.Name), s)
	case statement.DropProgram:
		return s
	}
	return statement.Unknown{}
}

// confineWrite gives up on a write elsewhere, since its triggers can write anywhere.
func (g grant) confineWrite(s statement.Write) statement.Statement {
	switch {
	case !slices.ContainsFunc(s.Tables, g.lacks) && !slices.ContainsFunc(s.Routines, g.lacks):
		return s
	case len(s.Tables) == 1 && len(s.Routines) == 0 && follower.IsToolTable(s.Tables[0]):
		return nil
	}
	return statement.Unknown{}
}

func (g grant) confineCreate(s statement.CreateTable) statement.Statement {
	if s.Select != nil && len(s.Select.Routines) > 0 && (g.lacks(s.Name) || slices.ContainsFunc(s.Select.Routines, g.lacks)) {
		return statement.Unknown{}
	}
	if s.Keys = g.maskKeys(s.Keys); s.Like != (row.TableName{}) && g.lacks(s.Like) {
		s.Like = hidden
	}
	return keptIf(g.has(s.Name), s)
}

// wholeOrMiss is for DDL that makes no sense in part, such as a rename from one database to another.
func (g grant) wholeOrMiss(s statement.Statement) statement.Statement {
	names := follower.RedefinedBy(s)
	if own := len(g.only(names)); own == 0 || own == len(names) {
		return keptIf(own > 0, s)
	}
	return statement.Unknown{}
}

func (g grant) only(names []row.TableName) []row.TableName {
	return slices.DeleteFunc(slices.Clone(names), g.lacks)
}

func (g grant) maskKeys(keys statement.Keys) statement.Keys {
	keys.ForeignKeys = slices.Clone(keys.ForeignKeys)
	for i := range keys.ForeignKeys {
		if key := &keys.ForeignKeys[i]; g.lacks(key.Parent) {
			key.Parent, key.ParentColumns = hidden, nil
		}
	}
	return keys
}

func (g grant) maskWrite(w statement.Write) statement.Write {
	if slices.ContainsFunc(w.Tables, g.lacks) {
		if w.Tables = append(g.only(w.Tables), hidden); len(w.Assigns) > 0 {
			w.Assigns = []string{statement.AnyColumn}
		}
	}
	if slices.ContainsFunc(w.Routines, g.lacks) {
		w.Routines = append(g.only(w.Routines), hidden)
	}
	return w
}

func keptIf(kept bool, s statement.Statement) statement.Statement {
	if kept {
		return s
	}
	return nil
}
