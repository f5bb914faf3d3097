package delivery

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
)

const (
	// busyDeletes is how many deletes a rule may make without finding a key before it is warned of.
	busyDeletes = 1000
	rateSeconds = 60
)

// activity counts each rule's first effects for status.
type activity struct {
	spec  *v1alpha1.PolicySpec
	log   *slog.Logger
	start time.Time

	mu    sync.Mutex
	rules []ruleActivity
}

type ruleActivity struct {
	effects, deletes, found int64
	// recent is a ring buffer of the effects in each of the last rateSeconds seconds.
	recent [rateSeconds]struct{ second, effects int64 }
}

func newActivity(spec *v1alpha1.PolicySpec, log *slog.Logger) *activity {
	return &activity{spec: spec, log: log, start: time.Now(), rules: make([]ruleActivity, len(spec.Rules))}
}

func (a *activity) second(now time.Time) int64 { return int64(now.Sub(a.start) / time.Second) }

func (a *activity) count(now time.Time, tallies []cache.Tally) {
	second := a.second(now)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, tally := range tallies {
		rule := &a.rules[tally.Rule]
		warned := rule.findsNothing()
		rule.effects += int64(tally.Done)
		rule.deletes += int64(tally.Deletes)
		rule.found += int64(tally.Found)
		slot := &rule.recent[second%rateSeconds]
		if slot.second != second {
			slot.second, slot.effects = second, 0
		}
		slot.effects += int64(tally.Done)
		if rule.findsNothing() && !warned {
			a.log.Warn("a rule finds no keys", "rule", a.spec.Rules[tally.Rule].Name, "message", a.warning())
		}
	}
}

func (r *ruleActivity) findsNothing() bool { return r.deletes >= busyDeletes && r.found == 0 }

func (a *activity) report(now time.Time) []v1alpha1.RuleStatus {
	second := a.second(now)
	a.mu.Lock()
	defer a.mu.Unlock()
	report := make([]v1alpha1.RuleStatus, len(a.rules))
	for i := range a.rules {
		rule := &a.rules[i]
		status := v1alpha1.RuleStatus{Name: a.spec.Rules[i].Name, Effects: rule.effects, Deletes: rule.deletes, Found: rule.found}
		for _, slot := range rule.recent {
			if second-slot.second < rateSeconds {
				status.EffectsPerMinute += slot.effects
			}
		}
		if rule.deletes > 0 {
			status.FoundPercent = new(int32((100*rule.found + rule.deletes - 1) / rule.deletes))
		}
		if rule.findsNothing() {
			status.Warning = a.warning()
		}
		report[i] = status
	}
	return report
}

// warning is for a rule whose deletes find no key. It does not set Degraded: an insert-only table looks the same, and so does an
// application that deletes its keys before the syncer does.
func (a *activity) warning() string {
	cause := fmt.Sprintf("no rule has found one, so the application may use another Redis, a database other than %d, or a key prefix",
		a.spec.Target.Redis.Database)
	if slices.ContainsFunc(a.rules, func(other ruleActivity) bool { return other.found > 0 }) {
		cause = "other rules find theirs, so the application may spell this rule's keys differently"
	}
	return fmt.Sprintf("none of %d or more deletes found a key; %s. Compare a real key with what unstale explain prints. "+
		"This is harmless if the application deletes first, or rarely caches the rows that change", busyDeletes, cause)
}
