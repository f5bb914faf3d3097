// Package worker is what the syncer and the retry worker share towards the outside: conditions, endpoints and metrics.
package worker

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// maxProblemsShown bounds the Degraded message.
const maxProblemsShown = 5

// Readiness returns Ready and, when something is in the way, Stalled or Reconciling.
func Readiness(obstacle *problem.Problem) []metav1.Condition {
	if obstacle == nil {
		return []metav1.Condition{condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonStreaming, "following the binlog")}
	}
	progress := v1alpha1.ConditionReconciling
	if obstacle.Stalled {
		progress = v1alpha1.ConditionStalled
	}
	return []metav1.Condition{
		condition(v1alpha1.ConditionReady, false, obstacle.Reason, obstacle.Error()),
		condition(progress, true, obstacle.Reason, obstacle.Error()),
	}
}

// DryRun is the Ready condition of a syncer that streams under spec.dryRun.
func DryRun() metav1.Condition {
	return condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonDryRun,
		"spec.dryRun is true: nothing is being deleted or written; status.rules counts the keys that would have been hit")
}

// Fresh is that condition while it holds. Like the others, its message leaves out the figure.
func Fresh(bound time.Duration) metav1.Condition {
	return condition(v1alpha1.ConditionFresh, true, v1alpha1.ReasonAsExpected, fmt.Sprintf("no key has been stale for over %s", bound))
}

// NotFresh is also for when staleness is unknown.
func NotFresh(reason, message string) metav1.Condition {
	return condition(v1alpha1.ConditionFresh, false, reason, message)
}

// NotStreaming is Fresh when no syncer streams, for the given reason.
func NotStreaming(reason string) metav1.Condition {
	return NotFresh(reason, "the staleness of every rule is unknown, since no syncer is seen to follow the binlog; see the condition Ready")
}

// Lagging leaves the figure out of its message, so that a steady lag is no change of condition.
func Lagging(lag, limit time.Duration) metav1.Condition {
	if lag > limit {
		return condition(v1alpha1.ConditionLagging, true, v1alpha1.ReasonBehind, fmt.Sprintf("changes wait for over %s; see status.lag", limit))
	}
	return condition(v1alpha1.ConditionLagging, false, v1alpha1.ReasonAsExpected, "")
}

// Degraded has the reason of the first problem, and the messages of the first few. Nil problems are left out.
func Degraded(problems ...*problem.Problem) metav1.Condition {
	degraded := condition(v1alpha1.ConditionDegraded, false, v1alpha1.ReasonAsExpected, "")
	var messages []string
	for _, p := range problems {
		if p == nil || slices.Contains(messages, p.Error()) {
			continue
		}
		if len(messages) == 0 {
			degraded.Status, degraded.Reason = metav1.ConditionTrue, p.Reason
		}
		messages = append(messages, p.Error())
	}
	if more := len(messages) - maxProblemsShown; more > 0 {
		messages = append(messages[:maxProblemsShown], fmt.Sprintf("%d more", more))
	}
	degraded.Message = strings.Join(messages, ". Also: ")
	return degraded
}

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

// Conditions remembers when each condition last changed. The zero value is ready for use.
type Conditions struct {
	mu   sync.Mutex
	last []metav1.Condition
}

// Stamp returns the conditions with their generation and transition times.
func (c *Conditions) Stamp(conditions []metav1.Condition, generation int64) []metav1.Condition {
	c.mu.Lock()
	defer c.mu.Unlock()
	Stamp(conditions, c.last, generation, metav1.Now())
	c.last = slices.Clone(conditions)
	return conditions
}

// Stamp sets the generation and the transition time of each condition. One whose status is as before keeps its time.
func Stamp(conditions, before []metav1.Condition, generation int64, now metav1.Time) {
	for i := range conditions {
		next := &conditions[i]
		next.ObservedGeneration, next.LastTransitionTime = generation, now
		if last := meta.FindStatusCondition(before, next.Type); last != nil && last.Status == next.Status {
			next.LastTransitionTime = last.LastTransitionTime
		}
	}
}
