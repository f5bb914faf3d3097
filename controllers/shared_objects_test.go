package controllers

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

func TestASharedSourceBecomesARelay(t *testing.T) {
	n := newTenant(t).runOperator(`{image: one, restrictSecrets: true, maxReplicas: 1, maxResources: {memory: 64Mi},
		imagePullSecrets: [{name: pull}], nodeSelector: {pool: cache}, podLabels: {team: a}}`)
	n.share()
	n.editSource(`{mysql: {tls: {ca: {configMapRef: {name: ca}}}}, grants: [{databases: [shop], tokenSecretRef: {name: outside}}],
		relay: {resources: {limits: {memory: 1Gi}}}}`)
	source, deployment := n.source(), n.relays()
	require.EqualValues(t, 2, *deployment.Spec.Replicas, "the caps are for tenants")
	require.Zero(t, deployment.Spec.Strategy.RollingUpdate.MaxUnavailable.IntValue())

	pod := n.runRelay(leading(2)) // the namespace enforces the restricted level
	container := pod.Spec.Containers[0]
	require.Equal(t, "relay --config /etc/unstale --listen :8080 --serve :8443", strings.Join(container.Args, " "))
	require.Equal(t, "1Gi", container.Resources.Limits.Memory().String())
	require.False(t, *pod.Spec.AutomountServiceAccountToken)
	require.Equal(t, "pull", pod.Spec.ImagePullSecrets[0].Name)
	require.Equal(t, "cache", pod.Spec.NodeSelector["pool"])
	require.Subset(t, pod.Labels, map[string]string{"team": "a", labelName: "unstale", labelSharedSource: "main"})
	require.NotContains(t, string(toJSON(deployment)), `"`+labelPolicy+`"`)

	loaded, err := workerpolicy.LoadMountedShared(n.mountedAssignment(deployment))
	require.NoError(t, err)
	require.Empty(t, loaded.Spec.Grants)
	require.True(t, loaded.RestrictsSecrets())
	require.Equal(t, []string{"secrets/" + loaded.Spec.CertSecretRef.Name, "secrets/outside", "secrets/replication", "configmaps/ca"}, optionalMounts(pod.Spec))

	service := await(n, "main-relay", "exists", exists[*corev1.Service])
	budget := await(n, "main-relay", "exists", exists[*policyv1.PodDisruptionBudget])
	require.Equal(t, deployment.Spec.Selector.MatchLabels, service.Spec.Selector)
	require.Equal(t, deployment.Spec.Selector, budget.Spec.Selector)
	published := await(n, "main-relay", "exists", exists[*corev1.ConfigMap])
	require.NotContains(t, string(toJSON(published)), "PRIVATE")
	for _, object := range []client.Object{deployment, service, budget, published, n.awaitSecret(published.Data[corev1.TLSCertKey])} {
		require.True(t, metav1.IsControlledBy(object, source), kindOf(object))
	}

	require.NoError(t, n.patch(service.DeepCopy(), "spec: {type: NodePort, sessionAffinity: ClientIP, selector: {other: pods}}"))
	await(n, service.Name, "is repaired", func(s *corev1.Service) bool { return workerpolicy.Digest(s.Spec) == workerpolicy.Digest(service.Spec) })
	require.NoError(t, n.patch(deployment.DeepCopy(), "spec: {replicas: 0}"))
	await(n, deployment.Name, "is repaired", func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 2 })

	n.awaitSource(v1alpha1.ConditionDegraded, v1alpha1.ReasonNoStandby)
	n.stopOperator()
	require.NoError(t, n.patch(pod.DeepCopy(), "metadata: {annotations: {"+annotationRefreshed+": '"+workerpolicy.Digest(published.Data)+"'}}"))
	before := n.writes.Load()
	n.runOperator(`{image: one, restrictSecrets: true, imagePullSecrets: [{name: pull}], nodeSelector: {pool: cache}, podLabels: {team: a}}`)
	pod.awaitPolls(5)
	require.Equal(t, before+1, n.writes.Load(), "a restart writes nothing but the dry run that looks for the Secret")
}

func TestEveryNameGetsAService(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	for _, name := range []string{"db.eu", "1st", strings.Repeat("a", 253)} {
		require.NoError(t, n.Admin.Create(t.Context(), n.sampleSource(name)))
		source := await(n, name, "exists", exists[*v1alpha1.SharedSource])
		await(n, relayName(source), "exists", exists[*corev1.Service])
		await(n, relayName(source), "exists", exists[*appsv1.Deployment])
	}
}

func TestMembersCanVerifyTheCertificateAndDeletingItsSecretRotatesIt(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	n.share()
	n.createMember("shop", map[string]any{"name": "main"})
	verified := func(route *workerpolicy.RelayRoute) *corev1.Secret {
		secret := n.awaitSecret(route.Certificate)
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		require.NoError(t, err)
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM([]byte(route.Certificate)))
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: route.ServerName, CurrentTime: time.Now().AddDate(50, 0, 0)})
		require.NoError(t, err)
		await(n, "main-relay", "mounts "+secret.Name, func(d *appsv1.Deployment) bool {
			return optionalMounts(d.Spec.Template.Spec)[0] == "secrets/"+secret.Name
		})
		return secret
	}
	first := n.awaitRoute("shop", "has a route", exists)
	require.NoError(t, n.Admin.Delete(t.Context(), verified(first)))

	n.runOperator("image: one") // which spares the test the minute until the next look
	second := n.awaitRoute("shop", "has another certificate", func(route *workerpolicy.RelayRoute) bool { return route.Certificate != first.Certificate })
	verified(second)
	var secrets corev1.SecretList
	require.NoError(t, n.Admin.List(t.Context(), &secrets, client.InNamespace(n.namespace)))
	require.Len(t, secrets.Items, 1)

	n.editSource("{certSecretRef: {name: own}}")
	n.awaitRoute("shop", "trusts its own authorities", func(route *workerpolicy.RelayRoute) bool { return route.Certificate == "" && !route.PlainText })
	require.Equal(t, []string{"secrets/own", "secrets/replication"}, optionalMounts(n.relays().Spec.Template.Spec))
	n.editSource("{certSecretRef: null, plainText: true}")
	n.awaitRoute("shop", "has no TLS", func(route *workerpolicy.RelayRoute) bool { return route.Certificate == "" && route.PlainText })
	require.Equal(t, []string{"secrets/replication"}, optionalMounts(n.relays().Spec.Template.Spec))
}

func TestAFullQuotaOfSecretsHoldsUpOnlyARelayThatHasNone(t *testing.T) {
	n := newTenant(t)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: "secrets"}}
	require.NoError(t, n.Admin.Create(t.Context(), quota))
	allow := func(count string) {
		require.NoError(t, n.patch(quota, "spec: {hard: {secrets: "+count+"}}"))
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceSecrets: {}}}
		require.NoError(t, n.Admin.Status().Update(t.Context(), quota))
	}
	allow("0")
	n.runOperator("image: one").share()
	_, message := n.awaitSource(v1alpha1.ConditionStalled, v1alpha1.ReasonObjectRefused)
	require.Contains(t, message, "quota")
	require.NotContains(t, await(n, "main-relay", "exists", exists[*corev1.ConfigMap]).Data, corev1.TLSCertKey, "no member gets a certificate that has no key")

	allow("1")
	n.relays()
	n.runOperator("image: two")
	await(n, "main-relay", "is upgraded", func(d *appsv1.Deployment) bool { return d.Spec.Template.Spec.Containers[0].Image == "two" })
}
