package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// refusalRetry paces new attempts after a refusal whose end sends no event, such as a quota or a taken name.
	refusalRetry = 10 * time.Second
	// raceRetry is the wait for the cache after a write that lost a race.
	raceRetry = 200 * time.Millisecond
	// maxEventNote is the API's limit of 1 KiB, less room for an ellipsis.
	maxEventNote = 1000
)

type reconciler struct {
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	settings WorkerSettings
	poller   *poller
	upgrade  *upgrade
	shared   *sharedSources
	fleet    *fleet
	queue    atomic.Pointer[workqueue.TypedRateLimitingInterface[ctrl.Request]]
}

// Reconcile makes a policy's objects and writes its status. It talks only to the API server. There is no finalizer: the
// garbage collector removes what a policy owned, so deleting one never hangs.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	policy := &v1alpha1.CacheConsistencyPolicy{}
	if err := r.client.Get(ctx, request.NamespacedName, policy); err != nil || policy.DeletionTimestamp != nil {
		r.poller.forget(request.NamespacedName)
		r.upgrade.forget(request.NamespacedName)
		r.fleet.forget(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(policy.Namespace), client.MatchingFields{podsByPolicy: policy.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, fmt.Errorf("list the workers: %w", err)
	}

	children, err := r.apply(ctx, policy)
	var result ctrl.Result
	refusal, refused := errors.AsType[*problem.Problem](err)
	if refused {
		result, err = ctrl.Result{RequeueAfter: refusalRetry}, nil
	}

	seen := observation{polledPods: r.poller.follow(policy, pods.Items), children: children, refusal: refusal, now: time.Now()}
	next, conclusive := nextStatus(policy, seen)
	if !conclusive {
		next = policy.Status
	}
	r.fleet.note(request.NamespacedName, slices.Clone(next.Conditions))
	applied := err == nil
	if conclusive {
		err = errors.Join(err, r.writeStatus(ctx, policy, *next.DeepCopy()))
	}
	err = errors.Join(err, r.refreshMounts(ctx, policy.Status.Conditions, seen))
	if stage := r.upgrade.note(policy, seen, !applied); err == nil && conclusive && stage != stageRolling {
		r.poller.rest(request.NamespacedName, seen.round, restUntil(policy.Status, next, seen))
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{RequeueAfter: raceRetry}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

// wake asks for a reconcile. Before the controller has started there is no need, as it begins with every policy.
func (r *reconciler) wake(policy client.ObjectKey) {
	if queue := r.queue.Load(); queue != nil {
		(*queue).Add(ctrl.Request{NamespacedName: policy})
	}
}

// writeStatus is the only place that writes to a policy.
func (r *reconciler) writeStatus(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy, next v1alpha1.PolicyStatus) error {
	before := policy.Status
	if !worthWriting(before, next) {
		return nil
	}
	policy.Status = next
	err := r.client.Status().Update(ctx, policy)
	if apierrors.IsInvalid(err) {
		// A worker's figures do not fit the schema. The conditions must not freeze for that.
		policy.Status = v1alpha1.PolicyStatus{
			ObservedGeneration: next.ObservedGeneration, Conditions: next.Conditions, ObservedAt: next.ObservedAt,
			StartedAt: next.StartedAt, HandledRequests: next.HandledRequests,
		}
		err = r.client.Status().Update(ctx, policy)
	}
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("write status: %w", err))
	}
	r.announce(policy, before.Conditions, policy.Status.Conditions)
	return nil
}

// announce records an Event for each transition of Ready, Degraded and Lagging.
func (r *reconciler) announce(object client.Object, before, after []metav1.Condition) {
	for _, now := range after {
		was := meta.FindStatusCondition(before, now.Type)
		if was != nil && was.Status == now.Status && was.Reason == now.Reason {
			continue
		}
		holds, warn := now.Status == metav1.ConditionTrue, false
		switch now.Type {
		case v1alpha1.ConditionReady:
			warn = !holds && !isVague(now.Reason)
		case v1alpha1.ConditionDegraded, v1alpha1.ConditionLagging:
			if was == nil && !holds {
				continue
			}
			warn = holds
		default:
			continue
		}
		kind := corev1.EventTypeNormal
		if warn {
			kind = corev1.EventTypeWarning
		}
		r.events.Eventf(object, nil, kind, now.Reason, "Report"+now.Type, "%s",
			clip(fmt.Sprintf("%s is %s. %s", now.Type, now.Status, now.Message), maxEventNote))
	}
}
