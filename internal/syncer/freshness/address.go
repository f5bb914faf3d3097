package freshness

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/syncer/stream"
)

// KeepCheckingAddress makes sure that effects have gone to the server which applications reach, until ctx ends. The address of a
// standalone Redis can come to lead elsewhere while the old server goes on taking deletes, and only a new connection shows that.
func (t *Tracker) KeepCheckingAddress(ctx context.Context) {
	var last time.Time
	for t.config.Standalone {
		select {
		case <-t.checkDue:
		case <-ctx.Done():
			return
		}
		if !t.awaited.Swap(false) && time.Since(last) < stream.SampleInterval(t.config.Bound)/2 {
			continue
		}
		last = time.Now()
		if found := t.oldest(t.stream, t.config.Lanes, t.config.Sweeps, t.config.Retries, t.debt); t.config.Target.Stayed(ctx) {
			for rule := range found {
				found[rule].Rule = rule
			}
			t.checked.Store(&found)
		}
	}
}

// atAddress gives what was outstanding before the address was last checked.
func (t *Tracker) atAddress() []effect.Outstanding {
	if !t.config.Standalone {
		return nil
	}
	if found := t.checked.Load(); found != nil {
		return *found
	}
	return []effect.Outstanding{{Rule: effect.EveryRule, Reason: v1alpha1.ReasonStarting, Cause: "the address of Redis has yet to be checked"}}
}

// holdBack keeps a rule from being called fresh on the strength of effects that no check of the address has followed yet.
func (t *Tracker) holdBack(oldest []effect.Outstanding) {
	for rule, found := range t.oldest(t.atAddress) {
		now := oldest[rule]
		if found.Reason != "" && time.Since(found.Since) > t.config.Bound && (now.Reason == "" || time.Since(now.Since) <= t.config.Bound) {
			oldest[rule] = found
		}
	}
}
