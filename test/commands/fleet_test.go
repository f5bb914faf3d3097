package commands

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func TestStatusOfAllNamespacesPutsTheWorstFirst(t *testing.T) {
	t.Parallel()
	s, api := newShop(t), kubebed.Start(t)
	s.env = []string{"KUBECONFIG=" + s.write(api.Kubeconfig(t, "ann"))}
	refusal := s.run(failed, "status", "-A")
	require.Contains(t, refusal, `{apiGroups: ["unstale.dev"], resources: [cacheconsistencypolicies], verbs: [list]}`)
	ann := metav1.ObjectMeta{Name: "ann"}
	require.NoError(t, api.Admin.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: ann, Rules: rulesIn(t, refusal)}))
	require.NoError(t, api.Admin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: ann, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: ann.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: ann.Name}},
	}))
	testbed.Eventually(t, "the rule holds", func() bool { return strings.Contains(s.try("status", "-A"), "this cluster has no policy") })
	require.Contains(t, s.run(failed, "status", "-A", "shop"), "leave out")

	condition := func(kind string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
	}
	ready, fresh := condition("Ready", "True", "Streaming", ""), condition("Fresh", "True", "AsExpected", "")
	notFresh := condition("Fresh", "False", "Retrying", "one\n\ttwo \x1b[2J\u009b\u202e"+strings.Repeat("é", 500))
	status := func(staleness time.Duration, conditions ...metav1.Condition) *v1alpha1.PolicyStatus {
		status := &v1alpha1.PolicyStatus{ObservedGeneration: 1, ObservedAt: new(metav1.Now()), Conditions: conditions}
		if staleness >= 0 {
			status.Staleness = &metav1.Duration{Duration: staleness}
		}
		return status
	}
	forsaken, dry := status(0, ready, fresh), status(0, ready, fresh)
	forsaken.ObservedAt.Time, dry.DryRun = time.Now().Add(-time.Hour), true
	// The names sort the other way round, and lie beyond the first page.
	fleet := []struct {
		name, line string
		status     *v1alpha1.PolicyStatus
	}{
		{"z-podless", "NotReady unknown unknown - - ObjectRefused: no pods", status(-1, condition("Ready", "False", "ObjectRefused", "no pods"))},
		{"y-forsaken", "Unknown unknown", forsaken},
		{"y-older-release", "Unknown unknown", status(-1, ready)},
		{"y-unseen", "Unknown unknown", nil},
		{"y-unsure", "Unknown unknown", status(-1, ready, notFresh)},
		{"x-stalest", `Stale 1h0m0s unknown - - Retrying: one two \x1b[2J\u009b\u202eéé`, status(time.Hour, ready, notFresh)},
		{"w-stale", "Stale 9s", status(9*time.Second, ready, notFresh)},
		{"v-suspended", "Suspended unknown", status(-1, condition("Ready", "False", "Suspended", ""))},
		{"u-degraded", "Degraded 0s", status(0, ready, fresh, condition("Degraded", "True", "QueueEvictable", ""))},
		{"t-dry", "DryRun 0s", dry},
	}
	const well = 101
	var creating errgroup.Group
	creating.SetLimit(8)
	create := func(namespace, name string, status *v1alpha1.PolicyStatus) {
		creating.Go(func() error {
			policy := &v1alpha1.CacheConsistencyPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: *s.spec.DeepCopy()}
			if err := api.Admin.Create(t.Context(), policy); err != nil || status == nil {
				return err
			}
			policy.Status = *status
			return api.Admin.Status().Update(t.Context(), policy)
		})
	}
	require.NoError(t, api.Admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
	for i := range well {
		create("default", fmt.Sprint("well-", i), status(0, ready, fresh))
	}
	require.NoError(t, creating.Wait())
	require.Equal(t, 1+well, strings.Count(s.run(fine, "status", "-A"), "\n"))
	for _, policy := range fleet {
		create("team", policy.name, policy.status)
	}
	require.NoError(t, creating.Wait())

	screen, encoded := s.run(badNews, "status", "-A"), s.run(badNews, "status", "-A", "-o", "json")
	require.False(t, strings.ContainsAny(screen+encoded, "\x1b\u009b\u202e"))
	lines := strings.Split(strings.TrimSpace(screen), "\n")[1:]
	reports := runJSON[[]struct {
		Name, State string
		Status      v1alpha1.PolicyStatus
	}](s, badNews, "status", "-A")
	require.Len(t, lines, len(fleet)+well)
	require.Len(t, reports, len(lines))
	for i, policy := range fleet {
		require.Contains(t, squeezed(lines[i]), "team "+policy.name+" "+policy.line)
		require.Less(t, len([]rune(lines[i])), 220)
		require.Equal(t, "team/"+policy.name+" "+strings.Fields(policy.line)[0], reports[i].Name+" "+reports[i].State)
	}
	require.Equal(t, notFresh.Message, reports[5].Status.Conditions[1].Message)
	require.Equal(t, "default well-0 Fresh 0s unknown - -", squeezed(lines[len(fleet)]))
}
