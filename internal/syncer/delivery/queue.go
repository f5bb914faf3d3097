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
	// After a push that has failed, the queue is left alone for queueInterval, and this many times as long as the push took.
	pushRestFactor = 2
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
	ages                   queueAges

	mu sync.Mutex
	// mark is a receipt from the queue, by which it can tell later whether it still has all that was pushed.
	mark string
	// push returns lastFailure at once until restUntil, so that not every batch of a replay waits for a timeout. That the queue
	// can be counted says nothing: a broker that is short of memory blocks only its publishers.
	lastFailure error
	restUntil   time.Time
	// stats is nil while unknown.
	stats *retry.Stats
	// busy says that the queue held entries at the last push or count. lastBusy is when it was last known to hold any.
	busy     bool
	lastBusy time.Time
	// empty says that the queue held nothing at the last count, and that no push has begun since that count did. pushes counts
	// their beginnings and ends, and pushing those under way.
	empty           bool
	pushes, pushing int
}

// refusal is a refused effect, and a time that is no later than its change.
type refusal struct {
	effect.Refusal

	since time.Time
}

func (w *QueueWriter) push(ctx context.Context, refused []refusal) error {
	began := time.Now()
	w.mu.Lock()
	lastFailure, resting := w.lastFailure, began.Before(w.restUntil)
	w.busy, w.lastBusy = true, began
	w.mu.Unlock()
	defer w.countPush()()
	if resting {
		return lastFailure
	}
	entries := make([]retry.Entry, len(refused))
	for i, r := range refused {
		rule := &w.rules[r.Rule].Rule
		entries[i] = retry.EntryFor(rule.Name, r.Refusal)
		entries[i].Templates, entries[i].Waited = retry.TemplatesOf(rule), min(began.Sub(r.since), retry.UnknownAge)
	}
	err := w.queue.Push(ctx, entries)
	if err == nil {
		err = w.verify(ctx)
	}
	if err != nil {
		w.mu.Lock()
		w.lastFailure, w.restUntil = err, time.Now().Add(queueInterval+pushRestFactor*time.Since(began))
		w.mu.Unlock()
		w.pushProblems.Set(problem.From(err, v1alpha1.ReasonQueueUnavailable))
		return err
	}
	w.ages.pushed(refused)
	w.pushProblems.Set()
	return nil
}

func (w *QueueWriter) countPush() (end func()) {
	count := func(change int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.empty, w.pushes, w.pushing = false, w.pushes+1, w.pushing+change
	}
	count(1)
	return func() { count(-1) }
}

// verify renews the mark, and calls onLoss if the queue has lost entries. No replay would repeat those, since the checkpoint has
// moved past their changes. A queue that held nothing has lost nothing.
func (w *QueueWriter) verify(ctx context.Context) error {
	w.verifying.Lock()
	defer w.verifying.Unlock()
	mark, _ := w.State()
	next, intact, err := w.queue.Intact(ctx, mark)
	if err != nil {
		return err
	}
	if !intact && !w.Empty() {
		w.onLoss("the retry queue has lost entries, or has been replaced")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mark = next
	return nil
}

// Restore takes over the State that an earlier leader saved.
func (w *QueueWriter) Restore(mark string, open, empty bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mark, w.busy, w.empty = mark, open, empty
}

// Empty says that all which was pushed is known to be done.
func (w *QueueWriter) Empty() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.empty
}

// State returns the queue's mark, and whether the retry worker may be deleting keys from before the checkpoint.
func (w *QueueWriter) State() (mark string, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.mark, w.busy || time.Since(w.lastBusy) < retriesOpenFor
}

// Watch counts the queue's entries and checks that it has lost none, until ctx ends.
func (w *QueueWriter) Watch(ctx context.Context) {
	evictable, keptWarm := w.queue.(retry.Evictable)
	if keptWarm {
		var warming sync.WaitGroup
		defer warming.Wait()
		warming.Go(func() { evictable.KeepWarm(ctx) })
	}
	var warning *problem.Problem
	var warned time.Time
	for ok := true; ok; ok = wait.Tick(ctx, queueInterval) {
		stats, err := w.readStats(ctx)
		if err != nil {
			w.problems.Set(problem.From(err, v1alpha1.ReasonQueueUnavailable))
			continue
		}
		if time.Since(warned) > queueWarningInterval {
			if warning, warned = w.queue.Warning(ctx), time.Now(); keptWarm && warning != nil && !warning.Stalled {
				warning = nil
			}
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

// readStats counts first, and verifies afterwards: an empty queue must not be believed before it is known to have lost nothing.
func (w *QueueWriter) readStats(ctx context.Context) (stats retry.Stats, err error) {
	asked := w.ages.counting()
	w.mu.Lock()
	pushes := w.pushes
	w.mu.Unlock()
	if stats, err = w.queue.Stats(ctx); err == nil {
		err = w.verify(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stats = nil; err != nil {
		return stats, err
	}
	w.ages.counted(w.rules, stats, asked)
	if w.busy {
		w.lastBusy = time.Now()
	}
	w.stats, w.busy, w.empty = &stats, !stats.Empty(), stats.Empty() && w.pushes == pushes && w.pushing == 0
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
