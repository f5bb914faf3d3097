package commands

import (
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

func TestWaitReturnsBehindEveryEarlierChange(t *testing.T) {
	s := newShop(t)
	s.spec.MaxStaleness = &metav1.Duration{Duration: 2 * time.Second}
	s.spec.Strategy.MaxDeletesPerSecond = 50 // so that a wait which came early would find keys
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	for _, change := range []string{"UPDATE product SET price = 1", "TRUNCATE product"} {
		s.fill("product:%d", 1, 50)
		s.sql(change)
		s.run(fine, "wait", "-f", unstale.File)
		require.Empty(t, s.redis.Client.Keys(t.Context(), "product:*").Val(), change)
	}
	s.sql("INSERT INTO product (id) VALUES (1)")
	unstale.AwaitSettled(t, s.mysql)
	s.fill("product:%d", 1, 1)
	s.redis.Do(t, "SAVE")
	s.sql("DELETE FROM product")
	unstale.AwaitSettled(t, s.mysql)
	s.redis.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	s.run(fine, "wait", "-f", unstale.File)
	require.Zero(t, s.redis.Client.Exists(t.Context(), "product:1").Val(), "a delete that Redis has lost is waited for")
	testbed.Eventually(t, "status --fresh is content", func() bool { return s.command("status", "--fresh", "-f", unstale.File).Run() == nil })

	metadata := metav1.ObjectMeta{Name: "test", Annotations: map[string]string{v1alpha1.AnnotationPauseSweeps: "true", v1alpha1.AnnotationSweep: "1"}}
	unstale.Rewrite(t, testbed.NamedPolicyYAML(t, metadata, s.spec, s.secrets))
	unstale.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonSweepPaused)
	require.Contains(t, s.run(badNews, "wait", "--address", unstale.Address, "--timeout", "1s"), `rule "product": a sweep is paused`)
	require.Contains(t, squeezed(s.run(badNews, "status", "--fresh", "-f", unstale.File)), `Not fresh SweepPaused: keys of rule "product"`)

	unstale.Kill(t)
	report := runJSON[struct{ WaitsFor []string }](s, badNews, "wait", "-f", unstale.File, "--timeout", "300ms")
	require.Contains(t, report.WaitsFor[0], "found no unstale run")
	require.Contains(t, s.run(failed, "wait", "-f", unstale.File+".typo"), "no such file")
	require.Contains(t, s.run(failed, "wait"), "name the policy")
}

// The test plays the operator and the syncer. test/e2e has the real ones.
func TestWaitOnAClusterGoesByTheEchoOfItsAnnotation(t *testing.T) {
	s, api := newShop(t), kubebed.Start(t)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "team", Name: name} }
	policy := &v1alpha1.CacheConsistencyPolicy{ObjectMeta: named("shop"), Spec: s.spec}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}, policy,
		&rbacv1.Role{ObjectMeta: named("person"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"unstale.dev"}, Resources: []string{"*"}, Verbs: []string{"get", "patch"}},
		}},
		&rbacv1.RoleBinding{ObjectMeta: named("person"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "person"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ann"}}},
	} {
		require.NoError(t, api.Admin.Create(t.Context(), object))
	}
	s.env = []string{"KUBECONFIG=" + s.write(api.Kubeconfig(t, "ann"))}
	asked := func() string {
		require.NoError(t, api.Admin.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
		return policy.Annotations[v1alpha1.AnnotationWait]
	}
	echo := func(value string) {
		policy.Status = v1alpha1.PolicyStatus{
			HandledRequests: map[string]string{v1alpha1.AnnotationWait: value}, Rules: []v1alpha1.RuleStatus{{Name: "product", Message: "a lookup waits"}},
		}
		require.NoError(t, api.Admin.Status().Update(t.Context(), policy))
	}

	require.Contains(t, s.run(badNews, "wait", "shop", "-n", "team", "--timeout", "2s"), "check that the operator runs")
	echo(asked())
	require.Contains(t, s.run(badNews, "wait", "shop", "-n", "team", "--timeout", "2s"), `rule "product": a lookup waits`, "an earlier echo does not count")

	earlier, waiting := asked(), s.command("wait", "shop", "-n", "team")
	require.NoError(t, waiting.Start())
	testbed.Eventually(t, "the annotation is set", func() bool { return asked() != earlier })
	echo(asked())
	require.NoError(t, waiting.Wait())
}
