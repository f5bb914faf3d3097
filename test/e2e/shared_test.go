//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/source/shared"
	"github.com/unstale/unstale/test/testbed"
)

const (
	relays = "app.kubernetes.io/component=relay"
	// untouched is a row that no test writes, so only a sweep deletes its key.
	untouched = 2
)

// member is a tenant with a database, a Redis and a policy of its own.
type member struct {
	shop
	home namespace
}

func TestTwoTenantsOnOneSharedSource(t *testing.T) {
	noPassword := []string{"--protected-mode", "no"}
	data, servers := newNamespace(t, "unstale-e2e-data"), startServers(t, noPassword...)
	byName, bySelector := newMember(servers, "shop"), newMember(servers.withNewRedis(noPassword...), "blog")
	members := []member{byName, bySelector}
	installFromKustomize(t)
	t.Cleanup(func() {
		if !t.Failed() { // one after another, they take long
			data.kubectl("delete", "namespace", "--wait=false", data.name, byName.home.name, bySelector.home.name)
		}
	})

	data.step("the tenants' policies arrive before the platform's SharedSource")
	source, sample, _ := strings.Cut(read(t, "config/samples/shared.yaml"), "\n---\n")
	sample = strings.ReplaceAll(sample, "namespace: data", "namespace: "+data.name)
	byName.apply(sample, "shop", "shop")
	byName.apply(sample, "nosy", "blog")
	bySelector.apply(sample, "shop", "blog")
	byName.home.awaitCondition(v1alpha1.ConditionReady, v1alpha1.ReasonSharedSourceMissing)
	bySelector.home.kubectl("label", "namespace", bySelector.home.name, "team=blog")
	data.kubectl("create", "secret", "generic", "replication", "--from-literal=username="+testbed.User, "--from-literal=password="+testbed.Password)
	data.feed(strings.NewReplacer(
		"namespace: data", "namespace: "+data.name, "mysql.data.svc:3306", servers.mysqlAddress, "namespaces: [shop]", "namespaces: ["+byName.home.name+"]",
	).Replace(source), "apply", "-f", "-")
	requireOneDump := func(members int) {
		t.Helper()
		data.await(fmt.Sprintf("%d members share one stream, and a relay stands by", members), func() bool {
			return data.kubectl("get", "sharedsource/main", "-o", "jsonpath={.status.members} {.status.membersBehind} {.status.streams} {.status.conditions[*].reason}") ==
				fmt.Sprintf("%d 0 1 Streaming AsExpected", members)
		})
		testbed.Eventually(t, "the server sends one dump", func() bool { return servers.mysql.Dumps(t) == "1" })
	}
	for _, m := range members {
		m.home.waitForReady()
		m.requireInvalidation(1)
	}
	requireOneDump(2)
	require.Regexp(t, `NAME +READY +REASON +MEMBERS +BEHIND +STREAMS +AGE\nmain +True +Streaming +2 +0 +1 `, data.kubectl("get", "sharedsources"))

	data.step("wrong tokens and an ungranted database are refused")
	byName.home.kubectl("wait", `--for=jsonpath={.status.conditions[?(@.type=="Ready")].reason}=`+v1alpha1.ReasonNotGranted, "ccp/nosy", "--timeout="+patience.String())
	byName.home.kubectl("delete", "ccp/nosy")
	own := byName.mountedToken()
	require.Empty(t, data.refusalOf(own))
	require.Equal(t, v1alpha1.ReasonRelayAuthFailed, data.refusalOf(byName.home.kubectl("create", "token", "default")))
	require.Equal(t, v1alpha1.ReasonRelayAuthFailed, data.refusalOf(byName.home.kubectl("create", "token", "default", "--audience", policy.Audience(data.name, "other"))))
	require.Equal(t, v1alpha1.ReasonNotGranted, data.refusalOf(data.kubectl("create", "token", "default", "--audience", policy.Audience(data.name, "main"))))
	data.kubectl("auth", "whoami", "--token", byName.home.kubectl("create", "token", "default"))
	_, err := data.try("", "auth", "whoami", "--token", own)
	require.True(t, err != nil && strings.Contains(err.Error(), "Unauthorized"), "the API server refuses a member's token")

	data.step("the leading relay is killed under writes")
	stops := []func() []int{byName.keepWriting(), bySelector.keepWriting()}
	byName.awaitDeleted(1000)
	data.signal(data.leadingRelay(), "SIGKILL")
	for i, m := range members {
		m.requireInvalidation(3)
		for _, id := range stops[i]() {
			m.awaitDeleted(id)
		}
		m.requireFresh()
	}

	data.step("each tenant stays fresh while the other's syncer is frozen, with changes piling up for it")
	for i, frozen := range members {
		other, pod := members[1-i], frozen.syncer()
		frozen.home.signal(pod, "SIGSTOP")
		frozen.mysql.Exec(t, frozen.database, `INSERT INTO product WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
			SELECT 100000 + a.i * 200 + b.i, 1 FROM n a, n b`)
		frozen.cache(4)
		frozen.update(4)
		other.requireInvalidation(5)
		other.requireFresh()
		require.True(t, frozen.isCached(4))
		frozen.home.signal(pod, "SIGCONT")
		frozen.awaitDeleted(4)
	}
	requireOneDump(2)

	data.step("a namespace loses the label that granted it")
	withdrawn := time.Now()
	bySelector.home.kubectl("label", "namespace", bySelector.home.name, "team-")
	bySelector.home.awaitCondition(v1alpha1.ConditionReady, v1alpha1.ReasonNotGranted)
	t.Logf("its policy said so after %s", time.Since(withdrawn).Round(time.Second))
	require.Less(t, time.Since(withdrawn), time.Minute)
	bySelector.cache(6)
	bySelector.update(6)
	byName.requireInvalidation(6)
	require.True(t, bySelector.isCached(6))
	for _, m := range members {
		require.True(t, m.isCached(untouched), "nothing needed a sweep")
	}
}

