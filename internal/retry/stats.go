package retry

import (
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
)

// UnknownAge stands in Stats.Oldest for entries whose age cannot be told. It is past any bound, and not a figure to show.
const UnknownAge = 10 * 365 * 24 * time.Hour

// Stats counts a queue's entries, and says how long they have left keys stale.
type Stats struct {
	Retrying, DeadLettered int64
	// Uncounted says that Retrying leaves out some entries, which the broker cannot count.
	Uncounted bool
	// Oldest has, for each of the policy's rules that has entries or dead letters, how long the oldest one's key has been stale,
	// or UnknownAge. The name "" is for entries whose rule cannot be told, which count against all rules.
	Oldest map[string]time.Duration
	// DeadRules are the names in Oldest that have dead letters.
	DeadRules map[string]bool
}

// Empty reports whether nothing is queued, held by a worker, or a dead letter.
func (s *Stats) Empty() bool { return s.Retrying == 0 && s.DeadLettered == 0 && len(s.Oldest) == 0 }

// Note counts an entry's age against its rule, or against all if that is not among the given ones.
func (s *Stats) Note(rules []v1alpha1.Rule, rule string, age time.Duration, dead bool) {
	if !slices.ContainsFunc(rules, func(r v1alpha1.Rule) bool { return r.Name == rule }) {
		rule = ""
	}
	if s.Oldest == nil {
		s.Oldest, s.DeadRules = map[string]time.Duration{}, map[string]bool{}
	}
	s.Oldest[rule] = max(s.Oldest[rule], min(age, UnknownAge))
	if dead {
		s.DeadRules[rule] = true
	}
}

// FailedDeletes gives the counts as status shows them. It is nil if s is, or if they are not whole.
func (s *Stats) FailedDeletes() *v1alpha1.FailedDeletes {
	if s == nil || s.Uncounted {
		return nil
	}
	return &v1alpha1.FailedDeletes{Retrying: s.Retrying, DeadLettered: s.DeadLettered}
}
