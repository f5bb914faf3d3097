package follower

import (
	"fmt"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

const (
	recheckInterval  = 30 * time.Second
	tablesPerRecheck = 8
)

// follower is the binlog.Handler behind Follow.
type follower struct {
	definitions
	watcher source.Watcher
	dialect statement.Dialect
	cursor  cursor

	routes   routes
	bindings map[row.TableName]binding
	reaches  map[program]knownReach

	lastRecheck time.Time
	nextRecheck int
}

func (f *follower) Begin(c *binlog.Cursor) {
	f.cursor = cursor{stream: c, catalog: f.catalog}
	f.watcher.Begin(&f.cursor)
}

func (f *follower) Table(m *rowimage.TableMap) bool {
	name := f.dialect.Fold(m.TableName)
	// The answer stands until the next statement, so it also covers a parent that a snapshot is about to bring in.
	return f.catalog.Table(name) != nil || f.fromSnapshotAhead(name) != nil || f.needs(name)
}

func (f *follower) Unknown(cause string) error {
	if err := f.applyReachedSnapshots(); err != nil {
		return err
	}
	return f.reportEverything(cause)
}

func (f *follower) Commit() error {
	f.cursor.catalog = f.catalog
	return f.watcher.Commit()
}

func (f *follower) Idle() error {
	if err := f.applyReachedSnapshots(); err != nil {
		return err
	}
	if err := f.watcher.Idle(); err != nil {
		return err
	}
	return f.recheckInTurn()
}

// recheckInTurn checks a few tables against the server now and then, in turn. It finds DDL that was kept out of the binlog and
// that no table map gives away, such as new labels of an ENUM.
func (f *follower) recheckInTurn() error {
	if len(f.ahead) > 0 || time.Since(f.lastRecheck) < recheckInterval {
		return nil
	}
	all := names(f.catalog.All())
	if f.nextRecheck >= len(all) {
		f.nextRecheck = 0
	}
	turn := all[f.nextRecheck:min(f.nextRecheck+tablesPerRecheck, len(all))]
	f.lastRecheck, f.nextRecheck = time.Now(), f.nextRecheck+tablesPerRecheck
	return f.recheck(f.cursor.stream.Seen(), turn...)
}

// applyReachedSnapshots applies the snapshots of definitions that the stream has reached. It must run before any later DDL is
// applied, but can wait until then, so it need not run for each rows event.
func (f *follower) applyReachedSnapshots() error {
	for len(f.ahead) > 0 && f.cursor.stream.Done().Covers(f.ahead[0].At) {
		wrong := f.applySnapshot(f.ahead[0])
		f.ahead = f.ahead[1:]
		for _, name := range wrong {
			if err := f.reportTable(name, "the definition of %s changed in a way that the binlog did not show"); err != nil {
				return err
			}
		}
		f.cursor.catalog = f.catalog
	}
	return nil
}

// reportTable reports that any row of a table may have changed, if the table is watched. The cause has a %s for its name.
func (f *follower) reportTable(name row.TableName, cause string) error {
	return f.report(source.UnknownRows{Table: name, Cause: fmt.Sprintf(cause, name)})
}

func (f *follower) report(unknownRows ...source.UnknownRows) error {
	for _, m := range unknownRows {
		if m.Table != (row.TableName{}) && !f.scope.Watches(m.Table) {
			continue
		}
		if err := f.watcher.Unknown(m); err != nil {
			return err
		}
	}
	return nil
}

// reportEverything is for what may have changed any row and any definition.
func (f *follower) reportEverything(cause string) error {
	f.catalog = f.catalog.WithoutSideWrites(func(row.TableName) bool { return true })
	if err := f.markUnsure(f.cursor.stream.Seen(), names(f.catalog.All())...); err != nil {
		return err
	}
	return f.watcher.Unknown(source.UnknownRows{Cause: cause})
}
