package controllers

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/prombed"
)

// Only this test may serve metrics, since a process has one registry.
func TestTheOperatorExportsEveryPolicy(t *testing.T) {
	n := newTenant(t)
	n.metricsAddress = testbed.FreeAddress(t)
	n.runOperator("image: one")
	n.create("podless")
	n.create("paused")
	n.edit("paused", "spec: {suspend: true}")
	n.create("shop")
	leader := n.runPod("shop", syncer, withStaleness(0, worker.Fresh(5*time.Second)))
	n.awaitMetric(`condition{policy="podless",reason="Starting",type="Ready"} 0`, true)
	n.awaitMetric(`condition{policy="paused",reason="Suspended",type="Ready"} 0`, true)
	n.awaitMetric(`condition{policy="shop",reason="AsExpected",type="Fresh"} 1`, true)

	scraper := prombed.Start(t, n.metricsAddress, "honor_labels: true", "{namespace: unstale-system, component: operator}")
	alerts, err := os.ReadFile("../config/prometheus/alerts.yaml")
	require.NoError(t, err)
	queries := regexp.MustCompile(`unstale_operator_\w+(\{[^}]*\})?`).FindAllString(string(alerts), -1)
	for _, query := range append(queries, prombed.DashboardQueries(t, "../config/grafana/fleet.json", "$namespace", n.namespace)...) {
		testbed.Eventually(t, "a number comes of "+query, func() bool { return scraper.HasNumber(t, query) })
	}

	leader.handler.Store(new(answering(withStaleness(1500*time.Millisecond, worker.Fresh(5*time.Second))))) // found by polling alone
	n.awaitMetric(`staleness_seconds{policy="shop"} 1.5`, true)
	leader.serve(http.NotFound)
	n.awaitMetric(`staleness_seconds{policy="shop"}`, false)
	n.awaitMetric(`condition{policy="shop",reason="AsExpected",type="Fresh"} 1`, false)

	require.NoError(t, n.Admin.Delete(t.Context(), n.policy("paused")))
	n.awaitMetric(`policy="paused"`, false)
}

// awaitMetric takes a part of a line, without the label of the tenant's namespace.
func (n *tenant) awaitMetric(part string, present bool) {
	n.Helper()
	testbed.Eventually(n, "the metrics settle on "+part, func() bool {
		response, err := http.Get("http://" + n.metricsAddress + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(n, err)
		return strings.Contains(strings.ReplaceAll(string(text), `namespace="`+n.namespace+`",`, ""), part) == present
	})
}

func TestAnOldAnswerVouchesForNothing(t *testing.T) {
	key, fresh := client.ObjectKey{Namespace: "a", Name: "shop"}, withStaleness(0, worker.Fresh(5*time.Second))
	last := &round{askedAt: time.Now().Add(-answerLife - time.Second), leader: &fresh, vouches: true}
	f := &fleet{
		poller:   &poller{watches: map[client.ObjectKey]*watch{key: {latest: last}}},
		policies: map[client.ObjectKey][]metav1.Condition{key: {fresh.Conditions[0], fresh.Conditions[3]}},
	}
	registry, page := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(f)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Contains(t, page.Body.String(), `reason="WorkerUnreachable",type="Fresh"} 0`)
	require.NotContains(t, page.Body.String(), "staleness_seconds")
}
