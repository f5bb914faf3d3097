// Package relay runs a SharedSource: it stands by or leads, admits members by their tokens, and reports on itself.
package relay

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const (
	// accessInterval is how often the grants are read, and each stream is held against them.
	accessInterval        = time.Second
	firstRetry, lastRetry = 100 * time.Millisecond, 2 * time.Second
)

var errStandby = problem.Passing(v1alpha1.ReasonStandby, "another relay reads the binlog; this one takes over if it stops")

// Relay is one process of a SharedSource.
type Relay struct {
	source  *policy.Shared
	members net.Listener
	log     *slog.Logger
	metrics metrics
	tenants tenants

	access        atomic.Pointer[access]
	accessProblem atomic.Pointer[problem.Problem]
	conditions    worker.Conditions

	mu sync.Mutex
	// term is nil unless the relay leads, and waiting then says why.
	term    *term
	waiting *problem.Problem
	// failure is the last that kept a member from being served, at failed.
	failure *problem.Problem
	failed  time.Time
}

// term is one stretch of leading.
type term struct {
	hub *mysql.Hub
	// ctx ends with the term.
	ctx context.Context
}

// New returns a Relay that must be Run.
func New(source *policy.Shared, members net.Listener, log *slog.Logger, registry prometheus.Registerer) *Relay {
	r := &Relay{source: source, members: members, log: log, waiting: problem.Passing(v1alpha1.ReasonStarting, "connecting to the server")}
	r.access.Store(new(access))
	r.metrics = newMetrics(registry, r)
	return r
}

// Run serves members until ctx ends or their listener fails. Every other fault shows in Status and is tried again.
func (r *Relay) Run(ctx context.Context) {
	r.readAccess()
	ctx, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	group.Go(func() {
		for wait.Tick(ctx, accessInterval) {
			r.readAccess()
		}
	})
	group.Go(func() {
		for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
			began := time.Now()
			if r.showWaiting(ctx, r.source.UntilReconnect(ctx, r.attempt)); time.Since(began) > 2*lastRetry {
				pause = firstRetry
			}
			wait.Sleep(ctx, pause)
		}
	})
	r.log.Info("serving members", "address", r.members.Addr().String())
	if err := r.serve(ctx, r.members); err != nil {
		r.log.Error("cannot serve members", "error", err)
	}
}

// readAccess keeps the last grants that could be read.
func (r *Relay) readAccess() {
	now, err := readAccess(r.source)
	if err != nil {
		found := problem.From(err, v1alpha1.ReasonInvalidPolicy)
		if before := r.accessProblem.Swap(found); before == nil || before.Error() != found.Error() {
			r.log.Warn("the earlier grants stay in force", "reason", found.Reason, "message", found.Error())
		}
		return
	}
	r.access.Store(now)
	r.accessProblem.Store(nil)
}

func (r *Relay) attempt(ctx context.Context) error {
	if _, err := r.certificate(nil); err != nil {
		return err
	}
	hub, err := mysql.ConnectHub(ctx, &r.source.Spec, r.source)
	if err != nil {
		return err
	}
	defer hub.Close()
	leading, end := context.WithCancel(ctx)
	defer end()
	lock := "unstale.relay." + policy.Digest([]any{r.source.Namespace, r.source.Name, r.source.UID})
	err = hub.Run(ctx, lock, func() { r.showWaiting(ctx, errStandby) }, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.term, r.waiting = &term{hub, leading}, nil
		r.log.Info("streaming")
	})
	r.showWaiting(ctx, err) // before the members learn of it and come back
	return err
}

func (r *Relay) showWaiting(ctx context.Context, cause error) {
	if ctx.Err() != nil {
		cause = problem.Passing(v1alpha1.ReasonStopping, "stopping")
	}
	why := problem.From(cause, v1alpha1.ReasonSourceUnreachable)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil || r.waiting.Error() != why.Error() {
		level := slog.LevelWarn
		if ctx.Err() != nil || why == errStandby {
			level = slog.LevelInfo
		}
		r.log.Log(ctx, level, "not streaming", "reason", why.Reason, "message", why.Error())
	}
	r.term, r.waiting = nil, why
}

// leading gives the term, or else why there is none.
func (r *Relay) leading() (*term, *problem.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.term, r.waiting
}
