package syncer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/syncer/freshness"
	"github.com/unstale/unstale/internal/syncer/progress"
	"github.com/unstale/unstale/internal/syncer/stream"
)

const (
	// maxDrain is the longest second-delete delay that a stopping leader waits out. The next leader repeats whatever is left.
	maxDrain   = 10 * time.Second
	drainGrace = 2 * time.Second
	// firstCheckGrace is how long Ready and the jobs wait for the first check of the tables' definitions, and for the first
	// snapshot to look back in. Deletes do not wait.
	firstCheckGrace = 1500 * time.Millisecond
)

// term is the time from taking the lock to losing it or stopping. It only wires up its parts, runs them and reports on them.
type term struct {
	policy     *policy.Policy
	source     source.Log
	target     *cache.Target
	rules      *rules.Set
	lock       *lock
	meter      *delivery.Meter
	cascades   *stream.CascadeCounts
	unreadable *atomic.Int64

	stream    *stream.Stream
	delivery  *delivery.Delivery
	progress  *progress.Progress
	freshness *freshness.Tracker
	jobs      *jobs

	lag         *stream.Lag
	watermark   *stream.Watermark
	sampler     *stream.Sampler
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
	bound, standalone := policy.MaxStaleness(&p.Spec), p.Spec.Target.Redis.Mode == v1alpha1.RedisStandalone
	watermark := stream.NewWatermark(c.rules, lag, bound)
	t := &term{
		policy: p, source: c.source, target: c.target, rules: c.rules, lock: lock, meter: counters.effects, cascades: counters.cascades,
		unreadable: counters.unreadable, lag: lag, watermark: watermark, sampler: stream.NewSampler(c.source, watermark),
		definitions: stream.NewDefinitions(c.rules), positions: new(progress.Positions),
	}
	sender := c.target.NewSender(p.Spec.Strategy.MaxDeletesPerSecond)
	waits := waits{log: c.source, target: c.target, watermark: watermark, positions: t.positions, secondDeleteDelay: p.Spec.Strategy.SecondDeleteDelay.Duration}
	t.jobs = newJobs(jobsConfig{
		policy: p, fingerprint: c.fingerprint, rules: c.rules, source: c.source, target: c.target, sender: sender,
		tables: t.definitions.Tables, misfits: t.definitions.Misfits, counters: counters, log: log, waits: waits, waitsFor: t.waitsFor,
		// The parts need each other, so these look up their part when they are called.
		watermarks:     func() []time.Time { return t.freshness.BeforeSweeps() },
		deliverSwept:   func(ctx context.Context, effects []effect.Effect) error { return t.delivery.Swept(ctx, effects) },
		deliverAudited: func(ctx context.Context, effects []effect.Effect) error { return t.delivery.Audited(ctx, effects) },
	})
	t.delivery = delivery.New(delivery.Config{
		Rules: c.rules, Target: c.target, Sender: sender, Queue: c.queue, Meter: counters.effects,
		Filters: t.jobs.filters, Refresher: t.jobs.refresher, MustStay: t.definitions.MustStay,
		OnQueueLoss: func(cause string) { t.jobs.SweepAll(cause, nil) },
		Watermarks:  func() []time.Time { return t.freshness.BeforeRetries() },
	})
	pipeline := stream.Pipeline{Source: c.source, Rules: c.rules, Filters: t.jobs.filters, Sweeper: t.jobs.sweeper, Unreadable: counters.unreadable}
	pipeline.Cascades = &stream.Cascades{LookBack: policy.LookBack(&p.Spec), CommitDelay: waits.secondDeleteDelay, Counts: counters.cascades}
	t.stream = stream.New(stream.Config{
		Pipeline: pipeline, Strategy: p.Spec.Strategy, Delivery: t.delivery, Tracker: t.positions,
		Lag: lag, Watermark: watermark, Sampler: t.sampler, Definitions: t.definitions, BeforeFirstPass: t.jobs.noteChanges,
	})
	t.freshness = freshness.New(freshness.Config{
		Rules: c.rules, Bound: bound, DryRun: p.Spec.DryRun, Standalone: standalone,
		Target: c.target, Lag: lag, Watermark: watermark, Definitions: t.definitions,
		Lanes: t.stream.Outstanding, Sweeps: t.jobs.sweeper.Outstanding, Retries: t.delivery.Outstanding, SecondDeletes: t.stream.Overdue,
	})
	t.progress = progress.New(progress.Config{
		Log: c.source, Scope: c.rules, Target: c.target, Positions: t.positions, Jobs: t.jobs,
		Policy: p.FullName(), Fingerprint: c.fingerprint, IdleInterval: stream.SampleInterval(bound),
		// Only a standalone Redis loses a retried delete and the removal of its queue entry together. In a
		// Sentinel failover, the delete can go to the old master and the removal to the new one. In a Cluster,
		// the key and the queue are on different masters.
		QueueRollsBackWithKeys: policy.QueueInTarget(&p.Spec) && standalone,
		Pipeline:               pipeline, Delivery: t.delivery, Replays: counters.replays, AwaitRead: waits.read, ByOurClock: lag.ByOurClock,
	})
	return t, nil
}

