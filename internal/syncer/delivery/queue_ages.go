package delivery

import (
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

const retryCause = "Redis has refused keys, which wait for a retry; see the retry worker's log"

// queueAges tells how long each rule's keys have been waiting in the retry queue. It is safe for concurrent use.
type queueAges struct {
	mu sync.Mutex
	// queued is what the last count found. It stays while the queue cannot be read.
	queued []effect.Outstanding
	known  bool
	// The last count may lack the pushes in beforeCount, and the count under way those in duringCount.
	beforeCount, duringCount oldestByRule
}

// oldestByRule holds the earliest time for each rule's index.
type oldestByRule map[uint16]time.Time

func (o *oldestByRule) add(rule uint16, since time.Time) {
	if *o == nil {
		*o = oldestByRule{}
	}
	if earlier, known := (*o)[rule]; !known || since.Before(earlier) {
		(*o)[rule] = since
	}
}

func (o oldestByRule) outstanding() (found []effect.Outstanding) {
	for rule, since := range o {
		found = append(found, effect.Outstanding{Rule: int(rule), Since: since, Reason: v1alpha1.ReasonRetrying, Cause: retryCause})
	}
	return found
}

func (a *queueAges) pushed(refused []refusal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range refused {
		a.duringCount.add(r.Rule, r.since)
	}
}

// counting is called before the queue is asked, and returns that moment.
func (a *queueAges) counting() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	for rule, since := range a.duringCount {
		a.beforeCount.add(rule, since)
	}
	a.duringCount = nil
	return time.Now()
}

func (a *queueAges) counted(all []*rules.Rule, stats retry.Stats, asked time.Time) {
	var queued []effect.Outstanding
	for name, age := range stats.Oldest {
		found := effect.Outstanding{Rule: effect.EveryRule, Since: asked.Add(-age), Reason: v1alpha1.ReasonRetrying, Cause: retryCause}
		if i := slices.IndexFunc(all, func(rule *rules.Rule) bool { return rule.Name == name }); i >= 0 {
			found.Rule = i
		}
		if age >= retry.UnknownAge {
			found.Since = time.Time{}
		}
		if stats.DeadRules[name] {
			found.Reason, found.Cause = v1alpha1.ReasonDeadLetters, "keys are dead letters; see why with: unstale dead-letters list"
		}
		queued = append(queued, found)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queued, a.known, a.beforeCount = queued, true, nil
}

func (a *queueAges) outstanding() []effect.Outstanding {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.known {
		return []effect.Outstanding{{Rule: effect.EveryRule, Reason: v1alpha1.ReasonQueueUnavailable, Cause: "the retry queue has not been read yet"}}
	}
	return slices.Concat(a.queued, a.beforeCount.outstanding(), a.duringCount.outstanding())
}
