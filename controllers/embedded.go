package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

// embeds says whether a policy's retry worker belongs in its syncer's pod.
func (s WorkerSettings) embeds(policy *v1alpha1.CacheConsistencyPolicy) bool {
	if asked := policy.Spec.RetryWorker.Embedded; asked != nil {
		return *asked
	}
	return s.EmbedRetryWorker
}

// embedRetryWorker uses a flag and not the assignment: an image that is too old then fails, and does not leave the queue unattended.
func embedRetryWorker(template *corev1.PodTemplateSpec) {
	template.Annotations[annotationEmbedded] = "true"
	container := &template.Spec.Containers[0]
	container.Args = append(container.Args, "--with-retry-worker")
}

func hasRetryWorker(syncers *appsv1.Deployment) bool {
	return syncers.Spec.Template.Annotations[annotationEmbedded] != ""
}

// retireRetryWorker leaves the retry worker's own Deployment until the syncers have taken over, which after a bad edit they never do.
func (r *reconciler) retireRetryWorker(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy, syncers *appsv1.Deployment) error {
	if !policy.Spec.Suspend && !hasRolledOut(syncers) {
		return nil
	}
	return r.removeOwned(ctx, policy, workerName(policy, retryWorker), &appsv1.Deployment{})
}
