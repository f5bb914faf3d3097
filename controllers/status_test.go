package controllers

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAFaultShowsAndClearsByItself(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	pod := n.runPod("shop", syncer, stalled(v1alpha1.ReasonSecretMissing))
	policy, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonSecretMissing)
	require.Equal(t, "in the worker's words", message)
	require.Nil(t, policy.Status.Lag)
	await(n, pod.Name, "has its mounts refreshed", func(pod *corev1.Pod) bool { return pod.Annotations[annotationRefreshed] != "" })

	pod.say(streaming())
	policy, _ = n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	require.Equal(t, 12*time.Millisecond, policy.Status.Lag.Duration)
	require.Equal(t, "binlog.000001:4", policy.Status.Checkpoint)
	require.NotNil(t, policy.Status.FailedDeletes)

	lagging := streaming()
	lagging.Lag.Duration = time.Minute
	lagging.Conditions[1].Status, lagging.Conditions[1].Reason = metav1.ConditionTrue, v1alpha1.ReasonBehind
	pod.handler.Store(new(answering(lagging))) // found by polling alone
	policy, _ = n.awaitCondition("shop", v1alpha1.ConditionLagging, v1alpha1.ReasonBehind)
	require.True(t, isReady(&policy.Status))

	for _, want := range []string{"Warning SecretMissing", "Normal Streaming", "Warning Behind"} {
		testbed.Eventually(t, "the Event "+want, func() bool {
			var events corev1.EventList
			require.NoError(t, n.Admin.List(t.Context(), &events, client.InNamespace(n.namespace)))
			return slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return event.Type+" "+event.Reason == want })
		})
	}
}

func TestReadyMeansThisGenerationStreams(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	old := n.ready("shop")

	n.edit("shop", "spec: {rules: [{name: product, table: prodcut, keys: ['product:#{id}']}]}")
	n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	successor := n.runPod("shop", syncer, stalled(v1alpha1.ReasonTableMissing))
	policy, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonTableMissing)
	require.Contains(t, message, old.Name+" still runs an earlier spec")
	require.NotNil(t, policy.Status.Lag, "the earlier pod's lag is still true")

	successor.say(notReady(v1alpha1.ReasonStandby))
	n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStandby)
	old.remove()
	successor.say(streaming())
	n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)

	successor.remove()
	policy, _ = n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	require.Nil(t, policy.Status.Lag)
}

func TestTheRetryWorkersTroubleIsDegraded(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.ready("shop")
	pod := n.runPod("shop", retryWorker, stalled(v1alpha1.ReasonQueueUnavailable))
	policy, message := n.awaitCondition("shop", v1alpha1.ConditionDegraded, v1alpha1.ReasonQueueUnavailable)
	require.Equal(t, "A retry worker: in the worker's words", message)
	require.True(t, isReady(&policy.Status))

	pod.say(streaming())
	n.awaitCondition("shop", v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
}

func TestPodsThatDoNotRunAreExplained(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	deployment := n.deployment("shop", syncer)
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Conditions: []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota"},
	}}
	require.NoError(t, n.Admin.Status().Update(t.Context(), deployment))
	_, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonObjectRefused)
	require.Contains(t, message, "exceeded quota")

	pod := n.runPod("shop", syncer, notReady(v1alpha1.ReasonStandby))
	for _, want := range []struct {
		waiting         string
		exit            *corev1.ContainerStateTerminated
		reason, message string
	}{
		{"ImagePullBackOff", nil, v1alpha1.ReasonImageUnavailable, `image "one"`},
		{"CrashLoopBackOff", &corev1.ContainerStateTerminated{Reason: "OOMKilled"}, v1alpha1.ReasonWorkerCrashing, "raise resources.limits.memory"},
	} {
		require.NoError(t, n.SetPodStatus(t.Context(), pod.Pod, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name: workerContainer, Image: "one",
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: want.waiting}},
			LastTerminationState: corev1.ContainerState{Terminated: want.exit},
		}}}))
		_, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, want.reason)
		require.Contains(t, message, want.message)
	}
}

func TestSuspend(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.ready("shop")
	n.edit("shop", "spec: {suspend: true}")
	policy, message := n.awaitCondition("shop", v1alpha1.ConditionDegraded, v1alpha1.ReasonSuspended)
	require.Contains(t, message, "the cache may be stale")
	require.False(t, isReady(&policy.Status))
	require.Zero(t, *n.deployment("shop", syncer).Spec.Replicas)
	require.Zero(t, *n.deployment("shop", retryWorker).Spec.Replicas)

	n.edit("shop", "spec: {suspend: false}")
	policy, _ = n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStarting)
	require.NotNil(t, policy.Status.StartedAt)
	require.EqualValues(t, 1, *n.deployment("shop", syncer).Spec.Replicas)
}

