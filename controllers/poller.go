package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

const (
	pollInterval = 3 * time.Second
	// eagerPollInterval applies for eagerPeriod after a leader was last seen, when somebody is likely waiting for one.
	eagerPollInterval = 500 * time.Millisecond
	eagerPeriod       = 30 * time.Second
	// retryPollInterval applies to a ready retry worker beside a leader that is well. One that fails also fails its readiness
	// probe, and a pod that changes is asked at once.
	retryPollInterval = 15 * time.Second
	// pollGrain makes polls fall together: waking for each by itself costs as much as the poll.
	pollGrain = 50 * time.Millisecond
	// answerLife is how long an answer speaks for the present: until the next one must have come.
	answerLife = pollInterval + answerTimeout
	// maxPodsPerRole covers the most replicas in mid-rollout. Anybody who can make pods can give them our labels.
	maxPodsPerRole = 20
)

// workerPod is a pod and its latest answer, of which there is none before it was first asked.
type workerPod struct {
	*corev1.Pod
	answer
	// current says that the pod runs the policy's present generation.
	current bool
}

// polledPods is what is known of one policy's pods, the newest first.
type polledPods struct {
	workers []workerPod
	// polled is false until the first round has ended.
	polled bool
	// lastLed is when a syncer last answered that it streams, or else when polling began.
	lastLed time.Time
	// round is the one that the answers are from.
	round *round
}

// poller asks workers for their status. Each policy has a goroutine of its own, so a worker that hangs delays no other.
type poller struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	notify  func(client.ObjectKey)
	began   time.Time

	mu      sync.Mutex
	watches map[client.ObjectKey]*watch
}

// watch is the polling of one policy. Its fields are guarded by the poller's mutex.
type watch struct {
	cancel  context.CancelFunc
	hurry   chan struct{}
	workers []workerPod
	latest  *round
	lastLed time.Time
	// restUntil spares the reconciles of rounds that bring no news.
	restUntil time.Time
	// replay is the value of the annotation that a retry worker echoes.
	replay string
	// bound is spec.maxStaleness. awaited is the value of the wait annotation, and awaitedSince when that was first seen.
	bound        time.Duration
	awaited      string
	awaitedSince time.Time
}

// jitteredPollInterval is at most pollInterval, which with answerTimeout makes the default of spec.maxStaleness.
func jitteredPollInterval() time.Duration { return wait.Jitter(pollInterval*9/10, 0.1) }

// interval is the time until the next poll of a policy with a leader. It is short while Fresh may be about to turn false, and
// while somebody has just begun to wait.
func (w *watch) interval(leader *v1alpha1.PolicyStatus) time.Duration {
	if w.awaited != leader.HandledRequests[v1alpha1.AnnotationWait] && time.Since(w.awaitedSince) < eagerPeriod {
		return eagerPollInterval
	}
	interval := jitteredPollInterval()
	if leader.Staleness != nil && leader.Staleness.Duration <= w.bound {
		// The syncer notices a change up to a second late.
		return min(interval, max(w.bound-leader.Staleness.Duration-time.Second, eagerPollInterval))
	}
	return interval
}

