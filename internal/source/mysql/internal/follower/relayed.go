package follower

import (
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// This file serves the member of a relay, which sees only the granted databases.

// read takes the stream from the server's relay, if it has one.
func read(ctx context.Context, server *conn.Server, from conn.Position, h wire.Handler) error {
	if server.Membership() != nil {
		return wire.Read(ctx, server, from, h)
	}
	return binlog.Read(ctx, server, from, h)
}

func (f *follower) Cascaded(c wire.Cascade) error {
	if err := f.catchUp(); err != nil {
		return err
	}
	deleted := len(c.Columns) == 0
	f.unseen.note(c.Table, deleted)
	changes := append(cascade(f.catalog, c.Table, deleted, c.Columns), source.UnknownRows{
		Table: c.Table, Columns: c.Columns, OnlyDeletes: deleted, Cascade: true,
		Cause: fmt.Sprintf("a foreign key may have passed a change on to %s, from a database that the SharedSource does not grant", c.Table),
	})
	if slices.ContainsFunc(changes, func(m source.UnknownRows) bool { return f.scope.Watches(m.Table) }) {
		f.count(source.Swept, 1)
	}
	return f.report(changes...)
}

// beforeKeysEnd allows for a relay that knows only today's foreign keys. It told nothing of one that was dropped before it looked.
func (f *follower) beforeKeysEnd(s statement.Statement) error {
	if f.server.Membership() == nil || !MayEndKeys(s) {
		return nil
	}
	redefined := RedefinedBy(s)
	for _, t := range f.catalog.All() {
		outside := slices.ContainsFunc(t.Parents(), func(parent row.TableName) bool { return !f.server.Granted(parent.Database) })
		if !outside || !slices.Contains(redefined, t.Name) && !slices.Contains(redefined, row.TableName{Database: t.Name.Database}) {
			continue
		}
		changes := append(Cascades(f.catalog, t.Name), source.UnknownRows{Table: t.Name,
			Cause: fmt.Sprintf("%s may have lost a foreign key to a database that the SharedSource does not grant", t.Name)})
		if err := f.report(changes...); err != nil {
			return err
		}
	}
	return nil
}

// MayEndKeys says that the tables which a statement redefines may afterwards lack a foreign key, under the names that they had.
func MayEndKeys(s statement.Statement) bool {
	switch s := s.(type) {
	case statement.AlterTable:
		return len(s.DropForeignKeys) > 0 || s.NewName != anyTable || s.Opaque
	case statement.CreateTable:
		return s.Replace
	case statement.DefineDatabase:
		return s.Replace
	}
	return true
}
