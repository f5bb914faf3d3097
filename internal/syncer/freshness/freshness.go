// Package freshness works out how old the oldest change is whose keys may still be stale, for each rule.
//
// A change is always with at least one part of the syncer, from its commit until its first effect: the stream, a lane, the
// sweeper, the retry queue, or a master's debt. A part lets go of it only once the next has taken it. So the earliest time that
// any part gives is the rule's watermark: every change that was committed before then is done.
package freshness

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
)

// Part lists what one part of the syncer has outstanding. It answers from memory.
type Part func() []effect.Outstanding

// Config is what a Tracker works with.
type Config struct {
	Rules *rules.Set
	// Bound is spec.maxStaleness.
	Bound  time.Duration
	DryRun bool
	// Standalone is the mode of the target.
	Standalone bool

	Target      *cache.Target
	Lag         *stream.Lag
	Watermark   *stream.Watermark
	Definitions *stream.Definitions
	// Lanes, Sweeps and Retries have first effects to make, and SecondDeletes the second ones that are overdue.
	Lanes, Sweeps, Retries, SecondDeletes Part
}

// Tracker is safe for concurrent use. The caller must run KeepRecording and KeepCheckingAddress for as long as it uses the Tracker.
type Tracker struct {
	config  Config
	sampled wait.Signal
	// checkDue asks for a check of the address, and awaited says that somebody waits for it. checked is what the last one confirmed.
	checkDue wait.Signal
	awaited  atomic.Bool
	checked  atomic.Pointer[[]effect.Outstanding]
	// next belongs to KeepRecording.
	next *debtFree

	mu sync.Mutex
	// beforeDebt holds the rules' watermarks from before every debt that is still open.
	beforeDebt []time.Time
}

// New returns a Tracker that knows nothing yet.
func New(config Config) *Tracker {
	return &Tracker{config: config, sampled: wait.NewSignal(), checkDue: wait.NewSignal(), beforeDebt: make([]time.Time, len(config.Rules.Rules()))}
}

// stream gives the watermark of the live stream, and what that does not cover.
func (t *Tracker) stream() []effect.Outstanding {
	all, _, tables := t.config.Watermark.Outstanding()
	return append(tables, all)
}

// debt does not know which changes a master lacks, so it holds every rule where that last stood.
func (t *Tracker) debt() (found []effect.Outstanding) {
	target := t.config.Target
	if !target.InDebt() {
		return nil
	}
	reason, cause := v1alpha1.ReasonRepairing, "a Redis master may lack deletes, which are being repeated from the binlog; see the condition Degraded"
	if away, _, _ := target.Away(); away != nil {
		reason, cause = away.Reason, away.Error()
	}
	// A master may have lost writes at any time since it was last verified.
	since := target.VerifiedAt()
	if owed := target.OwedSince(); !owed.IsZero() {
		since = effect.Earlier(since, owed)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for rule, mark := range t.beforeDebt {
		found = append(found, effect.Outstanding{Rule: rule, Since: effect.Earlier(since, mark), Reason: reason, Cause: cause})
	}
	return found
}

// oldest gives each rule's oldest. It asks the parts twice, or work that passes from one to an earlier one could be missed in both.
func (t *Tracker) oldest(parts ...Part) []effect.Outstanding {
	oldest := make([]effect.Outstanding, len(t.config.Rules.Rules()))
	for _, part := range slices.Concat(parts, parts) {
		for _, found := range part() {
			concerned := oldest
			if found.Rule != effect.EveryRule {
				concerned = oldest[found.Rule : found.Rule+1]
			}
			for i := range concerned {
				if concerned[i].Reason == "" || found.Since.Before(concerned[i].Since) {
					concerned[i] = found
				}
			}
		}
	}
	return oldest
}

func (t *Tracker) watermarks(parts ...Part) []time.Time {
	marks := make([]time.Time, len(t.config.Rules.Rules()))
	for i, found := range t.oldest(append([]Part{t.stream, t.config.Lanes}, parts...)...) {
		marks[i] = found.Since
	}
	return marks
}

// BeforeSweeps gives each rule's watermark as far as the parts go that hand changes to the sweeper.
func (t *Tracker) BeforeSweeps() []time.Time { return t.watermarks(t.debt) }

// BeforeRetries is BeforeSweeps for the retry queue.
func (t *Tracker) BeforeRetries() []time.Time { return t.watermarks(t.debt, t.config.Sweeps) }

// Sampled says that the source's head has been read, so the watermarks may have moved.
func (t *Tracker) Sampled() { t.sampled.Raise() }

// KeepRecording renews the record in Redis after each sample, until ctx ends.
func (t *Tracker) KeepRecording(ctx context.Context) {
	for {
		select {
		case <-t.sampled:
		case <-ctx.Done():
			return
		}
		wait.Sleep(ctx, recordDelay)
		t.noteBeforeDebt()
		t.checkDue.Raise()
		t.config.Target.RecordFreshness(ctx, t.config.Bound, t.record)
	}
}

// recordDelay lets a busy stream reach the head that was just read, and paces the records.
const recordDelay = 100 * time.Millisecond

// noteBeforeDebt moves on with every repair, even if a master is in debt again by then.
func (t *Tracker) noteBeforeDebt() {
	adopt := func() {
		if t.next != nil && t.next.debts.Repaired() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.beforeDebt, t.next = t.next.marks, nil
		}
	}
	if adopt(); t.next == nil || t.next.debts.Moved() {
		marks := t.watermarks(t.config.Sweeps, t.config.Retries, t.config.SecondDeletes)
		t.next = &debtFree{marks, t.config.Target.Debts()}
		adopt()
	}
}

// debtFree is watermarks that hold once the debts are repaired.
type debtFree struct {
	marks []time.Time
	debts cache.Debts
}

// record gives the watermarks for a master that is not in debt. A rule has the earliest of all rules that can give its keys.
func (t *Tracker) record() map[string]time.Time {
	all, sharing := t.config.Rules.Rules(), t.config.Definitions.Sharing()
	// Another master's debt matters if it may hold a tag set or a counter.
	debt := func() []effect.Outstanding {
		return slices.DeleteFunc(t.debt(), func(found effect.Outstanding) bool {
			return !all[found.Rule].Has(effect.DeleteTagged) && !all[found.Rule].Has(effect.RaiseCounter)
		})
	}
	marks := t.watermarks(t.config.Sweeps, t.config.Retries, t.config.SecondDeletes, debt, t.unreached, t.config.Definitions.Outstanding)
	record := map[string]time.Time{}
	for i, rule := range all {
		mark := marks[i]
		for _, other := range sharing[i] {
			mark = effect.Earlier(mark, marks[other])
		}
		if !mark.IsZero() {
			record[rule.Name] = mark
		}
	}
	return record
}

// unreached says that the effects do not get to the keys that applications read.
func (t *Tracker) unreached() []effect.Outstanding {
	if t.config.DryRun {
		return []effect.Outstanding{{Rule: effect.EveryRule, Reason: v1alpha1.ReasonDryRun, Cause: "spec.dryRun is true, so no key is deleted"}}
	}
	if why := t.config.Target.Unaccounted(); why != nil {
		return []effect.Outstanding{{Rule: effect.EveryRule, Reason: why.Reason, Cause: why.Error()}}
	}
	return nil
}
