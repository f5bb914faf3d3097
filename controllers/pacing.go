package controllers

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/unstale/unstale/api/v1alpha1"
)

const (
	busyWriteInterval = 10 * time.Second
	idleWriteInterval = time.Minute
	// quietLag is the lag below which a change is only noise.
	quietLag = time.Second
)

// worthWriting paces status writes, each of which wakes every GitOps tool that watches the policy. Whatever figure is
// added to status later is paced with the rest.
func worthWriting(stored, next v1alpha1.PolicyStatus) bool {
	if stored.ObservedAt == nil || !sameVerdict(stored, next) {
		return true
	}
	// The stored time has lost its fraction, so up to a second less may have passed.
	age := next.ObservedAt.Sub(stored.ObservedAt.Time).Abs() - time.Second
	if !equality.Semantic.DeepEqual(withoutNoise(stored), withoutNoise(next)) {
		return age >= busyWriteInterval
	}
	return age >= idleWriteInterval && (next.Lag != nil || next.Checkpoint != stored.Checkpoint)
}

// restUntil is when a policy next needs a reconcile if its pods go on saying the same. Whatever else changes with time alone needs one at each poll.
func restUntil(stored, next v1alpha1.PolicyStatus, seen observation) time.Time {
	_, led := seen.leader()
	mending := slices.ContainsFunc(seen.workers, func(w workerPod) bool { return w.awaitsSecret(seen.now) })
	if mending || led != isReady(&stored) || stored.ObservedAt == nil || !equality.Semantic.DeepEqual(withoutNoise(stored), withoutNoise(next)) {
		return time.Time{}
	}
	if due := stored.ObservedAt.Add(idleWriteInterval + time.Second); due.After(seen.now) && due.Sub(seen.now) <= 2*idleWriteInterval {
		return due
	}
	return seen.now.Add(idleWriteInterval)
}

// changesMoreThanFigures spares the reconcile that each routine write of status would cause.
func changesMoreThanFigures(update event.UpdateEvent) bool {
	a, b := update.ObjectOld.(*v1alpha1.CacheConsistencyPolicy), update.ObjectNew.(*v1alpha1.CacheConsistencyPolicy)
	return a.UID != b.UID || a.Generation != b.Generation || !a.DeletionTimestamp.Equal(b.DeletionTimestamp) ||
		!maps.Equal(a.Annotations, b.Annotations) || !maps.Equal(a.Labels, b.Labels) || !sameVerdict(a.Status, b.Status)
}

// sameVerdict compares what people and tools wait for, which is written at once.
func sameVerdict(a, b v1alpha1.PolicyStatus) bool {
	return a.ObservedGeneration == b.ObservedGeneration &&
		(a.StartedAt == nil) == (b.StartedAt == nil) &&
		maps.Equal(a.HandledRequests, b.HandledRequests) &&
		slices.EqualFunc(a.Conditions, b.Conditions, func(a, b metav1.Condition) bool {
			return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason
		})
}

// withoutNoise blanks what moves while all is well: the checkpoint, which follows unwatched traffic too, the counts of rules and
// cascades, and a staleness within its bound.
func withoutNoise(status v1alpha1.PolicyStatus) v1alpha1.PolicyStatus {
	status.ObservedAt, status.Checkpoint, status.Cascades = nil, "", nil
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh) {
		status.Staleness = nil
	}
	var warnings []v1alpha1.RuleStatus
	for _, rule := range status.Rules {
		if rule.Warning != "" {
			warnings = append(warnings, v1alpha1.RuleStatus{Name: rule.Name, Warning: rule.Warning})
		}
	}
	status.Rules = warnings
	status.Audit = slices.Clone(status.Audit)
	for i := range status.Audit {
		status.Audit[i].Checked, status.Audit[i].Unjudged = 0, 0
	}
	if status.Lag != nil && status.Lag.Duration < quietLag {
		status.Lag = &metav1.Duration{}
	}
	return status
}

func rounded(lag time.Duration) time.Duration {
	switch {
	case lag < time.Second:
		return max(lag, 0).Round(time.Millisecond)
	case lag < 10*time.Second:
		return lag.Round(100 * time.Millisecond)
	}
	return lag.Round(time.Second)
}
