package syncer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
)

// metrics have labels bounded by the policy's rules.
type metrics struct {
	rules     []v1alpha1.Rule
	effects   *prometheus.CounterVec
	deletes   *prometheus.CounterVec
	found     *prometheus.CounterVec
	refused   *prometheus.CounterVec
	refreshes *prometheus.CounterVec
	replays   prometheus.Counter
	delay     *delayHistogram
}

func newMetrics(registry prometheus.Registerer, rules []v1alpha1.Rule) *metrics {
	add := promauto.With(registry)
	m := &metrics{
		rules: rules, delay: newDelayHistogram(),
		effects: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_effects_total", Help: "Deletes and other effects that Redis carried out.",
		}, []string{"rule", "pass"}),
		deletes: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_deletes_total", Help: "Effects that delete one key or hash field.",
		}, []string{"rule", "pass"}),
		found: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_keys_found_total", Help: "Deletes that found their key in Redis.",
		}, []string{"rule", "pass"}),
		refused: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_effects_refused_total", Help: "Effects that Redis refused, and that went to the retry queue.",
		}, []string{"rule"}),
		refreshes: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unstale_refreshes_total", Help: "Values handled under Refresh. All outcomes but stored and uncached end in a delete.",
		}, []string{"rule", "outcome"}),
		replays: add.NewCounter(prometheus.CounterOpts{
			Name: "unstale_replays_total", Help: "Times that a range of the binlog was read again for a Redis master.",
		}),
	}
	registry.MustRegister(m.delay)
	// Prometheus sees no increase in a series that first appears above zero.
	for _, rule := range rules {
		for _, counter := range []*prometheus.CounterVec{m.effects, m.deletes, m.found} {
			counter.WithLabelValues(rule.Name, string(firstPass))
		}
		m.refused.WithLabelValues(rule.Name)
	}
	return m
}

// count times only what Redis carried out. An effect that had to wait for its master is timed by the replay.
func (m *metrics) count(why pass, outcome cache.Outcome, committed time.Time) {
	for _, tally := range outcome.Tallies {
		rule := m.rules[tally.Rule].Name
		m.effects.WithLabelValues(rule, string(why)).Add(float64(tally.Done))
		m.deletes.WithLabelValues(rule, string(why)).Add(float64(tally.Deletes))
		m.found.WithLabelValues(rule, string(why)).Add(float64(tally.Found))
		if !committed.IsZero() {
			m.delay.observe(time.Since(committed), tally.Done)
		}
	}
	for _, refusal := range outcome.Refused {
		m.refused.WithLabelValues(m.rules[refusal.Rule].Name).Inc()
	}
}
