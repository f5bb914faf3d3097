package rollout

import (
	"context"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/worker"
)

// Build makes the workers for one spec.
type Build func(*policy.Policy, *slog.Logger, prometheus.Registerer) worker.Pair

type service interface {
	worker.Service
	worker.Waiter
}

// workers are those of one spec, with metrics of their own.
type workers struct {
	service

	policy   *policy.Policy
	registry *prometheus.Registry
	// syncer and retryWorker are nil while the policy is suspended.
	syncer, retryWorker worker.Service

	cancels []context.CancelFunc
	group   sync.WaitGroup
}

func newWorkers(p *policy.Policy, build Build, log *slog.Logger) *workers {
	w := &workers{policy: p, registry: prometheus.NewRegistry()}
	if p.Spec.Suspend {
		w.service = worker.Suspend(p.Generation, log)
		return w
	}
	pair := build(p, log, w.registry)
	w.service, w.syncer, w.retryWorker = pair, pair.Syncer, pair.RetryWorker
	return w
}

func (w *workers) start(ctx context.Context, part worker.Service) {
	if part != nil {
		ctx, cancel := context.WithCancel(ctx)
		w.cancels = append(w.cancels, cancel)
		w.group.Go(func() { part.Run(ctx) })
	}
}

func (w *workers) cancel() {
	for _, cancel := range w.cancels {
		cancel()
	}
}