func TestWorkersThatHangHoldUpNoOtherPolicy(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	var names []string
	for i := range concurrentReconciles + 1 {
		name := "hung-" + string(rune('a'+i))
		names = append(names, name)
		n.create(name)
		n.runPod(name, syncer, notReady(v1alpha1.ReasonStarting)).serve(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	}
	n.ready("shop")
	for _, name := range names {
		_, message := n.awaitCondition(name, v1alpha1.ConditionReady, v1alpha1.ReasonWorkerUnreachable)
		require.Contains(t, message, "no answer within 2s")
		require.Contains(t, message, "port 8080")
	}
}

func TestFiguresThatTheSchemaRefusesDoNotFreezeTheConditions(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	pod := n.ready("shop")
	odd := stalled(v1alpha1.ReasonGrantMissing)
	odd.Sweeps = []v1alpha1.SweepStatus{{Rule: "lacks its start"}}
	pod.say(odd)
	policy, _ := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonGrantMissing)
	require.Empty(t, policy.Status.Sweeps)
	require.NotNil(t, policy.Status.StartedAt)

	pod.awaitPolls(2)
	before := n.writes.Load()
	pod.awaitPolls(3)
	require.LessOrEqual(t, n.writes.Load()-before, int64(2), "and they are paced like any figures")
}

func TestReadyOutlastsAHandoverButNoMore(t *testing.T) {
	now := time.Now()
	policy := &v1alpha1.CacheConsistencyPolicy{Status: streaming()}
	standby := workerPod{current: true, answer: answer{report: new(notReady(v1alpha1.ReasonStandby))}, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: childLabels(policy, string(syncer))},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: workerContainer, Ready: true}}},
	}}
	seen := observation{polledPods: polledPods{workers: []workerPod{standby}, polled: true, lastLed: now}, now: now.Add(5 * time.Second)}
	_, conclusive := nextStatus(policy, seen)
	require.False(t, conclusive)

	seen.now = now.Add(handoverGrace)
	status, conclusive := nextStatus(policy, seen)
	require.True(t, conclusive)
	require.True(t, meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionReady))

	seen.now, seen.workers[0].report = now, new(notReady(v1alpha1.ReasonSourceUnreachable))
	_, conclusive = nextStatus(policy, seen)
	require.True(t, conclusive, "a named fault shows at once")
}

func TestADryRunIsNoStart(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	dry := streaming()
	dry.DryRun, dry.Conditions[0].Reason = true, v1alpha1.ReasonDryRun
	pod := n.runPod("shop", syncer, dry)
	policy, _ := n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonDryRun)
	require.Nil(t, policy.Status.StartedAt, "the first real syncer would sweep a warm cache")

	pod.say(streaming())
	policy, _ = n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	require.NotNil(t, policy.Status.StartedAt)
}

func TestWritesArePaced(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(status *v1alpha1.PolicyStatus, step int)
		least, most int
	}{
		"idle beside other traffic": {func(s *v1alpha1.PolicyStatus, step int) {
			s.Lag.Duration, s.Checkpoint = time.Duration(step%900)*time.Millisecond, strings.Repeat("x", step+1)
		}, 9, 10},
		"a busy rule": {func(s *v1alpha1.PolicyStatus, step int) {
			s.Rules = []v1alpha1.RuleStatus{{Name: "item", Effects: int64(step), EffectsPerMinute: int64(step % 7)}}
		}, 9, 10},
		"a rule's warning": {func(s *v1alpha1.PolicyStatus, step int) {
			s.Rules = []v1alpha1.RuleStatus{{Name: "item", Warning: strings.Repeat("x", step+1)}}
		}, 50, 60},
		"a counter":   {func(s *v1alpha1.PolicyStatus, step int) { s.FailedDeletes.Retrying = int64(step) }, 50, 60},
		"growing lag": {func(s *v1alpha1.PolicyStatus, step int) { s.Lag.Duration = time.Duration(step) * time.Second }, 50, 60},
		"a message":   {func(s *v1alpha1.PolicyStatus, step int) { s.Conditions[0].Message = strings.Repeat("x", step) }, 50, 60},
		"a condition": {func(s *v1alpha1.PolicyStatus, step int) { s.Conditions[0].Reason = strings.Repeat("X", step+1) }, 1000, 1000},
	} {
		var stored v1alpha1.PolicyStatus
		writes := 0
		for step := range 1000 { // ten minutes
			next := streaming()
			next.ObservedAt = &metav1.Time{Time: time.UnixMilli(int64(step) * 600)}
			c.change(&next, step)
			if worthWriting(stored, next) {
				stored, writes = next, writes+1
				stored.ObservedAt = new(next.ObservedAt.Rfc3339Copy())
			}
		}
		require.True(t, c.least <= writes && writes <= c.most, "%s: %d writes", name, writes)
	}
}
