package pipeline

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/prombed"
)

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool := testbed.Tool(t, "prometheus", "promtool")
	output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", "../../config/prometheus/alerts_test.yaml").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestDashboardAndAlertsFindTheirSeries(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.metadata.Annotations[v1alpha1.AnnotationSweep] = "1"
	s.holdValues()
	s.spec.Audit = &v1alpha1.Audit{KeysPerSecond: 10}
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{RowsPerSecond: 1} // it stays unfinished, behind the paused sweep
	s.launch()
	prometheus := prombed.Start(t, s.Address, "", "{namespace: default, policy: shop, component: syncer}")
	s.AwaitReady(t)

	// Rates need traffic between two scrapes.
	queries := prombed.DashboardQueries(t, "../../config/grafana/dashboard.json", "$namespace", "default", "$policy", "shop")
	for _, query := range append(queries, alertMetrics(t)...) {
		testbed.Eventually(t, "a number comes of "+query, func() bool {
			s.update(1, 1)
			return prometheus.HasNumber(t, query)
		})
	}
}

func TestMetricsTellAFailingAuditorFromAColdCache(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.holdValues()
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "page", Table: "item", Keys: []string{"page:#{id}"}})
	s.spec.Audit = &v1alpha1.Audit{KeysPerSecond: 2000}
	s.fill("item:1")
	s.run()
	s.awaitAudit("the walk has gone round", func(a v1alpha1.AuditStatus) bool { return a.Unjudged > 1 })
	require.EqualValues(t, 1, s.metric("unstale_audit_rules"))
	require.Zero(t, s.metric("unstale_audit_errors_total"))

	require.NoError(t, s.cache.Do(ctx, "ACL", "SETUSER", "default", "resetkeys", "~unstale*").Err())
	testbed.Eventually(t, "the refusals are counted", func() bool { return s.metric("unstale_audit_errors_total") > 0 })
}

func TestAFinishedWarmUpHasNoSeries(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.holdValues()
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{RowsPerSecond: 20}
	s.run()
	testbed.Eventually(t, "rows are counted", func() bool { return s.metric("unstale_warmup_rows") > 0 })
	s.awaitWarmUp("the warm-up ends", warmed)
	require.Zero(t, s.metric("unstale_warmup_rows"), "UnstaleWarmUpStuck would fire")
}

// alertMetrics are the workers' series that the alerts name. promtool's made-up ones would not show a wrong name.
func alertMetrics(t *testing.T) (selectors []string) {
	t.Helper()
	text, err := os.ReadFile("../../config/prometheus/alerts.yaml")
	require.NoError(t, err)
	for _, selector := range regexp.MustCompile(`unstale_\w+(\{[^}]*\})?`).FindAllString(string(text), -1) {
		otherState := strings.Contains(selector, v1alpha1.ReasonDryRun) || strings.Contains(selector, `reason="`+v1alpha1.ReasonWarmUpFailing)
		if !strings.HasPrefix(selector, "unstale_operator_") && !otherState {
			selectors = append(selectors, selector)
		}
	}
	require.NotEmpty(t, selectors)
	return selectors
}

func TestEveryAlertLinksToItsSection(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../config/prometheus/alerts.yaml")
	require.NoError(t, err)
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &file))
	page, err := os.ReadFile("../../docs/alerts.md")
	require.NoError(t, err)
	var alerts, sections []string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			alerts = append(alerts, rule.Alert)
			assert.Equal(t, "https://github.com/unstale/unstale/blob/main/docs/alerts.md#"+strings.ToLower(rule.Alert), rule.Annotations["runbook_url"])
		}
	}
	for _, heading := range regexp.MustCompile(`(?m)^## (Unstale\w+)\n\n[^#]`).FindAllStringSubmatch(string(page), -1) {
		sections = append(sections, heading[1])
	}
	require.NotEmpty(t, alerts)
	require.ElementsMatch(t, alerts, sections, "each alert needs a section in docs/alerts.md")
}
