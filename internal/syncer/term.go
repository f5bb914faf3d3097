package syncer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/fanout"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

const (
	// A stop waits for pending second deletes if they are due this soon. The next leader repeats those that it leaves.
	maxDrain   = 10 * time.Second
	drainGrace = 2 * time.Second
)

// term is one stretch of leading, on one stream.
type term struct {
	*connection
	values

	lag      *lagMeter
	pace     *rate.Limiter
	fanout   *fanout.Fanout
	handover *handover
	sweeper  *sweep.Sweeper
	filters  existence.Filters
	requests requests
	troubles troubles
	copies   map[string]copyCount
	findings atomic.Pointer[[]v1alpha1.Finding]

	// catalog holds the definitions at the reader's position.
	catalog atomic.Pointer[schema.Catalog]
	// sent covers every change whose first effects have been sent, or are being sent.
	sent atomic.Pointer[conn.Position]
	// settled is where every change has had its last effect, or has left its shard in debt.
	settled atomic.Pointer[follower.Bookmark]
	// saved is the last position that every shard has stored.
	saved    atomic.Pointer[follower.Bookmark]
	encoded  atomic.Pointer[encodedCatalog]
	patterns atomic.Pointer[catalogPatterns]
}

func (c *connection) lead(ctx context.Context) (err error) {
	t := &term{connection: c, pace: newPace(c.policy.Spec.Strategy.MaxDeletesPerSecond)}
	t.fanout = fanout.New(c.rules, t.kept)
	t.handover = &handover{term: t}
	t.filters = t.newFilters()
	t.sweeper = sweep.New(sweep.Config{
		Rules: c.rules, Target: c.target, KeysPerSecond: int(c.policy.Spec.Sweep.KeysPerSecond), Log: c.log,
		Tables:     t.tables,
		AwaitQuiet: t.awaitQuiet,
		OnMiss:     t.filters.Spoil,
		Deliver: func(ctx context.Context, effects []effect.Effect) error {
			return t.deliver(ctx, sweepPass, effects, time.Time{})
		},
	})
	t.prepareValues()
	if t.lag, err = newLagMeter(ctx, c.server); err != nil {
		return err
	}
	if err := t.resume(ctx); err != nil {
		return err
	}
	return t.run(ctx)
}

// run streams until ctx ends or something fails, and then finishes what is under way.
func (t *term) run(ctx context.Context) error {
	leading, resign := context.WithCancelCause(ctx)
	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()

	var group sync.WaitGroup
	applied := make(chan *batch, channelDepth)
	streaming := make(chan struct{})
	group.Go(func() {
		defer close(applied)
		resign(t.follow(leading, finishing, sync.OnceFunc(func() { close(streaming) }), applied))
	})
	group.Go(func() { t.deleteAgain(finishing, applied) })
	group.Go(func() { t.keepCheckpoint(leading) })
	group.Go(func() { t.repair(leading) })
	group.Go(func() { t.tendValues(leading) })
	group.Go(func() { t.sweeper.Run(leading) })
	group.Go(func() { t.handover.watch(leading) })
	group.Go(func() { t.filters.Run(leading) })
	group.Go(func() { t.advertise(leading) })
	group.Go(func() { resign(t.watchSource(leading)) })
	group.Go(func() {
		resign(t.holdLock(leading))
		// The standby need not wait for the rest: overlap is harmless.
		t.target.Unlock(finishing)
	})

	select {
	case <-streaming:
		t.stream(t)
		group.Go(func() { t.examine(leading) })
	case <-leading.Done():
	}
	<-leading.Done()
	cause := context.Cause(leading)
	t.wait(ctx, cause)

	drain := drainGrace
	if delay := t.secondDeleteDelay(); delay < maxDrain {
		drain += delay
	}
	defer time.AfterFunc(drain, giveUp).Stop()
	group.Wait()
	if !errors.Is(cause, errStandby) {
		t.saveCheckpoint(context.WithoutCancel(ctx))
	}
	return cause
}

// follow is the live pass: it gives every change its first effects, and passes it on.
func (t *term) follow(ctx, finishing context.Context, streaming func(), applied chan<- *batch) error {
	read := func(b *batch) {
		t.lag.read(b)
		if catalog := b.done.Catalog; t.catalog.Swap(catalog) != catalog {
			t.troubles.set(fromRules, t.rules.Check(catalog.Tables())...)
		}
		streaming()
	}
	twice := t.deletesTwice()
	return t.flow(ctx, *t.settled.Load(), read, func(b *batch) error {
		t.sent.Store(&b.seen)
		committed := t.lag.oldest()
		if t.auditor != nil {
			t.auditor.Note(b.effects)
		}
		// What could not be delivered is now a debt, and the other shards go on.
		if err := t.handle(finishing, firstPass, b.effects, committed, committed); err != nil && !errors.Is(err, errOwed) {
			return err
		}
		t.lag.applied(b)
		if twice {
			return send(finishing, applied, b)
		}
		done := b.done // a copy, which does not keep the effects alive
		t.settled.Store(&done)
		return nil
	})
}

// sweepAll deals with a gap: any change may have gone unseen.
func (t *term) sweepAll(cause string) {
	t.sweeper.Note(t.rules.Rules(), cause, nil)
}

func targetTrouble(err error) *problem.Problem {
	return problem.From(err, v1alpha1.ReasonTargetUnreachable)
}
