package worker

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

type fixedStatus struct {
	*Suspended
	status v1alpha1.PolicyStatus
}

func (f fixedStatus) Status() v1alpha1.PolicyStatus { return *f.status.DeepCopy() }

func TestAPairCountsItsQueueWhileTheSyncerDoesNotLead(t *testing.T) {
	counts := &v1alpha1.FailedDeletes{DeadLettered: 3}
	pair := Pair{
		Syncer:      fixedStatus{status: v1alpha1.PolicyStatus{Conditions: Readiness(problem.Passing(v1alpha1.ReasonSourceUnreachable, "away"))}},
		RetryWorker: fixedStatus{status: v1alpha1.PolicyStatus{Conditions: Readiness(nil), FailedDeletes: counts}},
	}
	require.Equal(t, counts, pair.Status().FailedDeletes)
}

func TestAPairTellsTheTroubleOfBothWorkers(t *testing.T) {
	for want, syncers := range map[string]*problem.Problem{"no queue": nil, "paused. Also: no queue": problem.Passing(v1alpha1.ReasonSweepPaused, "paused")} {
		pair := Pair{
			Syncer:      fixedStatus{status: v1alpha1.PolicyStatus{Conditions: append(Readiness(nil), Degraded(syncers))}},
			RetryWorker: fixedStatus{status: v1alpha1.PolicyStatus{Conditions: Readiness(problem.Passing(v1alpha1.ReasonQueueUnavailable, "no queue"))}},
		}
		conditions := pair.Status().Conditions
		require.True(t, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded))
		require.Equal(t, want, meta.FindStatusCondition(conditions, v1alpha1.ConditionDegraded).Message)
	}
}
