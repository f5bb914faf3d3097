package controllers

import (
	"context"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

// serveSharedSources adds their controller. A watch that cannot start would stop the whole operator, so without the CRD or the
// rights it waits for them, while policies are served.
func (r *reconciler) serveSharedSources(ctx context.Context, operator ctrl.Manager, namespaces []string) error {
	unlabelled, err := cluster.New(operator.GetConfig(), func(options *cluster.Options) {
		options.Scheme, options.HTTPClient = operator.GetScheme(), operator.GetHTTPClient()
		options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return operator.GetRESTMapper(), nil }
		options.Cache = cache.Options{DefaultNamespaces: cacheOptions(namespaces).DefaultNamespaces, DefaultTransform: cache.TransformStripManagedFields()}
	})
	if err != nil {
		return err
	}
	raw, err := discovery.NewDiscoveryClientForConfigAndClient(operator.GetConfig(), operator.GetHTTPClient())
	if err != nil {
		return err
	}
	s := &sharedSources{operator: r, cache: unlabelled.GetCache(), keys: &signingKeys{server: raw.RESTClient()}, served: namespaces}
	r.shared = s
	if err := operator.Add(unlabelled); err != nil {
		return err
	}
	if err := s.probe(ctx); err != nil {
		return err
	}
	if s.unavailable.Load() == nil {
		return s.register(operator, unlabelled.GetCache())
	}
	ctrl.Log.Info("No SharedSource is served for now", "why", s.unavailable.Load().Error())
	return operator.Add(manager.RunnableFunc(func(ctx context.Context) error {
		for s.unavailable.Load() != nil {
			if !wait.Sleep(ctx, refusalRetry) {
				return nil
			}
			if err := s.probe(ctx); err != nil {
				ctrl.Log.Error(err, "Cannot see whether SharedSources can be served")
			}
		}
		return s.register(operator, unlabelled.GetCache())
	}))
}

// probe finds out what the operator may watch. It fails only if the API server gives no clear answer.
func (s *sharedSources) probe(ctx context.Context) error {
	namespaces := s.served
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		for _, list := range []client.ObjectList{&v1alpha1.SharedSourceList{}, &corev1.ServiceList{}} {
			switch err := s.operator.uncached.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); {
			case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
				s.unavailable.Store(problem.Stalled(v1alpha1.ReasonSharedSourceMissing,
					"the cluster has no CRD sharedsources.unstale.dev; the platform team should run kubectl apply --server-side -k config/crd"))
				return nil
			case apierrors.IsForbidden(err):
				s.unavailable.Store(problem.Stalled(v1alpha1.ReasonSharedSourceMissing,
					"the operator lacks the rights to serve SharedSources (%w); the platform team should give it the roles of its own release", err))
				return nil
			case err != nil:
				return fmt.Errorf("look for SharedSources: %w", err)
			}
		}
	}
	err := s.operator.uncached.List(ctx, namespaceList(), client.Limit(1))
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("look for namespaces: %w", err)
	}
	s.seesNamespaces = err == nil
	s.unavailable.Store(nil)
	return nil
}

func (s *sharedSources) register(operator ctrl.Manager, unlabelled cache.Cache) error {
	owner := handler.EnqueueRequestForOwner(operator.GetScheme(), operator.GetRESTMapper(), &v1alpha1.SharedSource{}, handler.OnlyControllerOwner())
	return ctrl.NewControllerManagedBy(operator).
		Named("sharedsource").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrentReconciles,
			SkipNameValidation:      new(true),
			// The usual backoff grows to minutes, for which a namespace that has lost its label would keep its grant.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, pollInterval),
		}).
		WatchesRawSource(source.Kind[client.Object](unlabelled, &v1alpha1.SharedSource{}, &handler.EnqueueRequestForObject{}, predicate.GenerationChangedPredicate{})).
		Watches(&appsv1.Deployment{}, owner).
		Watches(&corev1.ConfigMap{}, owner).
		Watches(&corev1.Service{}, owner).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(ownerOfPod(annotationSharedSource))).
		Complete(s)
}
