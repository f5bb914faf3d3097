// Package syncer follows a source's log and carries each change through to the cache. It knows no kind of source or queue.
//
// A Syncer connects (connection.go), stands by until it holds the lock (lock.go), and leads for one term (term.go), again
// and again. A term has four parts, each a package, and jobs that run beside them (jobs.go):
//
//	stream     reads the log, and has each change delivered once it is visible, and again after the delay
//	delivery   gets effects to Redis or into the retry queue, or else marks their master for repair
//	progress   saves the checkpoint behind both, and repairs a master by reading the log again
//	freshness  tells, from what all the others have outstanding, how stale each rule's keys may be
package syncer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/values/audit"
	"github.com/unstale/unstale/internal/jobs/values/refresh"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 3 * time.Second
)

// Servers opens what a syncer works with, anew for each connection.
type Servers struct {
	Source func(context.Context) (source.Source, error)
	Target func(context.Context) (*cache.Target, error)
	Queue  func() (retry.Queue, error)
	// Examine makes the checks of `unstale check`, with a source that Source has opened. Errors come first.
	Examine func(context.Context, source.Source) []v1alpha1.Finding
}

// counters last as long as the process, so that no metric starts again with a new term.
type counters struct {
	effects    *delivery.Meter
	audit      *audit.Results
	refreshes  *prometheus.CounterVec
	replays    prometheus.Counter
	cascades   *stream.CascadeCounts
	unreadable *atomic.Int64
}

// Syncer keeps one policy.
type Syncer struct {
	policy     *policy.Policy
	servers    Servers
	log        *slog.Logger
	counters   counters
	marker     *startMarker
	conditions worker.Conditions

	mu sync.Mutex
	// waiting says why the syncer does not stream. It is nil while term does.
	waiting *problem.Problem
	term    *term
}

// New returns a Syncer that has not yet connected.
func New(p *policy.Policy, servers Servers, log *slog.Logger, registry prometheus.Registerer) *Syncer {
	unreadable := new(atomic.Int64)
	promauto.With(registry).NewCounterFunc(prometheus.CounterOpts{
		Name: "unstale_unreadable_messages_total", Help: "Messages of source.stream that could not be read, and swept what they may have touched.",
	}, func() float64 { return float64(unreadable.Load()) })
	return &Syncer{
		policy: p, servers: servers, log: log, marker: &startMarker{policy: p},
		counters: counters{
			effects: delivery.NewMeter(&p.Spec, log, registry), audit: audit.NewResults(&p.Spec, registry), refreshes: refresh.NewCounter(registry),
			cascades: stream.NewCascadeCounts(registry), unreadable: unreadable,
			replays: promauto.With(registry).NewCounter(prometheus.CounterOpts{
				Name: "unstale_replays_total", Help: "Times that a range of the binlog was read again for a Redis master.",
			}),
		},
		waiting: problem.Passing(v1alpha1.ReasonStarting, "connecting to the source and the target"),
	}
}

// Run works until ctx ends, and then stops cleanly. Every fault shows in Status and is tried again.
func (s *Syncer) Run(ctx context.Context) {
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		began := time.Now()
		s.showWaiting(ctx, s.policy.UntilReconnect(ctx, s.attempt))
		if time.Since(began) > 2*lastRetry {
			pause = firstRetry
		}
		wait.Sleep(ctx, pause)
	}
}

func (s *Syncer) attempt(ctx context.Context) error {
	c, err := connect(ctx, s.policy, s.servers)
	if err != nil {
		return err
	}
	defer c.close()
	return c.target.UntilMoved(ctx, func(ctx context.Context) error { return s.standByAndLead(ctx, c) })
}

func (s *Syncer) standByAndLead(ctx context.Context, c *connection) error {
	if err := c.checkRules(ctx, s.policy, s.marker); err != nil {
		return err
	}
	showWaiting := func(cause error) { s.showWaiting(ctx, cause) }
	lock := &lock{target: c.target, policy: s.policy, fingerprint: c.fingerprint.Rules}
	defer lock.release(context.WithoutCancel(ctx))
	if err := lock.await(ctx, c.source, s.marker, showWaiting); err != nil {
		return err
	}
	t, err := newTerm(ctx, s.policy, c, lock, s.counters, s.log)
	if err != nil {
		return err
	}
	if err := t.resume(ctx, s.marker, c.tables); err != nil {
		return err
	}
	examine := func(ctx context.Context) []v1alpha1.Finding { return s.servers.Examine(ctx, c.source) }
	return t.run(ctx, examine, func() { s.showStreaming(t) }, showWaiting)
}

// showWaiting shows why the syncer does not stream.
func (s *Syncer) showWaiting(ctx context.Context, cause error) {
	if ctx.Err() != nil {
		cause = problem.Passing(v1alpha1.ReasonStopping, "stopping")
	}
	why := problem.From(cause, v1alpha1.ReasonSourceUnreachable)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil || s.waiting.Error() != why.Error() {
		level := slog.LevelWarn
		if ctx.Err() != nil || errors.Is(cause, errStandby) {
			level = slog.LevelInfo
		}
		s.log.Log(ctx, level, "not streaming", "reason", why.Reason, "message", why.Error())
	}
	s.waiting, s.term = why, nil
}

func (s *Syncer) showStreaming(t *term) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting, s.term = nil, t
	s.log.Info("streaming", "from", t.positions.Settled().Position.String(), "dryRun", s.policy.Spec.DryRun)
}

// Status answers from memory, whatever the servers do.
func (s *Syncer) Status() v1alpha1.PolicyStatus {
	s.mu.Lock()
	waiting, t := s.waiting, s.term
	s.mu.Unlock()

	status := v1alpha1.PolicyStatus{ObservedGeneration: s.policy.Generation, ObservedAt: new(metav1.Now()), DryRun: s.policy.Spec.DryRun}
	var conditions []metav1.Condition
	if t != nil {
		conditions = t.report(&status)
	} else {
		conditions = append(worker.Readiness(waiting), worker.NotStreaming(waiting.Reason))
	}
	status.Conditions = s.conditions.Stamp(conditions, s.policy.Generation)
	return status
}

// WaitsFor describes what keeps the changes that were committed before a time from having had their first effects.
func (s *Syncer) WaitsFor(committed time.Time) []string {
	s.mu.Lock()
	waiting, t := s.waiting, s.term
	s.mu.Unlock()
	if t == nil {
		return []string{"this syncer does not stream: " + waiting.Error()}
	}
	return t.waitsFor(committed)
}

// Ready reports whether the syncer streams, or stands by for one that does.
func (s *Syncer) Ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term != nil && s.term.blocked() == nil || errors.Is(s.waiting, errStandby)
}
