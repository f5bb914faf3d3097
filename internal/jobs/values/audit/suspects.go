package audit

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/value"
)

func (a *Auditor) confirmSuspects(ctx context.Context) {
	for {
		select {
		case first := <-a.suspects:
			suspects := []check{first}
			for range len(a.suspects) {
				suspects = append(suspects, <-a.suspects)
			}
			a.deleteStale(ctx, a.confirm(ctx, suspects))
		case <-ctx.Done():
			return
		}
	}
}

// confirm returns the suspects that are stale with no change in flight to explain it. It waits for the stream and compares,
// twice. The first wait lets earlier changes finish. The second lets any change that the first comparison saw reach Note, which
// marks its key as touched.
func (a *Auditor) confirm(ctx context.Context, suspects []check) []check {
	a.mu.Lock()
	a.touched = map[string]bool{}
	for _, c := range suspects {
		a.touched[c.Key] = false
	}
	a.mu.Unlock()
	for range 2 {
		if len(suspects) == 0 || a.config.AwaitSettled(ctx) != nil {
			suspects = nil
			break
		}
		verdicts := a.compare(ctx, suspects)
		suspects = slices.DeleteFunc(suspects, func(c check) bool { return verdicts[c] != value.Stale })
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	suspects = slices.DeleteFunc(suspects, func(c check) bool {
		touched := a.touched[c.Key]
		a.touched[c.Key] = true // so that a key which was suspected twice counts once
		return touched
	})
	a.touched = nil
	return suspects
}

func (a *Auditor) deleteStale(ctx context.Context, stale []check) {
	deletes, counts := make([]effect.Effect, len(stale)), map[uint16]int64{}
	for i, c := range stale {
		deletes[i] = c.Delete()
		counts[c.Rule]++
	}
	_ = a.config.Deliver(ctx, deletes) // a key that stays is found again
	for rule, count := range counts {
		a.config.Results.update(rule, func(entry *v1alpha1.AuditStatus) {
			entry.Stale, entry.LastStaleAt = entry.Stale+count, new(metav1.Now())
		})
		a.config.Log.Warn("the auditor found stale values", "rule", a.config.Fetcher.Rules.Rules()[rule].Name, "count", count)
	}
}
