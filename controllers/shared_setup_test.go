package controllers

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

const operatorAccount = "system:serviceaccount:unstale-system:unstale-operator"

func (n *tenant) can(user, verb, group, resource string) bool {
	resource, subresource, _ := strings.Cut(resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: n.namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource},
	}}
	require.NoError(n, n.Admin.Create(n.Context(), review))
	return review.Status.Allowed
}

func readManifest(t *testing.T, file string) *bytes.Reader {
	text, err := os.ReadFile(kubebed.Path(file))
	require.NoError(t, err)
	return bytes.NewReader(text)
}

func TestWhoMayWriteASharedSource(t *testing.T) {
	n := newTenant(t)
	// No controller aggregates roles here, so the tenant is bound to each that would be.
	for _, object := range kubebed.Objects(t, readManifest(t, "config/rbac/tenant-rbac.yaml")) {
		var role rbacv1.ClusterRole
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		user := "platform"
		if strings.Contains(string(toJSON(role.Labels)), "aggregate-to-") {
			user = "tenant"
		}
		require.NoError(t, client.IgnoreAlreadyExists(n.Admin.Create(t.Context(), &role)))
		require.NoError(t, n.Admin.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: role.Name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		}))
	}
	group := v1alpha1.GroupVersion.Group
	testbed.Eventually(t, "the roles hold", func() bool {
		return n.can("tenant", "create", group, "cacheconsistencypolicies") && n.can("tenant", "get", group, "sharedsources") &&
			n.can("platform", "create", group, "sharedsources")
	})
	for _, verb := range []string{"create", "update", "patch", "delete", "deletecollection"} {
		require.False(t, n.can("tenant", verb, group, "sharedsources"), verb)
		require.False(t, n.can("tenant", verb, group, "sharedsources/status"), verb)
		require.False(t, n.can(operatorAccount, verb, group, "sharedsources"), verb)
	}
	for _, verb := range []string{"get", "list", "watch", "update", "patch", "delete"} {
		require.False(t, n.can(operatorAccount, verb, "", "secrets"), verb)
	}
}

func TestAnOperatorThatLacksSomethingSaysWhat(t *testing.T) {
	t.Parallel()
	n := tenantOf(t, kubebed.Start(t))
	crd := kubebed.Objects(t, readManifest(t, "config/crd/unstale.dev_sharedsources.yaml"))[0]
	require.NoError(t, n.Admin.Delete(t.Context(), crd))
	testbed.Eventually(t, "the CRD is gone", func() bool {
		return apierrors.IsNotFound(n.Admin.Get(t.Context(), client.ObjectKeyFromObject(crd), crd.DeepCopy()))
	})
	roles, err := exec.Command(testbed.Tool(t, "helm", "helm"), "template", "unstale", kubebed.Path("charts/unstale"), "--namespace=unstale-system",
		"--set=namespaces={"+n.namespace+"}", "--show-only=templates/operator-rbac.yaml").Output()
	require.NoError(t, err)
	for _, object := range kubebed.Objects(t, bytes.NewReader(roles)) {
		require.NoError(t, client.IgnoreAlreadyExists(n.Admin.Create(t.Context(), object)))
	}
	require.NoError(t, n.Admin.Delete(t.Context(), &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "unstale-operator"}}))
	testbed.Eventually(t, "only the Roles hold", func() bool { return !n.can(operatorAccount, "list", "", "namespaces") })

	n.runOperator("image: one").ready("plain")
	n.createMember("shop", map[string]any{"name": "main"})
	_, message := n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonSharedSourceMissing)
	require.Contains(t, message, "no CRD")

	require.NoError(t, n.Admin.Create(t.Context(), crd))
	testbed.Eventually(t, "the CRD is served", func() bool { return n.Admin.Create(t.Context(), n.sampleSource("main")) == nil })
	n.awaitRoute("shop", "has a route, with no restart", exists)

	// The test's operator is not in the group of service accounts, which may read the keys.
	leader := n.runRelay(leading(1))
	_, message = n.awaitSource(v1alpha1.ConditionStalled, v1alpha1.ReasonSigningKeysMissing)
	require.Contains(t, message, "can admit no namespace")
	discovery := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "discovery"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:service-account-issuer-discovery"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorAccount}},
	}
	require.NoError(t, n.Admin.Create(t.Context(), discovery))
	n.runOperator("image: one").awaitSource(v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	_, message = n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonGrantIncomplete)
	require.Contains(t, message, "spec.grants[1].namespaceSelector matches nothing, as the operator may not list namespaces")
	before := n.awaitAccess("still grants by name", func(access workerpolicy.Access) bool {
		return slices.Equal(access.Grants[0].Namespaces, []string{"shop"})
	})

	require.NoError(t, n.Admin.Delete(t.Context(), discovery))
	testbed.Eventually(t, "the keys are withheld", func() bool {
		_, err := kubernetes.NewForConfigOrDie(n.Operator.Config()).RESTClient().Get().AbsPath(keysPath).DoRaw(t.Context())
		return apierrors.IsForbidden(err)
	})
	n.runOperator("image: one").editSource("{grants: [{databases: [shop], namespaces: [shop]}]}")
	leader.serve(answering(leading(2)))
	n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonSigningKeysMissing)
	require.Equal(t, before.Keys, n.awaitAccess("is current", func(access workerpolicy.Access) bool { return access.Generation == 2 }).Keys)

	// The Role of a release that had no SharedSource.
	role := await(n, "unstale-operator", "exists", exists[*rbacv1.Role])
	role.Rules[0].Resources = []string{"cacheconsistencypolicies"}
	require.NoError(t, n.Admin.Update(t.Context(), role))
	testbed.Eventually(t, "the right is gone", func() bool { return !n.can(operatorAccount, "list", v1alpha1.GroupVersion.Group, "sharedsources") })
	n.runOperator("image: one").ready("another")
	_, message = n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonSharedSourceMissing)
	require.Contains(t, message, "lacks the rights")
}
