package kubebed

import (
	"context"
	"net"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RunPod makes a pod from a Deployment's template, and reports that it has long been running and ready at the address.
func (s *APIServer) RunPod(ctx context.Context, deployment *appsv1.Deployment, address *net.TCPAddr) (*corev1.Pod, error) {
	template := deployment.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName = deployment.Namespace, deployment.Name+"-"
	container := &pod.Spec.Containers[0]
	container.Ports[0].ContainerPort = int32(address.Port)
	if err := s.Admin.Create(ctx, pod); err != nil {
		return nil, err
	}
	var conditions []corev1.PodCondition
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		conditions = append(conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	return pod, s.SetPodStatus(ctx, pod, corev1.PodStatus{
		Phase:      corev1.PodRunning,
		Conditions: conditions,
		PodIP:      address.IP.String(),
		ContainerStatuses: []corev1.ContainerStatus{{
			Name:  container.Name,
			Ready: true,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-time.Hour))}},
		}},
	})
}

// SetPodStatus merges into a pod's status, as the kubelet would.
func (s *APIServer) SetPodStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	return s.Admin.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch))
}
