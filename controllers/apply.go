package controllers

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// children are a policy's objects as far as they could be read.
type children struct {
	// mounted is the ConfigMap's data, or nil just after a write. Once the operator's watch shows the data, the
	// kubelets likely have it.
	mounted     map[string]string
	deployments map[role]*appsv1.Deployment
}

// apply brings a policy's objects to what they should be. A refusal that the policy's author should see is a Problem.
func (r *reconciler) apply(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy) (found children, err error) {
	found.deployments = map[role]*appsv1.Deployment{}
	if found.mounted, err = r.applyConfigMap(ctx, policy); err != nil {
		return found, err
	}
	if err := r.settings.admit(policy); err != nil {
		return found, err
	}
	syncers := r.settings.deployment(policy, syncer)
	if err := r.shared.join(ctx, policy, &syncers.Spec.Template); err != nil {
		return found, err
	}
	if found.deployments[syncer], err = r.applyDeployment(ctx, policy, syncers); err != nil {
		return found, err
	}
	// The syncer's Deployment decides, and not the settings, which it may still be waiting for in an upgrade.
	if hasRetryWorker(found.deployments[syncer]) {
		err = r.retireRetryWorker(ctx, policy, found.deployments[syncer])
	} else {
		found.deployments[retryWorker], err = r.applyDeployment(ctx, policy, r.settings.deployment(policy, retryWorker))
	}
	if err != nil {
		return found, err
	}
	return found, r.applyDisruptionBudget(ctx, policy, workerName(policy, syncer), policy.Spec.Syncer.Replicas)
}

func (r *reconciler) applyConfigMap(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy) (map[string]string, error) {
	live := &corev1.ConfigMap{}
	if err := r.getOwned(ctx, policy, configMapName(policy), live); err != nil {
		return nil, err
	}
	_, started := live.Data[workerpolicy.StartedFile]
	want := configMap(policy, started)
	if maps.Equal(live.Data, want.Data) && len(live.BinaryData) == 0 && hasLabels(live, want) {
		return want.Data, nil
	}
	live.Data, live.BinaryData = want.Data, nil
	return nil, r.write(ctx, live, want)
}

func (r *reconciler) applyDeployment(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy, want *appsv1.Deployment) (*appsv1.Deployment, error) {
	live := &appsv1.Deployment{}
	if err := r.getOwned(ctx, policy, want.Name, live); err != nil {
		return nil, err
	}
	want.Spec.Template.Annotations[annotationPlatform] = r.upgrade.platform
	untouched, sameContent := compareStamp(live, want)
	sameGeneration := live.Annotations[annotationGeneration] == generationOf(policy)
	samePlatform := live.Annotations[annotationPlatform] == r.upgrade.platform
	upgrading := sameGeneration && !samePlatform && isReady(&policy.Status)

	if untouched && (sameContent && samePlatform || upgrading && !r.upgrade.admits(policy)) {
		return live, nil
	}

	stampSpec(live, want)
	live.Annotations = merged(live.Annotations, map[string]string{
		annotationGeneration: generationOf(policy),
		annotationPlatform:   r.upgrade.platform,
	})
	if upgrading {
		live.Annotations[annotationUpgraded] = "true"
	} else if !sameGeneration || !samePlatform {
		delete(live.Annotations, annotationUpgraded)
	}
	if err := r.write(ctx, live, want); err != nil {
		return nil, err
	}
	return live, nil
}

// compareStamp does not compare specs, which the API server and admission webhooks fill in as they please. It goes by
// stampSpec's stamp. First it gives want the mark of kubectl rollout restart, which is no drift.
func compareStamp(live, want *appsv1.Deployment) (untouched, sameContent bool) {
	if restartedAt, ok := live.Spec.Template.Annotations[annotationRestartedAt]; ok {
		want.Spec.Template.Annotations[annotationRestartedAt] = restartedAt
	}
	content, untouched := strings.CutSuffix(live.Annotations[annotationApplied], fmt.Sprintf("/%d", live.Generation))
	return untouched && hasLabels(live, want), content == workerpolicy.Digest(want.Spec)
}

