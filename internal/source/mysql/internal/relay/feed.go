package relay

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// keysLife bounds how long a foreign key goes unnoticed that was made without a trace in the binlog.
	keysLife = 5 * time.Minute
	// refreshLimit bounds how long a member's changes wait for a look at its keys.
	refreshLimit = time.Second
)

// feed is one stream to a member. It reads the ring while it can, and a catch-up stream while it must.
type feed struct {
	filter

	member string
	// from is where the member asked to begin. It counts until the filter has a cursor.
	from   conn.Position
	chunks chan []byte
	// unsent is a chunk that the member was too slow to take.
	unsent   []byte
	told     time.Time
	keysRead time.Time

	woken  wait.Signal
	behind atomic.Bool
	// awaited is a head that the member was given. It is told at once when it has reached that, so that its staleness is not overstated.
	awaited atomic.Pointer[conn.Position]
}

func (f *feed) run(ctx context.Context) error {
	if _, err := f.reloadKeys(ctx, nil, false); err != nil {
		return err
	}
	f.keysRead = time.Now()
	if plan, exact := f.server.ExactPlan(f.from); exact {
		if _, _, found := f.hub.ring.find(binlog.Place{File: f.from.File, Offset: f.from.Offset}); found {
			f.replan(plan)
		}
	}
	for {
		err := f.send(ctx, nil)
		if f.rewind(); err != nil {
			return err
		}
		next, current := f.inRing()
		if f.behind.Store(!current); current {
			err = f.followRing(ctx, next)
		} else {
			err = f.catchUp(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// replan must come before the records of a stream that was opened with the plan.
func (f *feed) replan(plan conn.Plan) {
	f.tellPosition()
	f.out.Plan(plan)
	if f.cursor == nil {
		f.cursor = binlog.NewMirror(f.server.Info(), f.from, plan, nil, nil)
	} else {
		f.cursor.Replan(f.server.Info(), plan)
	}
}

func (f *feed) inRing() (next uint64, found bool) {
	if f.cursor == nil {
		return 0, false
	}
	at, exact := f.cursor.Exact()
	if exact {
		next, _, found = f.hub.ring.find(at)
	}
	return next, found
}

// followRing returns nil once the member has fallen out of the ring.
func (f *feed) followRing(ctx context.Context, next uint64) error {
	heartbeat := time.NewTicker(wire.HeartbeatEvery)
	defer heartbeat.Stop()
	for {
		records, kept := f.hub.ring.from(next)
		if !kept {
			return nil
		}
		for i := range records {
			if err := f.pass(ctx, &records[i], nil); err != nil {
				return err
			}
		}
		if next += uint64(len(records)); len(records) > 0 {
			continue
		}
		if time.Since(f.keysRead) > keysLife && !f.began {
			if err := f.refreshKeys(ctx); err != nil {
				return err
			}
		}
		if err := f.flush(ctx, nil); err != nil {
			return err
		}
		select {
		case <-f.woken:
		case <-heartbeat.C:
			f.told = time.Time{}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *feed) refreshKeys(ctx context.Context) error {
	f.keysRead = time.Now()
	limited, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	now, err := f.hub.loadKeys(limited, f.grant, nil)
	if err != nil {
		return ctx.Err() // The keys that are known will do until the next time.
	}
	missed, err := f.adoptKeys(ctx, now, false)
	f.tellPosition()
	f.cascade(missed)
	return err
}

func (f *feed) isConcerned(databases map[string]bool) bool {
	for database := range databases {
		if !f.grant.lacksDatabase(database) {
			return true
		}
	}
	keys := f.outside.Load()
	return f.awaited.Load() != nil || len(databases) > 0 && keys != nil && len(keys.reach) > 0
}

func (f *feed) await(head conn.Position) {
	f.awaited.Store(&head)
	f.woken.Raise()
}

func (f *feed) pass(ctx context.Context, r *record, giveUp func(waited time.Duration) bool) error {
	if err := f.take(ctx, r); err != nil || f.out.Len() < wire.MaxPart {
		return err
	}
	return f.send(ctx, giveUp)
}

// flush is for when no more records are at hand. The position alone is worth a chunk only now and then.
func (f *feed) flush(ctx context.Context, giveUp func(waited time.Duration) bool) error {
	head := f.awaited.Load()
	reached := head != nil && f.cursor.Start().Covers(*head) && f.awaited.CompareAndSwap(head, nil)
	if !reached && f.out.Len() == 0 && time.Since(f.told) < wire.HeartbeatEvery {
		return nil
	}
	f.tellPosition()
	f.told = time.Now()
	return f.send(ctx, giveUp)
}

var errSlow = errors.New("the member takes no more for now")

// send waits until the frames so far are on their way. If giveUp says so, it keeps them for its next call and fails with errSlow.
func (f *feed) send(ctx context.Context, giveUp func(waited time.Duration) bool) error {
	for began := time.Now(); f.unsent != nil || f.out.Len() > 0; {
		if f.unsent == nil {
			f.unsent = f.out.Chunk()
		}
		var again <-chan time.Time
		if giveUp != nil && len(f.chunks) == cap(f.chunks) {
			again = time.After(turn / 4)
		}
		select {
		case f.chunks <- f.unsent:
			f.unsent = nil
		case <-again:
			if giveUp(time.Since(began)) {
				return errSlow
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
