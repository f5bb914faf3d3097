//go:build e2e && upgrade

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

func TestAnUpgradeFromTheRelease(t *testing.T) {
	system, s := newNamespace(t, operatorHome), startShop(t)
	careless, n := newNamespace(t, "unstale-e2e-careless"), newNamespace(t, "unstale-e2e-shop") // in the order of their turns
	const bystander, refused = 2, 99
	s.grant("product:????*")
	s.redis.Do(t, "ACL", "SETUSER", "unstale", "~product:?")
	s.cache(bystander)

	n.step("install the release, with two tenants")
	system.installChart(setting(t, "E2E_RELEASE_CHART"), setting(t, "E2E_IMAGE"), "--set", "workers.upgradeBatch=1")
	t.Cleanup(func() {
		if !t.Failed() {
			system.helm("uninstall", "unstale")
			system.kubectl("delete", "crd", "--all")
		}
	})
	s.mysql.Exec(t, "shop", "CREATE TABLE other (id INT PRIMARY KEY)") // or its deletes could cover for the shop's
	s.createSecrets(careless)
	careless.feed(strings.ReplaceAll(s.sample(), "product", "other"), "apply", "-f", "-")
	s.createSecrets(n)
	n.feed(s.sample()+quickRetries+"  syncer: {replicas: 2}\n", "apply", "-f", "-")
	careless.waitForReady()
	n.waitForReady()
	n.awaitWorkers(setting(t, "E2E_IMAGE"), 3)
	s.queueRefusedKey(n, refused)

	n.step("upgrade under writes, just as the first tenant spoils its Secret")
	next := setting(t, "E2E_NEXT_IMAGE")
	upgrade := func(workers int, embedded bool) {
		t.Helper()
		system.installChart("charts/unstale", next, "--set", fmt.Sprint("workers.upgradeBatchPercent=50,workers.embedRetryWorker=", embedded))
		n.await("the shop's turn has come", func() bool {
			return strings.Contains(n.kubectl("get", "deployment/shop-syncer", "-o", "jsonpath={..args}"), "--with-retry-worker") == embedded
		})
		n.kubectl("rollout", "status", "deployment/shop-syncer", "--timeout="+patience.String())
		n.awaitWorkers(next, workers)
	}
	stopWriting := s.keepWriting()
	careless.kubectl("patch", "secret", "shop-mysql", "--patch", "stringData: {password: wrong}")
	upgrade(3, false)
	careless.awaitCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonSourceAuthFailed)
	require.Contains(t, careless.kubectl("get", "pods", "-l", syncers, "-o", "jsonpath={..image}"), next)
	require.Empty(t, careless.kubectl("get", "events", "--field-selector=reason=UpgradeHalted", "-o", "name"))

	n.step("the platform embeds the retry workers, and takes them out again")
	upgrade(2, true)
	upgrade(3, false)

	n.step("no key is stale, and none was swept")
	written := stopWriting()
	require.Greater(t, len(written), 10)
	for _, id := range written {
		s.awaitDeleted(id)
	}
	require.True(t, s.isCached(refused))
	s.grant("product:*")
	s.awaitDeleted(refused)
	require.Empty(t, n.awaitCondition(v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected).Sweeps)
	require.True(t, s.isCached(bystander))
	t.Logf("%d rows were written", len(written))
}
