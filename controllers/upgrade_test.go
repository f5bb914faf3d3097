package controllers

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAnUpgradeRollsAFewAtATimeHaltsAndGoesBack(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	names, pods := []string{"a", "b", "c", "d", "e"}, map[string]*standIn{}
	for _, name := range names {
		pods[name] = n.ready(name)
	}
	awaitImages := func(want string) {
		t.Helper()
		testbed.Eventually(t, "the images "+want, func() bool { return n.images(names) == want })
	}

	n.runOperator("{image: two, upgradeBatch: 2}")
	awaitImages("two two one one one")
	n.finishRollout("a")
	awaitImages("two two two one one")

	pods["a"].say(stalled(v1alpha1.ReasonStateUnreadable))
	n.awaitCondition("a", v1alpha1.ConditionStalled, v1alpha1.ReasonStateUnreadable)
	n.stopOperator()
	n.finishRollout("b")
	n.finishRollout("c")
	n.runOperator("{image: two, upgradeBatch: 2}")
	n.awaitHaltedBy("a")
	pods["d"].awaitPolls(5)
	require.Equal(t, "two two two one one", n.images(names))

	n.runOperator("{image: one, upgradeBatch: 2}")
	awaitImages("one one one one one")
}

func TestAnUpgradeWhosePodsDoNotStartSaysThatItIsHalted(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.ready("a")
	n.ready("b")
	n.runOperator("{image: two, upgradeBatch: 1}")
	testbed.Eventually(t, "the first policy rolls", func() bool { return n.images([]string{"a", "b"}) == "two one" })

	deployment := n.deployment("a", syncer)
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Conditions:         []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse}},
	}
	require.NoError(t, n.Admin.Status().Update(t.Context(), deployment))
	n.awaitHaltedBy("a")
}

func (n *tenant) awaitHaltedBy(name string) {
	testbed.Eventually(n, "the operator says that the upgrade is halted", func() bool {
		var events corev1.EventList
		require.NoError(n, n.Admin.List(n.Context(), &events, client.InNamespace(n.namespace)))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.Reason == "UpgradeHalted" && event.InvolvedObject.Name == name
		})
	})
}

// images lists the syncers' images, with a mark where the retry worker's differs.
func (n *tenant) images(names []string) (list string) {
	for _, name := range names {
		image := n.deployment(name, syncer).Spec.Template.Spec.Containers[0].Image
		if image != n.deployment(name, retryWorker).Spec.Template.Spec.Containers[0].Image {
			image += "?"
		}
		list += " " + image
	}
	return list[1:]
}

// finishRollout reports, as the Deployment controller would, that the new pods took over a while ago.
func (n *tenant) finishRollout(name string) {
	n.finishRolloutOf(name, syncer, retryWorker)
}

func (n *tenant) finishRolloutOf(name string, roles ...role) {
	for _, r := range roles {
		deployment := n.deployment(name, r)
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
			Conditions: []appsv1.DeploymentCondition{{
				Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, LastUpdateTime: metav1.NewTime(time.Now().Add(-upgradeSoak)),
			}},
		}
		require.NoError(n, n.Admin.Status().Update(n.Context(), deployment))
	}
}
