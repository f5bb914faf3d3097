package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

var (
	lagMetric = prometheus.NewDesc("unstale_lag_seconds",
		"Age of the oldest change that is neither applied nor queued. Absent while unknown.", nil, nil)
	stalenessMetric = prometheus.NewDesc("unstale_staleness_seconds",
		"Age of the oldest change whose keys may still lack their first effect, for any reason. Absent while unknown.", nil, nil)
	ruleStalenessMetric = prometheus.NewDesc("unstale_rule_staleness_seconds",
		"The same for one rule. Absent while unknown.", []string{"rule"}, nil)
	conditionMetric = prometheus.NewDesc("unstale_condition",
		"1 if the worker's condition is true, else 0.", []string{"type", "reason"}, nil)
	failedDeletesMetric = prometheus.NewDesc("unstale_failed_deletes",
		"Keys that Redis refused and that are not yet gone. Absent while unknown.", []string{"state"}, nil)
	sweepMetric = prometheus.NewDesc("unstale_sweep_progress_ratio",
		"Progress of each unfinished sweep.", []string{"rule"}, nil)
	warmUpMetric = prometheus.NewDesc("unstale_warmup_progress_ratio",
		"Estimated progress of each unfinished warm-up.", []string{"rule"}, nil)
	// The ratio of a large table stands still for too long to tell a stuck warm-up by.
	warmUpRowsMetric = prometheus.NewDesc("unstale_warmup_rows",
		"Rows that each unfinished warm-up has read.", []string{"rule"}, nil)
)

// statusCollector shows a worker's status as gauges, so that the two cannot disagree.
type statusCollector struct{ worker Service }

func (statusCollector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{
		lagMetric, stalenessMetric, ruleStalenessMetric, conditionMetric, failedDeletesMetric, sweepMetric, warmUpMetric, warmUpRowsMetric,
	} {
		out <- metric
	}
}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
	}
	status := c.worker.Status()
	if status.Lag != nil {
		gauge(lagMetric, status.Lag.Seconds())
	}
	if status.Staleness != nil {
		gauge(stalenessMetric, status.Staleness.Seconds())
	}
	for _, rule := range status.Rules {
		if rule.Staleness != nil {
			gauge(ruleStalenessMetric, rule.Staleness.Seconds(), rule.Name)
		}
	}
	for _, condition := range status.Conditions {
		holds := 0.0
		if condition.Status == metav1.ConditionTrue {
			holds = 1
		}
		gauge(conditionMetric, holds, condition.Type, condition.Reason)
	}
	CollectFailedDeletes(out, failedDeletesMetric, status.FailedDeletes)
	for _, sweep := range status.Sweeps {
		if sweep.State != v1alpha1.SweepFinished {
			gauge(sweepMetric, float64(sweep.Percent)/100, sweep.Rule)
		}
	}
	for _, warmUp := range status.WarmUps {
		if warmUp.State != v1alpha1.WarmUpFinished {
			gauge(warmUpMetric, float64(warmUp.Percent)/100, warmUp.Rule)
			gauge(warmUpRowsMetric, float64(warmUp.Rows), warmUp.Rule)
		}
	}
}

// CollectFailedDeletes gives the counts as a gauge with the label state, and nothing while they are unknown.
func CollectFailedDeletes(out chan<- prometheus.Metric, metric *prometheus.Desc, failed *v1alpha1.FailedDeletes) {
	if failed != nil {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(failed.Retrying), "retrying")
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(failed.DeadLettered), "dead_lettered")
	}
}
