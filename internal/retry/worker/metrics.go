package worker

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

var entriesDesc = prometheus.NewDesc("unstale_retry_entries",
	"Entries in the retry queue, by state (retrying, dead_lettered). Absent while the queue cannot be read.", []string{"state"}, nil)

// metrics is one collector, so that a consumer that ends can unregister all of them at once.
type metrics struct {
	attempts *prometheus.CounterVec
	errors   prometheus.Counter
	failed   func() *v1alpha1.FailedDeletes
}

func newMetrics(failed func() *v1alpha1.FailedDeletes) *metrics {
	m := &metrics{
		failed: failed,
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_retry_attempts_total",
			Help: "Attempts at queued entries and dead letters, by outcome (applied, refused, postponed, rejected, protected).",
		}, []string{"outcome"}),
		errors: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "unstale_retry_queue_errors_total",
			Help: "Operations of the retry worker on its queue that failed.",
		}),
	}
	for _, o := range []outcome{applied, refused, postponed, rejected, protected} {
		m.attempts.WithLabelValues(string(o))
	}
	return m
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	m.attempts.Describe(out)
	m.errors.Describe(out)
	out <- entriesDesc
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.attempts.Collect(out)
	m.errors.Collect(out)
	worker.CollectFailedDeletes(out, entriesDesc, m.failed())
}
