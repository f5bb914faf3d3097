package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

// What the operator of every release puts on a worker's pod.
const (
	labelManagedBy       = "app.kubernetes.io/managed-by"
	labelComponent       = "app.kubernetes.io/component"
	labelPolicy          = "unstale.dev/policy"
	annotationGeneration = "unstale.dev/generation"
	workerContainer      = "worker"
	// longestInLabel is the longest name of a policy that labelPolicy holds as it is.
	longestInLabel = 40
)

// Pod is one in which a worker runs, ready or not.
type Pod struct {
	Name string
	// Syncer is false for a retry worker.
	Syncer bool
	// Current says that the pod runs the policy's present spec.
	Current bool
	// Client reaches the worker through the API server. Close it if it was used.
	worker.Client
}

// Pods returns a policy's pods, the newest first.
func (n *Namespace) Pods(ctx context.Context, p *v1alpha1.CacheConsistencyPolicy) (pods []Pod, err error) {
	labels := client.MatchingLabels{labelManagedBy: "unstale-operator"}
	if len(p.Name) <= longestInLabel {
		labels[labelPolicy] = p.Name
	}
	var found corev1.PodList
	if err := n.client.List(ctx, &found, client.InNamespace(n.Name), labels); apierrors.IsForbidden(err) {
		return nil, n.lacksPods(err)
	} else if err != nil {
		return nil, err
	}
	slices.SortFunc(found.Items, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range found.Items {
		generation, ours := strings.CutPrefix(pod.Annotations[annotationGeneration], string(p.UID)+"/")
		if port, running := openPort(&pod); ours && running {
			dial := func(ctx context.Context, port string) (net.Conn, error) { return n.forward(ctx, pod.Name, port) }
			pods = append(pods, Pod{
				Name: pod.Name, Syncer: pod.Labels[labelComponent] == "syncer", Current: generation == fmt.Sprint(p.Generation),
				Client: worker.Through(dial, port),
			})
		}
	}
	return pods, nil
}

func openPort(pod *corev1.Pod) (port int32, running bool) {
	running = pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == workerContainer && c.State.Running != nil
	})
	for _, container := range pod.Spec.Containers {
		if container.Name == workerContainer && len(container.Ports) > 0 {
			return container.Ports[0].ContainerPort, running
		}
	}
	return 0, false
}
