package compat

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

// The policy's status is left out of what is loaded, so the ConfigMap alone says that it has started.
func TestTheOperatorTakesOverWhatTheReleaseMade(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		server, ctx := startKubernetes(t), t.Context()
		policy := kubebed.Objects(t, strings.NewReader(testbed.ReadFile(t, r.path(standalone, "policy.yaml"))))[0]
		require.NoError(t, server.Admin.Create(ctx, policy))
		made := kubebed.Objects(t, strings.NewReader(strings.ReplaceAll(testbed.ReadFile(t, r.path("objects.yaml")), "POLICY-UID", string(policy.GetUID()))))
		for _, child := range made {
			require.NoError(t, server.Admin.Create(ctx, child))
		}

		serves := startOperator(t, server, testbed.Binary(t), "unstale:today")
		var deployments appsv1.DeploymentList
		testbed.Eventually(t, "the release's Deployments have the new image", func() bool {
			require.NoError(t, server.Admin.List(ctx, &deployments, client.InNamespace("shop")))
			upgraded := true
			for _, deployment := range deployments.Items {
				upgraded = upgraded && deployment.Spec.Template.Spec.Containers[0].Image == "unstale:today"
			}
			return upgraded
		})
		var configMaps corev1.ConfigMapList
		require.NoError(t, server.Admin.List(ctx, &configMaps, client.InNamespace("shop")))
		require.Len(t, configMaps.Items, 1)
		assert.Contains(t, configMaps.Items[0].Data, "_started")
		assert.Len(t, deployments.Items, len(made)-1)
		awaitFacts(t, r.facts(t, "operator.txt"), serves)
	})
}

func startKubernetes(t *testing.T) *kubebed.APIServer {
	server := kubebed.Start(t)
	require.NoError(t, server.Admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}))
	return server
}

// startOperator returns a description of what the operator serves.
func startOperator(t *testing.T, server *kubebed.APIServer, binary, image string) func() facts {
	text, err := server.Operator.KubeConfig()
	require.NoError(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	write(t, kubeconfig, string(text))
	metrics, health := testbed.FreeAddress(t), testbed.FreeAddress(t)
	testbed.StartProcess(t, "env", "KUBECONFIG="+kubeconfig, binary, "operator",
		"--metrics-listen", metrics, "--health-listen", health, "--worker-settings", "image: "+image)
	return func() facts {
		return append(served(t, "--metrics-listen", metrics), served(t, "--health-listen", health)...)
	}
}
