package v1alpha1

// Finding is one result of the checks that `unstale check` makes, and that a syncer makes when it begins to lead.
type Finding struct {
	// Severity is Error or Warning.
	Severity Severity `json:"severity"`
	// Reason names the kind of finding.
	Reason string `json:"reason"`
	// Rule is the rule's name, if the finding is about one.
	Rule string `json:"rule,omitempty"`
	// Message says what was found, and how to mend it.
	Message string `json:"message"`
}

// Severity says how much a finding matters.
type Severity string

const (
	// SeverityError means that the policy, or one of its rules, cannot work.
	SeverityError Severity = "Error"
	// SeverityWarning means that it works, but may leave stale keys, or delete more than is meant.
	SeverityWarning Severity = "Warning"
)

// The reasons that only findings have. A finding may also have the reason of a condition.
const (
	ReasonKeyMistyped       = "KeyMistyped"
	ReasonKeyProtected      = "KeyProtected"
	ReasonKeyNotCached      = "KeyNotCached"
	ReasonLooseCollation    = "LooseCollation"
	ReasonUnloggedCascade   = "UnloggedCascade"
	ReasonPartialRowImages  = "PartialRowImages"
	ReasonVisibilityAssumed = "VisibilityAssumed"
	ReasonSpellingAssumed   = "SpellingAssumed"
	ReasonNotSweepable      = "NotSweepable"
	ReasonSweepTooWide      = "SweepTooWide"
	ReasonSweepCapped       = "SweepCapped"
	ReasonSweepAmbiguous    = "SweepAmbiguous"
	ReasonWideTable         = "WideTable"
	ReasonIndexMissing      = "IndexMissing"
	ReasonQueryUnsteady     = "QueryUnsteady"
	ReasonTableUnwatched    = "TableUnwatched"
	ReasonStateEvictable    = "StateEvictable"
)
