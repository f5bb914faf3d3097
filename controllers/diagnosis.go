package controllers

import (
	"cmp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// listenGrace is how long a container may run before it must answer.
const listenGrace = 10 * time.Second

const reasonOOMKilled = "OOMKilled"

// trouble says what is wrong with a worker, in its own words if it has any. One that is merely on its way has no trouble.
func (w workerPod) trouble(now time.Time) *problem.Problem {
	if w.DeletionTimestamp != nil {
		return nil
	}
	if w.report != nil {
		return reportedTrouble(w.report)
	}
	if found := podTrouble(w.Pod); found != nil {
		return found
	}
	address, running := addressOf(w.Pod)
	if w.err == nil || !running || now.Sub(containerOf(w.Pod).State.Running.StartedAt.Time) < listenGrace {
		return nil
	}
	return problem.Passing(v1alpha1.ReasonWorkerUnreachable,
		"the operator cannot read the status of pod %s at %s: %w; if a NetworkPolicy or a mesh guards the namespace, let the operator reach TCP port %d; "+
			`under Istio's STRICT mTLS, add traffic.sidecar.istio.io/excludeInboundPorts: "%[4]d" to the chart's workers.podAnnotations`,
		w.Name, address, w.err, workerPort)
}

func reportedTrouble(report *v1alpha1.PolicyStatus) *problem.Problem {
	ready := meta.FindStatusCondition(report.Conditions, v1alpha1.ConditionReady)
	if isReady(report) || isVague(ready.Reason) {
		return nil
	}
	if meta.IsStatusConditionTrue(report.Conditions, v1alpha1.ConditionStalled) {
		return problem.Stalled(ready.Reason, "%s", ready.Message)
	}
	return problem.Passing(ready.Reason, "%s", ready.Message)
}

// podTrouble explains a pod whose worker does not run.
func podTrouble(pod *corev1.Pod) *problem.Problem {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			noun, _ := roleOf(pod).owner()
			return problem.Passing(v1alpha1.ReasonUnschedulable,
				"no node can take pod %s (%s); lower the %s's resources, or add room to the cluster", pod.Name, condition.Message, noun)
		}
	}
	container := containerOf(pod)
	if waiting := container.State.Waiting; waiting != nil {
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError", "RegistryUnavailable":
			return problem.Stalled(v1alpha1.ReasonImageUnavailable,
				"pod %s cannot get image %q (%s); the platform team should check the image and the pull secrets in the operator's worker settings",
				pod.Name, container.Image, waiting.Reason)
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return problem.Stalled(v1alpha1.ReasonWorkerCrashing,
				"image %q cannot start in pod %s (%s); the platform team should check that it is unstale's image", container.Image, pod.Name, waiting.Message)
		case "CrashLoopBackOff":
			return crashTrouble(pod, container.LastTerminationState.Terminated)
		}
	}
	return crashTrouble(pod, container.State.Terminated)
}

func crashTrouble(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) *problem.Problem {
	if exit == nil {
		return nil
	}
	if exit.Reason == reasonOOMKilled {
		noun, _ := roleOf(pod).owner()
		return problem.Stalled(v1alpha1.ReasonWorkerCrashing, "pod %s ran out of memory; raise resources.limits.memory in the %s", pod.Name, noun)
	}
	// The message is the end of the log. Only unstale's own last line is known to hold no data.
	lines := strings.Split(strings.TrimSpace(exit.Message), "\n")
	cause := exit.Reason
	if last := lines[len(lines)-1]; strings.HasPrefix(last, "unstale: ") || exit.Reason == "StartError" {
		cause = last
	}
	return problem.Passing(v1alpha1.ReasonWorkerCrashing, "pod %s exited with code %d (%s); see kubectl -n %s logs --previous %s",
		pod.Name, exit.ExitCode, cause, pod.Namespace, pod.Name)
}

func ranOutOfMemory(pod *corev1.Pod) bool {
	container := containerOf(pod)
	exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	return exit != nil && exit.Reason == reasonOOMKilled
}

// deploymentTrouble explains pods that do not come into being, or never start.
func deploymentTrouble(deployment *appsv1.Deployment) *problem.Problem {
	if deployment == nil || deployment.Status.ObservedGeneration != deployment.Generation {
		return nil
	}
	if failure := conditionOf(deployment, appsv1.DeploymentReplicaFailure); failure.Status == corev1.ConditionTrue {
		return problem.Stalled(v1alpha1.ReasonObjectRefused, "the cluster refuses the pods of Deployment %s: %s", deployment.Name, failure.Message)
	}
	if conditionOf(deployment, appsv1.DeploymentProgressing).Status == corev1.ConditionFalse {
		_, label := roleOf(deployment).owner()
		return problem.Stalled(v1alpha1.ReasonRolloutStuck, "the new pods of Deployment %s do not become ready; see kubectl -n %s describe pods -l %s=%s",
			deployment.Name, deployment.Namespace, label, deployment.Labels[label])
	}
	return nil
}

// hasRolledOut says that all of a Deployment's pods are of its present template, and ready.
func hasRolledOut(deployment *appsv1.Deployment) bool {
	status, want := deployment.Status, *deployment.Spec.Replicas
	return status.ObservedGeneration == deployment.Generation &&
		status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
}

func conditionOf(deployment *appsv1.Deployment, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return appsv1.DeploymentCondition{}
}

func containerOf(pod *corev1.Pod) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == workerContainer {
			return container
		}
	}
	return corev1.ContainerStatus{}
}
