package controllers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func (n *tenant) isEmbedded(name string) bool {
	return slices.Contains(n.deployment(name, syncer).Spec.Template.Spec.Containers[0].Args, "--with-retry-worker")
}

func (n *tenant) hasSecondDeployment(name string) bool {
	err := n.Admin.Get(n.Context(), client.ObjectKey{Namespace: n.namespace, Name: name + "-retry-worker"}, &appsv1.Deployment{})
	require.NoError(n, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (n *tenant) awaitOneDeployment(name string) {
	testbed.Eventually(n, "the retry worker's Deployment is gone", func() bool { return !n.hasSecondDeployment(name) })
}

func TestTheRetryWorkerMovesIntoTheSyncersPodAndOut(t *testing.T) {
	n := newTenant(t).runOperator("{image: one, maxReplicas: 2}")
	pod := n.ready("shop")
	n.deployment("shop", retryWorker)
	require.False(t, n.isEmbedded("shop"))

	n.edit("shop", "spec: {retryWorker: {embedded: true, replicas: 3}}")
	require.True(t, n.isEmbedded("shop"), "replicas that are not used are not capped")
	pod.awaitPolls(2)
	require.True(t, n.hasSecondDeployment("shop"), "somebody must work off the queue until the new syncer is ready")
	n.finishRolloutOf("shop", syncer)
	n.awaitOneDeployment("shop")

	n.edit("shop", "spec: {retryWorker: null}")
	n.deployment("shop", retryWorker)
	require.False(t, n.isEmbedded("shop"))

	n.edit("shop", "spec: {suspend: true, retryWorker: {embedded: true}}")
	n.awaitOneDeployment("shop")
}

func TestThePlatformsDefaultRollsAsAnUpgradeAndAPolicyOverridesIt(t *testing.T) {
	n := newTenant(t).runOperator("{image: one, embedRetryWorker: true}")
	n.ready("a")
	last := n.ready("b")
	n.create("own")
	n.edit("own", "spec: {retryWorker: {embedded: false}}")
	n.deployment("own", retryWorker)
	require.False(t, n.isEmbedded("own"))
	require.True(t, n.isEmbedded("a"))
	require.False(t, n.hasSecondDeployment("a"))

	n.runOperator("{image: one, upgradeBatch: 1}")
	n.deployment("a", retryWorker)
	last.awaitPolls(2)
	require.True(t, n.isEmbedded("b"))
	require.False(t, n.hasSecondDeployment("b"), "its turn has not come")
	n.finishRollout("a")
	n.deployment("b", retryWorker)
	n.awaitCondition("b", v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
}
