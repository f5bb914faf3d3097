package commands

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func TestStatusFindsTheRunningProcess(t *testing.T) {
	s := newShop(t)
	s.fill("product:%d", 1, 3)
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	await := s.start("status", "-f", unstale.File, "--watch")
	s.sql("UPDATE product SET price = 1 WHERE id <= 4")
	await("product 4 4 4 75%")
	s.sql("TRUNCATE product")
	await("product Finished [####################] 100%")
	require.True(t, runJSON[[]struct{ Healthy bool }](s, fine, "status", "--address", unstale.Address)[0].Healthy)

	s.redis.Stop(t)
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTargetUnreachable)
	require.Contains(t, s.run(badNews, "status", "-f", unstale.File), "TargetUnreachable")
	unstale.Kill(t)
	require.Contains(t, s.run(failed, "status", "-f", unstale.File), "found no unstale run")
}

func TestCommandsTakeAPolicyByNameWithTheUsersRights(t *testing.T) {
	s, api := newShop(t), kubebed.Start(t)
	s.fill("product:%d", 1, 3)
	const namespace = "team"
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	policy := &v1alpha1.CacheConsistencyPolicy{ObjectMeta: named("shop"), Spec: s.spec}
	role := &rbacv1.Role{ObjectMeta: named("person"), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"unstale.dev"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}},
	}}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, policy, role,
		&corev1.Secret{ObjectMeta: named("mysql"), Data: s.secrets.Secrets["mysql"]},
		&rbacv1.RoleBinding{
			ObjectMeta: named("person"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ann"}},
		},
	} {
		require.NoError(t, api.Admin.Create(t.Context(), object))
	}

	// From here on, every command is kubectl's plugin.
	plugins := t.TempDir()
	for _, name := range []string{"kubectl-unstale", "kubectl_complete-unstale"} {
		require.NoError(t, os.Symlink(s.binary, filepath.Join(plugins, name)))
	}
	s.binary, s.env = testbed.Tool(t, "kubernetes", "kubectl"), []string{"PATH=" + plugins, "KUBECONFIG=" + s.write(api.Kubeconfig(t, "ann"))}
	run := func(code int, args ...string) string {
		return squeezed(s.run(code, append(append([]string{"unstale"}, args...), "-n", namespace)...))
	}
	require.Contains(t, run(fine, "check", "--help"), "kubectl unstale check -f shop.yaml")
	require.Contains(t, s.run(fine, "__complete", "unstale", "check", "-n", namespace, ""), "shop\n")
	require.Contains(t, run(failed, "check", "shop", "--context", "elsewhere"), "elsewhere")
	require.Contains(t, run(badNews, "status"), "Policy team/shop Outdated")
	require.Contains(t, run(badNews, "check", "shop"), `cannot read Secret "mysql"`)

	role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}})
	require.NoError(t, api.Admin.Update(t.Context(), role))
	policy.Status = v1alpha1.PolicyStatus{ObservedGeneration: policy.Generation, Conditions: []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Streaming", Message: "\x1b[2J", LastTransitionTime: metav1.Now()},
	}}
	policy.Status.Audit = []v1alpha1.AuditStatus{{Rule: "product", Checked: 900, Stale: 2}}
	policy.Status.WarmUps = []v1alpha1.WarmUpStatus{{Rule: "product", State: v1alpha1.WarmUpRunning, StartedAt: metav1.Now(), Percent: 25, Rows: 70, Stored: 60}}
	require.NoError(t, api.Admin.Status().Update(t.Context(), policy))
	screen := run(fine, "status", "shop")
	for _, line := range []string{`Ready Streaming: \x1b[2J Lag unknown`, "product 900 2 0 -", "product Running [#####...............] 25% 70 60"} {
		require.Contains(t, screen, line)
	}
	require.Contains(t, run(fine, "check", "shop"), "0 errors")
	require.Contains(t, run(fine, "explain", "shop", "product", "2"), "product:2 cached")
	require.Contains(t, run(fine, "dead-letters", "list", "shop"), "No dead letters")
	proposed := run(fine, "init", "shop")
	require.Contains(t, proposed, `"product:#{id}" # explains 3`)
	require.NotContains(t, proposed, testbed.Password)

	policy.Status.ObservedAt = &metav1.Time{Time: time.Now().Add(-time.Hour)}
	require.NoError(t, api.Admin.Status().Update(t.Context(), policy))
	require.Contains(t, run(badNews, "status", "shop"), "Outdated")
}
