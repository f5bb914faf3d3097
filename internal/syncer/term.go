package syncer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/syncer/progress"
	"github.com/unstale/unstale/internal/syncer/stream"
)

const (
	// maxDrain is the longest second-delete delay that a stopping leader waits out. The next leader repeats whatever is left.
	maxDrain   = 10 * time.Second
	drainGrace = 2 * time.Second
)

// term is the time from taking the lock to losing it or stopping. It only wires up its parts, runs them and reports on them.
type term struct {
	policy *policy.Policy
	source source.Log
	target *cache.Target
	rules  *rules.Set
	lock   *lock
	meter  *delivery.Meter

	stream   *stream.Stream
	delivery *delivery.Delivery
	progress *progress.Progress
	jobs     *jobs

	lag         *stream.Lag
	definitions *stream.Definitions
	positions   *progress.Positions

	findings       findings
	markerProblems problem.Latest
}

func newTerm(ctx context.Context, p *policy.Policy, c *connection, lock *lock, counters counters, log *slog.Logger) (*term, error) {
	lag, err := stream.NewLag(ctx, c.source)
	if err != nil {
		return nil, err
	}
	t := &term{
		policy: p, source: c.source, target: c.target, rules: c.rules, lock: lock, meter: counters.effects,
		lag: lag, definitions: stream.NewDefinitions(c.rules), positions: new(progress.Positions),
	}
	sender := c.target.NewSender(p.Spec.Strategy.MaxDeletesPerSecond)
	t.jobs = newJobs(jobsConfig{
		policy: p, fingerprint: c.fingerprint, rules: c.rules, source: c.source, target: c.target, sender: sender,
		tables: t.definitions.Tables, counters: counters, log: log,
		waits: waits{log: c.source, target: c.target, lag: lag, positions: t.positions, secondDeleteDelay: p.Spec.Strategy.SecondDeleteDelay.Duration},
		// The jobs and the delivery need each other, so these two look up the delivery when they are called.
		deliverSwept:   func(ctx context.Context, effects []effect.Effect) error { return t.delivery.Swept(ctx, effects) },
		deliverAudited: func(ctx context.Context, effects []effect.Effect) error { return t.delivery.Audited(ctx, effects) },
	})
	t.delivery = delivery.New(delivery.Config{
		Rules: c.rules, Target: c.target, Sender: sender, Queue: c.queue, Meter: counters.effects,
		Filters: t.jobs.filters, Refresher: t.jobs.refresher, MustStay: t.definitions.MustStay,
		OnQueueLoss: func(cause string) { t.jobs.SweepAll(cause, nil) },
	})
	pipeline := stream.Pipeline{Source: c.source, Rules: c.rules, Filters: t.jobs.filters, Sweeper: t.jobs.sweeper}
	t.stream = stream.New(stream.Config{
		Pipeline: pipeline, Strategy: p.Spec.Strategy, Delivery: t.delivery, Tracker: t.positions,
		Lag: lag, Definitions: t.definitions, BeforeFirstPass: t.jobs.noteChanges,
	})
	t.progress = progress.New(progress.Config{
		Log: c.source, Scope: c.rules, Target: c.target, Positions: t.positions, Jobs: t.jobs, Fingerprint: c.fingerprint,
		// Only a standalone Redis loses a retried delete and the removal of its queue entry together. In a
		// Sentinel failover, the delete can go to the old master and the removal to the new one. In a Cluster,
		// the key and the queue are on different masters.
		QueueRollsBackWithKeys: policy.QueueInTarget(&p.Spec) && p.Spec.Target.Redis.Mode == v1alpha1.RedisStandalone,
		Pipeline:               pipeline, Delivery: t.delivery, Replays: counters.replays, ByOurClock: lag.ByOurClock,
	})
	return t, nil
}

// resume takes over from the last leader.
func (t *term) resume(ctx context.Context, marker *startMarker) error {
	ranBefore, err := marker.isSet()
	if err != nil {
		return problem.From(err, v1alpha1.ReasonStateUnreadable)
	}
	if err := t.progress.Resume(ctx, ranBefore, t.definitions.Set); err != nil {
		return err
	}
	if err := marker.set(); err != nil {
		t.markerProblems.Set(problem.From(err, v1alpha1.ReasonStateUnreadable))
	}
	return nil
}

// run streams until ctx ends or something fails, tells onEnd why, and then finishes what is under way.
func (t *term) run(ctx context.Context, examine func(context.Context) []v1alpha1.Finding, onStreaming func(), onEnd func(error)) error {
	leading, resign := context.WithCancelCause(ctx)
	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()

	var group sync.WaitGroup
	streaming := make(chan struct{})
	group.Go(func() {
		resign(t.stream.Follow(leading, finishing, t.positions.Settled(), sync.OnceFunc(func() { close(streaming) })))
	})
	group.Go(func() { t.stream.DeleteAgain(finishing) })
	group.Go(func() { t.delivery.Queue().Watch(leading) })
	group.Go(func() { t.progress.KeepSaving(leading) })
	group.Go(func() { t.progress.KeepRepairing(leading) })
	group.Go(func() { t.jobs.run(leading) })
	group.Go(func() { keepSettings(leading, t.target, t.policy, t.rules) })
	group.Go(func() {
		resign(t.lag.Sample(leading, func(head source.Position) { t.progress.CheckRetention(leading, head) }))
	})
	group.Go(func() {
		resign(t.lock.hold(leading))
		// Release now, so that the standby need not wait for our pending work: two leaders do no harm.
		t.lock.release(finishing)
	})

	select {
	case <-streaming:
		onStreaming()
		group.Go(func() { t.findings.keep(leading, examine) })
	case <-leading.Done():
	}
	<-leading.Done()
	cause := context.Cause(leading)
	onEnd(cause)

	drain := drainGrace
	if delay := t.policy.Spec.Strategy.SecondDeleteDelay.Duration; delay < maxDrain {
		drain += delay
	}
	defer time.AfterFunc(drain, giveUp).Stop()
	group.Wait()
	if !errors.Is(cause, errStandby) {
		t.progress.Save(context.WithoutCancel(ctx))
	}
	return cause
}
