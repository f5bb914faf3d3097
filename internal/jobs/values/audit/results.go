package audit

import (
	"cmp"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/unstale/unstale/api/v1alpha1"
)

// Results holds the audit's counts for the life of the process, for status and metrics alike. It is safe for concurrent use.
type Results struct {
	rules []v1alpha1.Rule

	mu sync.Mutex
	// entries are indexed like the rules. There are none if the policy has no audit.
	entries []v1alpha1.AuditStatus
	// errors tell an auditor that cannot read from one that finds nothing cached. They are indexed like the entries.
	errors []int64
}

// NewResults registers the metrics.
func NewResults(spec *v1alpha1.PolicySpec, registry prometheus.Registerer) *Results {
	r := &Results{rules: spec.Rules}
	if spec.Audit == nil {
		return r
	}
	r.entries, r.errors = make([]v1alpha1.AuditStatus, len(spec.Rules)), make([]int64, len(spec.Rules))
	audited := promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "unstale_audit_rules", Help: "Rules that have values, and so can be audited. Absent if the policy has no audit.",
	})
	for i, rule := range spec.Rules {
		if len(rule.Values) > 0 {
			audited.Inc()
		}
		entry := &r.entries[i]
		entry.Rule = rule.Name
		expose := func(name, help string, count *int64) {
			options := prometheus.CounterOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"rule": rule.Name}}
			promauto.With(registry).NewCounterFunc(options, func() float64 {
				r.mu.Lock()
				defer r.mu.Unlock()
				return float64(*count)
			})
		}
		expose("unstale_audit_checked_total", "Cached values that were compared with their rows.", &entry.Checked)
		expose("unstale_audit_stale_total", "Cached values that differed from their rows with no change in flight.", &entry.Stale)
		expose("unstale_audit_unjudged_total", "Cached values that were not in the declared format.", &entry.Unjudged)
		expose("unstale_audit_errors_total", "Reads by the auditor that the source failed or Redis refused.", &r.errors[i])
	}
	return r
}

func (r *Results) update(rule uint16, change func(*v1alpha1.AuditStatus)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.entries[rule])
}

// noteFailure takes nil for a read that worked.
func (r *Results) noteFailure(rule uint16, err error) {
	r.update(rule, func(entry *v1alpha1.AuditStatus) {
		if entry.Message = ""; err != nil {
			entry.Message = "cannot judge: " + err.Error()
			r.errors[rule]++
		}
	})
}

// Report returns the findings for each rule.
func (r *Results) Report() []v1alpha1.AuditStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := slices.Clone(r.entries)
	for i := range entries {
		entries[i].Message = cmp.Or(entries[i].Message, whatIsUnchecked(r.rules[i], entries[i]))
	}
	return entries
}

func whatIsUnchecked(rule v1alpha1.Rule, entry v1alpha1.AuditStatus) string {
	switch {
	case entry.Unjudged > 0:
		return "cannot judge some cached values, which are opaque: not in the declared format, or beyond the value's test"
	case len(rule.Values) == 0:
		return "cannot judge this rule, whose keys are opaque; list those that hold JSON, a hash or text under values"
	case len(rule.Keys) > 0:
		return "cannot judge what is listed under keys, which is opaque; only values are checked"
	}
	return ""
}
