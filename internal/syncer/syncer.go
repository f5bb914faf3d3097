// Package syncer follows the binlog and carries each change through to the cache.
//
// A change flows through these files in order:
//
//	read.go        rows become effects, in batches
//	flow.go        a batch waits until the source shows its changes
//	resolve.go     its lookups are run, and its prefixes handed to the sweeper
//	deliver.go     its effects go to Redis, and refused ones to the retry queue (handover.go)
//	second.go      it waits for replicas and slow readers, and is delivered again
//	checkpoint.go  its position is saved
//
// Whatever falls out of that path leaves a shard in debt, which repair.go pays by reading the range again.
// Under Refresh, values.go rewrites values in both passes; it also holds the warm-up, the ttl and the auditor.
// Around it, syncer.go connects (connection.go), stands by (leadership.go) and leads (term.go), again and again.
package syncer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/jobs/values/audit"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 3 * time.Second
)

// Syncer keeps one policy.
type Syncer struct {
	policy   *policy.Policy
	log      *slog.Logger
	metrics  *metrics
	ledger   *audit.Ledger
	activity *activity
	// started backs up the policy's marker, which may be slow to reach a pod.
	started    atomic.Bool
	conditions worker.Conditions

	mu sync.Mutex
	// waiting says why the syncer does not stream. It is nil while term does.
	waiting *problem.Problem
	term    *term
}

// New returns a Syncer that has not yet connected.
func New(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) *Syncer {
	return &Syncer{
		policy: p, log: log, metrics: newMetrics(registry, p.Spec.Rules), ledger: audit.NewLedger(&p.Spec, registry), activity: newActivity(&p.Spec, log),
		waiting: problem.Passing(v1alpha1.ReasonStarting, "connecting to the source and the target"),
	}
}

// Run works until ctx ends, and then stops cleanly. Every fault shows in Status and is tried again.
func (s *Syncer) Run(ctx context.Context) {
	for retry := firstRetry; ctx.Err() == nil; retry = min(2*retry, lastRetry) {
		began := time.Now()
		s.wait(ctx, s.policy.UntilReconnect(ctx, s.attempt))
		if time.Since(began) > 2*lastRetry {
			retry = firstRetry
		}
		wait.Sleep(ctx, retry)
	}
}

func (s *Syncer) attempt(ctx context.Context) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	defer c.target.Unlock(context.WithoutCancel(ctx))
	if err := c.standBy(ctx); err != nil {
		return err
	}
	return c.lead(ctx)
}

// wait shows why the syncer does not stream.
func (s *Syncer) wait(ctx context.Context, cause error) {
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

// stream shows that the term has begun to stream.
func (s *Syncer) stream(t *term) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting, s.term = nil, t
	s.log.Info("streaming", "from", t.settled.Load().Position.String(), "dryRun", s.policy.Spec.DryRun)
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
