package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
)

const podsByPolicy = "policy"

// cacheOptions keeps only policies and the operator's own objects in memory, and of those only what is read.
func cacheOptions(namespaces []string) cache.Options {
	options := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{labelManagedBy: operatorName}),
		DefaultTransform:     slim,
		ByObject:             map[client.Object]cache.ByObject{&v1alpha1.CacheConsistencyPolicy{}: {Label: labels.Everything()}},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	return options
}

// slim drops what the operator never reads. What is slimmed is never written back: a Deployment's spec is replaced whole,
// a pod is patched, and of a policy only the status is written.
func slim(cached any) (any, error) {
	if object, ok := cached.(client.Object); ok {
		object.SetManagedFields(nil)
	}
	switch object := cached.(type) {
	case *v1alpha1.CacheConsistencyPolicy:
		delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
	case *appsv1.Deployment:
		if isWorkers(object) {
			annotations := only(object.Spec.Template.Annotations, annotationRestartedAt, annotationEmbedded)
			object.Spec = appsv1.DeploymentSpec{Replicas: object.Spec.Replicas}
			object.Spec.Template.Annotations = annotations
		}
	case *corev1.Pod:
		if isWorkers(object) {
			slimWorker(object)
		}
	}
	return cached, nil
}

func isWorkers(object client.Object) bool {
	r := role(object.GetLabels()[labelComponent])
	return r == syncer || r == retryWorker
}

func slimWorker(pod *corev1.Pod) {
	pod.GenerateName, pod.OwnerReferences, pod.Labels = "", nil, only(pod.Labels, labelComponent)
	pod.Annotations = only(pod.Annotations, annotationPolicy, annotationGeneration, annotationPlatform, annotationRefreshed)
	var spec corev1.PodSpec
	for _, container := range pod.Spec.Containers {
		if container.Name == workerContainer {
			spec.Containers = []corev1.Container{{Name: workerContainer, Ports: container.Ports}}
		}
	}
	status := corev1.PodStatus{Phase: pod.Status.Phase, PodIP: pod.Status.PodIP}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	if c := containerOf(pod); c.Name != "" {
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: c.Name, Image: c.Image, Ready: c.Ready, State: c.State, LastTerminationState: c.LastTerminationState}}
	}
	pod.Spec, pod.Status = spec, status
}

// only is nil if none of the keys is there.
func only(all map[string]string, keys ...string) (kept map[string]string) {
	for _, key := range keys {
		if value, ok := all[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
