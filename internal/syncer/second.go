package syncer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxPendingBytes bounds the memory of pending second deletes. Those beyond it are dropped and read again.
	maxPendingBytes = 20 << 20
	// effectBytes is the size of an effect without its key, with room for the slack of a growing slice.
	effectBytes = 56
	// maxGroups bounds each of the two waits. Past it, groups get longer.
	maxGroups = 1024
	// minGroupSpan is how long batches are gathered to share one question to the replicas and one round trip.
	minGroupSpan = 10 * time.Millisecond
)

// group is batches that have had their first effects, and get their second together.
type group struct {
	batch

	// dropped is set when some of the effects did not fit in memory.
	dropped bool
	due     time.Time
}

func (b *batch) weight() int64 { return int64(b.bytes + effectBytes*len(b.effects)) }

// deletesTwice is also true under Delete where one delete cannot be known to come late enough.
func (t *term) deletesTwice() bool {
	spec := &t.policy.Spec
	return spec.Strategy.Type != v1alpha1.StrategyDelete || !t.server.ConfirmsVisibility() || len(spec.Source.MySQL.ReadReplicas) > 0
}

func (t *term) secondDeleteDelay() time.Duration {
	return t.policy.Spec.Strategy.SecondDeleteDelay.Duration
}

// deleteAgain delivers each batch a second time, when every read replica has it and the slowest reader has stored what
// it read before. It never holds up the first deletes, and returns when applied is closed and all is done.
func (t *term) deleteAgain(ctx context.Context, applied <-chan *batch) {
	var stages sync.WaitGroup
	defer stages.Wait()
	var pendingBytes atomic.Int64
	gathered, timed := make(chan *group, maxGroups), make(chan *group, maxGroups)
	stages.Go(func() { t.gather(ctx, applied, gathered, &pendingBytes) })
	stages.Go(func() { t.awaitReplicas(ctx, gathered, timed) })

	for g := range timed {
		if !wait.Sleep(ctx, time.Until(g.due)) {
			return
		}
		if err := t.handle(ctx, secondPass, g.effects, time.Time{}, g.due); err != nil && !errors.Is(err, errOwed) {
			return
		}
		pendingBytes.Add(-g.weight())
		done := g.done // a copy, which does not keep the effects alive
		if g.dropped {
			t.target.OweAll(time.Time{})
		}
		t.settled.Store(&done)
	}
}

func (t *term) gather(ctx context.Context, applied <-chan *batch, gathered chan<- *group, pendingBytes *atomic.Int64) {
	defer close(gathered)
	span := max(minGroupSpan, t.secondDeleteDelay()/100)
	var open *group
	var ripe <-chan time.Time
	var out chan<- *group // nil until the open group is ripe
	for applied != nil || open != nil {
		select {
		case b, ok := <-applied:
			if !ok {
				applied = nil
				continue
			}
			if open == nil {
				open, ripe = &group{}, time.After(span)
			}
			if pendingBytes.Load()+b.weight() > maxPendingBytes {
				b.effects, b.bytes, open.dropped = nil, 0, true
			}
			pendingBytes.Add(b.weight())
			open.merge(b)
		case <-ripe:
			out = gathered
		case out <- open:
			open, out = nil, nil
		case <-ctx.Done():
			return
		}
	}
}

func (t *term) awaitReplicas(ctx context.Context, gathered <-chan *group, timed chan<- *group) {
	defer close(timed)
	for g := range gathered {
		if len(g.effects) > 0 || g.dropped {
			if t.server.AwaitReplicas(ctx, g.seen) != nil {
				return
			}
			g.due = time.Now().Add(t.secondDeleteDelay())
		}
		if send(ctx, timed, g) != nil {
			return
		}
	}
}

// awaitQuiet returns when a second delete would be due for everything that is visible on the source now.
func (t *term) awaitQuiet(ctx context.Context) error {
	head, err := t.server.Head(ctx)
	if err != nil {
		return err
	}
	if err := t.server.AwaitReplicas(ctx, head); err != nil {
		return err
	}
	wait.Sleep(ctx, t.secondDeleteDelay())
	return ctx.Err()
}
