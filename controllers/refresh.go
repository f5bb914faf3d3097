package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

const (
	// The operator does not read Secrets, so it cannot see one being corrected. While a pod reports a problem
	// with one, its mounts are refreshed every mendInterval. After mendPeriod nobody is likely to be waiting,
	// and the kubelet's own pace will do.
	mendInterval = 5 * time.Second
	mendPeriod   = 10 * time.Minute
)

var reasonsMendedInSecrets = []string{
	v1alpha1.ReasonSecretMissing, v1alpha1.ReasonSecretInvalid, v1alpha1.ReasonAddressNotAllowed,
	v1alpha1.ReasonSourceAuthFailed, v1alpha1.ReasonTargetAuthFailed,
}

func (w workerPod) awaitsSecret(now time.Time) bool {
	trouble := w.trouble(now)
	return trouble != nil && slices.Contains(reasonsMendedInSecrets, trouble.Reason)
}

// refreshMounts hurries the kubelet, which refreshes a pod's mounts every minute or so, but at once when the pod changes.
func (r *reconciler) refreshMounts(ctx context.Context, conditions []metav1.Condition, seen observation) error {
	if seen.mounted == nil {
		return nil
	}
	recent := slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return seen.now.Sub(c.LastTransitionTime.Time) < mendPeriod })
	for _, w := range seen.workers {
		want := ""
		if len(seen.mounted) > 0 {
			want = workerpolicy.Digest(seen.mounted)
		}
		if recent && w.awaitsSecret(seen.now) {
			want += fmt.Sprintf("@%d", seen.now.Truncate(mendInterval).Unix())
		}
		if w.Annotations[annotationRefreshed] == want || w.DeletionTimestamp != nil {
			continue
		}
		patch := toJSON(map[string]any{"metadata": metav1.ObjectMeta{Annotations: map[string]string{annotationRefreshed: want}}})
		if err := r.client.Patch(ctx, w.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("refresh the mounts of pod %s: %w", w.Name, err)
		}
	}
	return nil
}
