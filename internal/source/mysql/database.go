package mysql

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/wait"
)

// Database is a server whose changes come another way than from its binlog. Of the Source, it can do only what needs SELECT.
type Database struct{ *Source }

// ConnectDatabase checks that the account may read spec.Database.
func ConnectDatabase(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Database, error) {
	server, err := conn.ConnectSelectOnly(ctx, spec, store)
	if err != nil {
		return nil, err
	}
	return &Database{&Source{server: server, hasReplicas: len(spec.ReadReplicas) > 0}}, nil
}

// Moved gives an error that wraps source.ErrMoved once the address leads to another server. Call it every second or so.
func (d *Database) Moved() error { return d.server.Moved() }

// LogsCascades says that the rows which foreign keys change are in the binlog, and so are published.
func (d *Database) LogsCascades() bool { return d.server.Info().LogsCascades }

// AwaitCommitted returns once a SELECT sees the transactions with those GTIDs, or at once if the server cannot tell.
func (d *Database) AwaitCommitted(ctx context.Context, gtids []string) error {
	return d.server.AwaitCommitted(ctx, gtids)
}

// AwaitReplicasNow returns once every read replica has what the server has committed. It fails only when ctx ends.
func (d *Database) AwaitReplicasNow(ctx context.Context) error {
	for d.hasReplicas {
		if head, err := d.server.Head(ctx); err == nil {
			return d.server.AwaitReplicas(ctx, head)
		} else if !wait.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
	return nil
}

// Catalog reads today's definitions. A table that cannot be read just now keeps its earlier one, and whole is then false.
func (d *Database) Catalog(ctx context.Context, scope source.Scope, earlier Catalog) (_ Catalog, whole bool, err error) {
	catalog, whole, err := follower.Present(ctx, d.server, scope, earlier.known())
	return Catalog{catalog, schema.DialectOf(d.server)}, whole, err
}
