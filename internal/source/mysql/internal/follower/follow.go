// Package follower says what the binlog means for the watched tables. Each change to one is either given row by row, read with
// the columns that were in force when it was written, or reported as source.UnknownRows.
package follower

import (
	"context"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// cursor is the source.Cursor of a stream.
type cursor struct {
	stream *binlog.Cursor
	// catalog holds at the end of the last whole transaction.
	catalog *schema.Catalog
}

func (c *cursor) Done() source.Bookmark {
	return source.Bookmark{Position: c.stream.Done(), Schema: c.catalog}
}

func (c *cursor) Seen() source.Position { return c.stream.Seen() }

func (c *cursor) CommitTime() int64 { return c.stream.Time() }

// Start returns the head of the binlog, with the definitions that hold exactly there.
func Start(ctx context.Context, server *conn.Server, scope source.Scope) (source.Bookmark, error) {
	d := &definitions{ctx: ctx, server: server, scope: scope, catalog: new(schema.Catalog).WithCoverage(scope.Coverage())}
	today, err := d.loadAll()
	if err != nil {
		return source.Bookmark{}, err
	}
	d.applySnapshot(today)
	return source.Bookmark{Position: today.At, Schema: d.catalog}, nil
}

// Follow streams until ctx ends, the connection fails or w returns an error. The bookmark's schema may be nil, or come
// from another scope.
func Follow(ctx context.Context, server *conn.Server, from source.Bookmark, w source.Watcher) error {
	f := &follower{
		definitions: definitions{ctx: ctx, server: server, scope: w},
		watcher:     w,
		dialect:     schema.DialectOf(server),
		bindings:    map[row.TableName]binding{},
		lastRecheck: time.Now(),
		reaches:     map[program]knownReach{},
	}
	position := from.Position.(conn.Position)
	catalog, _ := from.Schema.(*schema.Catalog)
	if err := f.resume(position, catalog); err != nil {
		return err
	}
	return binlog.Read(ctx, server, position, f)
}
