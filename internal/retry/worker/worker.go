// Package worker is the retry worker: it takes entries from a policy's retry queue and carries out their effects. It never
// dials the source.
package worker

import (
	"context"
	"log/slog"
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
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const reconnectInterval = time.Second

// Servers opens what a retry worker works with, anew for each connection.
type Servers struct {
	Target func(context.Context) (*cache.Target, error)
	Queue  func() (retry.Queue, error)
	// Codec reads the table definitions in the syncer's checkpoint.
	Codec source.Codec
}

// Worker works off one policy's retry queue.
type Worker struct {
	policy     *policy.Policy
	servers    Servers
	log        *slog.Logger
	registry   prometheus.Registerer
	conditions worker.Conditions

	// running is nil until the servers have been reached, and waiting then says why.
	running atomic.Pointer[consumer]
	waiting atomic.Pointer[problem.Problem]
}

// New returns a Worker that has not yet connected.
func New(p *policy.Policy, servers Servers, log *slog.Logger, registry prometheus.Registerer) *Worker {
	w := &Worker{policy: p, servers: servers, log: log, registry: registry}
	w.waiting.Store(problem.Passing(v1alpha1.ReasonStarting, "connecting to the target and the queue"))
	return w
}

// Run works until ctx ends.
func (w *Worker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.policy.UntilReconnect(ctx, w.connectAndConsume); err != nil && ctx.Err() == nil {
			why := problem.From(err, v1alpha1.ReasonQueueUnavailable)
			if w.waiting.Swap(why).Error() != why.Error() {
				w.log.Warn("not retrying", "reason", why.Reason, "message", why.Error())
			}
		}
		wait.Sleep(ctx, reconnectInterval)
	}
}

func (w *Worker) connectAndConsume(ctx context.Context) error {
	// Whether the source folds table names is unknown here. Folding finds a rule's tables either way.
	set, err := rules.Compile(&w.policy.Spec, true)
	if err != nil {
		return problem.From(err, v1alpha1.ReasonInvalidRule)
	}
	target, err := w.servers.Target(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	queue, err := w.servers.Queue()
	if err != nil {
		return err
	}
	defer queue.Close()

	admission := &admission{rules: set, target: target, codec: w.servers.Codec, mu: wait.NewMutex()}
	applier := applier{
		fanout: fanout.New(set, func(key string) bool { return admission.mustStay(ctx, key) }),
		sender: target.NewSender(0), misdirected: target.Misdirected,
	}
	running := &consumer{policy: w.policy, rules: set, queue: queue, log: w.log, registry: w.registry, admit: admission.admit, apply: applier.apply}
	w.running.Store(running)
	defer w.running.Store(nil)
	return target.UntilMoved(ctx, running.run)
}

// Status answers from memory.
func (w *Worker) Status() v1alpha1.PolicyStatus {
	status := v1alpha1.PolicyStatus{Conditions: worker.Readiness(w.waiting.Load())}
	if running := w.running.Load(); running != nil {
		status = running.status()
	}
	status.ObservedGeneration, status.Conditions = w.policy.Generation, w.conditions.Stamp(status.Conditions, w.policy.Generation)
	return status
}

// Ready reports whether the worker reads its queue.
func (w *Worker) Ready() bool {
	return meta.IsStatusConditionTrue(w.Status().Conditions, v1alpha1.ConditionReady)
}
