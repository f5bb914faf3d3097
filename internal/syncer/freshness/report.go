package freshness

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/worker"
)

// maxRuleMessage keeps a status of 128 rules small.
const maxRuleMessage = 400

// Report fills in the staleness of a status and of its rules, and returns the condition Fresh.
func (t *Tracker) Report(status *v1alpha1.PolicyStatus) metav1.Condition {
	c := t.config
	oldest := t.oldest(t.unreached, c.Definitions.Outstanding, t.knownOfStream, c.Lanes, c.Sweeps, c.Retries, t.debt, t.knownOfTarget, c.SecondDeletes)
	t.holdBack(oldest)
	now, worst, stale := time.Now(), 0, 0
	for i := range oldest {
		found, rule := &oldest[i], &status.Rules[i]
		if found.Reason == "" {
			found.Since = now
		}
		if !found.Since.IsZero() {
			rule.Staleness = &metav1.Duration{Duration: max(now.Sub(found.Since), 0).Round(time.Millisecond)}
		}
		rule.Reason, rule.Message = found.Reason, fmt.Sprintf("%.*s", maxRuleMessage, found.Cause)
		if rule.Staleness == nil || rule.Staleness.Duration > c.Bound {
			stale++
		}
		if found.Since.Before(oldest[worst].Since) {
			worst = i
		}
	}
	if status.Staleness = status.Rules[worst].Staleness.DeepCopy(); stale == 0 {
		return worker.Fresh(c.Bound)
	}
	subject := fmt.Sprintf("rule %q", status.Rules[worst].Name)
	if stale > 1 {
		subject += fmt.Sprintf(" and %d more", stale-1)
	}
	verdict := fmt.Sprintf("keys of %s may have been stale for over %s", subject, c.Bound)
	if status.Staleness == nil {
		verdict = "the staleness of " + subject + " is unknown"
	}
	return worker.NotFresh(oldest[worst].Reason, verdict+": "+oldest[worst].Cause)
}

// knownOfStream is stream for people. While nothing is known to wait, the watermark's own age is not shown: that is only the
// time since the last sample, and ProofLife keeps it within the bound.
func (t *Tracker) knownOfStream() []effect.Outstanding {
	all, idle, tables := t.config.Watermark.Outstanding()
	if unknown := t.config.Watermark.Unknown(); unknown != nil {
		return append(tables, *unknown)
	}
	if idle {
		if all.Since = t.config.Lag.Oldest(); all.Since.IsZero() {
			return tables
		}
	}
	return append(tables, all)
}

// verified allows for a master that has lost writes without our knowing yet.
func (t *Tracker) verified() []effect.Outstanding {
	target := t.config.Target
	found := effect.Outstanding{
		Rule: effect.EveryRule, Since: target.VerifiedAt(),
		Reason: v1alpha1.ReasonTargetUnreachable, Cause: "a Redis master has yet to confirm that it has every delete",
	}
	if away, _, _ := target.Away(); away != nil {
		found.Reason, found.Cause = away.Reason, away.Error()
	}
	return []effect.Outstanding{found}
}

// knownOfTarget is verified for people, as knownOfStream is.
func (t *Tracker) knownOfTarget() []effect.Outstanding {
	found := t.verified()
	if t.config.Target.InDebt() || time.Since(found[0].Since) <= stream.ProofLife(t.config.Bound) {
		return nil
	}
	found[0].Since = time.Time{}
	return found
}

// WaitsFor describes what keeps changes that were committed before a time from having had their first effects. It is empty
// once they all have.
func (t *Tracker) WaitsFor(committed time.Time) (causes []string) {
	c := t.config
	explained := func() []effect.Outstanding {
		found := t.stream()
		if unknown := c.Watermark.Unknown(); unknown != nil {
			all := &found[len(found)-1]
			all.Reason, all.Cause = unknown.Reason, unknown.Cause
		}
		return found
	}
	oldest := t.oldest(t.unreached, explained, c.Lanes, c.Sweeps, c.Retries, t.debt, t.verified)
	for i, found := range oldest {
		switch {
		case found.Since.After(committed):
		case !slices.ContainsFunc(oldest, func(other effect.Outstanding) bool { return other.Cause != found.Cause }) && len(oldest) > 1:
			return []string{"every rule: " + found.Cause}
		default:
			causes = append(causes, fmt.Sprintf("rule %q: %.*s", c.Rules.Rules()[i].Name, maxRuleMessage, found.Cause))
		}
	}
	if len(causes) == 0 && slices.ContainsFunc(t.atAddress(), func(found effect.Outstanding) bool { return !found.Since.After(committed) }) {
		t.awaited.Store(true)
		t.checkDue.Raise()
		return []string{"a check that the address of Redis still leads to the same server"}
	}
	return causes
}
