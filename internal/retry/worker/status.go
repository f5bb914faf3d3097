package worker

import (
	"cmp"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
)

// consumerTrial is how long a consumer must run after a failure to count as working again.
const consumerTrial = 3 * tick

// report is what a consumer knows of itself.
type report struct {
	mu sync.Mutex
	// ready is the Ready condition, without its time. It is zero before the first count.
	ready  metav1.Condition
	stats  *retry.Stats
	replay string

	consumerError    error
	consumerFailedAt time.Time
}

// status has the Ready condition, failedDeletes and handledRequests. It never waits for a server.
func (c *consumer) status() v1alpha1.PolicyStatus {
	r := &c.report
	r.mu.Lock()
	defer r.mu.Unlock()
	ready := cmp.Or(r.ready, readiness(metav1.ConditionFalse, v1alpha1.ReasonStarting, "the retry worker is connecting to its queue"))
	status := v1alpha1.PolicyStatus{Conditions: []metav1.Condition{ready}, FailedDeletes: r.stats.FailedDeletes()}
	if r.replay != "" {
		status.HandledRequests = map[string]string{v1alpha1.AnnotationReplayDeadLetters: r.replay}
	}
	return status
}

func (r *report) counted(stats retry.Stats, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats = &stats
	if err != nil {
		r.stats = nil
	} else if time.Since(r.consumerFailedAt) < consumerTrial {
		err = r.consumerError
	}
	if err != nil {
		r.ready = readiness(metav1.ConditionFalse, problem.From(err, v1alpha1.ReasonQueueUnavailable).Reason, err.Error())
		return
	}
	r.ready = readiness(metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "the retry worker reads its queue")
}

func readiness(status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: status, Reason: reason, Message: message}
}

func (r *report) consumerFailed(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consumerError, r.consumerFailedAt = err, time.Now()
}

func (r *report) failedDeletes() *v1alpha1.FailedDeletes {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stats.FailedDeletes()
}

func (r *report) replayed(request string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replay = request
}

func (r *report) lastReplay() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replay
}
