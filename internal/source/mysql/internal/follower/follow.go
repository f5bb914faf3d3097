// Package follower says what the binlog means for the watched tables. Each change to one is either given row by row, read with
// the columns that were in force when it was written, or reported as source.UnknownRows.
//
// The stream never waits for a query. What must be asked of the server is asked in the background, and the tables that the
// answer bears on are pending until it has come.
package follower

import (
	"cmp"
	"context"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// Follow streams until ctx ends, the connection fails or w returns an error. The bookmark's schema may be nil, or come
// from another scope.
func Follow(ctx context.Context, server *conn.Server, from source.Bookmark, w source.Watcher) error {
	if err := server.CheckGranted(w.Databases()); err != nil {
		return err
	}
	position := from.Position.(conn.Position)
	catalog, _ := from.Schema.(*schema.Catalog)
	f := &follower{
		definitions: definitions{server: server, scope: w, catalog: cmp.Or(catalog, &schema.Catalog{})},
		watcher:     w,
		dialect:     schema.DialectOf(server),
		bindings:    map[row.TableName]*binding{},
		doubts:      map[row.TableName]*doubt{},
		checks:      checks{routineAt: time.Now().Add(routineInterval)},
		held:        heldRows{byTable: map[row.TableName]*heldTable{}},
		unseen:      unseenCascades{last: map[parentChange]uint64{}},
		questions:   questions{reaches: map[lookback.Action][]source.UnknownRows{}},
		reaches:     map[program]knownReach{},
	}
	if f.catalog.Coverage() != w.Coverage() {
		if err := f.rescope(ctx, position); err != nil {
			return err
		}
	}
	f.completer, _ = w.(source.Completer)
	defer f.lookBacks.close()
	defer f.background.open(ctx)()
	return read(ctx, server, position, f)
}