// stampSpec gives live the wanted spec, stamped with the generation that the write leads to: anybody else's edit raises the
// generation and voids the stamp.
func stampSpec(live, want *appsv1.Deployment) {
	live.Spec = want.Spec
	metav1.SetMetaDataAnnotation(&live.ObjectMeta, annotationApplied, fmt.Sprintf("%s/%d", workerpolicy.Digest(want.Spec), live.Generation+1))
}

func (r *reconciler) applyDisruptionBudget(ctx context.Context, owner client.Object, name string, replicas int32) error {
	live, want := &policyv1.PodDisruptionBudget{}, disruptionBudget(owner, name)
	if replicas < 2 {
		return r.removeOwned(ctx, owner, want.Name, live)
	}
	if err := r.getOwned(ctx, owner, want.Name, live); err != nil {
		return err
	}
	if equality.Semantic.DeepEqual(live.Spec, want.Spec) && hasLabels(live, want) {
		return nil
	}
	live.Spec = want.Spec
	return r.write(ctx, live, want)
}

// getOwned fills live, or leaves it empty if there is no such object. It refuses one that is not the owner's.
func (r *reconciler) getOwned(ctx context.Context, owner client.Object, name string, live client.Object) error {
	key := client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}
	err := r.client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) { // the cache lacks what is somebody else's, has lost its label, or was made a moment ago
		err = r.uncached.Get(ctx, key, live)
	}
	if err != nil || metav1.IsControlledBy(live, owner) {
		return client.IgnoreNotFound(err)
	}
	noun, _ := mainRole(owner).owner()
	if other := metav1.GetControllerOf(live); other != nil && other.Kind == kindOf(owner) && other.Name == owner.GetName() {
		return problem.Passing(v1alpha1.ReasonStarting, "waiting for Kubernetes to remove %s %q, which an earlier %s of this name owned", kindOf(live), name, noun)
	}
	return problem.Stalled(v1alpha1.ReasonNameTaken,
		"%s %q exists and does not belong to this %s; delete it, or give the %[3]s another name", kindOf(live), name, noun)
}

// removeOwned deletes the object of that name and of live's kind, if the owner has one.
func (r *reconciler) removeOwned(ctx context.Context, owner client.Object, name string, live client.Object) error {
	err := r.client.Get(ctx, client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}, live)
	if err == nil && metav1.IsControlledBy(live, owner) && live.GetDeletionTimestamp() == nil {
		err = r.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())})
	}
	if apierrors.IsForbidden(err) {
		return problem.Stalled(v1alpha1.ReasonObjectRefused, "the cluster refused to delete %s %q: %w", kindOf(live), name, err)
	}
	return client.IgnoreNotFound(err)
}

// write creates or updates live, with the identity and the labels of want.
func (r *reconciler) write(ctx context.Context, live, want client.Object) error {
	live.SetLabels(merged(live.GetLabels(), want.GetLabels()))
	var err error
	if live.GetUID() == "" {
		live.SetNamespace(want.GetNamespace())
		live.SetName(want.GetName())
		live.SetOwnerReferences(want.GetOwnerReferences())
		err = r.client.Create(ctx, live)
	} else {
		err = r.client.Update(ctx, live)
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return problem.Stalled(v1alpha1.ReasonObjectRefused, "the cluster refused %s %q: %w", kindOf(live), live.GetName(), err)
	}
	if err != nil {
		return fmt.Errorf("write %s %q: %w", kindOf(live), live.GetName(), err)
	}
	return nil
}

func hasLabels(live, want client.Object) bool {
	return maps.Equal(live.GetLabels(), merged(live.GetLabels(), want.GetLabels()))
}

func kindOf(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name()
}
