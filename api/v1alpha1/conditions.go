package v1alpha1

// The condition types.
const (
	// ConditionReady is true while a leader of the current generation streams.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the policy is on its way to Ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while a person must change something.
	ConditionStalled = "Stalled"
	// ConditionLagging is true while changes wait unusually long.
	ConditionLagging = "Lagging"
	// ConditionDegraded is true while the policy streams, but some keys may be stale or are at risk.
	ConditionDegraded = "Degraded"
	// ConditionFresh is true while staleness is known, and at most spec.maxStaleness.
	ConditionFresh = "Fresh"
)

// The reasons of a healthy worker.
const (
	ReasonStreaming  = "Streaming"
	ReasonDryRun     = "DryRun"
	ReasonStandby    = "Standby"
	ReasonStarting   = "Starting"
	ReasonStopping   = "Stopping"
	ReasonAsExpected = "AsExpected"
	ReasonBehind     = "Behind"
)

// The reasons that name a fault in the policy or in what it refers to.
const (
	ReasonInvalidPolicy     = "InvalidPolicy"
	ReasonInvalidRule       = "InvalidRule"
	ReasonInvalidRequest    = "InvalidRequest"
	ReasonSecretMissing     = "SecretMissing"
	ReasonSecretInvalid     = "SecretInvalid"
	ReasonAddressNotAllowed = "AddressNotAllowed"
	ReasonStateIDConflict   = "StateIDConflict"
	ReasonStateUnreadable   = "StateUnreadable"
	ReasonEditRefused       = "EditRefused"
)

// The reasons that name a fault of the source.
const (
	ReasonSourceUnreachable   = "SourceUnreachable"
	ReasonSourceAuthFailed    = "SourceAuthFailed"
	ReasonSourceMisconfigured = "SourceMisconfigured"
	ReasonGrantMissing        = "GrantMissing"
	ReasonTableMissing        = "TableMissing"
	ReasonTableUnreadable     = "TableUnreadable"
	ReasonColumnMissing       = "ColumnMissing"
	ReasonColumnUnsupported   = "ColumnUnsupported"
	ReasonReplicaBehind       = "ReplicaBehind"
	ReasonReplicationStopped  = "ReplicationStopped"
	ReasonReplicationUnknown  = "ReplicationUnknown"
	ReasonRetentionAtRisk     = "RetentionAtRisk"
)

// The reasons that name a fault of a shared source, or between its relay and a member.
const (
	ReasonSharedSourceMissing = "SharedSourceMissing"
	ReasonRelayUnreachable    = "RelayUnreachable"
	ReasonRelayAuthFailed     = "RelayAuthFailed"
	ReasonNotGranted          = "NotGranted"
	ReasonOtherServer         = "OtherServer"
	ReasonNoStandby           = "NoStandby"
	ReasonGrantIncomplete     = "GrantIncomplete"
	ReasonSigningKeysMissing  = "SigningKeysMissing"
)

// The reasons that name a fault of the target or the queue.
const (
	ReasonTargetUnreachable   = "TargetUnreachable"
	ReasonTargetAuthFailed    = "TargetAuthFailed"
	ReasonTargetMisconfigured = "TargetMisconfigured"
	ReasonQueueUnavailable    = "QueueUnavailable"
	ReasonQueueEvictable      = "QueueEvictable"
	ReasonDeadLetters         = "DeadLetters"
	ReasonUnacknowledgedMiss  = "UnacknowledgedMiss"
	ReasonFilterUnavailable   = "FilterUnavailable"
	ReasonSweepPaused         = "SweepPaused"
	ReasonSweepBlocked        = "SweepBlocked"
)

// The reasons that name a fault in writing values or lifetimes.
const (
	ReasonRefreshFailed = "RefreshFailed"
	ReasonWarmUpFailing = "WarmUpFailing"
	ReasonTTLNotApplied = "TTLNotApplied"
)

// The reasons that name what a rule's keys wait for. Fresh can also have the reason of any fault.
const (
	ReasonNoHeartbeat         = "NoHeartbeat"
	ReasonSourceBehind        = "SourceBehind"
	ReasonDefinitionPending   = "DefinitionPending"
	ReasonLookupPending       = "LookupPending"
	ReasonRefreshPending      = "RefreshPending"
	ReasonSweeping            = "Sweeping"
	ReasonRetrying            = "Retrying"
	ReasonRepairing           = "Repairing"
	ReasonSecondDeleteOverdue = "SecondDeleteOverdue"
)

// ReasonSuspended says that spec.suspend has stopped the workers.
const ReasonSuspended = "Suspended"

// MessageSuspended goes with ReasonSuspended.
const MessageSuspended = "spec.suspend is true: no keys are deleted, so the cache may be stale; set it to false to resume from the checkpoint"

// The reasons that name a fault of the workers' pods, or of the objects around them.
const (
	ReasonImageUnavailable  = "ImageUnavailable"
	ReasonWorkerCrashing    = "WorkerCrashing"
	ReasonWorkerUnreachable = "WorkerUnreachable"
	ReasonUnschedulable     = "Unschedulable"
	ReasonObjectRefused     = "ObjectRefused"
	ReasonRolloutStuck      = "RolloutStuck"
	ReasonNameTaken         = "NameTaken"
	ReasonLimitExceeded     = "LimitExceeded"
)
