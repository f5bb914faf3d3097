package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
	"github.com/unstale/unstale/test/testbed/manual"
)

// emptyCluster returns a bash that runs as the administrator of an API server on which unstale is not installed.
func emptyCluster(t *testing.T, dir string) (bash func(script string) string) {
	server, kubeconfig := kubebed.Start(t), filepath.Join(dir, "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(server.Kubeconfig(t, "reader")), 0o600))
	require.NoError(t, server.Admin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "reader"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "reader"}},
	}))
	path := filepath.Dir(testbed.Tool(t, "helm", "helm")) + ":" + filepath.Dir(testbed.Tool(t, "kubernetes", "kubectl")) + ":" + os.Getenv("PATH")
	run := func(script string) ([]byte, error) {
		command := exec.Command("bash", "-ec", script)
		command.Dir, command.Env = dir, append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+dir, "PATH="+path)
		return command.CombinedOutput()
	}
	bash = func(script string) string {
		output, err := run(script)
		require.NoError(t, err, "%s%s", script, output)
		return string(output)
	}
	testbed.Eventually(t, "the binding is in force", func() bool { _, err := run("kubectl get crd"); return err == nil })
	// Helm refuses to take over what the testbed has installed.
	bash("kubectl delete crd --all; kubectl delete -f " + kubebed.Path("config/rbac/operator-rbac.yaml"))
	return bash
}

func TestTheGuideGivesTheOutputThatItShows(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir+"/charts", os.DirFS(kubebed.Path("charts"))))
	bash := emptyCluster(t, dir)
	var output string
	for _, block := range manual.Blocks(t, kubebed.Path("docs/guides/install.md")) {
		switch block.Language {
		case "yaml":
			require.NoError(t, os.WriteFile(filepath.Join(dir, strings.TrimPrefix(block.Option, "file=")), []byte(block.Text), 0o600))
		case "sh":
			if strings.Contains(block.Text, "rollout status") {
				// No controller runs here, and no kubelet. The tests of make e2e start the chart's real pods.
				bash(`kubectl -n unstale-system patch deployment unstale-operator --subresource status --patch \
					'status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}'`)
			}
			output = bash(block.Text)
		default:
			require.True(t, manual.Step{Shown: block.Text}.Fits(output), "the page shows:\n%sThe output is:\n%s", block.Text, output)
		}
	}
	require.NotEmpty(t, output)
}
