package follower

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Among the names of redefined tables, one with only a database stands for all its tables, and anyTable for all.
var anyTable row.TableName

// maxRedefined bounds a set of such names. Past it, any table counts as redefined.
const maxRedefined = 16384

// RedefinedBy names the tables that a statement creates, alters or drops.
func RedefinedBy(s statement.Statement) (names []row.TableName) {
	switch s := s.(type) {
	case statement.CreateTable:
		return []row.TableName{s.Name}
	case statement.AlterTable:
		return slices.DeleteFunc([]row.TableName{s.Name, s.NewName, s.Partner}, func(name row.TableName) bool { return name == anyTable })
	case statement.RenameTables:
		for _, rename := range s {
			names = append(names, rename.From, rename.To)
		}
	case statement.DropTables:
		return s.Tables
	case statement.DropDatabase:
		return []row.TableName{{Database: s.Name}}
	case statement.DefineDatabase:
		return []row.TableName{{Database: s.Name}}
	case statement.Unknown:
		return []row.TableName{anyTable}
	}
	return names
}

// dependenciesOf gives the names whose redefinition can change a table's definition. t may be nil. Its parents count, since
// foreign keys follow a rename.
func dependenciesOf(name row.TableName, t *schema.Table) []row.TableName {
	names := []row.TableName{name, {Database: name.Database}, anyTable}
	if t != nil {
		names = append(names, t.Parents()...)
	}
	return names
}

// beforeRedefinition must be called before DDL is applied to the catalog.
func (f *follower) beforeRedefinition(names ...row.TableName) error {
	if len(names) == 0 {
		return nil
	}
	if err := f.forgetPastOf(names...); err != nil {
		return err
	}
	f.checks.noteRedefined(f.cursor.stream.Seen(), names)
	// Held rows would be read with the new columns, and a parent's would be followed along the new foreign keys.
	return f.dropHeld(func(held row.TableName, _ *heldTable) bool {
		if slices.ContainsFunc(dependenciesOf(held, nil), func(name row.TableName) bool { return slices.Contains(names, name) }) {
			return true
		}
		return len(f.catalog.Children(held)) > 0 &&
			slices.ContainsFunc(names, func(name row.TableName) bool { return name.Name == "" || f.catalog.Table(name) != nil })
	})
}
