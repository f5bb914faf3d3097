package controllers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

func withStaleness(staleness time.Duration, fresh metav1.Condition) v1alpha1.PolicyStatus {
	status := streaming()
	status.Staleness = &metav1.Duration{Duration: staleness}
	status.Rules = []v1alpha1.RuleStatus{{Name: "product", Staleness: status.Staleness}}
	status.Conditions = append(status.Conditions, fresh)
	return status
}

func TestFreshIsTheLeadersAndDoesNotMoveReady(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	fresh := withStaleness(0, worker.Fresh(5*time.Second))
	n.create("shop")
	leader := n.runPod("shop", syncer, fresh)
	standby := n.runPod("shop", syncer, notReady(v1alpha1.ReasonStandby))
	standby.awaitPolls(1)
	policy, _ := n.awaitCondition("shop", v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected)
	require.Equal(t, 5*time.Second, policy.Spec.MaxStaleness.Duration)
	require.NotNil(t, policy.Status.Rules[0].Staleness)

	leader.say(withStaleness(time.Minute, worker.NotFresh(v1alpha1.ReasonSweeping, "in the worker's words")))
	policy, message := n.awaitCondition("shop", v1alpha1.ConditionFresh, v1alpha1.ReasonSweeping)
	require.Equal(t, "in the worker's words", message)
	require.Equal(t, time.Minute, policy.Status.Staleness.Duration)
	require.True(t, isReady(&policy.Status))

	leader.say(fresh)
	n.awaitCondition("shop", v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected)
	leader.remove()
	policy = await(n, "shop", "has no staleness", func(p *v1alpha1.CacheConsistencyPolicy) bool { return p.Status.Staleness == nil })
	require.Nil(t, policy.Status.Rules[0].Staleness)
	require.True(t, isReady(&policy.Status), "Fresh does not wait out the handover, as Ready does")
}

func TestALeaderIsPolledBeforeFreshCanTurnFalse(t *testing.T) {
	w := &watch{bound: 5 * time.Second}
	interval := func(staleness time.Duration) time.Duration {
		return w.interval(new(withStaleness(staleness, worker.Fresh(w.bound))))
	}
	require.InEpsilon(t, pollInterval, interval(0), 0.11)
	require.Equal(t, time.Second, interval(3*time.Second))
	require.Equal(t, eagerPollInterval, interval(4900*time.Millisecond))
	require.InEpsilon(t, pollInterval, interval(time.Minute), 0.11)

	w.awaited, w.awaitedSince = "now", time.Now()
	require.Equal(t, eagerPollInterval, interval(0))
}
