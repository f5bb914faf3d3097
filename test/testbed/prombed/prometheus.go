// Package prombed gives tests a real Prometheus, and the queries that the dashboards ask of one.
package prombed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// Prometheus scrapes one target.
type Prometheus struct{ address string }

// Start starts one for the length of the test. The setting is a line of its scrape job, and the labels are the target's, as YAML.
func Start(t *testing.T, target, setting, labels string) Prometheus {
	t.Helper()
	dir, address := t.TempDir(), testbed.FreeAddress(t)
	config := filepath.Join(dir, "prometheus.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
scrape_configs:
- job_name: unstale
  scrape_interval: 1s
  %s
  static_configs:
  - targets: [%q]
    labels: %s
`, setting, target, labels), 0o600))
	testbed.StartProcess(t, testbed.Tool(t, "prometheus", "prometheus"), "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address)
	return Prometheus{address}
}

// HasNumber is false while Prometheus starts. A query that it cannot parse fails the test.
func (p Prometheus) HasNumber(t *testing.T, query string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.address+"/api/v1/query?query="+url.QueryEscape(query), nil)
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

// DashboardQueries returns the queries of a Grafana dashboard. The pairs are its variables and their values.
func DashboardQueries(t *testing.T, file string, pairs ...string) (queries []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	grafana := strings.NewReplacer(append(pairs, "$__rate_interval", "1m")...)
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
