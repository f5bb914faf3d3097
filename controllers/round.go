package controllers

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unstale/unstale/api/v1alpha1"
)

// answers are by pod.
type answers map[types.UID]answer

// round is what a policy's pods said at one poll.
type round struct {
	askedAt time.Time
	answers answers
	// leader is the report of a syncer that streams. vouches says that the syncer is of the policy's present generation.
	leader  *v1alpha1.PolicyStatus
	vouches bool
}

// lines has a line to each running pod of one policy.
type lines map[types.UID]*line

// askAll asks all running pods at one moment, so that a leader is not missed between two of them. A retry worker that has an
// answer in standing is not asked.
func (l lines) askAll(ctx context.Context, workers []workerPod, standing answers) *round {
	r := &round{askedAt: time.Now(), answers: make(answers, len(workers))}
	l.follow(workers)
	var asking sync.WaitGroup
	for i := range workers {
		w := &workers[i]
		if last, ok := standing[w.UID]; ok && w.role() == retryWorker && isReady(last.report) {
			w.answer = last
		} else if line := l[w.UID]; line != nil {
			asking.Go(func() { w.answer = ask(ctx, line) })
		}
	}
	asking.Wait()
	for _, w := range workers {
		r.answers[w.UID] = w.answer
		if w.role() == syncer && isReady(w.report) && (r.leader == nil || w.current && !r.vouches) {
			r.leader, r.vouches = w.report, w.current
		}
	}
	return r
}

// follow keeps a line for each of the pods that runs, and for no other.
func (l lines) follow(workers []workerPod) {
	addresses := make(map[types.UID]string, len(workers))
	for _, w := range workers {
		if address, ok := addressOf(w.Pod); ok {
			addresses[w.UID] = address
		}
	}
	for pod, line := range l {
		if line.address != addresses[pod] {
			line.close()
			delete(l, pod)
		}
	}
	for pod, address := range addresses {
		if l[pod] == nil {
			l[pod] = &line{address: address}
		}
	}
}

// isLike says that every pod has answered in both rounds, and the same but for noise. A first checkpoint is no noise: it sets the started marker.
func (r *round) isLike(other *round) bool {
	return other != nil && maps.EqualFunc(r.answers, other.answers, func(a, b answer) bool {
		if a.report == nil || b.report == nil || (a.report.Checkpoint == "") != (b.report.Checkpoint == "") {
			return false
		}
		return a.report == b.report || reflect.DeepEqual(withoutNoise(*a.report), withoutNoise(*b.report))
	})
}
