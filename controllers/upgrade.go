package controllers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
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
	// placeLimit is how long a policy can keep its place in the batch. It outlasts a Deployment's deadline of 10 minutes.
	placeLimit = 11 * time.Minute
)

var (
	upgradeWaiting = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "unstale_operator_upgrade_waiting_policies", Help: "Policies whose workers still have the earlier image or settings.",
	})
	upgradeHalted = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "unstale_operator_upgrade_halted", Help: "1 while faults of the new version hold back all the policies that an upgrade has left.",
	})
)

// upgrade lets a new image or new settings reach Ready policies a few at a time. What it must remember is in the Deployments'
// annotations, so it carries on after a restart. A policy that is not Ready, or is edited, does not wait for it.
type upgrade struct {
	cache            client.Reader
	events           events.EventRecorder
	wake             func(client.ObjectKey)
	platform         string
	needsPullSecrets bool
	// batchOf is how many of that many policies roll at a time; 0 is all.
	batchOf func(policies int) int

	mu        sync.Mutex
	standings map[client.ObjectKey]standing
	// places says when each policy of the batch was let in. It is not read from Deployments, which tenants can edit.
	places map[client.ObjectKey]time.Time
	// turns counts the places that each namespace has had.
	turns map[string]int
	// blamed are the policies that have been told that they hold others back.
	blamed sets.Set[types.UID]
}

type standing struct {
	uid    types.UID
	stage  stage
	reason string
}

func newUpgrade(settings WorkerSettings, cache client.Reader, recorder events.EventRecorder, wake func(client.ObjectKey)) *upgrade {
	return &upgrade{
		cache: cache, events: recorder, wake: wake,
		platform: settings.fingerprint(), needsPullSecrets: len(settings.ImagePullSecrets) > 0, batchOf: settings.upgradeBatchOf,
		standings: map[client.ObjectKey]standing{}, places: map[client.ObjectKey]time.Time{}, turns: map[string]int{},
	}
}

func (u *upgrade) admits(policy *v1alpha1.CacheConsistencyPolicy) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	_, admitted := u.places[client.ObjectKeyFromObject(policy)]
	return admitted || u.batchOf(1) == 0
}

// note takes in what a reconcile saw. After one that failed, only a first impression counts.
func (u *upgrade) note(policy *v1alpha1.CacheConsistencyPolicy, seen observation, failed bool) stage {
	at, reason := u.stageOf(policy, seen)
	key := client.ObjectKeyFromObject(policy)
	u.mu.Lock()
	defer u.mu.Unlock()
	if _, known := u.standings[key]; seen.polled && (!failed || !known) {
		u.standings[key] = standing{uid: policy.UID, stage: at, reason: reason}
	}
	return at
}

func (u *upgrade) forget(policy client.ObjectKey) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.standings, policy)
}

// Start runs on the leading operator.
func (u *upgrade) Start(ctx context.Context) error {
	if u.takeOver(ctx) == nil {
		wait.UntilWithContext(ctx, func(context.Context) { u.advance(time.Now()) }, upgradeInterval)
	}
	return nil
}

// takeOver waits until the policies that were there at the start have been judged, since one of them may halt the upgrade.
func (u *upgrade) takeOver(ctx context.Context) error {
	var first sets.Set[types.UID]
	return wait.PollUntilContextCancel(ctx, upgradeInterval/4, true, func(ctx context.Context) (bool, error) {
		var policies v1alpha1.CacheConsistencyPolicyList
		if err := u.cache.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.Log.Error(err, "Cannot see how far the upgrade has come")
			return false, nil
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		unjudged := sets.New[types.UID]()
		for i := range policies.Items {
			policy := &policies.Items[i]
			key := client.ObjectKeyFromObject(policy)
			if s, judged := u.standings[key]; s.stage == stageRolling {
				u.places[key] = time.Now()
			} else if !judged && policy.DeletionTimestamp == nil && (first == nil || first.Has(policy.UID)) {
				unjudged.Insert(policy.UID)
			}
		}
		first = unjudged
		return len(unjudged) == 0, nil
	})
}

// advance frees the places of the policies that are done, and fills them with policies that no fault holds back.
func (u *upgrade) advance(now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	results, waiting, refused := outcomes{}, []client.ObjectKey{}, 0
	for key, s := range u.standings {
		results.count(key.Namespace, s.stage)
		switch s.stage {
		case stageWaiting:
			waiting = append(waiting, key)
		case stageRefused:
			refused++
		default:
		}
	}
	haltAll, held := results.haltAll(), sets.New[string]()
	upgradeWaiting.Set(float64(len(waiting) + refused))
	waiting = slices.DeleteFunc(waiting, func(key client.ObjectKey) bool {
		if haltAll || results.holdBack(key.Namespace) {
			held.Insert(key.Namespace)
		}
		return held.Has(key.Namespace)
	})
	if len(held) > 0 && len(waiting) == 0 {
		upgradeHalted.Set(1)
	} else {
		upgradeHalted.Set(0)
	}
	u.blame(held, haltAll)

	maps.DeleteFunc(u.places, func(key client.ObjectKey, since time.Time) bool {
		at := u.standings[key].stage
		return now.Sub(since) > placeLimit || at != stageRolling && (at != stageWaiting || held.Has(key.Namespace))
	})
	u.admit(waiting, now)
}

// admit takes the namespaces in turn, so that a batch tries the new version on several tenants and none can crowd out another.
func (u *upgrade) admit(waiting []client.ObjectKey, now time.Time) {
	free := u.batchOf(len(u.standings)) - len(u.places)
	if free <= 0 {
		return
	}
	waiting = slices.DeleteFunc(waiting, func(key client.ObjectKey) bool { return !u.places[key].IsZero() })
	slices.SortFunc(waiting, func(a, b client.ObjectKey) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	turns, turnOf := maps.Clone(u.turns), map[client.ObjectKey]int{}
	for _, key := range waiting {
		turns[key.Namespace]++
		turnOf[key] = turns[key.Namespace]
	}
	slices.SortStableFunc(waiting, func(a, b client.ObjectKey) int { return cmp.Compare(turnOf[a], turnOf[b]) })
	for _, key := range waiting[:min(free, len(waiting))] {
		u.places[key] = now
		u.turns[key.Namespace]++
		u.wake(key)
	}
}

// blame gives an Event to each policy whose fault begins to hold others back.
func (u *upgrade) blame(held sets.Set[string], haltAll bool) {
	before := u.blamed
	u.blamed = sets.New[types.UID]()
	if len(held) == 0 {
		return
	}
	whom := "the other policies of its namespace"
	if haltAll {
		whom = "all other policies"
	}
	for key, s := range u.standings {
		if s.stage < stageDoubtful || !haltAll && !held.Has(key.Namespace) {
			continue
		}
		if u.blamed.Insert(s.uid); before.Has(s.uid) {
			continue
		}
		ctrl.Log.Info("The upgrade is halted", "policy", key.String(), "why", s.reason, "for", whom)
		policy := &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: key.Namespace, Name: key.Name, UID: s.uid}
		u.events.Eventf(policy, nil, corev1.EventTypeWarning, "UpgradeHalted", "Upgrade",
			"The upgraded workers of this policy fail (%s), so the upgrade of %s waits; install the earlier version, or mend the fault", clip(s.reason, 100), whom)
	}
}
