package syncer

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/worker"
)

const (
	// laggingAfter is the lag at which the Lagging condition turns true.
	laggingAfter = 5 * time.Second
	// unreadyAfter is how long every Redis master may be unreachable before the syncer is no longer Ready.
	unreadyAfter = 15 * time.Second
)

// report fills in the status of a syncer that leads and streams, and returns its conditions.
func (t *term) report(status *v1alpha1.PolicyStatus) []metav1.Condition {
	status.Checkpoint = t.positions.Saved().String()
	status.FailedDeletes = t.delivery.Queue().FailedDeletes()
	status.Rules = t.meter.Rules()
	status.Cascades = t.cascades.Report()
	status.UnreadableMessages = t.unreadable.Load()
	status.Findings = t.findings.get()
	status.Visibility = v1alpha1.VisibilityAssumed
	if t.source.Traits().ConfirmsVisibility {
		status.Visibility = v1alpha1.VisibilityConfirmed
	}

	obstacle := t.blocked()
	conditions := worker.Readiness(obstacle)
	if obstacle == nil && status.DryRun {
		conditions = []metav1.Condition{worker.DryRun()}
	}
	conditions = append(conditions, t.freshness.Report(status))
	beside := cache.Earliest(t.stream.WaitingSince(), t.delivery.UnqueuedSince())
	if lag, known := t.lag.Age(cache.Earliest(beside, t.target.OwedSince())); known && (lag > laggingAfter || !t.watermark.Quiet()) {
		status.Lag = &metav1.Duration{Duration: lag.Round(time.Millisecond)}
		conditions = append(conditions, worker.Lagging(lag, laggingAfter))
	}

	away, _, _ := t.target.Away()
	pushing, queue := t.delivery.Queue().Problems()
	repair, retention := t.progress.Problems()
	sweeps, requests, otherJobs := t.jobs.report(status)
	// The first problem gives Degraded its reason, so those that leave the most keys stale come first.
	problems := slices.Concat(
		t.definitions.Misfits(), []*problem.Problem{away, t.target.AddressProblem()}, t.watermark.Problems(), sweeps,
		[]*problem.Problem{t.source.ReplicaProblem()}, t.lock.problems.Get(), pushing, repair, queue, retention,
		[]*problem.Problem{t.source.ConnectionProblem()}, requests, t.markerProblems.Get(), otherJobs)
	return append(conditions, worker.Degraded(problems...))
}

// blocked says why no key at all can be handled, though the source's log is read.
func (t *term) blocked() *problem.Problem {
	if away, since, all := t.target.Away(); all && (away.Stalled || time.Since(since) > unreadyAfter) {
		return away
	}
	// A rule whose tablePattern matches no table yet is not stalled: it starts to work when one is created.
	if misfits := t.definitions.Misfits(); !slices.ContainsFunc(misfits, func(p *problem.Problem) bool { return p == nil || !p.Stalled }) {
		return misfits[0]
	}
	return nil
}
