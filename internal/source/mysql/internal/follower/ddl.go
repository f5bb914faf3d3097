package follower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// putFromDDL stores a definition that was worked out from DDL, and has it checked against the server's.
func (f *follower) putFromDDL(t *schema.Table) {
	f.put(t)
	f.recheck(t.Name)
	f.addParents(f.unseen.now(), t)
}

func (f *follower) createTable(s statement.CreateTable) error {
	if s.Select != nil {
		if err := f.write(*s.Select, nil); err != nil {
			return err
		}
	}
	if _, known := f.catalog.SideWrite(s.Name); s.Temporary && !known || !s.Temporary && !s.IfNotExists {
		f.catalog = f.catalog.WithSideWrite(schema.SideWrite{Name: s.Name}) // A new table has no triggers.
	}
	exists := f.catalog.Table(s.Name) != nil
	if s.Temporary || exists && s.IfNotExists || !f.needs(s.Name) {
		return nil
	}
	if s.Select != nil || exists && s.Replace {
		if err := f.reportTable(s.Name, "%s was replaced, or filled by a statement whose rows were not logged"); err != nil {
			return err
		}
	}
	if t := f.created(s); t != nil {
		f.putFromDDL(t)
	} else {
		f.markUnsure(s.Name)
	}
	return nil
}

// created gives the definition of a new table, or nil if it rests on something that we do not know.
func (f *follower) created(s statement.CreateTable) *schema.Table {
	if s.Like != (row.TableName{}) {
		model := f.catalog.Table(s.Like)
		if model == nil || model.Unsure {
			return nil
		}
		t := model.Named(s.Name)
		t.ForeignKeys = nil
		return t
	}
	if t := schema.New(s, f.catalog.Charset(s.Name.Database)); s.Select == nil && t.Charset != "" {
		return t
	}
	return nil
}

func (f *follower) alterTable(s statement.AlterTable, session string) error {
	if f.didNothing(statement.Rename{From: s.Name, To: s.NewName, IfExists: s.IfExists}) {
		return nil
	}
	if s.Convert && s.Charset == "" {
		// MySQL takes the default of the session's database, and MariaDB that of the table's.
		s.Charset = f.catalog.Charset(s.Name.Database)
		s.Opaque = s.Opaque || s.Charset == "" || !f.dialect.MariaDB && f.catalog.Charset(session) != s.Charset
	}
	if s.ReplacesRows != "" {
		if err := f.reportTable(s.Name, "ALTER TABLE with "+s.ReplacesRows+" ran on %s"); err != nil {
			return err
		}
	}
	if s.Partner != (row.TableName{}) && f.needs(s.Partner) {
		if err := f.replaced(s.Partner, "ALTER TABLE with "+s.ReplacesRows+" ran on %s"); err != nil {
			return err
		}
	}
	if err := f.alterColumns(s); err != nil || s.NewName == (row.TableName{}) || s.NewName == s.Name {
		return err
	}
	// After an ALTER that copies the table, the children's foreign keys may stay with the old name. Both count until the server has told.
	children := f.catalog.Children(s.Name)
	if err := f.renameTables(statement.RenameTables{{From: s.Name, To: s.NewName}}); err != nil {
		return err
	}
	for _, old := range children {
		if child := f.catalog.Table(old.Name); child != nil {
			child = child.Named(child.Name)
			kept := slices.DeleteFunc(slices.Clone(old.ForeignKeys), func(key statement.ForeignKey) bool { return key.Parent != s.Name })
			child.ForeignKeys = slices.Concat(child.ForeignKeys, kept)
			f.put(child)
		}
	}
	return nil
}

func (f *follower) alterColumns(s statement.AlterTable) error {
	t := f.catalog.Table(s.Name)
	if t == nil && !f.needs(s.Name) {
		return nil
	}
	f.renameReferenced(s)
	const unclear = "%s was altered in a way that unstale could not follow"
	if t == nil || t.Unsure {
		// Without the old columns, only additions can be seen to be harmless.
		if s.Opaque || s.Convert || slices.ContainsFunc(s.Columns, func(c statement.ColumnChange) bool { return c.Old != "" }) {
			return f.replaced(s.Name, unclear)
		}
		f.markUnsure(s.Name)
		return nil
	}
	altered, rewritten := t.Alter(s)
	if altered == nil {
		return f.replaced(s.Name, unclear)
	}
	if len(rewritten) > 0 {
		cause := fmt.Sprintf("ALTER TABLE dropped, renamed or rewrote column %s of %s", rewritten[0], s.Name)
		if err := f.report(source.UnknownRows{Table: s.Name, Columns: rewritten, Cause: cause}); err != nil {
			return err
		}
	}
	f.putFromDDL(altered)
	return nil
}

