package controllers

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

func TestOnlyAMembersSyncerGetsTheRouteAndAToken(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.share()
	n.createMember("shop", map[string]any{"name": "main", "namespace": n.namespace})
	n.createMember("outside", map[string]any{"name": "main", "addresses": []any{"relay:8443"}, "tokenSecretRef": map[string]any{"name": "token"}})
	n.create("plain")

	loaded, err := workerpolicy.LoadMounted(n.mountedAssignment(n.deployment("shop", syncer)))
	require.NoError(t, err)
	require.Equal(t, await(n, "main-relay", "exists", exists[*corev1.Service]).Spec.ClusterIP+":8443", loaded.Relay.Address)
	require.Equal(t, "main-relay."+n.namespace+".svc", loaded.Relay.ServerName)

	pod := n.runPod("shop", syncer, streaming()).Spec // the namespace enforces the restricted level
	require.False(t, *pod.AutomountServiceAccountToken)
	last := len(pod.Volumes) - 1
	require.Len(t, pod.Volumes[last].Projected.Sources, 1)
	token := pod.Volumes[last].Projected.Sources[0].ServiceAccountToken
	require.Equal(t, workerpolicy.Audience(n.namespace, "main"), token.Audience)
	require.Equal(t, "/etc/unstale/relay/token", filepath.Join(pod.Containers[0].VolumeMounts[last].MountPath, token.Path))

	for _, other := range []*appsv1.Deployment{n.deployment("shop", retryWorker), n.deployment("outside", syncer), n.deployment("plain", syncer)} {
		require.NotContains(t, string(toJSON(other)), "serviceAccountToken", other.Name)
		require.NotContains(t, other.Spec.Template.Annotations[annotationAssignment], `"relay":`, other.Name)
	}
	require.Contains(t, optionalMounts(n.deployment("outside", syncer).Spec.Template.Spec), "secrets/token")
}

func TestAMemberFollowsItsSharedSource(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.createMember("far", map[string]any{"name": "main", "namespace": "unserved"})
	_, message := n.awaitCondition("far", v1alpha1.ConditionReady, v1alpha1.ReasonSharedSourceMissing)
	require.Contains(t, message, "does not serve the namespace of SharedSource unserved/main")

	n.createMember("shop", map[string]any{"name": "main"})
	_, message = n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonSharedSourceMissing)
	require.Contains(t, message, "no SharedSource "+n.namespace+"/main")
	n.share()
	first := n.awaitRoute("shop", "has a route", exists)

	// The policy has no pod yet, so no poll wakes it.
	require.NoError(t, n.Admin.Delete(t.Context(), await(n, "main-relay", "exists", exists[*corev1.Service])))
	require.NoError(t, n.Admin.Delete(t.Context(), await(n, "main-relay", "exists", exists[*corev1.ConfigMap])))
	n.awaitRoute("shop", "has the new route", func(route *workerpolicy.RelayRoute) bool {
		return route.Certificate != first.Certificate && route.Address == await(n, "main-relay", "exists", exists[*corev1.Service]).Spec.ClusterIP+":8443"
	})
	before := n.deployment("shop", syncer)

	n.runPod("shop", syncer, notReady(v1alpha1.ReasonRelayUnreachable))
	n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonRelayUnreachable)
	require.NoError(t, n.Admin.Delete(t.Context(), n.source()))
	n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonSharedSourceMissing)
	require.Equal(t, before.Generation, n.deployment("shop", syncer).Generation, "its pods stay as they are")

	n.share()
	_, message = n.awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonStarting)
	require.Contains(t, message, "earlier SharedSource")
	_, message = n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStarting)
	require.Contains(t, message, "waiting for the relay", "the earlier one's Service is no route")

	n.edit("shop", "spec: {suspend: true}")
	require.Zero(t, *n.deployment("shop", syncer).Spec.Replicas)
}
