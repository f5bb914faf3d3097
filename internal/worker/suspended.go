package worker

import (
	"context"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

// Suspended stands for the workers of a suspended policy. It dials nothing, so the checkpoint stays where it is.
type Suspended struct {
	generation int64
	conditions Conditions
}

// Suspend also logs that the cache may be stale.
func Suspend(generation int64, log *slog.Logger) *Suspended {
	log.Warn(v1alpha1.MessageSuspended)
	return &Suspended{generation: generation}
}

// Run waits until ctx ends.
func (*Suspended) Run(ctx context.Context) { <-ctx.Done() }

// Ready is false, since nothing streams.
func (*Suspended) Ready() bool { return false }

// WaitsFor never ends.
func (*Suspended) WaitsFor(time.Time) []string { return []string{v1alpha1.MessageSuspended} }

// Status says that the cache may be stale.
func (s *Suspended) Status() v1alpha1.PolicyStatus {
	return v1alpha1.PolicyStatus{
		ObservedGeneration: s.generation,
		ObservedAt:         new(metav1.Now()),
		Conditions: s.conditions.Stamp([]metav1.Condition{
			condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonSuspended, v1alpha1.MessageSuspended),
			NotFresh(v1alpha1.ReasonSuspended, v1alpha1.MessageSuspended),
			condition(v1alpha1.ConditionDegraded, true, v1alpha1.ReasonSuspended, v1alpha1.MessageSuspended),
		}, s.generation),
	}
}
