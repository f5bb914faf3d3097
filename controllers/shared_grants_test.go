package controllers

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

func TestGrantsReachTheRelayWithoutARollout(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.share()
	before, pod := n.relays(), n.runRelay(leading(1))
	awaitNamespaces := func(want ...string) {
		t.Helper()
		access := n.awaitAccess("grants the namespaces", func(access workerpolicy.Access) bool {
			return len(access.Grants) == 1 && slices.Equal(access.Grants[0].Namespaces, want)
		})
		require.Equal(t, n.source().Generation, access.Generation)
		require.Nil(t, access.Grants[0].NamespaceSelector)
		require.Contains(t, string(access.Keys), `"kid"`)
	}
	awaitRefresh := func() {
		t.Helper()
		last := await(n, pod.Name, "exists", exists[*corev1.Pod]).Annotations[annotationRefreshed]
		await(n, pod.Name, "is refreshed", func(p *corev1.Pod) bool { return p.Annotations[annotationRefreshed] != last })
	}

	n.editSource("{grants: [{databases: [shop], namespaces: [named], namespaceSelector: {matchLabels: {of: " + n.namespace + "}}}]}")
	awaitNamespaces("named")
	chosen := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "chosen-", Labels: map[string]string{"of": n.namespace}}}
	require.NoError(t, n.Admin.Create(t.Context(), chosen))
	awaitNamespaces("named", chosen.Name)
	require.NoError(t, n.patch(chosen, "metadata: {labels: null}"))
	awaitNamespaces("named")
	awaitRefresh()
	awaitRefresh() // in case the kubelet lacked the change at the first

	// Nothing that is wrong with an edit keeps what it withdraws in force.
	n.editSource(`{relay: {resources: {limits: {memory: 0}}},
		grants: [{databases: [shop], namespaces: [other], namespaceSelector: {matchExpressions: [{key: of, operator: Resembles}]}}]}`)
	awaitNamespaces("other")
	_, message := n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonGrantIncomplete)
	require.Contains(t, message, "spec.grants[0].namespaceSelector")
	_, message = n.awaitSource(v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidPolicy)
	require.Contains(t, message, "spec.relay.resources.limits.memory")

	n.editSource("{relay: null}")
	require.Equal(t, before.Generation, n.relays().Generation)
}

func TestGrantsThatDoNotFitLoseTheNewestNamespaces(t *testing.T) {
	grants := []v1alpha1.Grant{{Databases: []string{"a"}, Namespaces: []string{"old"}}, {Databases: []string{"b"}, NamespaceSelector: &metav1.LabelSelector{}}}
	namespaces := []metav1.PartialObjectMetadata{
		{ObjectMeta: metav1.ObjectMeta{Name: "new", CreationTimestamp: metav1.NewTime(time.Unix(2, 0))}},
		{ObjectMeta: metav1.ObjectMeta{Name: "old", CreationTimestamp: metav1.NewTime(time.Unix(1, 0))}},
	}
	var outcomes []string
	for room := 2; room < 200; room++ {
		resolved, trouble := resolveAmong(namespaces, grants, room)
		outcome := string(toJSON(append([]v1alpha1.Grant{}, resolved...)))
		require.LessOrEqual(t, len(outcome), room)
		if trouble != nil {
			outcome += " " + trouble.Reason
		}
		outcomes = append(outcomes, outcome)
	}
	const first = `{"databases":["a"],"namespaces":["old"]}`
	require.Equal(t, []string{
		`[] GrantIncomplete`,
		`[` + first + `] GrantIncomplete`,
		`[` + first + `,{"databases":["b"]}] GrantIncomplete`,
		`[` + first + `,{"databases":["b"],"namespaces":["old"]}] GrantIncomplete`,
		`[` + first + `,{"databases":["b"],"namespaces":["old","new"]}]`,
	}, slices.Compact(outcomes))
}
