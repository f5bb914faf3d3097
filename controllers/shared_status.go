package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/worker"
)

// relayObservation is all that one reconcile has learnt about a SharedSource.
type relayObservation struct {
	observation
	counts map[types.UID]relayCounts
	// grantsTrouble is why the relay has less than the spec grants.
	grantsTrouble *problem.Problem
	// keysTrouble is why the signing keys cannot be read. The relay may still have earlier ones.
	keysTrouble *problem.Problem
	hasKeys     bool
}

// writeStatus is the only place that writes to a SharedSource. Its figures are paced as a policy's are.
func (s *sharedSources) writeStatus(ctx context.Context, source *v1alpha1.SharedSource, memory *sharedMemory, seen relayObservation) error {
	before, next := source.Status, seen.status(source)
	verdict := func(status v1alpha1.SharedSourceStatus) v1alpha1.PolicyStatus {
		return v1alpha1.PolicyStatus{ObservedGeneration: status.ObservedGeneration, Conditions: status.Conditions}
	}
	if equality.Semantic.DeepEqual(before, next) || sameVerdict(verdict(before), verdict(next)) && seen.now.Sub(memory.statusWritten) < busyWriteInterval {
		return nil
	}
	source.Status = next
	if err := s.operator.client.Status().Update(ctx, source); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("write status: %w", err))
	}
	memory.statusWritten = seen.now
	s.operator.announce(source, before.Conditions, next.Conditions)
	return nil
}

func (seen relayObservation) status(source *v1alpha1.SharedSource) v1alpha1.SharedSourceStatus {
	status := v1alpha1.SharedSourceStatus{ObservedGeneration: source.Generation}
	if !grantsNamespaces(source) {
		seen.keysTrouble = nil // static tokens need no keys
	}
	leader, led := seen.leader()
	var degraded *metav1.Condition
	if led {
		counts := seen.counts[leader.UID]
		status.Members, status.MembersBehind, status.Streams = counts.Members, counts.MembersBehind, counts.Streams
		degraded = meta.FindStatusCondition(leader.report.Conditions, v1alpha1.ConditionDegraded)
	}
	degraded = withTrouble(degraded, "The grants", seen.grantsTrouble)

	if fault := seen.fault(source); fault != nil {
		ready, cause := faultConditions(fault)
		status.Conditions = []metav1.Condition{ready, cause}
	} else {
		status.Conditions = []metav1.Condition{*meta.FindStatusCondition(leader.report.Conditions, v1alpha1.ConditionReady)}
		degraded = withTrouble(degraded, "The operator", seen.refusal)
		degraded = withTrouble(degraded, "The operator", seen.keysTrouble)
		degraded = withTrouble(degraded, "Another relay", seen.troubleOf(relay))
		degraded = withTrouble(degraded, "The relay", seen.standbyTrouble(source))
		if degraded == nil {
			degraded = &metav1.Condition{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected}
		}
	}
	if degraded != nil {
		status.Conditions = append(status.Conditions, *degraded)
	}
	for i := range status.Conditions {
		status.Conditions[i].Message = clip(status.Conditions[i].Message, maxTextBytes)
	}
	worker.Stamp(status.Conditions, source.Status.Conditions, source.Generation, metav1.NewTime(seen.now))
	return status
}

// fault says why the SharedSource is not Ready. It is nil when a relay of its present spec streams, under its present grants.
func (seen relayObservation) fault(source *v1alpha1.SharedSource) *problem.Problem {
	leader, led := seen.leader()
	switch {
	case seen.keysTrouble != nil && !seen.hasKeys:
		return seen.keysTrouble
	case !led || !leader.current:
		return seen.whyNotLed(relay)
	case leader.report.ObservedGeneration == source.Generation:
		return nil
	case seen.refusal != nil:
		return seen.refusal
	}
	return problem.Passing(v1alpha1.ReasonStarting, "waiting for pod %s to take up the grants of generation %d; until then the earlier ones hold", leader.Name, source.Generation)
}

// standbyTrouble is none for a relay that is meant to be alone.
func (seen relayObservation) standbyTrouble(source *v1alpha1.SharedSource) *problem.Problem {
	if source.Spec.Relay.Replicas < 2 || slices.ContainsFunc(seen.workers, func(w workerPod) bool {
		return w.DeletionTimestamp == nil && w.report != nil && meta.FindStatusCondition(w.report.Conditions, v1alpha1.ConditionReady).Reason == v1alpha1.ReasonStandby
	}) {
		return nil
	}
	return problem.Passing(v1alpha1.ReasonNoStandby, "no pod stands by, so all members would wait for a new one if the leader failed; if that lasts, see kubectl -n %s describe pods -l %s=%s",
		source.Namespace, labelSharedSource, shortName(source.Name))
}

func grantsNamespaces(source *v1alpha1.SharedSource) bool {
	return slices.ContainsFunc(source.Spec.Grants, func(grant v1alpha1.Grant) bool { return len(grant.Namespaces) > 0 || grant.NamespaceSelector != nil })
}

// relayPollInterval is short just after Ready was lost, when somebody is likely waiting for it.
func relayPollInterval(source *v1alpha1.SharedSource, seen relayObservation) time.Duration {
	ready := meta.FindStatusCondition(source.Status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Status != metav1.ConditionTrue && seen.refusal == nil && seen.now.Sub(ready.LastTransitionTime.Time) < eagerPeriod {
		return eagerPollInterval
	}
	return jitteredPollInterval()
}