// newMember gives the tenant an account that can only SELECT, and only in its own database.
func newMember(servers shop, database string) member {
	m := member{shop: servers, home: newNamespace(servers.T, "unstale-e2e-member-"+database)}
	m.database = database
	m.mysql.Exec(m, "", fmt.Sprintf(`CREATE DATABASE %[1]s;
		CREATE TABLE %[1]s.product (id INT PRIMARY KEY, price INT);
		INSERT INTO %[1]s.product VALUES (1, 10), (2, 20), (3, 30), (4, 40), (5, 50), (6, 60)`, database))
	m.mysql.AddReader(m, testbed.Secrets(), database, database)
	m.home.kubectl("create", "secret", "generic", "shop-mysql", "--from-literal=username="+database, "--from-literal=password="+testbed.Password)
	m.cache(untouched)
	return m
}

func (m member) apply(sample, name, database string) {
	m.home.feed(strings.NewReplacer(
		"name: shop\n  namespace: shop", "name: "+name, "database: shop", "database: "+database, "redis.shop.svc:6379", fmt.Sprintf("%q", m.redisAddress),
	).Replace(sample)+"  retryWorker: {embedded: true}\n", "apply", "-f", "-")
}

func (m member) syncer() string {
	return m.home.kubectl("get", "pods", "-l", syncers+",unstale.dev/policy=shop", "-o", "name")
}

// requireFresh asks the syncer itself, since the policy's status may be from before the fault.
func (m member) requireFresh() {
	m.Helper()
	pod := m.syncer()
	m.home.await("the syncer is Fresh", func() bool { return m.home.reports(pod, v1alpha1.ConditionFresh) })
}

// mountedToken is the very one that the kubelet has given the syncer.
func (m member) mountedToken() string {
	uid := m.home.kubectl("get", m.syncer(), "-o", "jsonpath={.metadata.uid}")
	token, err := os.ReadFile("/var/lib/kubelet/pods/" + uid + "/volumes/kubernetes.io~projected/relay-token/" + policy.TokenFile)
	require.NoError(m, err)
	return string(token)
}

// reports says whether a condition is true in a pod's own status.
func (n namespace) reports(pod, condition string) bool {
	var status v1alpha1.SharedSourceStatus // a syncer's conditions read the same
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/status", n.name, strings.TrimPrefix(pod, "pod/"))
	require.NoError(n, json.Unmarshal([]byte(n.kubectl("get", "--raw", path)), &status))
	return meta.IsStatusConditionTrue(status.Conditions, condition)
}

func (n namespace) leadingRelay() string {
	pods := strings.Fields(n.kubectl("get", "pods", "-l", relays, "-o", "name"))
	leader := slices.IndexFunc(pods, func(pod string) bool { return n.reports(pod, v1alpha1.ConditionReady) })
	require.GreaterOrEqual(n, leader, 0)
	return pods[leader]
}

// signal goes through the runtime of the test's own cluster, as Kubernetes can neither kill nor freeze a container.
func (n namespace) signal(pod, signal string) {
	container := strings.TrimPrefix(n.kubectl("get", pod, "-o", "jsonpath={.status.containerStatuses[0].containerID}"), "containerd://")
	_, err := run("", "ctr", "--address", setting(n.T, "CONTAINERD_ADDRESS"), "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, container)
	require.NoError(n, err)
}

// refusalOf calls the relay through its Service as a member would, and gives the reason for which the token is refused, if it is.
func (n namespace) refusalOf(token string) (reason string) {
	roots := x509.NewCertPool()
	require.True(n, roots.AppendCertsFromPEM([]byte(n.kubectl("get", "configmap/main-relay", "-o", `jsonpath={.data.tls\.crt}`))))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "main-relay." + n.name + ".svc"}, DisableKeepAlives: true}
	address := n.kubectl("get", "service/main-relay", "-o", "jsonpath={.spec.clusterIP}:{.spec.ports[0].port}")
	testbed.Eventually(n, "the leader answers", func() bool {
		request, err := http.NewRequestWithContext(n.Context(), http.MethodPost, "https://"+address+shared.AskRoute, nil)
		require.NoError(n, err)
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := transport.RoundTrip(request)
		require.NoError(n, err)
		defer reply.Body.Close()
		if reply.StatusCode == http.StatusForbidden {
			var refusal shared.Refusal
			require.NoError(n, json.NewDecoder(reply.Body).Decode(&refusal))
			reason = refusal.Problem.Reason
		}
		return reply.StatusCode != http.StatusServiceUnavailable
	})
	return reason
}
