//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAPlatformsInstall(t *testing.T) {
	system, n, s := newNamespace(t, operatorHome), newNamespace(t, "unstale-e2e-tenant"), startShop(t)
	s.grant("product:*")
	const bystander = 2
	s.cache(bystander)
	install := func(image string, args ...string) {
		t.Helper()
		system.installChart("charts/unstale", image, append(args, "--set", "workers.restrictSecrets=true")...)
	}

	n.step("install with Helm")
	install(setting(t, "E2E_IMAGE"))

	n.step("a tenant with the role edit makes a policy with a standby")
	n.kubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant")
	tenant := namespace{T: t, name: n.name, as: "tenant"}
	can := func(who namespace, args ...string) bool {
		answer, _ := who.try("", append([]string{"auth", "can-i"}, args...)...) // "no" is also an exit code
		require.Regexp(t, "^(yes|no)", answer)
		return answer == "yes"
	}
	n.await("the roles are aggregated", func() bool { return can(tenant, "create", "ccp") })
	require.False(t, can(tenant, "patch", "ccp", "--subresource=status"))
	require.False(t, can(namespace{T: t, name: n.name, as: "system:serviceaccount:" + operatorHome + ":unstale-operator"}, "get", "secrets"))
	for _, role := range []string{"admin", "view"} {
		n.kubectl("create", "rolebinding", role, "--clusterrole="+role, "--user=tenant")
	}
	n.await("the tenant is an admin", func() bool { return can(tenant, "create", "rolebindings") })
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		require.False(t, can(tenant, verb, "sharedsources"), verb)
	}
	n.kubectl("delete", "rolebinding", "admin", "view")
	s.createSecrets(tenant)
	tenant.feed(s.sample()+"  syncer: {replicas: 2}\n", "apply", "-f", "-")
	tenant.awaitCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonAddressNotAllowed)
	for secret, address := range map[string]string{"shop-mysql": s.mysqlAddress, "shop-redis": s.redisAddress} {
		tenant.kubectl("patch", "secret", secret, "--patch", fmt.Sprintf("stringData: {allowedAddresses: %q}", address))
	}
	tenant.waitForReady()
	n.await("the standby is ready, and the budget counts it", func() bool {
		return tenant.kubectl("get", "pdb/shop-syncer", "-o", "jsonpath={.status.currentHealthy} {.status.disruptionsAllowed}") == "2 1"
	})

	n.step("upgrade under write load")
	next := setting(t, "E2E_NEXT_IMAGE")
	stopWriting := s.keepWriting()
	install(next)
	n.awaitWorkers(next, 3)
	written := stopWriting()
	require.Greater(t, len(written), 10)
	for _, id := range written {
		s.awaitDeleted(id)
	}
	require.True(t, s.isCached(bystander), "the handovers needed no sweep")
	tenant.waitForReady()

	n.step("an image that cannot start replaces no pod, and going back works")
	install(next, "--set", "workers.image=localhost/unstale:absent,workers.imagePullPolicy=Never")
	tenant.awaitCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonImageUnavailable)
	tenant.waitForReady()
	s.requireInvalidation(1)
	install(next)
	n.awaitWorkers(next, 3)

	n.step("keys are deleted without the operator")
	system.kubectl("scale", "deployment/unstale-operator", "--replicas=0")
	system.awaitNone("pods")
	s.requireInvalidation(3)

	n.step("deleting the policy needs no operator, and uninstalling leaves only the CRDs")
	tenant.kubectl("delete", "ccp/shop")
	system.helm("uninstall", "unstale")
	const kinds = "deployments,replicasets,pods,configmaps,secrets,poddisruptionbudgets,serviceaccounts,leases,roles,rolebindings"
	n.awaitNone(kinds+",clusterroles,clusterrolebindings", "--all-namespaces", "-l", ours)
	require.ElementsMatch(t, []string{"configmap/kube-root-ca.crt", "serviceaccount/default"}, strings.Fields(system.kubectl("get", kinds, "-o", "name")))
	n.kubectl("delete", "crd/cacheconsistencypolicies.unstale.dev", "crd/sharedsources.unstale.dev") // fails if one is gone
}

func (n namespace) helm(args ...string) {
	n.Helper()
	_, err := run("", testbed.Tool(n, "helm", "helm"), append(args, "--namespace", n.name, "--wait", "--timeout", patience.String())...)
	require.NoError(n, err)
}

func (n namespace) installChart(chart, image string, args ...string) {
	n.Helper()
	colon := strings.LastIndex(image, ":")
	n.helm(append([]string{"upgrade", "--install", "unstale", chart, "--set-string", "image.repository=" + image[:colon] + ",image.tag=" + image[colon+1:]}, args...)...)
}

func (n namespace) awaitWorkers(image string, count int) {
	n.Helper()
	n.await(fmt.Sprintf("all %d workers are ready with the image %s", count, image), func() bool {
		return n.kubectl("get", "pods", "-o", "jsonpath={range .items[*]}{.spec.containers[0].image} {.status.containerStatuses[0].ready};{end}") ==
			strings.Repeat(image+" true;", count)
	})
}

// keepWriting caches and then writes one new row after another. No row is written twice, so no later change can cover
// for one that was missed.
func (s shop) keepWriting() (stop func() (ids []int)) {
	var ids []int
	var writing sync.WaitGroup
	done := make(chan struct{})
	writing.Go(func() {
		for id := 1000; ; id++ {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
			assert.NoError(s, s.redis.Client.Set(s.Context(), key(id), "not found", 0).Err())
			_, err := s.mysql.Root.Exec("INSERT INTO "+s.table()+" VALUES (?, 1)", id)
			assert.NoError(s, err)
			ids = append(ids, id)
		}
	})
	stop = sync.OnceValue(func() []int {
		close(done)
		writing.Wait()
		return ids
	})
	s.Cleanup(func() { stop() })
	return stop
}
