package controllers

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func (n *tenant) sampleSource(name string) *unstructured.Unstructured {
	file, err := os.Open("../config/samples/shared.yaml")
	require.NoError(n, err)
	defer file.Close()
	source := kubebed.Objects(n, file)[0]
	source.SetNamespace(n.namespace)
	source.SetName(name)
	return source
}

// share makes the SharedSource main.
func (n *tenant) share() { require.NoError(n, n.Admin.Create(n.Context(), n.sampleSource("main"))) }

func (n *tenant) editSource(spec string) {
	require.NoError(n, n.patch(n.sampleSource("main"), "spec: "+spec))
}

func (n *tenant) source() *v1alpha1.SharedSource {
	return await(n, "main", "exists", exists[*v1alpha1.SharedSource])
}

// createMember makes a policy with that source.shared.
func (n *tenant) createMember(name string, shared map[string]any) {
	policy := n.sample(name)
	require.NoError(n, unstructured.SetNestedMap(policy.Object, shared, "spec", "source", "shared"))
	require.NoError(n, n.Admin.Create(n.Context(), policy))
}

// relays waits for the Deployment of the present spec.
func (n *tenant) relays() *appsv1.Deployment {
	source := n.source()
	return await(n, "main-relay", "is current", func(d *appsv1.Deployment) bool {
		return d.Spec.Template.Annotations[annotationGeneration] == relayGeneration(source)
	})
}

func (n *tenant) runRelay(status any) *standIn { return n.runPodOf(n.relays(), answering(status)) }

func leading(generation int64) v1alpha1.SharedSourceStatus {
	return v1alpha1.SharedSourceStatus{
		ObservedGeneration: generation,
		Conditions:         streaming().Conditions[:1],
		Members:            new(int32(3)), MembersBehind: new(int32(1)), Streams: new(int32(2)),
	}
}

// awaitSource waits for a condition of the present generation, and returns its message.
func (n *tenant) awaitSource(kind, reason string) (*v1alpha1.SharedSource, string) {
	n.Helper()
	source := await(n, "main", kind+" has the reason "+reason, func(s *v1alpha1.SharedSource) bool {
		condition := meta.FindStatusCondition(s.Status.Conditions, kind)
		return condition != nil && condition.Reason == reason && s.Status.ObservedGeneration == s.Generation
	})
	verdicts := 0
	for _, condition := range source.Status.Conditions {
		require.Equal(n, source.Generation, condition.ObservedGeneration)
		if condition.Type != v1alpha1.ConditionDegraded && condition.Status == metav1.ConditionTrue {
			verdicts++
		}
	}
	require.Equal(n, 1, verdicts, "exactly one of Ready, Stalled and Reconciling: %v", source.Status.Conditions)
	return source, meta.FindStatusCondition(source.Status.Conditions, kind).Message
}

func (n *tenant) awaitAccess(what string, test func(workerpolicy.Access) bool) (access workerpolicy.Access) {
	n.Helper()
	await(n, "main-relay", what, func(c *corev1.ConfigMap) bool {
		access = workerpolicy.Access{}
		return json.Unmarshal([]byte(c.Data[workerpolicy.AccessFile]), &access) == nil && test(access)
	})
	return access
}

// mountedAssignment is a folder as the kubelet would fill it for a pod of the Deployment.
func (n *tenant) mountedAssignment(deployment *appsv1.Deployment) string {
	dir := n.TempDir()
	require.NoError(n, os.Mkdir(filepath.Join(dir, workerpolicy.AssignmentDir), 0o755))
	assignment := deployment.Spec.Template.Annotations[annotationAssignment]
	require.NoError(n, os.WriteFile(filepath.Join(dir, workerpolicy.AssignmentDir, workerpolicy.AssignmentFile), []byte(assignment), 0o644))
	return dir
}

// awaitRoute waits until a member's syncer has a route that passes the test.
func (n *tenant) awaitRoute(name, what string, test func(*workerpolicy.RelayRoute) bool) *workerpolicy.RelayRoute {
	n.Helper()
	var assignment workerpolicy.Assignment
	await(n, name+"-syncer", what, func(d *appsv1.Deployment) bool {
		assignment = workerpolicy.Assignment{}
		require.NoError(n, json.Unmarshal([]byte(d.Spec.Template.Annotations[annotationAssignment]), &assignment))
		return assignment.Relay != nil && test(assignment.Relay)
	})
	return assignment.Relay
}

// awaitSecret waits for the one that goes with a certificate.
func (n *tenant) awaitSecret(certificate string) *corev1.Secret {
	return await(n, certificateSecretName(n.source(), certificate), "exists", exists[*corev1.Secret])
}