func newPoller(ctx context.Context, notify func(client.ObjectKey)) *poller {
	p := &poller{notify: notify, began: time.Now(), watches: map[client.ObjectKey]*watch{}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

func (p *poller) stop() {
	p.cancel()
	p.running.Wait()
}

// follow sets the pods to poll for a policy, and returns at once with what they last said.
func (p *poller) follow(policy *v1alpha1.CacheConsistencyPolicy, pods []corev1.Pod) polledPods {
	key, workers := client.ObjectKeyFromObject(policy), workersOf(policy, pods)
	p.mu.Lock()
	defer p.mu.Unlock()
	w, known := p.watches[key]
	if !known {
		ctx, cancel := context.WithCancel(p.ctx)
		w = &watch{cancel: cancel, hurry: make(chan struct{}, 1), lastLed: time.Now()}
		p.watches[key] = w
		p.running.Go(func() { p.poll(ctx, key, w) })
	}
	w.bound, w.replay, w.restUntil = workerpolicy.MaxStaleness(&policy.Spec), policy.Annotations[v1alpha1.AnnotationReplayDeadLetters], time.Time{}
	if awaited := policy.Annotations[v1alpha1.AnnotationWait]; awaited != w.awaited {
		w.awaited, w.awaitedSince = awaited, time.Now()
	}
	if !slices.EqualFunc(w.workers, workers, func(a, b workerPod) bool { return a.ResourceVersion == b.ResourceVersion && a.current == b.current }) {
		select {
		case w.hurry <- struct{}{}:
		default:
		}
	}
	w.workers = slices.Clone(workers)
	if w.latest != nil {
		for i := range workers {
			workers[i].answer = w.latest.answers[workers[i].UID]
		}
	}
	return polledPods{workers: workers, polled: w.latest != nil || len(workers) == 0, lastLed: w.lastLed, round: w.latest}
}

// rest asks for no reconcile of a policy before a time, unless its pods say something other than in the given round.
func (p *poller) rest(policy client.ObjectKey, seen *round, until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w, ok := p.watches[policy]; ok && w.latest == seen {
		w.restUntil = until
	}
}

// recentLeader is what a leader of the policy's present generation has just said, or nil. The caller must not change it.
func (p *poller) recentLeader(policy client.ObjectKey) *v1alpha1.PolicyStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w, ok := p.watches[policy]; ok && w.latest != nil && w.latest.vouches && time.Since(w.latest.askedAt) <= answerLife {
		return w.latest.leader
	}
	return nil
}

func (p *poller) forget(policy client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w, ok := p.watches[policy]; ok {
		w.cancel()
		delete(p.watches, policy)
	}
}

func (p *poller) poll(ctx context.Context, policy client.ObjectKey, w *watch) {
	open, due := lines{}, time.NewTimer(0)
	defer open.follow(nil)
	due.Stop()
	for allAskedAt := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-w.hurry:
			allAskedAt = time.Time{}
		case <-due.C:
		}
		p.mu.Lock()
		workers, last, calm := slices.Clone(w.workers), w.latest, w.isCalm()
		p.mu.Unlock()

		var standing answers
		if calm && time.Since(allAskedAt) < retryPollInterval-pollInterval {
			standing = last.answers
		} else {
			allAskedAt = time.Now()
		}
		next := open.askAll(ctx, workers, standing)
		interval, resting := p.record(w, next, next.isLike(last))
		if !resting {
			p.notify(policy)
		}
		if due.Stop(); len(workers) > 0 {
			due.Reset(next.askedAt.Add(interval).Sub(p.began).Truncate(pollGrain) - time.Since(p.began))
		}
	}
}

// isCalm says that nobody is likely to be waiting for a retry worker's word.
func (w *watch) isCalm() bool {
	if w.latest == nil || w.latest.leader == nil || meta.IsStatusConditionTrue(w.latest.leader.Conditions, v1alpha1.ConditionDegraded) {
		return false
	}
	return w.latest.leader.FailedDeletes != nil && !slices.ContainsFunc(w.workers, func(pod workerPod) bool {
		report := w.latest.answers[pod.UID].report
		return pod.role() == retryWorker && report != nil && w.replay != "" && report.HandledRequests[v1alpha1.AnnotationReplayDeadLetters] != w.replay
	})
}

// record keeps a round, and returns the time from it to the next.
func (p *poller) record(w *watch, r *round, likeTheLast bool) (interval time.Duration, resting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.latest, interval = r, jitteredPollInterval()
	if r.leader != nil {
		w.lastLed, interval = time.Now(), w.interval(r.leader)
	} else if time.Since(w.lastLed) < eagerPeriod {
		interval = eagerPollInterval
	}
	if !likeTheLast {
		w.restUntil = time.Time{}
	}
	return interval, time.Now().Before(w.restUntil)
}

// workersOf picks the pods that speak for a policy: not those that have ended, nor those of an earlier policy of its name.
func workersOf(policy *v1alpha1.CacheConsistencyPolicy, pods []corev1.Pod) []workerPod {
	return podsOf(policy.UID, generationOf(policy), pods, map[role]int{syncer: maxPodsPerRole, retryWorker: maxPodsPerRole})
}

// podsOf takes as many pods of each role as there is room for. Those that carry the present generation are current.
func podsOf(owner types.UID, present string, pods []corev1.Pod, room map[role]int) []workerPod {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var workers []workerPod
	for i := range pods {
		generation := pods[i].Annotations[annotationGeneration]
		w := workerPod{Pod: &pods[i], current: generation == present}
		ended := w.Status.Phase == corev1.PodFailed || w.Status.Phase == corev1.PodSucceeded
		if !ended && strings.HasPrefix(generation, string(owner)) && room[w.role()] > 0 {
			room[w.role()]--
			workers = append(workers, w)
		}
	}
	return workers
}

func (w workerPod) role() role { return roleOf(w.Pod) }

func roleOf(object client.Object) role { return role(object.GetLabels()[labelComponent]) }
