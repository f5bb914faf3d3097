package controllers

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// maxAssignmentBytes leaves room for other annotations within the 256 KiB that a pod may carry.
const maxAssignmentBytes = 240 << 10

var resourceNames = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// resources lays what a policy asks for over the platform's defaults. A default gives way where it would contradict the
// policy, and a capped resource always has a limit.
func (s WorkerSettings) resources(asked v1alpha1.Resources) corev1.ResourceRequirements {
	requests, limits := listOf(s.Resources.Requests), listOf(s.Resources.Limits)
	for name, most := range listOf(s.MaxResources) {
		if limit, ok := limits[name]; !ok || limit.Cmp(most) > 0 {
			limits[name] = most
		}
	}
	askedRequests := listOf(asked.Requests)
	maps.Copy(requests, askedRequests)
	maps.Copy(limits, listOf(asked.Limits))
	for name, limit := range limits {
		if request := requests[name]; request.Cmp(limit) <= 0 {
			continue
		}
		if request, ok := askedRequests[name]; ok {
			limits[name] = request
		} else {
			requests[name] = limit
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// admit refuses a policy that cannot be given what it asks for. Its running pods then stay as they are.
func (s WorkerSettings) admit(policy *v1alpha1.CacheConsistencyPolicy) error {
	if size := len(s.assignment(policy, nil)); size > maxAssignmentBytes {
		return problem.Stalled(v1alpha1.ReasonLimitExceeded,
			"the policy takes %d KiB as JSON, and a pod can carry %d KiB; split its rules over several policies", size>>10, maxAssignmentBytes>>10)
	}
	if policy.Spec.Suspend {
		return nil
	}
	if err := s.admitSize(syncer.sizeIn(&policy.Spec)); err != nil || s.embeds(policy) {
		return err
	}
	return s.admitSize(retryWorker.sizeIn(&policy.Spec))
}

func (s WorkerSettings) admitSize(size v1alpha1.Workers, field string) error {
	if s.MaxReplicas > 0 && size.Replicas > s.MaxReplicas {
		return problem.Stalled(v1alpha1.ReasonLimitExceeded,
			"%s.replicas is %d, and this cluster allows %d; lower it, or ask the platform team to raise maxReplicas", field, size.Replicas, s.MaxReplicas)
	}
	for _, name := range resourceNames {
		request := listOf(size.Resources.Requests)[name]
		if limit, ok := listOf(size.Resources.Limits)[name]; ok && (limit.IsZero() || request.Cmp(limit) > 0) {
			return problem.Stalled(v1alpha1.ReasonInvalidPolicy,
				"%s.resources.limits.%s is %s; it must be above zero, and no less than the request", field, name, &limit)
		}
		limit := s.resources(size.Resources).Limits[name]
		if most, ok := listOf(s.MaxResources)[name]; ok && limit.Cmp(most) > 0 {
			return problem.Stalled(v1alpha1.ReasonLimitExceeded,
				"%s.resources asks for %s of %s, and this cluster allows %s; lower it, or ask the platform team to raise maxResources", field, &limit, name, &most)
		}
	}
	return nil
}

func listOf(amounts v1alpha1.Amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	if amounts.CPU != nil {
		list[corev1.ResourceCPU] = *amounts.CPU
	}
	if amounts.Memory != nil {
		list[corev1.ResourceMemory] = *amounts.Memory
	}
	return list
}
