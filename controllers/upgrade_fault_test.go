package controllers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/test/testbed"
)

func TestATenantsOwnFaultHaltsNothing(t *testing.T) {
	n := newTenant(t).runOperator("image: one")
	names, pods := []string{"a", "b", "c", "d"}, map[string]*standIn{}
	for _, name := range names {
		pods[name] = n.ready(name)
	}
	awaitImages := func(want string) {
		t.Helper()
		testbed.Eventually(t, "the images "+want, func() bool { return n.images(names) == want })
	}
	n.runOperator("{image: two, upgradeBatchPercent: 1}")
	awaitImages("two one one one")

	n.runPod("a", syncer, stalled(v1alpha1.ReasonSourceAuthFailed)) // while the earlier pod streams on
	awaitImages("two two one one")

	pods["b"].say(stalled(v1alpha1.ReasonStateUnreadable))
	n.awaitCondition("b", v1alpha1.ConditionStalled, v1alpha1.ReasonStateUnreadable)
	n.runPod("b", syncer, stalled(v1alpha1.ReasonStateUnreadable))
	awaitImages("two two two one")

	n.runPod("c", syncer, stalled(v1alpha1.ReasonStateUnreadable))
	n.awaitHaltedBy("c")
	require.Equal(t, "two two two one", n.images(names))
	n.edit("c", "spec: {suspend: true}")
	awaitImages("two two two two")
}

func TestARolloutIsJudged(t *testing.T) {
	now := time.Now()
	pod := func(platform string, report *v1alpha1.PolicyStatus, state corev1.ContainerState) workerPod {
		return workerPod{current: true, answer: answer{report: report}, Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelComponent: string(syncer)}, Annotations: map[string]string{annotationPlatform: platform}},
			Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: workerContainer, State: state}}},
		}}
	}
	says := func(platform string, status v1alpha1.PolicyStatus) workerPod {
		return pod(platform, &status, corev1.ContainerState{})
	}
	exited := func(reason string) workerPod {
		return pod("new", nil, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason}})
	}
	well, locked := says("old", streaming()), streaming()
	locked.Conditions[2] = worker.Degraded(problem.Passing(v1alpha1.ReasonSourceAuthFailed, "refused"))
	denied, standby := says("new", stalled(v1alpha1.ReasonSourceAuthFailed)), says("new", notReady(v1alpha1.ReasonStandby))
	noImage := pod("new", nil, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}})

	for name, c := range map[string]struct {
		pods []workerPod
		// replaced and unready are how long ago the earlier pod went, and Ready was lost. Zero is not at all.
		replaced, unready  time.Duration
		quota, pullSecrets bool
		want               stage
	}{
		"on its way":                        {pods: []workerPod{standby, well}, want: stageRolling},
		"soaking":                           {pods: []workerPod{says("new", streaming())}, replaced: time.Second, want: stageRolling},
		"soaked":                            {pods: []workerPod{says("new", streaming())}, replaced: time.Minute, want: stagePassed},
		"only the earlier pod fails":        {pods: []workerPod{standby, says("old", stalled(v1alpha1.ReasonStateUnreadable))}, unready: time.Second, want: stageRolling},
		"a crash":                           {pods: []workerPod{exited("Error"), well}, want: stageVersionFault},
		"a crash much later":                {pods: []workerPod{exited("Error")}, replaced: time.Hour, unready: time.Second, want: stageVersionFault},
		"a rule that is no longer accepted": {pods: []workerPod{says("new", stalled(v1alpha1.ReasonInvalidRule)), well}, want: stageVersionFault},
		"nobody takes over":                 {pods: []workerPod{standby}, replaced: time.Minute, unready: 50 * time.Second, want: stageVersionFault},
		"a restart much later":              {pods: []workerPod{standby}, replaced: time.Hour, unready: time.Second, want: stagePassed},
		"no image":                          {pods: []workerPod{noImage, well}, want: stageVersionFault},
		"no image, or no pull Secret":       {pods: []workerPod{noImage, well}, pullSecrets: true, want: stageDoubtful},
		"out of memory":                     {pods: []workerPod{exited("OOMKilled"), well}, want: stageDoubtful},
		"a quota":                           {pods: []workerPod{well}, quota: true, want: stageDoubtful},
		"a login that fails for the new":    {pods: []workerPod{denied, well}, want: stageDoubtful},
		"a login that fails for both":       {pods: []workerPod{denied, says("old", locked)}, want: stageOwnFault},
		"a login that fails on taking over": {pods: []workerPod{denied}, replaced: time.Minute, unready: 55 * time.Second, want: stageDoubtful},
		"a login that fails much later":     {pods: []workerPod{denied}, replaced: time.Hour, unready: time.Second, want: stagePassed},
	} {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotationPlatform: "new", annotationUpgraded: "true"}}}
		deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, LastUpdateTime: metav1.NewTime(now.Add(-c.replaced))}}
		if c.replaced > 0 {
			deployment.Status.Replicas, deployment.Status.UpdatedReplicas = 1, 1
		}
		if c.quota {
			deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue}}
		}
		policy := &v1alpha1.CacheConsistencyPolicy{Status: streaming()}
		if c.unready > 0 {
			policy.Status = notReady(v1alpha1.ReasonStarting)
			policy.Status.Conditions[0].LastTransitionTime.Time = now.Add(-c.unready)
		}
		seen := observation{polledPods: polledPods{workers: c.pods}, children: children{deployments: map[role]*appsv1.Deployment{syncer: deployment}}, now: now}
		got, _ := (&upgrade{platform: "new", needsPullSecrets: c.pullSecrets}).stageOf(policy, seen)
		assert.Equal(t, c.want, got, name)
	}
}

