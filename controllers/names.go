package controllers

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

const operatorName = "unstale-operator"

// The labels of a policy's objects. app.kubernetes.io/instance is left out, since Argo CD would claim what carries it.
const (
	labelName      = "app.kubernetes.io/name"
	labelComponent = "app.kubernetes.io/component"
	labelManagedBy = "app.kubernetes.io/managed-by"
	labelPolicy    = "unstale.dev/policy"
	// labelSharedSource stands in place of labelPolicy on a relay's objects.
	labelSharedSource = "unstale.dev/shared-source"
)

// The annotations of a worker's pod.
const (
	// annotationPolicy is the policy's whole name, which may not fit in a label.
	annotationPolicy = "unstale.dev/policy"
	// annotationGeneration is generationOf the policy that the pod runs. Its Deployment carries it too.
	annotationGeneration = "unstale.dev/generation"
	// annotationAssignment is mounted as the pod's policy, so a pod that restarts finds its own spec whatever came since.
	annotationAssignment = "unstale.dev/assignment"
	// annotationEmbedded marks a syncer that runs the retry worker too.
	annotationEmbedded = "unstale.dev/embedded-retry-worker"
	// annotationRefreshed changes to make the kubelet refresh the pod's mounts.
	annotationRefreshed = "unstale.dev/refreshed"
	// annotationRestartedAt is set by kubectl rollout restart.
	annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"
)

// The annotations of a worker's Deployment.
const (
	// annotationApplied is the stamp of the operator's last write.
	annotationApplied = "unstale.dev/applied"
	// annotationPlatform is the fingerprint of the settings that it was made with. Its pods carry it too.
	annotationPlatform = "unstale.dev/platform"
	// annotationUpgraded marks one that an upgrade rolled while its policy was Ready. The syncer's speaks for the policy.
	annotationUpgraded = "unstale.dev/upgraded"
)

// role is a kind of worker: its command, its component label and the end of its Deployment's name.
type role string

const (
	syncer      role = "syncer"
	retryWorker role = "retry-worker"
	relay       role = "relay"
)

// leads says that one pod of this role streams, and that the others stand by.
func (r role) leads() bool { return r == syncer || r == relay }

// owner names the kind of object that such workers belong to, and the label that holds its name.
func (r role) owner() (noun, label string) {
	if r == relay {
		return v1alpha1.SharedSourceKind, labelSharedSource
	}
	return "policy", labelPolicy
}

// mainRole is the role that leads for a policy or a SharedSource.
func mainRole(owner client.Object) role {
	if _, ok := owner.(*v1alpha1.SharedSource); ok {
		return relay
	}
	return syncer
}

func (r role) sizeIn(spec *v1alpha1.PolicySpec) (size v1alpha1.Workers, field string) {
	if r == syncer {
		return spec.Syncer, "spec.syncer"
	}
	return spec.RetryWorker, "spec.retryWorker"
}

// shortName fits a label, and leaves room for a suffix. A shortened name is longer than any that is kept, so the two
// kinds cannot collide.
func shortName(name string) string {
	const longestKept = 40
	if len(name) <= longestKept {
		return name
	}
	return strings.ReplaceAll(name[:30], ".", "-") + "-" + workerpolicy.Digest(name)
}

func configMapName(policy *v1alpha1.CacheConsistencyPolicy) string {
	return shortName(policy.Name) + "-unstale"
}

func workerName(policy *v1alpha1.CacheConsistencyPolicy, r role) string {
	return shortName(policy.Name) + "-" + string(r)
}

// childMeta copies nothing from the owner's own labels, which GitOps tools use to track what they applied.
func childMeta(owner client.Object, name, component string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       owner.GetNamespace(),
		Name:            name,
		Labels:          childLabels(owner, component),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind(kindOf(owner)))},
	}
}

func childLabels(owner client.Object, component string) map[string]string {
	_, label := mainRole(owner).owner()
	return map[string]string{labelName: "unstale", labelComponent: component, labelManagedBy: operatorName, label: shortName(owner.GetName())}
}

// generationOf includes the UID, because a policy that is deleted and applied again counts from 1 again.
func generationOf(policy *v1alpha1.CacheConsistencyPolicy) string {
	return fmt.Sprintf("%s/%d", policy.UID, policy.Generation)
}

// toJSON is for API types, all of which can be marshalled.
func toJSON(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}
