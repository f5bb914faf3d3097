package controllers

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	return rollingDeployment(childMeta(policy, workerName(policy, r), string(r)), size.Replicas, s.podTemplate(policy, r))
}

// rollingDeployment selects its pods by its own labels.
func rollingDeployment(identity metav1.ObjectMeta, replicas int32, template corev1.PodTemplateSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: identity,
		Spec: appsv1.DeploymentSpec{
			Replicas:             &replicas,
			RevisionHistoryLimit: new(int32(1)),
			Selector:             &metav1.LabelSelector{MatchLabels: identity.Labels},
			// No pod leaves until its successor is ready, so a bad edit never replaces a working pod.
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
			},
			Template: template,
		},
	}
}

// disruptionBudget is for a leader with a standby. On a lone one it would only block the draining of its node.
func disruptionBudget(owner client.Object, name string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: childMeta(owner, name, string(mainRole(owner))),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   selector(owner, mainRole(owner)),
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

func selector(owner client.Object, r role) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: childLabels(owner, string(r))}
}

// merged returns a new map in which later layers win.
func merged(layers ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, layer := range layers {
		maps.Copy(result, layer)
	}
	return result
}
