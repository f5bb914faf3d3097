package worker

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

// Pair is both of a policy's workers in one process.
type Pair struct {
	Syncer interface {
		Service
		Waiter
	}
	RetryWorker Service
}

// Run runs both until ctx ends.
func (p Pair) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { p.Syncer.Run(ctx) })
	group.Go(func() { p.RetryWorker.Run(ctx) })
	group.Wait()
}

// Ready is the syncer's: keys are handled without the retry worker.
func (p Pair) Ready() bool { return p.Syncer.Ready() }

// WaitsFor is the syncer's, which watches the retry queue.
func (p Pair) WaitsFor(committed time.Time) []string { return p.Syncer.WaitsFor(committed) }

// Status is the syncer's, with the retry worker's requests and counts, and its trouble as Degraded.
func (p Pair) Status() v1alpha1.PolicyStatus {
	status, retrying := p.Syncer.Status(), p.RetryWorker.Status()
	if status.HandledRequests == nil {
		status.HandledRequests = retrying.HandledRequests
	} else {
		maps.Copy(status.HandledRequests, retrying.HandledRequests)
	}
	if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) { // only a leader counts the queue
		status.FailedDeletes = cmp.Or(status.FailedDeletes, retrying.FailedDeletes)
	}
	ready := meta.FindStatusCondition(retrying.Conditions, v1alpha1.ConditionReady)
	degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
	if ready.Status != metav1.ConditionTrue && ready.Reason != v1alpha1.ReasonStarting && degraded != nil {
		AddTrouble(degraded, *ready)
	}
	return status
}

// AddTrouble makes Degraded true with another condition's reason and message, or else adds the message to those that it has.
func AddTrouble(degraded *metav1.Condition, trouble metav1.Condition) {
	switch {
	case degraded.Status != metav1.ConditionTrue:
		*degraded = trouble
		degraded.Type, degraded.Status = v1alpha1.ConditionDegraded, metav1.ConditionTrue
	case !strings.Contains(degraded.Message, trouble.Message):
		degraded.Message += ". Also: " + trouble.Message
	}
}