// waitsFor also has both servers asked soon, since somebody is waiting.
func (t *term) waitsFor(committed time.Time) []string {
	t.sampler.SampleAfter(committed)
	if !t.target.VerifiedAt().After(committed) {
		t.progress.SaveSoon()
	}
	return t.freshness.WaitsFor(committed)
}

// resume takes over from the last leader.
func (t *term) resume(ctx context.Context, marker *startMarker, tablesToday []*row.Table) error {
	ranBefore, err := marker.isSet()
	if err != nil {
		return problem.From(err, v1alpha1.ReasonStateUnreadable)
	}
	if err := t.progress.Resume(ctx, ranBefore, t.definitions.Set); err != nil {
		return err
	}
	t.jobs.sweeper.Remember(tablesToday)
	if err := marker.set(); err != nil {
		t.markerProblems.Set(problem.From(err, v1alpha1.ReasonStateUnreadable))
	}
	return nil
}

// run streams until ctx ends or something fails, tells onEnd why, and then finishes what is under way.
func (t *term) run(ctx context.Context, examine func(context.Context) []v1alpha1.Finding, onStreaming func(), onEnd func(error)) error {
	leading, resign := context.WithCancelCause(ctx)
	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))

	var group, pushing sync.WaitGroup
	defer pushing.Wait()
	defer giveUp()
	pushing.Go(func() { t.delivery.KeepPushing(finishing) })
	streaming := make(chan struct{})
	begin := sync.OnceFunc(func() { close(streaming) })
	beginSoon := sync.OnceFunc(func() { time.AfterFunc(firstCheckGrace, begin) })
	onRead := func(vouched bool) {
		if vouched {
			begin()
		} else {
			beginSoon()
		}
	}
	group.Go(func() { t.stream.Follow(leading, finishing, t.positions.Settled(), onRead, resign) })
	group.Go(func() { t.stream.DeleteAgain(finishing) })
	group.Go(func() { t.delivery.Queue().Watch(leading) })
	group.Go(func() { t.progress.KeepSaving(leading) })
	group.Go(func() { t.progress.KeepRepairing(leading) })
	group.Go(func() { t.progress.KeepAcknowledging(leading, t.policy.Spec.DryRun) })
	group.Go(func() { t.target.KeepWarm(leading, existence.Keys(t.policy.StateID(), t.rules.Rules())...) })
	group.Go(func() { keepSettings(leading, t.target, t.policy, t.rules, t.definitions) })
	group.Go(func() {
		resign(t.sampler.Run(leading, func(head source.Position) {
			t.freshness.Sampled()
			t.progress.CheckRetention(leading, head)
		}))
	})
	group.Go(func() { t.freshness.KeepRecording(leading) })
	group.Go(func() { t.freshness.KeepCheckingAddress(leading) })
	group.Go(func() {
		resign(t.lock.hold(leading))
		// Release now, so that the standby need not wait for our pending work: two leaders do no harm.
		t.lock.release(finishing)
	})

	select {
	case <-streaming:
		onStreaming()
		// Only now are the definitions those of this policy's tables: the checkpoint's may be of other rules.
		group.Go(func() { t.jobs.run(leading) })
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
	select {
	case <-t.delivery.Flushed():
	case <-finishing.Done():
	}
	if !errors.Is(cause, errStandby) {
		t.progress.Save(context.WithoutCancel(ctx))
	}
	return cause
}
