package controllers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/worker"
)

// handoverGrace is how long a policy stays Ready without a leader, while another syncer is ready to take over. It covers a
// takeover, and one missed poll.
const handoverGrace = 10 * time.Second

// observation is all that one reconcile has learnt about a policy.
type observation struct {
	polledPods
	children
	// refusal is why the policy's objects could not be written.
	refusal *problem.Problem
	now     time.Time
}

// nextStatus makes a policy's next status. It is not conclusive while there is reason to wait for the workers' next answers.
func nextStatus(policy *v1alpha1.CacheConsistencyPolicy, seen observation) (status v1alpha1.PolicyStatus, conclusive bool) {
	fault := seen.fault(policy)
	if policy.Status.ObservedGeneration == policy.Generation && !seen.polled {
		return status, false
	}
	if policy.Status.ObservedGeneration == policy.Generation && isReady(&policy.Status) && seen.handingOver(fault) {
		return duringHandover(policy, seen.now)
	}

	status = seen.figures()
	if fault != nil {
		forgetStaleness(&status)
	}
	reported := status.Conditions
	status.ObservedGeneration = policy.Generation
	status.ObservedAt = &metav1.Time{Time: seen.now}
	status.StartedAt = policy.Status.StartedAt
	// A dry run has a checkpoint of its own, so the first real start after it must still count as a first start.
	if status.StartedAt == nil && status.Checkpoint != "" && !status.DryRun {
		status.StartedAt = status.ObservedAt
	}

	status.Conditions = seen.conditions(fault, reported)
	for i := range status.Conditions {
		status.Conditions[i].Message = clip(status.Conditions[i].Message, maxTextBytes)
	}
	worker.Stamp(status.Conditions, policy.Status.Conditions, policy.Generation, *status.ObservedAt)
	return status, true
}

// duringHandover keeps the stored status, which is Ready, but for its freshness: nobody vouches for that without a leader.
func duringHandover(policy *v1alpha1.CacheConsistencyPolicy, now time.Time) (status v1alpha1.PolicyStatus, conclusive bool) {
	if !meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionFresh) {
		return status, false
	}
	status = *policy.Status.DeepCopy()
	status.ObservedAt = &metav1.Time{Time: now}
	forgetStaleness(&status)
	meta.SetStatusCondition(&status.Conditions, worker.NotFresh(v1alpha1.ReasonStarting, "the staleness of every rule is unknown, while another syncer takes over"))
	worker.Stamp(status.Conditions, policy.Status.Conditions, policy.Generation, *status.ObservedAt)
	return status, true
}

func forgetStaleness(status *v1alpha1.PolicyStatus) {
	status.Staleness = nil
	for i := range status.Rules {
		status.Rules[i].Staleness = nil
	}
}

// fault says why the policy is not Ready, and is nil when a leader of its present generation streams.
func (seen observation) fault(policy *v1alpha1.CacheConsistencyPolicy) *problem.Problem {
	if leader, led := seen.leader(); led && leader.current {
		return nil
	}
	if policy.Spec.Suspend && seen.refusal == nil {
		return problem.Passing(v1alpha1.ReasonSuspended, v1alpha1.MessageSuspended)
	}
	return seen.whyNotLed(syncer)
}

// whyNotLed says why no pod of the present generation streams.
func (seen observation) whyNotLed(r role) *problem.Problem {
	fault := cmp.Or(seen.refusal, seen.troubleOf(r), seen.progress(r))
	if leader, led := seen.leader(); led && !isVague(fault.Reason) {
		describe := problem.Passing
		if fault.Stalled {
			describe = problem.Stalled
		}
		return describe(fault.Reason, "%s. Meanwhile pod %s still runs an earlier spec", strings.TrimSuffix(fault.Error(), "."), leader.Name)
	}
	return fault
}

// leader is a syncer or a relay that streams, one of the present generation if there is one.
func (seen observation) leader() (leader workerPod, found bool) {
	for _, w := range seen.workers {
		if w.role().leads() && isReady(w.report) && (!found || w.current && !leader.current) {
			leader, found = w, true
		}
	}
	return leader, found
}

// troubleOf is the most telling trouble among a role's present pods, or else that of its Deployment.
func (seen observation) troubleOf(r role) *problem.Problem {
	var vague *problem.Problem
	for _, w := range seen.workers {
		if w.role() != r || !w.current {
			continue
		}
		trouble := w.trouble(seen.now)
		if trouble != nil && !isVague(trouble.Reason) {
			return trouble
		}
		vague = cmp.Or(vague, trouble)
	}
	return cmp.Or(vague, deploymentTrouble(seen.deployments[r]))
}

