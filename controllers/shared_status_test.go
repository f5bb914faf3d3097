package controllers

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestTheStatusOfASharedSource(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	requireVerdicts := func(flux kstatus.Status, argo string) {
		t.Helper()
		n.requireVerdicts(n.sampleSource("main"), flux, argo)
	}
	n.share()
	n.awaitSource(v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	requireVerdicts(kstatus.InProgressStatus, "Progressing")

	first := n.runRelay(stalled(v1alpha1.ReasonGrantMissing))
	_, message := n.awaitSource(v1alpha1.ConditionStalled, v1alpha1.ReasonGrantMissing)
	require.Equal(t, "in the worker's words", message)
	requireVerdicts(kstatus.FailedStatus, "Degraded")

	first.serve(answering(leading(1)))
	source, _ := n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonNoStandby)
	require.Equal(t, []int32{3, 1, 2}, []int32{*source.Status.Members, *source.Status.MembersBehind, *source.Status.Streams})
	requireVerdicts(kstatus.CurrentStatus, "Healthy")
	testbed.Eventually(t, "an Event warns", func() bool {
		var events eventsv1.EventList
		require.NoError(t, n.Admin.List(t.Context(), &events, client.InNamespace(n.namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.UID == source.UID && e.Reason == v1alpha1.ReasonNoStandby && e.Type == corev1.EventTypeWarning
		})
	})

	second := n.runRelay(notReady(v1alpha1.ReasonStandby))
	n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)

	n.editSource("{grants: [{databases: [shop], namespaces: [other]}]}")
	_, message = n.awaitSource(v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	require.Contains(t, message, "take up the grants of generation 2")
	first.serve(answering(leading(2)))
	n.awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)

	first.remove()
	source, _ = n.awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
	require.Nil(t, source.Status.Members, "what is unknown is absent")
	second.serve(answering(leading(3)))

	// The old pod has the grants of the new generation, but not its address.
	n.editSource("{mysql: {address: 'other:3306'}}")
	third := n.runRelay(leading(3))
	require.NoError(t, n.SetPodStatus(t.Context(), third.Pod, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: workerContainer, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}},
	}}}))
	_, message = n.awaitSource(v1alpha1.ConditionStalled, v1alpha1.ReasonWorkerCrashing)
	require.Contains(t, message, "in the SharedSource. Meanwhile pod "+second.Name+" still runs an earlier spec")
}

func TestARelaysAnswerIsBounded(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.share()
	status := leading(1)
	status.Conditions[0].Message = "\x1b[2J" + strings.Repeat("x", 100_000)
	status.Conditions = append(status.Conditions, stalled("Made_up").Conditions[1])
	status.Members, status.MembersBehind = new(int32(-1)), new(int32(1<<30))
	pod := n.runRelay(status)
	source, message := n.awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	require.Less(t, len(message), 2*maxTextBytes)
	require.NotContains(t, message, "\x1b")
	require.Nil(t, source.Status.Members)
	require.Nil(t, source.Status.MembersBehind)

	pod.serve(answering(map[string]any{"conditions": leading(1).Conditions, "members": "its own words"}))
	_, message = n.awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonWorkerUnreachable)
	require.NotContains(t, message, "its own words")
}
