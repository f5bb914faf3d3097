package v1alpha1

// AnnotationPrefix starts every annotation that is passed on to the workers.
const AnnotationPrefix = "unstale.dev/"

// Annotations with which a person on call asks for something without editing the spec. A request runs at least once for
// each new value, which is then echoed in status.handledRequests.
const (
	// AnnotationSweep asks for a sweep of every rule, or of those in AnnotationSweepRules.
	AnnotationSweep = AnnotationPrefix + "sweep"
	// AnnotationSweepRules narrows AnnotationSweep to a comma-separated list of rules.
	AnnotationSweepRules = AnnotationPrefix + "sweep-rules"
	// AnnotationPauseSweeps holds all sweeps for as long as it is "true".
	AnnotationPauseSweeps = AnnotationPrefix + "pause-sweeps"
	// AnnotationWarmUp starts the warm-up of every rule that has one, or of those in AnnotationWarmUpRules.
	AnnotationWarmUp = AnnotationPrefix + "warm-up"
	// AnnotationWarmUpRules narrows AnnotationWarmUp to a comma-separated list of rules.
	AnnotationWarmUpRules = AnnotationPrefix + "warm-up-rules"
	// AnnotationAcknowledgeMisses clears status.misses.
	AnnotationAcknowledgeMisses = AnnotationPrefix + "acknowledge-misses"
	// AnnotationReplayDeadLetters puts all dead letters back into the retry queue.
	AnnotationReplayDeadLetters = AnnotationPrefix + "replay-dead-letters"
	// AnnotationWait is echoed only once every change that was committed before it was set has had its first effect.
	AnnotationWait = AnnotationPrefix + "wait"
)
