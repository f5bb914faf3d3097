package pipeline

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool := testbed.Tool(t, "prometheus", "promtool")
	output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", "../../config/prometheus/alerts_test.yaml").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestDashboardAndAlertsFindTheirSeries(t *testing.T) {
	t.Parallel()
	program := testbed.Tool(t, "prometheus", "prometheus")
	s, _ := plainShop(t)
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.metadata.Annotations[v1alpha1.AnnotationSweep] = "1"
	s.launch()
	prometheus := startPrometheus(t, program, s.Address)
	s.AwaitReady(t)

	// Rates need traffic between two scrapes.
	for _, query := range append(dashboardQueries(t), alertMetrics(t)...) {
		testbed.Eventually(t, "a number comes of "+query, func() bool {
			s.update(1, 1)
			return hasNumber(t, prometheus, query)
		})
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	text, err := os.ReadFile("../../config/grafana/dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	grafana := strings.NewReplacer("$namespace", "default", "$policy", "shop", "$__rate_interval", "1m")
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets)
		for _, target := range panel.Targets {
			queries = append(queries, grafana.Replace(target.Expr))
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(grafana.Replace(variable.Query), `$1 unless {$2="", job="unstale"}`))
		}
	}
	return queries
}

// alertMetrics are the workers' series that the alerts name. promtool's made-up ones would not show a wrong name.
func alertMetrics(t *testing.T) (selectors []string) {
	t.Helper()
	text, err := os.ReadFile("../../config/prometheus/alerts.yaml")
	require.NoError(t, err)
	for _, selector := range regexp.MustCompile(`unstale_\w+(\{[^}]*\})?`).FindAllString(string(text), -1) {
		if !strings.HasPrefix(selector, "unstale_operator_") && !strings.Contains(selector, v1alpha1.ReasonDryRun) {
			selectors = append(selectors, selector)
		}
	}
	require.NotEmpty(t, selectors)
	return selectors
}

func startPrometheus(t *testing.T, program, target string) (address string) {
	t.Helper()
	dir, address := t.TempDir(), testbed.FreeAddress(t)
	config := filepath.Join(dir, "prometheus.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
scrape_configs:
- job_name: unstale
  scrape_interval: 1s
  static_configs:
  - targets: [%q]
    labels: {namespace: default, policy: shop, component: syncer}
`, target), 0o600))
	testbed.StartProcess(t, program, "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address)
	return address
}

// hasNumber is false while Prometheus starts. A query that it cannot parse fails the test.
func hasNumber(t *testing.T, prometheus, query string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+prometheus+"/api/v1/query?query="+url.QueryEscape(query), nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return false
	}
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	require.Empty(t, answer.Error, query)
	return len(answer.Data.Result) > 0 && answer.Data.Result[0].Value[1] != "NaN"
}