// upgradeOf gives each word a namespace, and each of its letters a policy at that stage.
func upgradeOf(settings WorkerSettings, fleet string) *upgrade {
	stages := map[rune]stage{'w': stageWaiting, 'r': stageRolling, 'p': stagePassed, 'o': stageOwnFault, 'd': stageDoubtful, 'V': stageVersionFault}
	u := newUpgrade(settings, nil, &events.FakeRecorder{}, func(client.ObjectKey) {})
	for i, word := range strings.Fields(fleet) {
		for j, letter := range word {
			key := client.ObjectKey{Namespace: string(rune('a' + i)), Name: fmt.Sprint(j)}
			u.standings[key] = standing{uid: types.UID(key.String()), stage: stages[letter]}
		}
	}
	return u
}

func (u *upgrade) batchAt(now time.Time) string {
	u.advance(now)
	var names []string
	for key := range maps.Keys(u.places) {
		names = append(names, key.Namespace+key.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestWhatHaltsAnUpgrade(t *testing.T) {
	for _, c := range []struct{ what, fleet, batch string }{
		{"namespaces take turns", "www ww", "a0 b0"},
		{"one tenant holds back only itself", "VVVVddddw ww", "b0 b1"},
		{"nor can it fill the batch with rollouts of its own", "rrrr ww", "b0 b1"},
		{"a fault of the version in two namespaces", "V Vp p p p ww", ""},
		{"faults that the earlier version has too", "ooow o o o w", "a3 e0"},
		{"two doubts", "ddw d w", "a2 c0"},
		{"doubts in most namespaces", "d d d p p w", ""},
		{"doubts in some namespaces", "d d d p p p w", "g0"},
		{"doubts in most of one namespace", "dddppw w", "b0"},
	} {
		assert.Equal(t, c.batch, upgradeOf(WorkerSettings{UpgradeBatch: 2}, c.fleet).batchAt(time.Now()), c.what)
	}
}

func TestAPlaceInTheBatchIsNotKeptForEver(t *testing.T) {
	u, now := upgradeOf(WorkerSettings{UpgradeBatch: 1}, "ww w"), time.Now()
	require.Equal(t, "a0", u.batchAt(now))
	u.standings[client.ObjectKey{Namespace: "a", Name: "0"}] = standing{stage: stageRolling}
	require.Equal(t, "a0", u.batchAt(now.Add(placeLimit)))
	require.Equal(t, "b0", u.batchAt(now.Add(placeLimit+time.Second)))
}

func TestABatchInPercentIsRoundedUp(t *testing.T) {
	require.Equal(t, "a0 a1 a2", upgradeOf(WorkerSettings{UpgradeBatch: 5, UpgradeBatchPercent: 25}, "wwwww pppp").batchAt(time.Now()))
	_, err := ParseWorkerSettings("upgradeBatchPercent: 101")
	require.ErrorContains(t, err, "must be from 1 to 100")
}
