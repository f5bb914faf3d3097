package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// sharedSources turns each SharedSource into a relay, and the relay's reports into status. A cluster has few, so each is
// reconciled at every poll, which also keeps its selectors' namespaces and the signing keys current.
type sharedSources struct {
	operator *reconciler
	// cache holds SharedSources and namespaces, which lack the label that the operator's own cache asks for.
	cache client.Reader
	keys  *signingKeys
	// served are the namespaces to serve. None means all.
	served []string
	// seesNamespaces says that the operator may list namespaces.
	seesNamespaces bool
	// unavailable is why the operator serves no SharedSource, and nil once it does.
	unavailable atomic.Pointer[problem.Problem]
	// memories has a *sharedMemory for the key of each SharedSource.
	memories sync.Map
}

// sharedMemory paces the work on one SharedSource. Only its reconciles touch it, and they never overlap.
type sharedMemory struct {
	// route is the digest of the route for which the members were last woken.
	route                                       string
	accessWritten, secretChecked, statusWritten time.Time
}

// Reconcile makes a SharedSource's objects, asks its relays and writes its status.
func (s *sharedSources) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	source := &v1alpha1.SharedSource{}
	if err := s.cache.Get(ctx, request.NamespacedName, source); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err != nil || source.DeletionTimestamp != nil {
		s.memories.Delete(request.NamespacedName)
		return ctrl.Result{}, s.wakeMembers(ctx, request.NamespacedName)
	}
	stored, _ := s.memories.LoadOrStore(request.NamespacedName, &sharedMemory{})
	memory := stored.(*sharedMemory)
	var pods corev1.PodList
	if err := s.operator.client.List(ctx, &pods, client.InNamespace(source.Namespace), client.MatchingLabels(childLabels(source, string(relay)))); err != nil {
		return ctrl.Result{}, fmt.Errorf("list the relays: %w", err)
	}

	var seen relayObservation
	err := s.apply(ctx, source, memory, &seen)
	if refusal, refused := errors.AsType[*problem.Problem](err); refused {
		seen.refusal, err = refusal, nil
	}
	err = errors.Join(err, s.announceRoute(ctx, request.NamespacedName, memory))

	seen.workers = podsOf(source.UID, relayGeneration(source), pods.Items, map[role]int{relay: maxPodsPerRole})
	seen.counts = askRelays(ctx, seen.workers)
	seen.now = time.Now()
	err = errors.Join(err, s.writeStatus(ctx, source, memory, seen), s.operator.refreshMounts(ctx, source.Status.Conditions, seen.observation))
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{RequeueAfter: raceRetry}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: relayPollInterval(source, seen)}, nil
}
