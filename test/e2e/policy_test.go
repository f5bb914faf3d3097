//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// quickRetries keeps a refused key in the queue, and tried often, for as long as a test takes.
const quickRetries = "  retry: {maxBackoff: 1s, maxAttempts: 1000}\n"

// queueRefusedKey needs a row whose key the ACL refuses.
func (s shop) queueRefusedKey(n namespace, id int) {
	s.cache(id)
	s.update(id)
	n.awaitStatus("the key is counted", func(status v1alpha1.PolicyStatus) bool {
		return status.FailedDeletes != nil && status.FailedDeletes.Retrying > 0
	})
}

func TestAPolicysLife(t *testing.T) {
	n, s := newNamespace(t, "unstale-e2e-shop"), startShop(t)
	s.grant("product:?")
	const neighbour = 2
	s.cache(neighbour)

	n.step("install from config/default")
	installFromKustomize(t)

	n.step("the policy arrives before its Secrets")
	n.feed(s.sample()+quickRetries, "apply", "-f", "-")
	n.awaitCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonSecretMissing)
	s.createSecrets(n)
	n.waitForReady()
	require.Regexp(t, `NAME +READY +REASON +STRATEGY +LAG +RETRYING +DEAD-LETTERED +FRESH +STALENESS +AGE\nshop +True +Streaming +DoubleDelete`, n.kubectl("get", "ccp"))

	n.step("an UPDATE removes its key")
	s.requireInvalidation(1)

	n.step("wait returns behind a change, and the policy is Fresh")
	s.cache(3)
	s.update(3)
	_, err := run("", testbed.Binary(t), "wait", "shop", "--via", "direct", "-n", n.name, "--timeout", patience.String())
	require.NoError(t, err)
	require.False(t, s.isCached(3))
	n.kubectl("wait", "--for=condition=Fresh", "ccp/shop")

	n.step("commands work from a laptop, for a person who cannot read Secrets")
	person := newLaptop(n)
	person.requireCommands(s)

	n.step("a row changes while there is no syncer")
	n.kubectl("create", "quota", "no-pods", "--hard=pods=0")
	n.kubectl("wait", "--for=jsonpath={.status.hard.pods}=0", "quota/no-pods")
	n.kubectl("delete", "pod", "-l", syncers)
	n.awaitCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonObjectRefused)
	s.cache(3)
	s.update(3)
	require.True(t, s.isCached(3))
	n.kubectl("delete", "quota", "no-pods")
	n.waitForReady()
	s.awaitDeleted(3)

	n.step("Redis refuses a key")
	s.queueRefusedKey(n, 99)

	n.step("the retry worker moves into the syncer's pod, and finds the key in the queue")
	n.edit("{retryWorker: {embedded: true}}")
	n.awaitNone("deployments,pods", "-l", retryWorkers)
	require.True(t, s.isCached(99))
	s.grant("product:*")
	s.awaitDeleted(99)

	n.step("a request reaches the pod")
	n.kubectl("annotate", "ccp/shop", v1alpha1.AnnotationReplayDeadLetters+"=now")
	n.awaitStatus("the request is echoed", func(status v1alpha1.PolicyStatus) bool {
		return status.HandledRequests[v1alpha1.AnnotationReplayDeadLetters] == "now"
	})

	n.step("a bad edit leaves the working pod")
	n.edit(`{rules: [{name: product, table: prodcut, keys: ["product:#{id}"]}]}`)
	n.awaitCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonTableMissing)
	require.Contains(t, person.run(2, "check", "shop"), `table "prodcut" was not found`)
	s.requireInvalidation(1)

	n.step("suspend, and resume from the checkpoint")
	n.edit(`{suspend: true, rules: [{name: product, table: product, keys: ["product:#{id}"]}]}`)
	n.awaitCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonSuspended)
	n.awaitNone("pods")
	s.cache(3)
	s.update(3)
	require.True(t, s.isCached(3))
	n.edit("{suspend: false, retryWorker: null}")
	require.Empty(t, n.awaitCondition(v1alpha1.ConditionReady, v1alpha1.ReasonStreaming).Sweeps)
	s.awaitDeleted(3)
	require.True(t, s.isCached(neighbour), "nothing so far concerned this key")
	n.kubectl("get", "deployment/shop-retry-worker")

	n.step("a new stateID is a gap")
	n.edit("{stateID: another}")
	s.awaitDeleted(neighbour)

	n.step("deleting the policy removes what it owned")
	n.kubectl("delete", "ccp/shop")
	n.awaitNone("deployments,replicasets,pods,configmaps,poddisruptionbudgets", "-l", ours)
}