// renameReferenced makes the foreign keys of children follow the columns that a statement renames.
func (f *follower) renameReferenced(s statement.AlterTable) {
	f.catalog = f.catalog.WithKeys(s.Name, func(key *statement.ForeignKey) {
		for i, column := range key.ParentColumns {
			for _, change := range s.Columns {
				if strings.EqualFold(change.Old, column) && change.New.Name != "" {
					key.ParentColumns[i] = change.New.Name
				}
			}
		}
	})
}

// replaced is for a table of which neither rows nor columns are known any more.
func (f *follower) replaced(name row.TableName, cause string) error {
	if err := f.reportTable(name, cause); err != nil {
		return err
	}
	f.markLost(name)
	return nil
}

func (f *follower) renameTables(renames statement.RenameTables) error {
	var moved []row.TableName
	since := f.unseen.now()
	for _, r := range renames {
		if f.didNothing(r) {
			continue
		}
		t, swap := f.catalog.Table(r.From), f.isOnlineSwap(r)
		cause := fmt.Sprintf("%s was renamed to %s", r.From, r.To)
		if err := f.report(source.UnknownRows{Table: r.To, Cause: cause, OnlineSwap: swap}, source.UnknownRows{Table: r.From, Cause: cause, OnlineSwap: swap}); err != nil {
			return err
		}
		f.moveSideWrite(r)
		f.unseen.rename(r)
		if d := f.doubts[r.From]; d != nil && d.keysUnknown {
			since = min(since, d.since)
		}
		f.catalog = f.catalog.WithKeys(r.From, func(key *statement.ForeignKey) { key.Parent = r.To })
		if t != nil {
			t = f.catalog.Table(r.From).Named(r.To) // with the keys that refer to itself
			f.catalog = f.catalog.Without(r.From)
			f.put(t)
		}
		moved = append(moved, r.From, r.To)
	}
	// The server shows only the outcome of all the steps, so only now can it be asked.
	f.prune()
	for _, name := range moved {
		switch t := f.catalog.Table(name); {
		case t != nil && !t.Unsure:
			f.putFromDDL(t)
		case t != nil || f.needs(name) && endsAt(renames, name):
			f.markUnsureSince(since, name)
			f.doubts[name].lost = f.scope.Watches(name)
		}
		f.recheck(names(f.catalog.Children(name))...)
	}
	return nil
}

// didNothing recognises a rename of a table that was not there. One that was would have failed if its new name were taken.
func (f *follower) didNothing(r statement.Rename) bool {
	sure := func(name row.TableName) bool { return f.catalog.Table(name) != nil && !f.catalog.Table(name).Unsure }
	return r.IfExists && f.catalog.Table(r.From) == nil && sure(r.To)
}

// endsAt says whether a table has the name after the renames.
func endsAt(renames statement.RenameTables, name row.TableName) (exists bool) {
	for _, r := range renames {
		exists = r.To == name || exists && r.From != name
	}
	return exists
}

// isOnlineSwap says whether a rename is one of the two that end an online schema change. It judges each by itself, since gh-ost
// can also make them in two statements.
func (f *follower) isOnlineSwap(r statement.Rename) bool {
	if slices.Contains(originalsOf(r.From), r.To) {
		return true
	}
	return slices.Contains(retiredFrom(r.To), r.From) &&
		slices.ContainsFunc(f.catalog.All(), func(t *schema.Table) bool { return slices.Contains(originalsOf(t.Name), r.From) })
}

func (f *follower) dropTables(s statement.DropTables) error {
	// Forget what triggers or views these names had. That goes for a temporary table too, since it may have hidden a real one.
	f.catalog = f.catalog.WithoutSideWrites(func(name row.TableName) bool { return slices.Contains(s.Tables, name) })
	if s.Temporary {
		return nil
	}
	return f.drop(s.Tables)
}

func (f *follower) drop(tables []row.TableName) error {
	tables = slices.DeleteFunc(slices.Clone(tables), func(name row.TableName) bool { return f.catalog.Table(name) == nil })
	if len(tables) == 0 {
		return nil
	}
	for _, name := range tables {
		if err := f.reportTable(name, "%s was dropped"); err != nil {
			return err
		}
	}
	f.catalog = f.catalog.Without(tables...)
	f.prune()
	f.recheck(tables...)
	return nil
}

func (f *follower) dropDatabase(database string) error {
	inside := func(name row.TableName) bool { return name.Database == database }
	f.catalog = f.catalog.WithoutSideWrites(inside).WithCharset(database, "")
	return f.drop(slices.DeleteFunc(names(f.catalog.All()), func(name row.TableName) bool { return !inside(name) }))
}

func (f *follower) defineDatabase(s statement.DefineDatabase, serverCharset string) error {
	if s.Replace {
		if err := f.dropDatabase(s.Name); err != nil {
			return err
		}
	}
	if exists := f.catalog.Charset(s.Name) != ""; slices.Contains(f.scope.Databases(), s.Name) && (!exists || !s.IfNotExists) {
		f.catalog = f.catalog.WithCharset(s.Name, cmp.Or(s.Charset, serverCharset))
	}
	return nil
}
