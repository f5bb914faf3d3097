package follower

import (
	"fmt"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// follower is the binlog.Handler behind Follow.
type follower struct {
	definitions
	watcher source.Watcher
	// completer is the watcher, if it is one.
	completer  source.Completer
	dialect    statement.Dialect
	cursor     cursor
	background background

	routes   routes
	bindings map[row.TableName]*binding
	open     openEvent

	lookBacks lookBacks
	questions questions

	doubts map[row.TableName]*doubt
	checks checks
	// ahead holds the snapshots that the stream has not reached, oldest first. Each was taken for a table that no other
	// had, which bounds them.
	ahead  []*schema.Snapshot
	held   heldRows
	unseen unseenCascades

	reaches   map[program]knownReach
	inquiries inquiries
}

func (f *follower) Begin(c *binlog.Cursor) {
	f.cursor = cursor{stream: c, catalog: f.catalog}
	f.doubtAll()
	f.beginLookingBack()
	f.updateCursor()
	f.watcher.Begin(&f.cursor)
}

func (f *follower) Table(m *rowimage.TableMap) bool {
	name := f.dialect.Fold(m.TableName)
	// The answer is kept, so it also covers a parent that a snapshot is about to bring in.
	return f.unseen.noting || f.catalog.Table(name) != nil || f.fromSnapshotAhead(name) != nil || f.needs(name)
}

func (f *follower) Unknown(cause string) error {
	if err := f.catchUp(); err != nil {
		return err
	}
	return f.reportEverything(cause)
}

func (f *follower) Commit() error {
	f.cursor.catalog, f.lookBacks.committed = f.catalog, f.lookBacks.journal.Last()
	f.updateCursor()
	return f.watcher.Commit()
}

func (f *follower) Idle() error {
	if err := f.catchUp(); err != nil {
		return err
	}
	if err := f.giveUpOnOverdue(); err != nil {
		return err
	}
	if err := f.tendLookBacks(); err != nil {
		return err
	}
	f.startChecks()
	f.startInquiry()
	if err := f.announce(false); err != nil {
		return err
	}
	return f.watcher.Idle()
}

func (f *follower) giveUpOnOverdue() error {
	if f.checks.expire() {
		f.cursor.outdated = true
	}
	if err := f.dropHeld(f.heldTooLong); err != nil {
		return err
	}
	return f.expireInquiries()
}

// catchUp takes the answers that have come, and applies the snapshots that the stream has reached. It must run before any later
// DDL is applied, but can wait until then, so it need not run for each rows event.
func (f *follower) catchUp() error {
	before := f.catalog
	if err := f.background.takeAnswers(); err != nil {
		return err
	}
	applied := false
	for len(f.ahead) > 0 && f.cursor.stream.Done().Covers(f.ahead[0].At) {
		s := f.ahead[0]
		f.ahead, applied = f.ahead[1:], true
		if err := f.reachSnapshot(s); err != nil {
			return err
		}
	}
	if !applied {
		return nil
	}
	f.cursor.catalog = f.catalog
	return f.announce(f.catalog != before)
}

// announce tells the watcher if the cursor has changed without a transaction.
func (f *follower) announce(redefined bool) error {
	if changed := f.updateCursor(); !changed && !redefined {
		return nil
	}
	return f.watcher.Commit()
}

// reportTable reports that any row of a table may have changed, if the table is watched. The cause has a %s for its name.
func (f *follower) reportTable(name row.TableName, cause string) error {
	return f.report(source.UnknownRows{Table: name, Cause: fmt.Sprintf(cause, name)})
}

func (f *follower) report(unknownRows ...source.UnknownRows) error {
	for _, m := range unknownRows {
		if err := f.forgetPastOf(m.Table); err != nil {
			return err
		}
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
	if err := f.beforeRedefinition(anyTable); err != nil {
		return err
	}
	f.catalog = f.catalog.WithoutSideWrites(func(row.TableName) bool { return true })
	f.markLost(names(f.catalog.All())...)
	return f.watcher.Unknown(source.UnknownRows{Cause: cause})
}
