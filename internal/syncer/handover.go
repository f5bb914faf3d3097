package syncer

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	queueInterval        = time.Second
	queueWarningInterval = 30 * time.Second
	// retriesLinger covers entries that a worker holds, which a broker does not count.
	retriesLinger = 30 * time.Second
)

// handover passes refused effects to the retry queue, and makes sure that the queue keeps them.
type handover struct {
	term *term
	// verifying keeps marks in order.
	verifying sync.Mutex

	mu sync.Mutex
	// mark vouches for all that has been pushed.
	mark string
	// away is the last failure. While it is set no batch waits for the queue.
	away error
	// stats is nil while unknown.
	stats *retry.Stats
	// busy says that the queue held something when last heard of, and lastBusy when that last was so.
	busy     bool
	lastBusy time.Time
}

func (h *handover) push(ctx context.Context, refused []effect.Refusal) error {
	h.mu.Lock()
	away := h.away
	h.busy, h.lastBusy = true, time.Now()
	h.mu.Unlock()
	if away != nil {
		return away
	}
	entries := make([]retry.Entry, len(refused))
	for i, refusal := range refused {
		rule := &h.term.policy.Spec.Rules[refusal.Rule]
		entries[i] = retry.EntryFor(rule.Name, refusal)
		entries[i].Templates = retry.TemplatesOf(rule)
	}
	err := h.term.queue.Push(ctx, entries)
	if err == nil {
		err = h.verify(ctx)
	}
	if err != nil {
		h.mu.Lock()
		h.away = err
		h.mu.Unlock()
		h.term.troubles.set(fromPush, problem.From(err, v1alpha1.ReasonQueueUnavailable))
		return err
	}
	h.term.troubles.set(fromPush)
	return nil
}

// verify renews the mark. The checkpoint has moved past what the queue took, so entries that it has lost are a gap.
func (h *handover) verify(ctx context.Context) error {
	h.verifying.Lock()
	defer h.verifying.Unlock()
	mark, _ := h.state()
	next, intact, err := h.term.queue.Intact(ctx, mark)
	if err != nil {
		return err
	}
	if !intact {
		h.term.sweepAll("the retry queue has lost entries, or has been replaced")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.mark = next
	return nil
}

// state returns the mark, and whether the retry worker may be deleting keys from before the checkpoint.
func (h *handover) state() (mark string, open bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.mark, h.busy || time.Since(h.lastBusy) < retriesLinger
}

func (h *handover) watch(ctx context.Context) {
	var warning *problem.Problem
	var warned time.Time
	for ok := true; ok; ok = wait.Beat(ctx, queueInterval) {
		stats, err := h.look(ctx)
		if err != nil {
			h.term.troubles.set(fromQueue, problem.From(err, v1alpha1.ReasonQueueUnavailable))
			continue
		}
		if time.Since(warned) > queueWarningInterval {
			warning, warned = h.term.queue.Warning(ctx), time.Now()
		}
		var dead *problem.Problem
		if stats.DeadLettered > 0 {
			dead = problem.Stalled(v1alpha1.ReasonDeadLetters,
				"some keys could not be deleted and may be stale; see why with: unstale dead-letters list")
		}
		h.term.troubles.set(fromQueue, dead, warning)
		if !h.term.target.InDebt() {
			h.term.troubles.set(fromPush)
		}
	}
}

func (h *handover) look(ctx context.Context) (stats retry.Stats, err error) {
	if err = h.verify(ctx); err == nil {
		stats, err = h.term.queue.Stats(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.away, h.stats = err, nil
	if err != nil {
		return stats, err
	}
	if h.busy {
		h.lastBusy = time.Now()
	}
	h.stats, h.busy = &stats, stats != retry.Stats{}
	return stats, nil
}

func (h *handover) failedDeletes() *v1alpha1.FailedDeletes {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stats == nil {
		return nil
	}
	return &v1alpha1.FailedDeletes{Retrying: h.stats.Retrying, DeadLettered: h.stats.DeadLettered}
}
