package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cli/kube"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker/commandport"
)

const (
	// A command may follow kubectl apply at once. It waits operatorGrace for the operator to see the spec, and podGrace for the pod.
	operatorGrace = 3 * time.Second
	podGrace      = 30 * time.Second
	podPause      = 500 * time.Millisecond
	// maxPodsTried bounds the time that is spent on pods which hang.
	maxPodsTried = 3
)

// noWorker says why no worker has answered a command, which can still be asked elsewhere: it has changed nothing, and will print nothing twice.
type noWorker struct{ cause error }

func (n noWorker) Error() string { return "no worker could be asked: " + n.cause.Error() }

func (n noWorker) Unwrap() error { return n.cause }

func askWorker(ctx context.Context, f *policyFlags, q question, take func(reply) error) error {
	namespace, err := f.access.Open()
	if err != nil {
		return err
	}
	for began := time.Now(); ; {
		p, err := namespace.Get(ctx, f.name)
		if err != nil {
			return err
		}
		err = askPods(ctx, namespace, p, q, take)
		if !mayPass(err) || !awaitsPod(p, time.Since(began)) || !wait.Sleep(ctx, podPause) {
			return err
		}
	}
}

// mayPass says that a pod which is yet to start would mend the fault.
func mayPass(err error) bool {
	_, unasked := errors.AsType[noWorker](err)
	_, refused := errors.AsType[commandport.Refusal](err)
	return unasked && !refused && !lacksRight(err) && !errors.Is(err, commandport.ErrAbsent)
}

func lacksRight(err error) bool {
	_, lacks := errors.AsType[*kube.Lack](err)
	return lacks
}

func awaitsPod(p *v1alpha1.CacheConsistencyPolicy, waited time.Duration) bool {
	if p.Spec.Suspend {
		return false
	}
	if p.Status.ObservedGeneration != p.Generation {
		return waited < operatorGrace
	}
	ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == v1alpha1.ReasonStarting && waited < podGrace
}

// askPods never asks a pod of an earlier spec, which would find nothing wrong with the edit that keeps its successor from being ready.
func askPods(ctx context.Context, namespace *kube.Namespace, p *v1alpha1.CacheConsistencyPolicy, q question, take func(reply) error) error {
	pods, err := namespace.Pods(ctx, p)
	if err != nil {
		return noWorker{err}
	}
	// A retry worker lacks the source's Secret.
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.Current || !pod.Syncer && q.DeadLetters == nil })
	var first error
	for _, pod := range pods[:min(len(pods), maxPodsTried)] {
		err := askPod(ctx, pod, q, take)
		if _, unasked := errors.AsType[noWorker](err); !unasked || lacksRight(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return cmp.Or[error](first, noWorker{whyNoPod(p)})
}

func whyNoPod(p *v1alpha1.CacheConsistencyPolicy) error {
	if p.Spec.Suspend {
		return errors.New("the policy is suspended, and so has no pod; set spec.suspend to false")
	}
	return fmt.Errorf("no pod runs the policy's present spec; unstale status %s -n %s says why", p.Name, p.Namespace)
}

func askPod(ctx context.Context, pod kube.Pod, q question, take func(reply) error) error {
	defer pod.Close()
	port, err := commandport.Find(ctx, pod.Client)
	if err != nil {
		return noWorker{inPod(pod, err)}
	}
	kind := commandport.Brief
	if q.isLasting() {
		kind = commandport.Lasting
	}
	repeatable := q.isReadOnly()
	err = commandport.Run(ctx, port, kind, q, func(r reply) error {
		if r.Error != "" {
			return errors.New(r.Error)
		}
		repeatable = repeatable && kind == commandport.Lasting
		return take(r)
	})
	_, refused := errors.AsType[commandport.Refusal](err)
	_, interrupted := errors.AsType[commandport.Interruption](err)
	if refused || interrupted && repeatable && ctx.Err() == nil {
		return noWorker{inPod(pod, err)}
	}
	if interrupted {
		return fmt.Errorf("pod %s did not finish the command: %w; run it again, or with --via direct", pod.Name, err)
	}
	return err
}

// inPod leaves out the URL, whose address is the pod's loopback and would mislead.
func inPod(pod kube.Pod, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("pod %s: %w", pod.Name, err)
}
