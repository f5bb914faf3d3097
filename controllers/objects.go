package controllers

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

// configMap holds what may change under a running pod: the policy's request annotations, and the marker that tells a lost
// checkpoint from a first start. The marker is kept in status too, and each restores the other. It outlives a change of stateID
// or of target on purpose: the new place has no checkpoint, so changes may have been missed, and the syncer must sweep.
func configMap(policy *v1alpha1.CacheConsistencyPolicy, started bool) *corev1.ConfigMap {
	data := map[string]string{}
	for annotation, value := range policy.Annotations {
		if name, ok := strings.CutPrefix(annotation, v1alpha1.AnnotationPrefix); ok {
			data[name] = value
		}
	}
	if started || policy.Status.StartedAt != nil {
		data[workerpolicy.StartedFile] = "true"
	}
	return &corev1.ConfigMap{ObjectMeta: childMeta(policy, configMapName(policy), "requests"), Data: data}
}

func (s WorkerSettings) deployment(policy *v1alpha1.CacheConsistencyPolicy, r role) *appsv1.Deployment {
	size, _ := r.sizeIn(&policy.Spec)
	if policy.Spec.Suspend {
		size.Replicas = 0
	}
	return &appsv1.Deployment{
		ObjectMeta: childMeta(policy, workerName(policy, r), string(r)),
		Spec: appsv1.DeploymentSpec{
			Replicas:             &size.Replicas,
			RevisionHistoryLimit: new(int32(1)),
			Selector:             selector(policy, r),
			// No pod leaves until its successor is ready, so a bad edit never replaces a working pod.
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
			},
			Template: s.podTemplate(policy, r),
		},
	}
}

// disruptionBudget is for a syncer with a standby. On a lone one it would only block the draining of its node.
func disruptionBudget(policy *v1alpha1.CacheConsistencyPolicy) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: childMeta(policy, workerName(policy, syncer), string(syncer)),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   selector(policy, syncer),
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

func selector(policy *v1alpha1.CacheConsistencyPolicy, r role) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: childLabels(policy, string(r))}
}

// merged returns a new map in which later layers win.
func merged(layers ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, layer := range layers {
		maps.Copy(result, layer)
	}
	return result
}
