package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/unstale/unstale/api/v1alpha1"
)

const (
	upgradeInterval = 2 * time.Second
	// upgradeSoak is how long a policy still counts towards the batch after its rollout: long enough to lose
	// Ready if no new pod leads.
	upgradeSoak = handoverGrace + 2*pollInterval
)

var (
	upgradeWaiting = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "unstale_operator_upgrade_waiting_policies", Help: "Policies whose workers still have the earlier image or settings.",
	})
	upgradeHalted = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "unstale_operator_upgrade_halted", Help: "1 while an upgrade waits because of a policy that it rolled.",
	})
)

// upgrade lets a new image or new settings reach Ready policies a few at a time. Its state is in the Deployments'
// annotations, so it carries on after a restart. A policy that is not Ready, or is edited, does not wait for it.
type upgrade struct {
	cache    client.Reader
	events   events.EventRecorder
	wake     func(client.ObjectKey)
	platform string
	// batch is how many policies roll at a time; 0 is all.
	batch    int
	haltedBy types.UID

	mu       sync.Mutex
	admitted sets.Set[types.UID]
	// refused holds the keys of policies whose objects cannot be written. They cannot roll, and must not take
	// up a place in the batch.
	refused sync.Map
}

// upgradeProgress sorts the policies that matter to an upgrade.
type upgradeProgress struct {
	waiting, rolling, broken []*v1alpha1.CacheConsistencyPolicy
	// stuck are those of rolling whose new pods Kubernetes has given up on.
	stuck []*v1alpha1.CacheConsistencyPolicy
}

func (u *upgrade) admits(policy *v1alpha1.CacheConsistencyPolicy) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.batch == 0 || u.admitted.Has(policy.UID)
}

func (u *upgrade) noteRefusal(policy client.ObjectKey, refused bool) {
	if refused {
		u.refused.Store(policy, true)
	} else {
		u.refused.Delete(policy)
	}
}

// Start runs on the leading operator.
func (u *upgrade) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var policies v1alpha1.CacheConsistencyPolicyList
		var deployments appsv1.DeploymentList
		err := errors.Join(u.cache.List(ctx, &policies, client.UnsafeDisableDeepCopy), u.cache.List(ctx, &deployments, client.UnsafeDisableDeepCopy))
		if err != nil {
			ctrl.Log.Error(err, "Cannot see how far the upgrade has come")
			return
		}
		progress := u.progress(policies.Items, deployments.Items, time.Now())
		u.report(progress)
		u.admit(progress)
	}, upgradeInterval)
	return nil
}

func (u *upgrade) progress(policies []v1alpha1.CacheConsistencyPolicy, deployments []appsv1.Deployment, now time.Time) upgradeProgress {
	outdated, upgraded, unsettled, stuck := sets.New[types.UID](), sets.New[types.UID](), sets.New[types.UID](), sets.New[types.UID]()
	for i := range deployments {
		deployment := &deployments[i]
		switch owner := metav1.GetControllerOfNoCopy(deployment); {
		case owner == nil:
		case deployment.Annotations[annotationPlatform] != u.platform:
			outdated.Insert(owner.UID)
		case deployment.Annotations[annotationUpgraded] != "":
			upgraded.Insert(owner.UID)
			if !hasSettled(deployment, now) {
				unsettled.Insert(owner.UID)
			}
			if deploymentTrouble(deployment) != nil {
				stuck.Insert(owner.UID)
			}
		}
	}
	var progress upgradeProgress
	for i := range policies {
		switch policy := &policies[i]; {
		case policy.DeletionTimestamp != nil:
		case upgraded.Has(policy.UID) && !isReady(&policy.Status):
			progress.broken = append(progress.broken, policy)
		case outdated.Has(policy.UID) && isReady(&policy.Status):
			progress.waiting = append(progress.waiting, policy)
		case unsettled.Has(policy.UID):
			progress.rolling = append(progress.rolling, policy)
			if stuck.Has(policy.UID) {
				progress.stuck = append(progress.stuck, policy)
			}
		}
	}
	return progress
}

func hasSettled(deployment *appsv1.Deployment, now time.Time) bool {
	return hasRolledOut(deployment) && now.Sub(conditionOf(deployment, appsv1.DeploymentProgressing).LastUpdateTime.Time) >= upgradeSoak
}

// admit fills the batch's free places in the order of names. The order is stable, so a policy whose new Deployments the cache has
// not yet seen is chosen again, and not another one beside it.
func (u *upgrade) admit(progress upgradeProgress) {
	next := slices.DeleteFunc(progress.waiting, func(policy *v1alpha1.CacheConsistencyPolicy) bool {
		_, refused := u.refused.Load(client.ObjectKeyFromObject(policy))
		return refused
	})
	slices.SortFunc(next, func(a, b *v1alpha1.CacheConsistencyPolicy) int {
		return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name)
	})
	free := max(u.batch-len(progress.rolling), 0)
	if len(progress.broken) > 0 {
		free = 0
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.admitted = sets.New[types.UID]()
	for _, policy := range next[:min(free, len(next))] {
		u.admitted.Insert(policy.UID)
		u.wake(client.ObjectKeyFromObject(policy))
	}
}

func (u *upgrade) report(progress upgradeProgress) {
	upgradeWaiting.Set(float64(len(progress.waiting)))
	culprits, why := progress.broken, "This policy lost Ready after its workers were upgraded"
	if len(culprits) == 0 && u.batch > 0 && len(progress.stuck) >= u.batch {
		culprits, why = progress.stuck, "The upgraded workers of this policy do not start"
	}
	if len(progress.waiting) == 0 || len(culprits) == 0 {
		upgradeHalted.Set(0)
		u.haltedBy = ""
		return
	}
	upgradeHalted.Set(1)
	if slices.ContainsFunc(culprits, func(policy *v1alpha1.CacheConsistencyPolicy) bool { return policy.UID == u.haltedBy }) {
		return
	}
	culprit := culprits[0]
	u.haltedBy = culprit.UID
	ctrl.Log.Info("The upgrade is halted", "why", why, "policy", client.ObjectKeyFromObject(culprit).String(), "waiting", len(progress.waiting))
	u.events.Eventf(culprit, nil, corev1.EventTypeWarning, "UpgradeHalted", "Upgrade", "%s, so the upgrade of other policies waits for it", why)
}