// progress describes pods that have no trouble and do not lead.
func (seen observation) progress(r role) *problem.Problem {
	for _, w := range seen.workers {
		if w.role() == r && w.current && w.report != nil && w.DeletionTimestamp == nil {
			ready := meta.FindStatusCondition(w.report.Conditions, v1alpha1.ConditionReady)
			return problem.Passing(ready.Reason, "%s", ready.Message)
		}
	}
	return problem.Passing(v1alpha1.ReasonStarting, "waiting for the %s's pod to start", r)
}

func (seen observation) handingOver(fault *problem.Problem) bool {
	return fault != nil && isVague(fault.Reason) && seen.now.Sub(seen.lastLed) < handoverGrace &&
		slices.ContainsFunc(seen.workers, func(w workerPod) bool {
			return w.role() == syncer && w.current && w.DeletionTimestamp == nil && containerOf(w.Pod).Ready
		})
}

// figures returns the status that the leader reports, or without one that of another syncer, preferably one that knows the lag.
// The pod may run any generation. The retry workers' counts and requests complete it.
func (seen observation) figures() v1alpha1.PolicyStatus {
	var status v1alpha1.PolicyStatus
	if leader, led := seen.leader(); led {
		status = *leader.report.DeepCopy()
	} else {
		for _, w := range seen.workers {
			if w.role() == syncer && w.report != nil && (status.Conditions == nil || status.Lag == nil && w.report.Lag != nil) {
				status = *w.report.DeepCopy()
			}
		}
	}
	for _, w := range seen.workers {
		if w.role() == retryWorker && w.report != nil {
			status.FailedDeletes = cmp.Or(status.FailedDeletes, w.report.FailedDeletes.DeepCopy())
			status.HandledRequests = merged(w.report.HandledRequests, status.HandledRequests)
		}
	}
	for _, age := range []*metav1.Duration{status.Lag, status.Staleness} {
		if age != nil {
			age.Duration = rounded(age.Duration)
		}
	}
	return status
}

// conditions follow kstatus: Stalled and Reconciling are present only while true, and never together.
func (seen observation) conditions(fault *problem.Problem, reported []metav1.Condition) []metav1.Condition {
	var conditions []metav1.Condition
	degraded := meta.FindStatusCondition(reported, v1alpha1.ConditionDegraded)
	fresh := meta.FindStatusCondition(reported, v1alpha1.ConditionFresh)
	if fault == nil {
		conditions = append(conditions, *meta.FindStatusCondition(reported, v1alpha1.ConditionReady))
		degraded = seen.withSideTrouble(degraded)
	} else {
		ready, cause := faultConditions(fault)
		if fault.Reason == v1alpha1.ReasonSuspended {
			cause.Type, degraded = v1alpha1.ConditionDegraded, nil
		}
		conditions, fresh = append(conditions, ready, cause), new(worker.NotStreaming(fault.Reason))
	}
	for _, condition := range []*metav1.Condition{fresh, meta.FindStatusCondition(reported, v1alpha1.ConditionLagging), degraded} {
		if condition != nil {
			conditions = append(conditions, *condition)
		}
	}
	return conditions
}

// faultConditions are a false Ready, and Stalled or Reconciling.
func faultConditions(fault *problem.Problem) (ready, cause metav1.Condition) {
	ready = metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: fault.Reason, Message: fault.Error()}
	cause = ready
	cause.Type, cause.Status = v1alpha1.ConditionReconciling, metav1.ConditionTrue
	if fault.Stalled {
		cause.Type = v1alpha1.ConditionStalled
	}
	return ready, cause
}

// withSideTrouble adds to the leader's Degraded what is wrong around it: with a standby, a rollout or the retry workers.
func (seen observation) withSideTrouble(degraded *metav1.Condition) *metav1.Condition {
	degraded = withTrouble(degraded, "The operator", seen.refusal)
	degraded = withTrouble(degraded, "A retry worker", seen.troubleOf(retryWorker))
	return withTrouble(degraded, "Another syncer", seen.troubleOf(syncer))
}

// withTrouble adds a trouble, if there is one, to Degraded. The first gives the reason.
func withTrouble(degraded *metav1.Condition, subject string, trouble *problem.Problem) *metav1.Condition {
	if trouble == nil {
		return degraded
	}
	message := fmt.Sprintf("%s: %s", subject, trouble)
	if degraded != nil && degraded.Status == metav1.ConditionTrue {
		degraded.Message = strings.TrimSuffix(degraded.Message, ".") + ". " + message
		return degraded
	}
	return &metav1.Condition{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionTrue, Reason: trouble.Reason, Message: message}
}

func isReady(status *v1alpha1.PolicyStatus) bool {
	return status != nil && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

// isVague says that a reason tells only that no leader is in sight, and not that anything is wrong with one.
func isVague(reason string) bool {
	return slices.Contains([]string{v1alpha1.ReasonStarting, v1alpha1.ReasonStandby, v1alpha1.ReasonStopping, v1alpha1.ReasonWorkerUnreachable}, reason)
}
