// Package controllers is the operator: it turns policies into worker pods, and the workers' reports into status.
// It never reads a Secret and never dials MySQL or Redis.
package controllers

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unstale/unstale/api/v1alpha1"
)

const concurrentReconciles = 8

// Options configure the operator.
type Options struct {
	// Namespaces are the namespaces to serve. None means all.
	Namespaces []string
	// Self is the operator's own pod. Its namespace holds the leader's lease, and its image is the workers' default.
	Self client.ObjectKey
	// LeaderElection lets several operators run, of which one acts.
	LeaderElection bool
	// MetricsAddress and HealthAddress are where to listen. "0" turns one off.
	MetricsAddress, HealthAddress string
	// Workers is what the platform decides for every policy.
	Workers WorkerSettings
}

// Run runs the operator until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), policyv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(options.Namespaces),
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthAddress,
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              "unstale-operator",
		LeaderElectionNamespace:       options.Self.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	settings := options.Workers
	if settings.Image == "" {
		if settings.Image, err = imageOf(ctx, manager.GetAPIReader(), options.Self); err != nil {
			return err
		}
	}
	r := &reconciler{client: manager.GetClient(), uncached: manager.GetAPIReader(), events: manager.GetEventRecorder(operatorName), settings: settings}
	r.poller = newPoller(ctx, r.wake)
	defer r.poller.stop()
	r.upgrade = newUpgrade(settings, manager.GetCache(), r.events, r.wake)
	r.fleet = &fleet{poller: r.poller, policies: map[client.ObjectKey][]metav1.Condition{}}
	if options.MetricsAddress != "0" {
		if err := metrics.Registry.Register(r.fleet); err != nil {
			return fmt.Errorf("export the policies' metrics: %w", err)
		}
		defer metrics.Registry.Unregister(r.fleet)
	}
	if err := r.register(ctx, manager); err != nil {
		return fmt.Errorf("set up the operator (is the CRD of config/crd installed?): %w", err)
	}
	if err := r.serveSharedSources(ctx, manager, options.Namespaces); err != nil {
		return fmt.Errorf("set up the operator: %w", err)
	}
	return manager.Start(ctx)
}

func (r *reconciler) register(ctx context.Context, manager ctrl.Manager) error {
	return errors.Join(
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("ping", healthz.Ping),
		manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, podsByPolicy, func(pod client.Object) []string {
			return []string{pod.GetAnnotations()[annotationPolicy]}
		}),
		manager.Add(r.upgrade),
		ctrl.NewControllerManagedBy(manager).
			WithOptions(controller.Options{MaxConcurrentReconciles: concurrentReconciles, SkipNameValidation: new(true)}).
			For(&v1alpha1.CacheConsistencyPolicy{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: changesMoreThanFigures})).
			Owns(&appsv1.Deployment{}).
			Owns(&corev1.ConfigMap{}).
			Owns(&policyv1.PodDisruptionBudget{}).
			Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(ownerOfPod(annotationPolicy))).
			WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
				r.queue.Store(&queue)
				return nil
			})).
			Complete(r),
	)
}

// ownerOfPod finds the policy or the SharedSource that a pod names in the annotation.
func ownerOfPod(annotation string) handler.MapFunc {
	return func(_ context.Context, pod client.Object) []ctrl.Request {
		name := pod.GetAnnotations()[annotation]
		if name == "" {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}}}
	}
}

// imageOf reads the operator's own image, so that one setting upgrades the operator and its workers.
func imageOf(ctx context.Context, reader client.Reader, self client.ObjectKey) (string, error) {
	if self.Name == "" {
		return "", errors.New("the workers have no image; outside a pod, pass --worker-settings 'image: NAME'")
	}
	var pod corev1.Pod
	if err := reader.Get(ctx, self, &pod); err != nil {
		return "", fmt.Errorf("read the operator's own pod for its image: %w", err)
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == "operator" {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("pod %s has no container named operator to take the image from; pass --worker-settings 'image: NAME'", self)
}
