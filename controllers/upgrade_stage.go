package controllers

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// upgradeSoak is how long a policy still counts towards the batch after its rollout: long enough to lose Ready if no new pod leads.
const upgradeSoak = handoverGrace + 2*pollInterval

// stage is where a policy stands in an upgrade. From stagePassed on, a later one outweighs an earlier.
type stage int

const (
	// stageApart says nothing about the new version: the policy is new, edited, or was failing by itself.
	stageApart stage = iota
	stageWaiting
	// stageRefused is waiting too, but the policy's objects cannot be written.
	stageRefused
	stagePassed
	stageRolling
	// stageOwnFault is a fault that the earlier version's pod has too.
	stageOwnFault
	// stageDoubtful is a fault that a tenant can cause, and a new version or setting too.
	stageDoubtful
	// stageVersionFault is a fault that no Secret, server or quota explains.
	stageVersionFault
)

var reasonsOfAVersion = []string{
	v1alpha1.ReasonImageUnavailable, v1alpha1.ReasonWorkerCrashing, v1alpha1.ReasonRolloutStuck,
	v1alpha1.ReasonStateUnreadable, v1alpha1.ReasonInvalidPolicy, v1alpha1.ReasonInvalidRule,
}

// stageOf judges a policy by what a reconcile saw. The reason is that of a fault.
func (u *upgrade) stageOf(policy *v1alpha1.CacheConsistencyPolicy, seen observation) (at stage, reason string) {
	syncers := seen.deployments[syncer]
	outdated := syncers == nil
	for _, deployment := range seen.deployments {
		outdated = outdated || deployment != nil && deployment.Annotations[annotationPlatform] != u.platform
	}
	switch {
	case outdated && !isReady(&policy.Status):
		return stageApart, ""
	case outdated && seen.refusal != nil:
		return stageRefused, ""
	case outdated:
		return stageWaiting, ""
	case syncers.Annotations[annotationUpgraded] == "":
		return stageApart, ""
	}
	for _, r := range []role{syncer, retryWorker} {
		if deployment := seen.deployments[r]; deployment != nil {
			if found, why := u.rolloutOf(policy, seen, r, deployment); found > at {
				at, reason = found, why
			}
		}
	}
	return at, reason
}

// rolloutOf holds a Deployment's new pods against its earlier ones, which stay until the new are ready.
func (u *upgrade) rolloutOf(policy *v1alpha1.CacheConsistencyPolicy, seen observation, r role, deployment *appsv1.Deployment) (stage, string) {
	status := deployment.Status
	replaced := status.ObservedGeneration == deployment.Generation && status.UpdatedReplicas > 0 && status.UpdatedReplicas == status.Replicas
	soaked := conditionOf(deployment, appsv1.DeploymentProgressing).LastUpdateTime.Add(upgradeSoak)
	late := replaced && troubledSince(&policy.Status, seen.now).After(soaked)

	var earlierReasons []string
	var trouble *problem.Problem
	var starved bool
	for _, w := range seen.workers {
		switch {
		case w.role() != r:
		case !replaced && w.Annotations[annotationPlatform] != u.platform:
			earlierReasons = append(earlierReasons, w.complaints(seen.now)...)
		case trouble == nil:
			trouble, starved = w.trouble(seen.now), ranOutOfMemory(w.Pod)
		}
	}
	if trouble == nil {
		trouble = deploymentTrouble(deployment)
	}

	switch {
	case trouble == nil && (!replaced || seen.now.Before(soaked)):
		return stageRolling, ""
	case trouble == nil && (r != syncer || isReady(&policy.Status) || late):
		return stagePassed, ""
	case trouble == nil:
		return stageVersionFault, "no new syncer leads"
	case slices.Contains(earlierReasons, trouble.Reason):
		return stageOwnFault, trouble.Reason
	case trouble.Reason == v1alpha1.ReasonWorkerCrashing && starved: // the tenant sets the limit and the load
		return stageDoubtful, trouble.Reason
	case trouble.Reason == v1alpha1.ReasonImageUnavailable && u.needsPullSecrets: // they are in the tenant's namespace
		return stageDoubtful, trouble.Reason
	case slices.Contains(reasonsOfAVersion, trouble.Reason):
		return stageVersionFault, trouble.Reason
	case late:
		return stagePassed, ""
	}
	return stageDoubtful, trouble.Reason
}

// complaints include Degraded: a syncer whose password has changed goes on over its open connections, and says so there.
func (w workerPod) complaints(now time.Time) (reasons []string) {
	if trouble := w.trouble(now); trouble != nil {
		reasons = append(reasons, trouble.Reason)
	}
	if w.report != nil && meta.IsStatusConditionTrue(w.report.Conditions, v1alpha1.ConditionDegraded) {
		reasons = append(reasons, meta.FindStatusCondition(w.report.Conditions, v1alpha1.ConditionDegraded).Reason)
	}
	return reasons
}

// troubledSince is when a policy lost Ready or became Degraded, or else now.
func troubledSince(status *v1alpha1.PolicyStatus, now time.Time) time.Time {
	if meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionReady) {
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).LastTransitionTime.Time
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDegraded) {
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded).LastTransitionTime.Time
	}
	return now
}
