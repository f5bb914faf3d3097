package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PolicyStatus is what the workers last reported. What is unknown is absent.
type PolicyStatus struct {
	// ObservedGeneration is the generation that this status speaks of.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Reconciling, Stalled, Fresh, Lagging and Degraded.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Lag is the age of the oldest change committed on the source that is neither applied nor queued.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration, such as 12ms"
	Lag *metav1.Duration `json:"lag,omitempty"`
	// Staleness is the age of the oldest committed change whose keys may still lack their first effect, for any reason. An overdue
	// second delete counts from when it was due.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration, such as 12ms"
	Staleness *metav1.Duration `json:"staleness,omitempty"`
	// ObservedAt is when the figures were taken.
	ObservedAt *metav1.Time `json:"observedAt,omitempty"`
	// FailedDeletes counts the keys that Redis refused and that are not yet gone.
	FailedDeletes *FailedDeletes `json:"failedDeletes,omitempty"`
	// Visibility says whether the source confirms that a change can be read before its keys are handled.
	Visibility Visibility `json:"visibility,omitempty"`
	// Checkpoint is the position from which a restart would resume, shortened for people.
	Checkpoint string `json:"checkpoint,omitempty"`
	// StartedAt is when the operator first saw a checkpoint. From then on a missing checkpoint is a gap, and is swept.
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// DryRun is true while spec.dryRun is in force: nothing is deleted, and the counts say what would have been.
	DryRun bool `json:"dryRun,omitempty"`
	// Rules holds what each rule has done since the leading syncer's process began.
	Rules []RuleStatus `json:"rules,omitempty"`
	// UnreadableMessages counts the messages of source.stream that could not be read, since the leading syncer's process began.
	// Each sweeps the keys that it may have touched.
	UnreadableMessages int64 `json:"unreadableMessages,omitempty"`
	// Cascades counts how the rows of unlogged cascades were found since the leading syncer's process began. It is absent before the first.
	Cascades *Cascades `json:"cascades,omitempty"`
	// Sweeps holds each rule's running sweep, or its last one.
	Sweeps []SweepStatus `json:"sweeps,omitempty"`
	// WarmUps holds each rule's running warm-up, or its last one.
	WarmUps []WarmUpStatus `json:"warmUps,omitempty"`
	// Audit holds the auditor's findings for each rule.
	Audit []AuditStatus `json:"audit,omitempty"`
	// Misses are the changes that could be neither handled nor swept, until a person acknowledges them.
	Misses []Miss `json:"misses,omitempty"`
	// Findings are the first 32 results of the checks that the syncer made when it began to lead, errors first.
	Findings []Finding `json:"findings,omitempty"`
	// HandledRequests echoes the value of each request annotation once the request has been taken up.
	HandledRequests map[string]string `json:"handledRequests,omitempty"`
}

// FailedDeletes counts the keys that Redis refused.
type FailedDeletes struct {
	// Retrying is the number in the retry queue.
	Retrying int64 `json:"retrying"`
	// DeadLettered is the number that used up their attempts.
	DeadLettered int64 `json:"deadLettered"`
}

// Cascades counts changed rows that set off a foreign key's action which the source does not log. Each counts once, by the
// costliest way that it took.
type Cascades struct {
	// FromParent counts those whose own values told all the keys.
	FromParent int64 `json:"fromParent"`
	// LookedBack counts those whose children were read from a snapshot.
	LookedBack int64 `json:"lookedBack"`
	// Swept counts those that needed a sweep.
	Swept int64 `json:"swept"`
}

// RuleStatus says how fresh a rule's keys are, and counts its first effects. Second deletes, replays and sweeps are not counted.
type RuleStatus struct {
	// Name is the rule's name.
	Name string `json:"name"`
	// Staleness is that of the policy, for this rule alone.
	Staleness *metav1.Duration `json:"staleness,omitempty"`
	// Reason is set unless staleness is zero, and names the cause in one word.
	Reason string `json:"reason,omitempty"`
	// Message describes that cause.
	Message string `json:"message,omitempty"`
	// Effects counts the deletes and other effects that were carried out.
	Effects int64 `json:"effects"`
	// EffectsPerMinute counts those of the last minute.
	EffectsPerMinute int64 `json:"effectsPerMinute"`
	// Deletes counts the effects that delete one key or hash field. Each copy of a key is one more; its lease is not.
	Deletes int64 `json:"deletes"`
	// Found counts the deletes that found their key, or the lease of a reader that was about to store it.
	Found int64 `json:"found"`
	// FoundPercent is Found as a share of Deletes, rounded up so that 0 means never. It is absent before the first delete.
	FoundPercent *int32 `json:"foundPercent,omitempty"`
	// Warning is set while the rule is busy and has never found a key. It names the likely cause.
	Warning string `json:"warning,omitempty"`
}

// Visibility says how a change is known to be readable on the source.
type Visibility string

const (
	// VisibilityConfirmed means that the source is asked before keys are handled.
	VisibilityConfirmed Visibility = "Confirmed"
	// VisibilityAssumed means that the source cannot be asked, so every key is deleted twice.
	VisibilityAssumed Visibility = "Assumed"
)

// SweepState is how far a sweep has come.
type SweepState string

// The states of a sweep.
const (
	SweepRunning  SweepState = "Running"
	SweepPaused   SweepState = "Paused"
	SweepFinished SweepState = "Finished"
)

// SweepStatus is the progress of one rule's sweep.
type SweepStatus struct {
	// Rule is the rule's name. It is followed by /prefixes for the scan that carries out the rule's deletePrefix effects.
	Rule string `json:"rule"`
	// Cause is the latest reason for the sweep.
	Cause string `json:"cause"`
	// State is Running, Paused or Finished.
	State SweepState `json:"state"`
	// StartedAt is when the first of the merged causes was noticed.
	StartedAt metav1.Time `json:"startedAt"`
	// Percent estimates how much of the current pass is done.
	Percent int32 `json:"percent"`
	// Deleted counts the keys removed.
	Deleted int64 `json:"deleted"`
	// Ambiguous counts the keys that were left because they may be somebody else's.
	Ambiguous int64 `json:"ambiguous,omitempty"`
}

// Miss says that some keys of a rule may be stale.
type Miss struct {
	// Rule is the rule's name.
	Rule string `json:"rule"`
	// Cause is the latest reason.
	Cause string `json:"cause"`
	// Since is when the first one was noticed.
	Since metav1.Time `json:"since"`
}
