// Package worker connects the retry queue's worker to a policy's target and rules.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/fanout"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/syncer"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const (
	reconnectInterval = time.Second
	// patternsLife is how long the tables' definitions are used before they are read from the checkpoint again.
	patternsLife = 5 * time.Second
)

// RetryWorker works off one policy's retry queue. It never dials the source.
type RetryWorker struct {
	policy     *policy.Policy
	log        *slog.Logger
	registry   prometheus.Registerer
	conditions worker.Conditions

	// running is nil until the servers have been reached, and waiting then says why.
	running atomic.Pointer[retry.Worker]
	waiting atomic.Pointer[problem.Problem]
}

// New returns a RetryWorker that has not yet connected.
func New(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) *RetryWorker {
	w := &RetryWorker{policy: p, log: log, registry: registry}
	w.waiting.Store(problem.Passing(v1alpha1.ReasonStarting, "connecting to the target and the queue"))
	return w
}

// Run works until ctx ends.
func (w *RetryWorker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.policy.UntilReconnect(ctx, w.attempt); err != nil && ctx.Err() == nil {
			why := problem.From(err, v1alpha1.ReasonQueueUnavailable)
			if w.waiting.Swap(why).Error() != why.Error() {
				w.log.Warn("not retrying", "reason", why.Reason, "message", why.Error())
			}
		}
		wait.Sleep(ctx, reconnectInterval)
	}
}

func (w *RetryWorker) attempt(ctx context.Context) error {
	// Whether the source folds table names is unknown here. Folding finds a rule's tables either way.
	set, err := rules.Compile(&w.policy.Spec, true)
	if err != nil {
		return problem.From(err, v1alpha1.ReasonInvalidRule)
	}
	to, err := cache.ConnectWorker(ctx, w.policy)
	if err != nil {
		return err
	}
	defer to.Close()
	queue, err := retry.Open(ctx, w.policy)
	if err != nil {
		return err
	}
	defer queue.Close()

	admission := &admission{rules: set, target: to}
	running := &retry.Worker{
		Policy: w.policy, Queue: queue, Log: w.log, Metrics: w.registry,
		Admit: admission.admit,
		Apply: applier{fanout: fanout.New(set, func(key string) bool { return admission.kept(ctx, key) }), target: to}.apply,
	}
	w.running.Store(running)
	defer w.running.Store(nil)
	return running.Run(ctx)
}

// Status answers from memory.
func (w *RetryWorker) Status() v1alpha1.PolicyStatus {
	if running := w.running.Load(); running != nil {
		return running.Status()
	}
	generation := w.policy.Generation
	return v1alpha1.PolicyStatus{ObservedGeneration: generation, Conditions: w.conditions.Stamp(worker.Readiness(w.waiting.Load()), generation)}
}

// Ready reports whether the worker reads its queue.
func (w *RetryWorker) Ready() bool {
	return meta.IsStatusConditionTrue(w.Status().Conditions, v1alpha1.ConditionReady)
}

// admission judges the keys that applications publish, by the column types in the syncer's checkpoint.
type admission struct {
	rules  *rules.Set
	target *cache.Target

	mu       sync.Mutex
	patterns *rules.Patterns
	readAt   time.Time
}

func (a *admission) refresh(ctx context.Context) error {
	if time.Since(a.readAt) <= patternsLife {
		return nil
	}
	tables, err := syncer.ReadCatalog(ctx, a.target)
	if err == nil {
		a.patterns, a.readAt = a.rules.Patterns(tables), time.Now()
	}
	return err
}

// kept says whether a key is a counter or a tag set. While the columns' types cannot be read, any text will do for them.
func (a *admission) kept(ctx context.Context, key string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refresh(ctx) != nil && a.patterns == nil {
		a.patterns = a.rules.Patterns(nil)
	}
	return a.patterns.Kept(key)
}

func (a *admission) admit(ctx context.Context, key string) (rule uint16, ok bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.refresh(ctx); err != nil {
		return 0, false, err
	}
	owner, ok := a.patterns.Owner(key)
	if !ok {
		return 0, false, nil
	}
	return owner.Index, true, nil
}
