package effect

import "time"

// EveryRule is the Rule of what is outstanding for all rules alike.
const EveryRule = -1

// Outstanding says that some keys of a rule may still lack an effect. Freshness is made from these.
type Outstanding struct {
	// Rule is the rule's index in the policy, or EveryRule.
	Rule int
	// Since is no later than the commit of the oldest change in question. The zero time, which is before any other, means unknown.
	Since time.Time
	// Reason is one of the API's. Cause is for people, and holds no figure that moves, no key and no row value.
	Reason, Cause string
}

// Earlier returns the earlier of two values of Since.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
