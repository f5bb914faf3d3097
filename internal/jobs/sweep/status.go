package sweep

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

// Report fills in status.sweeps and status.misses (what could not be swept), and returns what makes the policy Degraded.
func (s *Sweeper) Report(status *v1alpha1.PolicyStatus) (problems []*problem.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.state.Jobs)) {
		job := s.state.Jobs[name]
		sweep := v1alpha1.SweepStatus{
			Rule: name, Cause: job.Cause, State: v1alpha1.SweepRunning, StartedAt: metav1.NewTime(job.StartedAt),
			Deleted: job.Deleted, Ambiguous: job.Ambiguous,
		}
		for _, r := range s.runs {
			if _, has := r.jobs[name]; has {
				sweep.Percent = r.percent
			}
		}
		if job.Finished {
			sweep.State, sweep.Percent = v1alpha1.SweepFinished, 100
		} else if s.paused {
			sweep.State = v1alpha1.SweepPaused
		}
		status.Sweeps = append(status.Sweeps, sweep)
	}
	for _, name := range slices.Sorted(maps.Keys(s.state.Unswept)) {
		unswept := s.state.Unswept[name]
		status.Misses = append(status.Misses, v1alpha1.Miss{Rule: name, Cause: unswept.Cause, Since: metav1.NewTime(unswept.Since)})
	}

	if len(status.Misses) > 0 {
		first := status.Misses[0]
		problems = append(problems, problem.Stalled(v1alpha1.ReasonUnacknowledgedMiss,
			"keys of rule %q may be stale: %s. Once the keys of all rules in status.misses are dealt with, set the annotation %s to a new value",
			first.Rule, first.Cause, v1alpha1.AnnotationAcknowledgeMisses))
	}
	switch trouble := cmp.Or(s.runs[0].trouble, s.runs[1].trouble); {
	case len(s.waiting()) == 0:
	case s.paused:
		problems = append(problems, problem.Stalled(v1alpha1.ReasonSweepPaused,
			"a sweep is paused, so keys may be stale; remove the annotation %s", v1alpha1.AnnotationPauseSweeps))
	case trouble != nil:
		problems = append(problems, problem.Passing(v1alpha1.ReasonSweepBlocked, "a sweep cannot finish: %w", trouble))
	}
	return problems
}

// Pending says whether a sweep of the rule has yet to finish, and counts the rule's last passes so far.
func (s *Sweeper) Pending(rule *rules.Rule) (pending bool, passes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, known := s.state.Jobs[rule.Name]
	return known && !job.Finished, s.passes[rule.Name]
}

// Outstanding lists the unfinished sweeps, and what could not be swept.
func (s *Sweeper) Outstanding() (found []effect.Outstanding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, unswept := range s.state.Unswept {
		found = append(found, effect.Outstanding{
			Rule: int(s.rules[name].Index), Since: unswept.StaleSince, Reason: v1alpha1.ReasonUnacknowledgedMiss,
			Cause: "a miss has not been acknowledged: " + unswept.Cause,
		})
	}
	reason, state := v1alpha1.ReasonSweeping, "a sweep has not finished: "
	if s.paused {
		reason, state = v1alpha1.ReasonSweepPaused, "a sweep is paused: "
	}
	for name, job := range s.state.Jobs {
		if !job.Finished {
			found = append(found, effect.Outstanding{Rule: int(s.rules[name].Index), Since: job.StaleSince, Reason: reason, Cause: state + job.Cause})
		}
	}
	return found
}
