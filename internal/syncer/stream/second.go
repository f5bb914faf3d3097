package stream

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxPendingBytes bounds the memory of pending second deletes. Those beyond it are dropped, and a replay makes them.
	maxPendingBytes = 20 << 20
	// maxGroups bounds the groups that wait for the read replicas, and those that wait out the delay. Past it, groups get larger.
	maxGroups = 1024
	// minGroupSpan is how long batches are gathered, so that they share one query to the read replicas and one
	// round trip to Redis.
	minGroupSpan = 10 * time.Millisecond
	// One in sharedWait of the groups that queue for the read replicas joins the oldest's wait. With none, a replica that takes
	// longer to answer than a group's span would never be caught up with. With all, a replica's lag would count twice.
	sharedWait = 8
)

// group is batches that have had their first effects, and get their second together.
type group struct {
	merged batch
	// dropped is set when some of the effects did not fit in memory.
	dropped bool
	// due is zero for a group that has nothing to deliver.
	due time.Time
	// deadlines counts the group's own deadline, and those of the groups that it has absorbed.
	deadlines int
}

func (g *group) absorb(next *group) {
	g.merged.merge(&next.merged)
	g.dropped, g.due, g.deadlines = g.dropped || next.dropped, cmp.Or(g.due, next.due), g.deadlines+next.deadlines
}

// absorbDue takes in the queued groups that are due as well. Otherwise each would cost a round trip of its own, and a pass that
// has fallen behind would stay behind while changes keep coming. It returns a group that it took too early, or nil.
func (g *group) absorbDue(queued <-chan *group) (early *group) {
	for len(queued) > 0 && g.merged.hasRoom() {
		next := <-queued
		if time.Now().Before(next.due) {
			return next
		}
		g.absorb(next)
	}
	return nil
}

type deliverFunc func(ctx context.Context, why delivery.Pass, work effect.Work, due time.Time) error

// secondPass delivers each batch again, once every read replica has its changes and the delay has passed. That deletes an old row
// which a slow reader cached after the first pass. It always has room for the next batch, so the first pass never waits for room.
// The two passes do share the cap on the rate of deletes, and take turns at writing to each Redis master.
type secondPass struct {
	log     source.Log
	deliver deliverFunc
	// giveUp is called for effects that were dropped, and settle for a batch that has had its last effects.
	giveUp func()
	settle func(*batch)
	// wanted is false if one pass is enough.
	wanted bool
	delay  time.Duration
	// pendingBytes is shared by all second passes of a stream.
	pendingBytes *atomic.Int64
	applied      chan *batch

	deadlines deadlines
}

// add takes a batch that has had its first pass.
func (s *secondPass) add(ctx context.Context, b *batch) error {
	if !s.wanted {
		s.settle(b)
		return nil
	}
	return wait.Send(ctx, s.applied, b)
}

// close says that no more is added.
func (s *secondPass) close() { close(s.applied) }

// run returns when the pass is closed and all is done, or when ctx ends.
func (s *secondPass) run(ctx context.Context) {
	var stages sync.WaitGroup
	defer stages.Wait()
	gathered, timed := make(chan *group, maxGroups), make(chan *group, maxGroups)
	stages.Go(func() { s.gather(ctx, s.applied, gathered) })
	stages.Go(func() { s.awaitReplicas(ctx, gathered, timed) })

	for g := range timed {
		for g != nil {
			if !wait.Sleep(ctx, time.Until(g.due)) {
				return
			}
			early := g.absorbDue(timed)
			if s.finish(ctx, g) != nil {
				return
			}
			g = early
		}
	}
}

func (s *secondPass) finish(ctx context.Context, g *group) error {
	if err := s.deliver(ctx, delivery.SecondPass, g.merged.work, g.due); err != nil {
		return err
	}
	s.pendingBytes.Add(-g.merged.weight())
	if g.dropped {
		s.giveUp()
	}
	s.deadlines.met(g.deadlines)
	s.settle(&g.merged)
	return nil
}

func (s *secondPass) overdue() []effect.Outstanding {
	cause := "second deletes wait for Redis, or for strategy.maxDeletesPerSecond"
	if s.log.Traits().HasReplicas {
		cause = "second deletes wait for a read replica, or for Redis"
	}
	return s.deadlines.missed(cause)
}

func (s *secondPass) gather(ctx context.Context, applied <-chan *batch, gathered chan<- *group) {
	defer close(gathered)
	span := max(minGroupSpan, s.delay/100)
	var open *group
	var spanEnded <-chan time.Time
	var out chan<- *group // nil until the open group has gathered for its span
	for applied != nil || open != nil {
		select {
		case b, ok := <-applied:
			if !ok {
				applied = nil
				continue
			}
			if open == nil {
				open, spanEnded = &group{deadlines: 1}, time.After(span)
				s.deadlines.open(time.Now().Add(span + s.delay))
			}
			s.deadlines.include(b.work)
			if s.pendingBytes.Load()+b.weight() > maxPendingBytes {
				b.work, b.bytes, open.dropped = effect.Work{}, 0, true
			}
			s.pendingBytes.Add(b.weight())
			open.merged.merge(b)
		case <-spanEnded:
			out = gathered
		case out <- open:
			open, out = nil, nil
		case <-ctx.Done():
			return
		}
	}
}

// joiners says how many of the queued groups share the oldest's wait for the read replicas.
func (s *secondPass) joiners(queued int) int {
	if s.log.Traits().Published {
		return queued // the wait is for all that the database has committed, and so covers them anyway
	}
	return (queued + sharedWait - 1) / sharedWait
}

func (s *secondPass) awaitReplicas(ctx context.Context, gathered <-chan *group, timed chan<- *group) {
	defer close(timed)
	for g := range gathered {
		for range s.joiners(len(gathered)) {
			g.absorb(<-gathered)
		}
		if g.merged.work.Len() > 0 || g.dropped {
			if s.log.AwaitReplicas(ctx, g.merged.seen) != nil {
				return
			}
			g.due = time.Now().Add(s.delay)
		}
		if wait.Send(ctx, timed, g) != nil {
			return
		}
	}
}
