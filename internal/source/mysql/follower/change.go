// Package follower says what the binlog means for the watched tables. Each change to one is either given row by row, read
// with the columns that were in force when it was written, or reported as missed.
package follower

import (
	"context"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/binlog"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

// Bookmark is a place to resume at, with the definitions that hold there.
type Bookmark struct {
	Position conn.Position
	// Catalog is a new pointer only when it has changed.
	Catalog *schema.Catalog
}

// Scope says which tables are watched. Names are folded as the server folds them.
type Scope interface {
	Databases() []string
	Watches(row.TableName) bool
	// Coverage changes whenever the answers of Watches may.
	Coverage() string
}

// Watcher receives the changes, in order, on the goroutine that called Follow.
type Watcher interface {
	Scope
	// Begin is called once, before anything else.
	Begin(*Cursor)
	// Bind is called before the first rows of each definition of a watched table.
	Bind(t *row.Table) (needs []row.Need, each func(before, after row.Row) error)
	// Missed may be called very often with the same Miss.
	Missed(m Miss) error
	// Commit says that a transaction ended, or that the position moved between transactions.
	Commit() error
	// Idle says that nothing more is buffered, also within a transaction.
	Idle() error
}

// Miss is a change whose rows are unknown.
type Miss struct {
	// Table is zero if any table may have changed.
	Table row.TableName
	// Columns, if there are any, are the only ones that changed.
	Columns []string
	// Cause is for people, and holds no values and no SQL.
	Cause string
	// OnlineSwap marks the last step of gh-ost or pt-online-schema-change.
	OnlineSwap bool
}

// Cursor tells how far the stream has come. It is valid inside any call of the Watcher.
type Cursor struct {
	stream *binlog.Cursor
	// catalog holds at the end of the last whole transaction.
	catalog *schema.Catalog
}

// Done is the end of the last whole transaction.
func (c *Cursor) Done() Bookmark { return Bookmark{Position: c.stream.Done(), Catalog: c.catalog} }

// Seen also counts the open transaction. It is for waiting on, never for resuming at.
func (c *Cursor) Seen() conn.Position { return c.stream.Seen() }

// Time is Seen().Time, without the cost of a position.
func (c *Cursor) Time() int64 { return c.stream.Time() }

// Start returns the head of the binlog, with the definitions that hold exactly there.
func Start(ctx context.Context, server *conn.Server, scope Scope) (Bookmark, error) {
	d := &definitions{ctx: ctx, server: server, scope: scope, catalog: new(schema.Catalog).WithCoverage(scope.Coverage())}
	today, err := d.loadAll()
	if err != nil {
		return Bookmark{}, err
	}
	d.adopt(today)
	return Bookmark{Position: today.At, Catalog: d.catalog}, nil
}

// Follow streams until ctx ends, the connection fails or w returns an error. The bookmark's catalog may be nil, or come
// from another scope. After a gap it must be nil, since it says nothing of the new position.
func Follow(ctx context.Context, server *conn.Server, from Bookmark, w Watcher) error {
	f := &follower{
		definitions: definitions{ctx: ctx, server: server, scope: w},
		watcher:     w,
		dialect:     schema.DialectOf(server),
		bindings:    map[row.TableName]binding{},
		patrolled:   time.Now(),
		reaches:     map[program]sighting{},
	}
	if err := f.resume(from); err != nil {
		return err
	}
	return binlog.Read(ctx, server, from.Position, f)
}
