// Package install tests the chart, the kustomize base and the rendered manifest.
package install

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/controllers"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// objects are keyed by kind, namespace and name.
type objects map[string]map[string]any

func parse(t *testing.T, manifest []byte) objects {
	found := objects{}
	for _, object := range kubebed.Objects(t, bytes.NewReader(manifest)) {
		found[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
	return found
}

func helm(t *testing.T, values string) ([]byte, error) {
	command := exec.Command(testbed.Tool(t, "helm", "helm"), "template", "unstale", kubebed.Path("charts/unstale"), "--namespace=unstale-system", "--values=-")
	command.Stdin = strings.NewReader(values)
	return command.CombinedOutput()
}

func render(t *testing.T, values string) objects {
	manifest, err := helm(t, values)
	require.NoError(t, err, "%s", manifest)
	return parse(t, manifest)
}

func TestTheThreeWaysInstallTheSame(t *testing.T) {
	built, err := exec.Command(testbed.Tool(t, "kubernetes", "kubectl"), "kustomize", kubebed.Path("config/default")).Output()
	require.NoError(t, err)
	rendered, err := os.ReadFile(kubebed.Path("config/install.yaml"))
	require.NoError(t, err)
	base := parse(t, built)
	require.Equal(t, base, parse(t, rendered), "run make generate")

	chart := render(t, "")
	for _, name := range []string{"cacheconsistencypolicies", "sharedsources"} {
		crd := chart["CustomResourceDefinition /"+name+".unstale.dev"]
		keep := []string{"metadata", "annotations", "helm.sh/resource-policy"}
		policy, _, _ := unstructured.NestedString(crd, keep...)
		require.Equal(t, "keep", policy)
		unstructured.RemoveNestedField(crd, keep...)
	}
	delete(base, "Namespace /unstale-system") // Helm makes it with --create-namespace
	require.Equal(t, base, chart, "run make generate")
}

func TestValuesReachTheOperator(t *testing.T) {
	chart := render(t, `
image: {repository: example.com/unstale, tag: "1"}
imagePullSecrets: [{name: pull}]
namespaces: [a, "123"]
podLabels: {team: platform, app.kubernetes.io/name: other}
podMonitor: {enabled: true}
workers:
  image: other
  imagePullPolicy: Always
  imagePullSecrets: [{name: pull}]
  resources: {requests: {cpu: 0.5}, limits: {memory: 1Gi}}
  maxResources: {cpu: 2}
  maxReplicas: 2
  restrictSecrets: true
  embedRetryWorker: true
  upgradeBatch: 0
  upgradeBatchPercent: 10
  nodeSelector: {pool: cache}
  tolerations: [{key: cache, operator: Exists}]
  affinity: {nodeAffinity: {}}
  priorityClassName: high
  podLabels: {team: a}
  podAnnotations: {note: "it's \"quoted\": yes"}`)
	require.Contains(t, chart, "Role a/unstale-operator")
	require.Contains(t, chart, "RoleBinding 123/unstale-operator")
	require.NotContains(t, chart, "ClusterRole /unstale-operator")
	for monitor, honors := range map[string]bool{"unstale": false, "unstale-operator": true} {
		endpoints, _, _ := unstructured.NestedSlice(chart["PodMonitor unstale-system/"+monitor], "spec", "podMetricsEndpoints")
		require.Len(t, endpoints, 1)
		require.Equal(t, honors, endpoints[0].(map[string]any)["honorLabels"] == true, "only the operator may name a namespace")
	}

	var deployment appsv1.Deployment
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(chart["Deployment unstale-system/unstale-operator"], &deployment, true))
	pod := deployment.Spec.Template
	require.Subset(t, pod.Labels, map[string]string{"team": "platform", "app.kubernetes.io/name": "unstale"})
	require.Equal(t, "pull", pod.Spec.ImagePullSecrets[0].Name)
	require.Equal(t, "example.com/unstale:1", pod.Spec.Containers[0].Image)
	args := pod.Spec.Containers[0].Args
	require.Contains(t, args, "--namespaces=a,123")

	settings, err := controllers.ParseWorkerSettings(strings.TrimPrefix(args[len(args)-1], "--worker-settings="))
	require.NoError(t, err)
	require.True(t, settings.RestrictSecrets)
	require.True(t, settings.EmbedRetryWorker)
	require.Equal(t, 10, settings.UpgradeBatchPercent)
	require.Zero(t, settings.UpgradeBatch)
	require.Equal(t, `it's "quoted": yes`, settings.PodAnnotations["note"])
	require.Equal(t, "500m", settings.Resources.Requests.CPU.String())
	require.Equal(t, "64Mi", settings.Resources.Requests.Memory.String(), "the other defaults stay")
}

func TestTheChartShipsTheAlerts(t *testing.T) {
	text, err := os.ReadFile(kubebed.Path("config/prometheus/alerts.yaml"))
	require.NoError(t, err)
	var alerts map[string]any
	require.NoError(t, yaml.Unmarshal(text, &alerts))
	require.Equal(t, alerts, render(t, "prometheusRule: {enabled: true}")["PrometheusRule unstale-system/unstale"]["spec"], "run make generate")

	moved, err := helm(t, "prometheusRule: {enabled: true, runbookURL: 'https://wiki.example.com/alerts'}")
	require.NoError(t, err)
	require.Equal(t, bytes.Count(text, []byte("- alert:")), bytes.Count(moved, []byte("runbook_url: https://wiki.example.com/alerts#unstale")))
}

func TestAMistypedSettingIsRefused(t *testing.T) {
	output, err := helm(t, "workers: {restrictSecret: true}")
	require.Error(t, err)
	require.Contains(t, string(output), "restrictSecret")

	_, err = controllers.ParseWorkerSettings("restrictSecret: true")
	require.ErrorContains(t, err, `unknown field "restrictSecret"`)
	_, err = controllers.ParseWorkerSettings("podLabels: {team: two words}")
	require.ErrorContains(t, err, "podLabels")
}
