package cli

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cli/kube"
	"github.com/unstale/unstale/internal/worker"
)

// leaderWait asks whichever syncer leads, through the API server.
type leaderWait struct {
	namespace *kube.Namespace
	name      string
	// policy is as find last read it.
	policy *v1alpha1.CacheConsistencyPolicy
	leader *kube.Pod
	// ticket is kept for the next leader, which takes another's ticket for now. That is later, and so safe.
	ticket string
}

// find looks for the leader. Like the operator, it takes one of an earlier spec if there is no other. It fails unless some syncer answers.
func (w *leaderWait) find(ctx context.Context) (err error) {
	if w.policy, err = w.namespace.Get(ctx, w.name); err != nil {
		return err
	}
	pods, err := w.namespace.Pods(ctx, w.policy)
	if err != nil {
		return noWorker{err}
	}
	if pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.Syncer }); len(pods) == 0 {
		return noWorker{errNoSyncer}
	}
	// All are asked at once, so that one which hangs does not hide the leader.
	ctx, found := context.WithCancel(ctx)
	defer found()
	leads, errs := make([]bool, len(pods)), make([]error, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() {
			status, err := pod.Status(ctx)
			if leads[i], errs[i] = err == nil && isReady(&status), err; leads[i] && pod.Current {
				found()
			}
		})
	}
	asking.Wait()
	for i := range pods {
		if leads[i] && (w.leader == nil || pods[i].Current && !w.leader.Current) {
			w.leader = &pods[i]
		}
	}
	for i := range pods {
		if w.leader != &pods[i] {
			pods[i].Close()
		}
	}
	if !slices.Contains(errs, nil) {
		return noWorker{inPod(pods[0], errs[0])}
	}
	return nil
}

var errNoSyncer = errors.New("no syncer's pod runs")

// ask is a waitQuestion. It names the causes that the policy's status does, as the direct way does.
func (w *leaderWait) ask(ctx context.Context) ([]string, error) {
	if w.leader == nil {
		if err := w.find(ctx); err != nil && !errors.Is(err, errNoSyncer) {
			return nil, err
		} else if w.leader == nil {
			return causesIn(&w.policy.Status, "a syncer to lead"), nil
		}
	}
	leader := *w.leader
	answer, err := leader.Wait(ctx, w.ticket)
	if err == nil && answer.Done {
		return nil, nil
	}
	var status v1alpha1.PolicyStatus
	if _, answered := errors.AsType[worker.BadAnswer](err); answered {
		err = errors.New("the worker is of a release that cannot wait; upgrade the operator")
	} else if err == nil {
		w.ticket = answer.Ticket
		status, err = leader.Status(ctx)
	}
	if !isReady(&status) {
		w.close()
	}
	if err != nil {
		return nil, inPod(leader, err)
	}
	return causesIn(&status, answer.WaitsFor...), nil
}

func (w *leaderWait) close() {
	if w.leader != nil {
		w.leader.Close()
		w.leader = nil
	}
}

func isReady(status *v1alpha1.PolicyStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}
