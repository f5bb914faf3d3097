package relay

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/worker"
)

// failureLife is how long a member's failure shows. A member that is still refused tries again sooner.
const failureLife = 30 * time.Second

// Status answers from memory, whatever the server does.
func (r *Relay) Status() v1alpha1.SharedSourceStatus {
	access := r.access.Load()
	status := v1alpha1.SharedSourceStatus{ObservedGeneration: access.generation}
	problems := append([]*problem.Problem{r.accessProblem.Load()}, access.problems...)
	t, waiting := r.leading()
	if t != nil {
		counts := t.hub.Counts()
		status.Members, status.MembersBehind, status.Streams = new(int32(counts.Members)), new(int32(counts.Behind)), new(int32(counts.Streams))
		problems = append(problems, t.hub.ConnectionProblem(), r.recentFailure())
	}
	status.Conditions = r.conditions.Stamp(append(worker.Readiness(waiting), worker.Degraded(problems...)), access.generation)
	return status
}

// Ready reports whether the relay leads, or stands by for one that does.
func (r *Relay) Ready() bool {
	t, waiting := r.leading()
	return t != nil || errors.Is(waiting, errStandby)
}

// noteFailure shows the platform what a member was not told.
func (r *Relay) noteFailure(who tenant, err error) {
	found := problem.From(err, v1alpha1.ReasonSourceUnreachable)
	if mysql.Shown(err) == found {
		return
	}
	failure := problem.Passing(found.Reason, "the relay could not serve %s: %w", who.name, found)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == nil || r.failure.Error() != failure.Error() || time.Since(r.failed) > failureLife {
		r.log.Warn("not serving a member", "reason", failure.Reason, "message", failure.Error())
	}
	r.failure, r.failed = failure, time.Now()
}

func (r *Relay) recentFailure() *problem.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.failed) > failureLife {
		return nil
	}
	return r.failure
}

type metrics struct {
	refusals *prometheus.CounterVec
	sent     prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, r *Relay) metrics {
	with := promauto.With(registry)
	gauge := func(name, help string, value func(mysql.HubCounts) int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if t, _ := r.leading(); t != nil {
				return float64(value(t.hub.Counts()))
			}
			return 0
		})
	}
	gauge("unstale_relay_leader", "1 while this relay reads the binlog.", func(mysql.HubCounts) int { return 1 })
	gauge("unstale_relay_members", "Syncers that follow this relay.", func(c mysql.HubCounts) int { return c.Members })
	gauge("unstale_relay_members_behind", "Members that need a catch-up stream.", func(c mysql.HubCounts) int { return c.Behind })
	gauge("unstale_relay_streams", "This relay's binlog streams on the server.", func(c mysql.HubCounts) int { return c.Streams })
	return metrics{
		refusals: with.NewCounterVec(prometheus.CounterOpts{Name: "unstale_relay_refusals_total", Help: "Calls of members that were refused."}, []string{"reason"}),
		sent:     with.NewCounter(prometheus.CounterOpts{Name: "unstale_relay_sent_bytes_total", Help: "Bytes of the streams to members."}),
	}
}
