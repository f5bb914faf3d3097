package delivery

import (
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
)

// Meter counts effects for the metrics and for status. It lasts as long as the process, across changes of leader.
type Meter struct {
	rules    []v1alpha1.Rule
	effects  *prometheus.CounterVec
	deletes  *prometheus.CounterVec
	found    *prometheus.CounterVec
	refused  *prometheus.CounterVec
	activity *activity
	delay    *delayHistogram
}

// NewMeter registers the metrics. Their labels are bounded by the policy's rules.
func NewMeter(spec *v1alpha1.PolicySpec, log *slog.Logger, registry prometheus.Registerer) *Meter {
	add := promauto.With(registry)
	m := &Meter{
		rules: spec.Rules, activity: newActivity(spec, log), delay: newDelayHistogram(),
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
	}
	registry.MustRegister(m.delay)
	// Prometheus sees no increase in a series that first appears above zero.
	for _, rule := range spec.Rules {
		for _, counter := range []*prometheus.CounterVec{m.effects, m.deletes, m.found} {
			counter.WithLabelValues(rule.Name, string(FirstPass))
		}
		m.refused.WithLabelValues(rule.Name)
	}
	return m
}

// Rules gives the counts of each rule, for status.
func (m *Meter) Rules() []v1alpha1.RuleStatus { return m.activity.report(time.Now()) }

// count records the delay only of effects that Redis carried out. Those for an unreachable master are timed
// when they are replayed.
func (m *Meter) count(why Pass, outcome cache.Outcome, committed time.Time) {
	if why == FirstPass {
		m.activity.count(time.Now(), outcome.Tallies)
	}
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
