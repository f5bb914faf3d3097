// Package rollout applies the edits of a policy's file as a cluster rolls out pods: a syncer with the new spec starts beside the
// running one, and replaces it only once it is ready.
package rollout

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/wait"
)

const (
	readyInterval = 50 * time.Millisecond
	// readInterval is also how long an edit must stand before it counts, since a half-written file can be a valid policy.
	readInterval = 500 * time.Millisecond
)

// Rollout is a worker.Service for whichever spec was last found to work.
type Rollout struct {
	read  func() (*policy.Policy, error)
	build Build
	log   *slog.Logger
	// generation is the last that was given to a spec.
	generation int64
	// logged is the last refusal in the log.
	logged string
	// ending waits for the workers that were stopped, which take some seconds over their last deletes.
	ending sync.WaitGroup

	// mu guards the rest, which only Run's goroutine writes.
	mu      sync.Mutex
	running *workers
	// next has the edited spec until that replaces running. Only its syncer runs: the retry worker would act on rules that are untried.
	next *workers
	// invalid says why the file's content cannot even be tried.
	invalid  error
	editedAt time.Time
}

// New returns a Rollout that begins with first. read gives the file's policy, and the same one for as long as the spec is not edited.
func New(first *policy.Policy, read func() (*policy.Policy, error), build Build, log *slog.Logger, registry prometheus.Registerer) *Rollout {
	r := &Rollout{read: read, build: build, log: log, generation: first.Generation, running: newWorkers(first, build, log)}
	registry.MustRegister(collector{r})
	return r
}

// content is what one reading of the file gave.
type content struct {
	policy *policy.Policy
	fault  string
}

// Run works until ctx ends.
func (r *Rollout) Run(ctx context.Context) {
	r.running.start(ctx, r.running.syncer)
	r.running.start(ctx, r.running.retryWorker)
	defer func() {
		r.stop(r.next)
		r.stop(r.running)
		r.ending.Wait()
	}()
	seen := content{policy: r.running.policy}
	taken, readAt := seen, time.Now()
	for wait.Tick(ctx, r.interval()) {
		if r.next == nil || time.Since(readAt) >= readInterval {
			p, err := r.read()
			now := content{policy: p}
			if err != nil {
				now.fault = err.Error()
			}
			if now == seen && now != taken {
				taken = now
				r.take(ctx, p, err)
			}
			seen, readAt = now, time.Now()
		}
		if r.next != nil && (r.next.syncer == nil || r.next.Ready()) {
			r.replace(ctx)
		}
		r.logRefusal()
	}
}

func (r *Rollout) interval() time.Duration {
	if r.next != nil {
		return readyInterval
	}
	return readInterval
}

// take drops an earlier edit that is still being tried.
func (r *Rollout) take(ctx context.Context, p *policy.Policy, invalid error) {
	var next *workers
	switch was := r.running.policy; {
	case invalid != nil:
	case p.FullName() != was.FullName():
		invalid = fmt.Errorf("the policy %s is now named %s, which is another policy; restart unstale to run that one", was.FullName(), p.FullName())
	case !reflect.DeepEqual(p.Spec, was.Spec):
		r.generation = max(r.generation+1, p.Generation)
		p.Generation = r.generation
		r.log.Info("trying an edited spec", "generation", p.Generation)
		next = newWorkers(p, r.build, r.log.With("generation", p.Generation))
	}
	dropped := r.next
	r.mu.Lock()
	r.next, r.invalid, r.editedAt = next, invalid, time.Now()
	r.mu.Unlock()
	r.stop(dropped)
	if next != nil {
		next.start(ctx, next.syncer)
	}
}

func (r *Rollout) replace(ctx context.Context) {
	old, next := r.running, r.next
	r.mu.Lock()
	r.running, r.next = next, nil
	r.mu.Unlock()
	r.stop(old)
	next.start(ctx, next.retryWorker)
	r.log.Info("the edited spec is in effect", "generation", next.policy.Generation)
}

// stop does not wait, so that the next edit need not. w may be nil.
func (r *Rollout) stop(w *workers) {
	if w != nil {
		w.cancel()
		r.ending.Go(w.group.Wait)
	}
}

func (r *Rollout) logRefusal() {
	var message string
	if refusal := r.view().refusal(); refusal != nil {
		message = refusal.Message
	}
	if message != "" && message != r.logged {
		r.log.Warn(message)
	}
	r.logged = message
}
