package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	queueInterval        = time.Second
	queueWarningInterval = 30 * time.Second
	// retriesOpenFor is how long an empty queue still counts as busy. A broker does not count the entries that a worker holds.
	retriesOpenFor = 30 * time.Second
)

// QueueWriter passes refused effects to the retry queue, and makes sure that the queue keeps them.
type QueueWriter struct {
	queue  retry.Queue
	rules  []*rules.Rule
	inDebt func() bool
	onLoss func(cause string)
	// verifying lets one verify run at a time, so that an older mark never replaces a newer one.
	verifying wait.Mutex

	pushProblems, problems problem.Latest

	mu sync.Mutex
	// mark is a receipt from the queue, by which it can tell later whether it still has all that was pushed.
	mark string
	// lastFailure is set while the queue is failing. push then returns it at once, so that no batch waits for a timeout.
	lastFailure error
	// stats is nil while unknown.
	stats *retry.Stats
	// busy says that the queue held entries at the last push or count. lastBusy is when it was last known to hold any.
	busy     bool
	lastBusy time.Time
}

func (w *QueueWriter) push(ctx context.Context, refused []effect.Refusal) error {
	w.mu.Lock()
	lastFailure := w.lastFailure
	w.busy, w.lastBusy = true, time.Now()
	w.mu.Unlock()
	if lastFailure != nil {
		return lastFailure
	}
	entries := make([]retry.Entry, len(refused))
	for i, refusal := range refused {
		rule := &w.rules[refusal.Rule].Rule
		entries[i] = retry.EntryFor(rule.Name, refusal)
		entries[i].Templates = retry.TemplatesOf(rule)
	}
	err := w.queue.Push(ctx, entries)
	if err == nil {
		err = w.verify(ctx)
	}
	if err != nil {
		w.mu.Lock()
		w.lastFailure = err
		w.mu.Unlock()
		w.pushProblems.Set(problem.From(err, v1alpha1.ReasonQueueUnavailable))
		return err
	}
	w.pushProblems.Set()
	return nil
}

// verify renews the mark, and calls onLoss if the queue has lost entries. No replay would repeat those, since the checkpoint has
// moved past their changes.
func (w *QueueWriter) verify(ctx context.Context) error {
	w.verifying.Lock()
	defer w.verifying.Unlock()
	mark, _ := w.State()
	next, intact, err := w.queue.Intact(ctx, mark)
	if err != nil {
		return err
	}
	if !intact {
		w.onLoss("the retry queue has lost entries, or has been replaced")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mark = next
	return nil
}

// Restore takes over the State that an earlier leader saved.
func (w *QueueWriter) Restore(mark string, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mark, w.busy = mark, open
}

// State returns the queue's mark, and whether the retry worker may be deleting keys from before the checkpoint.
func (w *QueueWriter) State() (mark string, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.mark, w.busy || time.Since(w.lastBusy) < retriesOpenFor
}

// Watch counts the queue's entries and checks that it has lost none, until ctx ends.
func (w *QueueWriter) Watch(ctx context.Context) {
	var warning *problem.Problem
	var warned time.Time
	for ok := true; ok; ok = wait.Tick(ctx, queueInterval) {
		stats, err := w.readStats(ctx)
		if err != nil {
			w.problems.Set(problem.From(err, v1alpha1.ReasonQueueUnavailable))
			continue
		}
		if time.Since(warned) > queueWarningInterval {
			warning, warned = w.queue.Warning(ctx), time.Now()
		}
		var dead *problem.Problem
		if stats.DeadLettered > 0 {
			dead = problem.Stalled(v1alpha1.ReasonDeadLetters,
				"some keys could not be deleted and may be stale; see why with: unstale dead-letters list")
		}
		w.problems.Set(dead, warning)
		if !w.inDebt() {
			w.pushProblems.Set()
		}
	}
}

func (w *QueueWriter) readStats(ctx context.Context) (stats retry.Stats, err error) {
	if err = w.verify(ctx); err == nil {
		stats, err = w.queue.Stats(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastFailure, w.stats = err, nil
	if err != nil {
		return stats, err
	}
	if w.busy {
		w.lastBusy = time.Now()
	}
	w.stats, w.busy = &stats, stats != retry.Stats{}
	return stats, nil
}

// FailedDeletes counts the entries, and is nil while the queue cannot be read.
func (w *QueueWriter) FailedDeletes() *v1alpha1.FailedDeletes {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stats.FailedDeletes()
}

// Problems returns why the last push failed, and what is wrong with the queue otherwise.
func (w *QueueWriter) Problems() (pushing, others []*problem.Problem) {
	return w.pushProblems.Get(), w.problems.Get()
}
