package commands

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

// cluster has the shop's policy, a real API server and the real operator. The test starts the pods, as processes.
type cluster struct {
	*shop

	api    *kubebed.APIServer
	node   string
	stored *v1alpha1.CacheConsistencyPolicy
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

func newCluster(s *shop) *cluster {
	c := &cluster{shop: s, api: kubebed.Start(s.T), stored: &v1alpha1.CacheConsistencyPolicy{ObjectMeta: named("shop"), Spec: s.spec}}
	c.node = c.api.StartNode(s.T)
	kubeconfig, err := c.api.Operator.KubeConfig()
	require.NoError(s, err)
	testbed.StartProcess(s.T, "env", "KUBECONFIG="+s.write(string(kubeconfig)), s.binary, "operator",
		"--metrics-listen", "0", "--health-listen", "0", "--worker-settings", "image: unstale")
	c.create(c.stored, &corev1.Secret{ObjectMeta: named("mysql"), Data: s.secrets.Secrets["mysql"]})
	return c
}

func (c *cluster) create(objects ...client.Object) {
	for _, object := range objects {
		require.NoError(c, c.api.Admin.Create(c.Context(), object))
	}
}

func (c *cluster) edit(change func(*v1alpha1.PolicySpec)) {
	before := c.stored.DeepCopy()
	change(&c.stored.Spec)
	require.NoError(c, c.api.Admin.Patch(c.Context(), c.stored, client.MergeFrom(before)))
}

// user returns the shop as a person runs commands on it who has just these rules.
func (c *cluster) user(name string, rules ...rbacv1.PolicyRule) *shop {
	c.create(&rbacv1.Role{ObjectMeta: named(name), Rules: rules}, &rbacv1.RoleBinding{
		ObjectMeta: named(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
	})
	s := *c.shop
	s.env = []string{"KUBECONFIG=" + s.write(c.api.Kubeconfig(c.T, name)), "TZ=Asia/Kolkata"}
	testbed.Eventually(c.T, "the role holds", func() bool { return !strings.Contains(s.try("status", "shop"), "forbidden") })
	return &s
}

func may(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// template returns the syncer's Deployment, once it has the present spec.
func (c *cluster) template() *appsv1.Deployment {
	deployment := &appsv1.Deployment{ObjectMeta: named("shop-syncer")}
	testbed.Eventually(c.T, "the operator has written the Deployment", func() bool {
		return c.api.Admin.Get(c.Context(), client.ObjectKeyFromObject(deployment), deployment) == nil &&
			strings.HasSuffix(deployment.Spec.Template.Annotations["unstale.dev/generation"], fmt.Sprint("/", c.stored.Generation))
	})
	deployment.Spec.Template.Spec.NodeName = c.node
	return deployment
}

// addPod makes a syncer's pod of the present spec, whose open port is at the address.
func (c *cluster) addPod(address string) (remove func()) {
	listening, err := net.ResolveTCPAddr("tcp", address)
	require.NoError(c, err)
	pod, err := c.api.RunPod(c.Context(), c.template(), listening)
	require.NoError(c, err)
	return func() { require.NoError(c, c.api.Admin.Delete(c.Context(), pod, client.GracePeriodSeconds(0))) }
}

func (c *cluster) startSyncer() (syncer *testbed.Unstale, remove func()) {
	dir := c.TempDir()
	files := map[string][]byte{
		filepath.Join(policy.AssignmentDir, policy.AssignmentFile): []byte(c.template().Spec.Template.Annotations["unstale.dev/assignment"]),
	}
	for name, secret := range c.secrets.Secrets {
		for key, value := range secret {
			files[filepath.Join(policy.SecretsDir, name, key)] = value
		}
	}
	for name, content := range files {
		require.NoError(c, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(c, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	syncer = &testbed.Unstale{Address: testbed.FreeAddress(c.T)}
	syncer.Process = testbed.StartProcess(c.T, c.binary, "syncer", "--config", dir, "--listen", syncer.Address)
	testbed.Eventually(c.T, "the syncer answers", func() bool { _, err := syncer.TryStatus(); return err == nil })
	return syncer, c.addPod(syncer.Address)
}
