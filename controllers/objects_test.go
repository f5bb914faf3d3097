package controllers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/test/testbed"
)

func TestPodsCarryThePolicyAndThePlatformsSettings(t *testing.T) {
	n := newTenant(t).runOperator(`{image: one, restrictSecrets: true, imagePullSecrets: [{name: pull}], nodeSelector: {pool: cache},
		podLabels: {team: a, unstale.dev/policy: other}, podAnnotations: {mesh: "off", unstale.dev/assignment: other}}`)
	n.create("shop")
	n.edit("shop", `
metadata: {labels: {app.kubernetes.io/instance: argo}, annotations: {argocd.argoproj.io/tracking-id: argo}}
spec:
  source: {mysql: {tls: {ca: {configMapRef: {name: ca}}, clientCertSecretRef: {name: client}}}}
  target: {redis: {mode: Sentinel, secretRef: {name: redis}, sentinel: {masterName: m, secretRef: {name: redis}}}}
  retry: {queue: {rabbitMQ: {secretRef: {name: rabbit}}}}
  syncer: {resources: {limits: {memory: 1000M}}}`)

	deployment := n.deployment("shop", syncer)
	require.True(t, metav1.IsControlledBy(deployment, n.policy("shop")))
	require.NotContains(t, string(toJSON(deployment)), "argo")
	require.Zero(t, deployment.Spec.Strategy.RollingUpdate.MaxUnavailable.IntValue())

	pod := n.runPod("shop", syncer, streaming()) // the namespace enforces the restricted level
	require.False(t, *pod.Spec.AutomountServiceAccountToken)
	require.Subset(t, pod.Labels, map[string]string{"team": "a", labelPolicy: "shop"})
	require.Equal(t, "off", pod.Annotations["mesh"])
	require.Equal(t, "pull", pod.Spec.ImagePullSecrets[0].Name)
	require.Equal(t, "cache", pod.Spec.NodeSelector["pool"])
	require.Equal(t, []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: "800000000"}}, pod.Spec.Containers[0].Env)
	require.Equal(t, "64Mi", pod.Spec.Containers[0].Resources.Requests.Memory().String())
	require.Equal(t, []string{"secrets/client", "secrets/rabbit", "secrets/redis", "secrets/shop-mysql", "configmaps/ca"}, optionalMounts(pod.Spec))
	require.Equal(t, []string{"secrets/rabbit", "secrets/redis"}, optionalMounts(n.deployment("shop", retryWorker).Spec.Template.Spec))

	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, workerpolicy.AssignmentDir), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, workerpolicy.AssignmentDir, workerpolicy.AssignmentFile), []byte(pod.Annotations[annotationAssignment]), 0o644))
	loaded, err := workerpolicy.LoadMounted(dir)
	require.NoError(t, err)
	require.JSONEq(t, string(toJSON(n.policy("shop").Spec)), string(toJSON(loaded.Spec)))
	require.Equal(t, n.namespace+".shop", loaded.StateID())
	require.EqualValues(t, 2, loaded.Generation)
	require.True(t, loaded.RestrictsSecrets())
}

func optionalMounts(pod corev1.PodSpec) (dirs []string) {
	for i, volume := range pod.Volumes {
		if volume.Secret != nil && *volume.Secret.Optional || volume.ConfigMap != nil && *volume.ConfigMap.Optional {
			dirs = append(dirs, strings.TrimPrefix(pod.Containers[0].VolumeMounts[i].MountPath, mountRoot+"/"))
		}
	}
	return dirs
}

func TestNothingIsWrittenAtRestNorAfterARestart(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	n.edit("shop", "spec: {syncer: {replicas: 2}}")
	// With no lag there is not even the write of each minute, however slowly this test runs.
	quiet := streaming()
	quiet.Lag = nil
	leader := n.runPod("shop", syncer, quiet)
	await(n, leader.Name, "has the started marker", func(pod *corev1.Pod) bool { return pod.Annotations[annotationRefreshed] != "" })
	n.stopOperator()

	before := n.writes.Load()
	n.runOperator("image: one")
	leader.awaitPolls(5)
	require.Equal(t, before, n.writes.Load())
}

func TestDriftIsRepaired(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	original := n.deployment("shop", syncer)
	for _, drift := range []string{
		"spec: {replicas: 0}",
		"spec: {paused: true, template: {spec: {serviceAccountName: other, containers: [{name: worker, image: other}, {name: extra, image: other}]}}}",
		"metadata: {labels: {app.kubernetes.io/managed-by: null}}",
	} {
		require.NoError(t, n.patch(original.DeepCopy(), drift))
		await(n, original.Name, "is repaired after "+drift, func(d *appsv1.Deployment) bool {
			return workerpolicy.Digest(d.Spec) == workerpolicy.Digest(original.Spec) && hasLabels(d, original)
		})
	}

	restarted := original.DeepCopy()
	require.NoError(t, n.patch(restarted, "spec: {template: {metadata: {annotations: {"+annotationRestartedAt+": now}}}}"))
	kept := await(n, original.Name, "is stamped again", func(d *appsv1.Deployment) bool { return d.Generation > restarted.Generation })
	require.Equal(t, "now", kept.Spec.Template.Annotations[annotationRestartedAt], "kubectl rollout restart is no drift")

	require.NoError(t, n.Admin.Delete(t.Context(), original))
	await(n, original.Name, "is made again", func(d *appsv1.Deployment) bool { return d.UID != original.UID })
}

