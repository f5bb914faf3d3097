package simsource

import (
	"context"
	"fmt"
	"time"

	"github.com/unstale/unstale/internal/source"
)

// replication is the state of a source that is a replica, while it applies nothing.
type replication struct {
	// applied is the length of the log that the source has.
	applied int
	// stopped says that the source cannot tell how far behind it is.
	stopped bool
}

// HoldReplication makes the sources that follow the database see no more of its log, as a replica would that lags or has stopped.
// The application goes on with the primary.
func (d *Database) HoldReplication(stopped bool) (resume func()) {
	d.update(func() { d.replication = &replication{applied: len(d.log), stopped: stopped} })
	return func() { d.update(func() { d.replication = nil }) }
}

// replicated is how much of a length of the log a source can see. The caller holds the lock.
func (d *Database) replicated(length int) int {
	if d.replication == nil {
		return length
	}
	return min(length, d.replication.applied)
}

// Upstream gives the age of the first transaction that the source lacks.
func (s *Source) Upstream(ctx context.Context) (upstream source.Upstream, err error) {
	err = s.ask(ctx, func(d *Database) {
		if r := d.replication; r != nil {
			if upstream.Unknown = r.stopped; r.applied < len(d.log) {
				upstream.Delay = time.Since(d.log[r.applied].at) + time.Millisecond
			}
		}
	})
	return upstream, err
}

// Lock keeps unstale from reading a table until unlock is called.
func (d *Database) Lock(table string) (unlock func()) { return d.locks[table].Hold() }

func (d *Database) awaitUnlocked(ctx context.Context, table string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !d.locks[table].Pass(ctx.Done()) {
		return fmt.Errorf("%w: table %s is locked", source.ErrBusy, table)
	}
	return nil
}
