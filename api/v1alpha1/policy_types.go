package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CacheConsistencyPolicy declares which Redis keys come from which MySQL rows.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ccp
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Strategy",type=string,JSONPath=`.spec.strategy.type`
// +kubebuilder:printcolumn:name="Lag",type=string,JSONPath=`.status.lag`
// +kubebuilder:printcolumn:name="Retrying",type=integer,JSONPath=`.status.failedDeletes.retrying`
// +kubebuilder:printcolumn:name="Dead-Lettered",type=integer,JSONPath=`.status.failedDeletes.deadLettered`
// +kubebuilder:printcolumn:name="Fresh",type=string,JSONPath=`.status.conditions[?(@.type=="Fresh")].status`
// +kubebuilder:printcolumn:name="Staleness",type=string,JSONPath=`.status.staleness`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type CacheConsistencyPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what a team asks for.
	Spec PolicySpec `json:"spec"`
	// Status is what the workers last reported. Until the operator has looked, observedGeneration is -1.
	// +kubebuilder:default={observedGeneration:-1}
	Status PolicyStatus `json:"status,omitzero,omitempty"`
}

// CacheConsistencyPolicyList is a list of policies.
// +kubebuilder:object:root=true
type CacheConsistencyPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CacheConsistencyPolicy `json:"items"`
}

// PolicySpec is what a team asks for.
type PolicySpec struct {
	// Source is the database whose changes are followed.
	Source Source `json:"source"`
	// Target is the cache that is kept true to the source.
	Target Target `json:"target"`
	// Strategy says what a change does to its keys.
	// +kubebuilder:default={}
	Strategy Strategy `json:"strategy,omitzero,omitempty"`
	// MaxStaleness is the most staleness at which the condition Fresh is true.
	// +kubebuilder:default="5s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be a duration from 1s to 24h, such as 5s"
	MaxStaleness *metav1.Duration `json:"maxStaleness,omitempty"`
	// TTL is the lifetime of what unstale writes, and a backstop on the rules' other keys. Unset, no lifetime is given.
	TTL *TTL `json:"ttl,omitempty"`
	// Retry says what becomes of a key that Redis refuses.
	// +kubebuilder:default={}
	Retry Retry `json:"retry,omitzero,omitempty"`
	// Sweep paces the scans that follow a change whose rows are unknown, and can ask for more of them.
	// +kubebuilder:default={}
	Sweep Sweep `json:"sweep,omitzero,omitempty"`
	// Audit turns the auditor on.
	Audit *Audit `json:"audit,omitempty"`
	// Rules map rows to keys.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	Rules []Rule `json:"rules"`
	// StateID names the checkpoint, lock and queue. The default is "<namespace>.<name>", so state survives deleting and
	// reapplying the policy. A new ID has no checkpoint, which is a gap.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
	// +kubebuilder:validation:MaxLength=128
	StateID string `json:"stateID,omitempty"`
	// Suspend stops the workers, so the cache may go stale. They resume from the checkpoint, or sweep if the binlog no
	// longer reaches back to it.
	Suspend bool `json:"suspend,omitempty"`
	// DryRun follows the binlog and counts the keys that would have been hit, but changes none. It has a checkpoint, lock
	// and queue of its own, so a real run with the same StateID is not disturbed, and resumes where it stopped.
	DryRun bool `json:"dryRun,omitempty"`
	// Syncer sizes the pods that follow the binlog.
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="!has(self.embedded)",message="only the retry worker can be embedded; move embedded to spec.retryWorker"
	Syncer Workers `json:"syncer,omitzero,omitempty"`
	// RetryWorker sizes the pods that retry refused keys.
	// +kubebuilder:default={}
	RetryWorker Workers `json:"retryWorker,omitzero,omitempty"`
}

// StrategyType names a way of handling a changed row's keys.
// +kubebuilder:validation:Enum=Delete;DoubleDelete;Refresh
type StrategyType string

// The strategies.
const (
	StrategyDelete       StrategyType = "Delete"
	StrategyDoubleDelete StrategyType = "DoubleDelete"
	StrategyRefresh      StrategyType = "Refresh"
)

// Strategy says what a change does to its keys.
type Strategy struct {
	// Type is Delete, which deletes once the change is visible on the source; DoubleDelete, which deletes again later; or
	// Refresh, which is DoubleDelete except that it rewrites the rules' values from the current row.
	// +kubebuilder:default=DoubleDelete
	Type StrategyType `json:"type,omitempty"`
	// SecondDeleteDelay is the longest that the application takes from its SELECT to its SET.
	// +kubebuilder:default="1s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s') && duration(self) <= duration('1h')",message="must be a duration from 0s to 1h, such as 500ms or 2s"
	SecondDeleteDelay *metav1.Duration `json:"secondDeleteDelay,omitempty"`
	// MaxDeletesPerSecond caps the keys handled in a second, second deletes included. Changes beyond it wait in the
	// binlog and show as lag. Unset means no cap.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000000
	MaxDeletesPerSecond int32 `json:"maxDeletesPerSecond,omitempty"`
	// MaxRefreshesPerSecond caps the values read from the source in a second under Refresh, second passes included. Values
	// beyond it are deleted instead. The default is 20000.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxRefreshesPerSecond int32 `json:"maxRefreshesPerSecond,omitempty"`
}

// TTL is a lifetime, spread so that keys which were written together do not expire together.
type TTL struct {
	// Base is the mean lifetime.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('87600h')",message="must be a duration from 1s to 87600h, such as 10m"
	Base metav1.Duration `json:"base"`
	// JitterPercent is how far a lifetime may lie from Base, either way.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=99
	// +optional
	JitterPercent int32 `json:"jitterPercent"`
}

// Sweep says how fast sweeps go, and which are made beyond those that a change calls for.
type Sweep struct {
	// KeysPerSecond caps how many keys of the target are looked at in a second. Unset, a sweep paces itself: it takes at most two thirds of
	// a master's time, and makes 50000 deletes a second.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	KeysPerSecond int32 `json:"keysPerSecond,omitempty"`
	// OnFirstStart sweeps every rule when the policy first starts, for a cache that may be stale already.
	OnFirstStart bool `json:"onFirstStart,omitempty"`
	// OnRuleChange sweeps a rule that an edit has added, or has given other tables, keys, values or conditions.
	OnRuleChange bool `json:"onRuleChange,omitempty"`
}