func TestAStandbyComesWithADisruptionBudget(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	n.edit("shop", "spec: {syncer: {replicas: 2}}")
	budget := await(n, "shop-syncer", "exists", exists[*policyv1.PodDisruptionBudget])
	deployment := n.deployment("shop", syncer)
	require.EqualValues(t, 2, *deployment.Spec.Replicas)
	require.Equal(t, deployment.Spec.Selector, budget.Spec.Selector)
	require.Equal(t, corev1.LabelHostname, deployment.Spec.Template.Spec.TopologySpreadConstraints[0].TopologyKey)

	n.edit("shop", "spec: {syncer: {replicas: 1}}")
	testbed.Eventually(t, "the budget is gone", func() bool {
		return apierrors.IsNotFound(n.Admin.Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
	})
}

func TestAnotherOwnersObjectIsNotAdopted(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: "shop-unstale"}, Data: map[string]string{"a": "b"}}
	require.NoError(t, n.Admin.Create(t.Context(), theirs))
	n.create("shop")
	_, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonNameTaken)
	require.Contains(t, message, `ConfigMap "shop-unstale"`)
	require.Equal(t, theirs.ResourceVersion, await(n, theirs.Name, "exists", exists[*corev1.ConfigMap]).ResourceVersion)

	require.NoError(t, n.Admin.Delete(t.Context(), theirs))
	n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	n.deployment("shop", syncer)
}

func TestLongNamesDoNotCollide(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	long := strings.Repeat("a", 29) + "." + strings.Repeat("b", 222)
	for _, name := range []string{long + "1", long + "2", shortName(long + "1")} {
		n.ready(name)
	}
}

func TestThePlatformCapsWhatAPolicyAsksFor(t *testing.T) {
	n := newTenant(t).runOperator("{image: one, maxReplicas: 2, maxResources: {cpu: 1, memory: 1Gi}}")
	n.create("shop")
	before := n.deployment("shop", syncer)
	require.Equal(t, "1", before.Spec.Template.Spec.Containers[0].Resources.Limits.Cpu().String())

	for _, refused := range []struct{ syncer, reason, message string }{
		{"{replicas: 3}", v1alpha1.ReasonLimitExceeded, "spec.syncer.replicas is 3, and this cluster allows 2"},
		{"{replicas: 2, resources: {requests: {memory: 2Gi}}}", v1alpha1.ReasonLimitExceeded, "2Gi of memory, and this cluster allows 1Gi"},
		{"{resources: {requests: {memory: 1Gi}, limits: {memory: 100Mi}}}", v1alpha1.ReasonInvalidPolicy, "limits.memory is 100Mi"},
	} {
		n.edit("shop", "spec: {syncer: "+refused.syncer+"}")
		_, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, refused.reason)
		require.Contains(t, message, refused.message)
	}
	require.Equal(t, before.Generation, await(n, before.Name, "exists", exists[*appsv1.Deployment]).Generation)

	n.edit("shop", "spec: {syncer: {resources: {limits: null}}}")
	require.Equal(t, "1Gi", n.deployment("shop", syncer).Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String())
}

func TestRequestsReachPodsWithoutARollout(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.create("shop")
	pod := n.runPod("shop", syncer, notReady(v1alpha1.ReasonStandby))
	before := n.deployment("shop", syncer)

	n.edit("shop", "metadata: {annotations: {unstale.dev/sweep: now, example.com/other: x}}")
	await(n, pod.Name, "is refreshed", func(pod *corev1.Pod) bool { return pod.Annotations[annotationRefreshed] != "" })
	require.Equal(t, map[string]string{"sweep": "now"}, await(n, "shop-unstale", "exists", exists[*corev1.ConfigMap]).Data)
	require.Equal(t, before.Generation, n.deployment("shop", syncer).Generation)

	echo := notReady(v1alpha1.ReasonStandby)
	echo.HandledRequests = map[string]string{v1alpha1.AnnotationSweep: "now"}
	pod.say(echo)
	await(n, "shop", "echoes the request", func(p *v1alpha1.CacheConsistencyPolicy) bool {
		return p.Status.HandledRequests[v1alpha1.AnnotationSweep] == "now"
	})
}

func TestTheStartedMarker(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	marked := func(c *corev1.ConfigMap) bool { return c.Data[workerpolicy.StartedFile] != "" }
	n.create("shop")
	pod := n.runPod("shop", syncer, stalled(v1alpha1.ReasonTableMissing))
	n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonTableMissing)
	require.False(t, marked(await(n, "shop-unstale", "exists", exists[*corev1.ConfigMap])), "no checkpoint yet")

	pod.say(streaming())
	first := await(n, "shop-unstale", "is marked", marked)
	pod.remove()
	n.edit("shop", "spec: {stateID: another}")
	n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStarting)
	require.NoError(t, n.Admin.Delete(t.Context(), first))
	second := await(n, first.Name, "is made again", func(c *corev1.ConfigMap) bool { return c.UID != first.UID })
	require.True(t, marked(second), "a new stateID is a gap, also after the ConfigMap was lost")

	n.runPod("shop", syncer, streaming())
	require.NoError(t, n.Admin.Delete(t.Context(), n.policy("shop")))
	n.create("shop")
	_, message := n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	require.Contains(t, message, "earlier policy")
	require.NoError(t, n.Admin.Delete(t.Context(), second)) // as the garbage collector would
	third := await(n, first.Name, "belongs to the new policy", func(c *corev1.ConfigMap) bool { return c.UID != second.UID })
	require.False(t, marked(third), "the earlier policy's pod does not speak for this one")
}
