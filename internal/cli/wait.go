package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cli/kube"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/internal/worker"
)

const (
	// waitPause is the time between two questions.
	waitPause = 200 * time.Millisecond
	// lastAnswerGrace is how long after the timeout an answer may still come, so that the cause can be named.
	lastAnswerGrace = time.Second
)

type waitOptions struct {
	runFlags
	via     way
	output  format
	timeout time.Duration
}

// waitReport is the result of wait.
type waitReport struct {
	Done     bool     `json:"done"`
	WaitsFor []string `json:"waitsFor,omitempty"`
}

// waitQuestion returns what the wait is still for. That is nothing once it is over.
type waitQuestion func(context.Context) ([]string, error)

func newWaitCommand() *cobra.Command {
	var o waitOptions
	command := &cobra.Command{
		Use:   "wait (-f FILE | POLICY)",
		Short: "Wait until the cache has caught up with all that is committed",
		Long: `Wait until every change that was committed before this call has had its first effect: its keys are deleted or
refreshed, also those that take a lookup, a sweep or a retry.

With -f, ask the unstale run that was given FILE. With POLICY, ask its syncer through the API server, or else set
the policy's annotation ` + v1alpha1.AnnotationWait + `, which takes the right to patch it.

The exit code is 2 at --timeout, after naming what is still waited for.`,
		Example: `  ./migrate.sh && unstale wait shop -n shop --timeout 10m
  unstale wait -f shop.yaml`,
		RunE: o.run,
	}
	flags := command.Flags()
	o.register(command, flags)
	o.via.register(command, flags, "set its annotation")
	o.output.register(command, flags)
	flags.DurationVar(&o.timeout, "timeout", time.Minute, "how long to wait")
	return command
}

func (o *waitOptions) run(command *cobra.Command, args []string) error {
	if o.timeout <= 0 {
		return fmt.Errorf("--timeout is %s; give a positive duration, such as 30s", o.timeout)
	}
	end := time.Now().Add(o.timeout)
	ctx, cancel := context.WithDeadline(command.Context(), end.Add(lastAnswerGrace))
	defer cancel()
	ask, err := o.question(ctx, args)
	if err != nil {
		return err
	}
	// A failure is waited out, since a deploy may well restart the syncer.
	var report waitReport
	for ok := true; ok; ok = !report.Done && wait.Sleep(ctx, min(waitPause, time.Until(end))) && time.Now().Before(end) {
		if waitsFor, err := ask(ctx); err == nil {
			report = waitReport{Done: len(waitsFor) == 0, WaitsFor: waitsFor}
		} else {
			report.WaitsFor = []string{"an answer: " + err.Error()}
		}
	}
	if err := command.Context().Err(); err != nil {
		return err
	}
	err = o.output.print(command.OutOrStdout(), report, func(out io.Writer) { o.describe(out, report) })
	return cmp.Or(err, verdict(report.Done))
}

func (o *waitOptions) describe(out io.Writer, report waitReport) {
	if report.Done {
		fmt.Fprintln(out, "Every change from before this call has had its first effect.")
		return
	}
	fmt.Fprintf(out, "After %s, still waiting for:\n", o.timeout)
	for _, cause := range report.WaitsFor {
		fmt.Fprintln(out, "-", cause)
	}
}

func (o *waitOptions) question(ctx context.Context, args []string) (waitQuestion, error) {
	if o.address == "" || len(args) > 0 {
		if err := o.takeOnlyName(args); err != nil {
			return nil, err
		}
	}
	switch {
	case o.name != "" && o.address != "":
		return nil, errors.New("give either --address or a policy's name")
	case o.name != "":
		return o.askCluster(ctx)
	case o.via == viaWorker:
		return nil, errWorkerNeedsName
	case o.address == "":
		if _, err := os.Stat(o.file); err != nil {
			return nil, fmt.Errorf("%w; give the file that unstale run was given", err)
		}
	}
	return o.askRun(), nil
}

func (o *waitOptions) askRun() waitQuestion {
	var ticket string
	return func(ctx context.Context) ([]string, error) {
		address, err := o.findRun()
		if err != nil {
			return nil, err
		}
		answer, err := worker.At(address).Wait(ctx, ticket)
		if err != nil {
			return nil, fmt.Errorf("%w; check that unstale run is running at %s, and is of this release", err, address)
		}
		ticket = answer.Ticket
		return answer.WaitsFor, nil
	}
}

func (o *waitOptions) askCluster(ctx context.Context) (waitQuestion, error) {
	namespace, err := o.access.Open()
	if err != nil {
		return nil, err
	}
	if o.via == viaDirect {
		return o.askByAnnotation(ctx, namespace)
	}
	// A way to the pods that hangs must leave time for the other way.
	finding, cancel := context.WithTimeout(ctx, max(o.timeout/2, lastAnswerGrace))
	defer cancel()
	byWorker := &leaderWait{namespace: namespace, name: o.name}
	unasked := byWorker.find(finding)
	if unasked == nil {
		return byWorker.ask, nil
	}
	if o.via == viaAuto {
		if byAnnotation, err := o.askByAnnotation(ctx, namespace); !apierrors.IsForbidden(err) {
			return byAnnotation, err
		}
	}
	if _, policyExists := errors.AsType[noWorker](unasked); !policyExists || lacksRight(unasked) {
		return nil, unasked
	}
	return byWorker.ask, nil // a pod may yet come
}

// askByAnnotation also accepts the echo of another caller's value that it has seen replace its own, since that was set later.
func (o *waitOptions) askByAnnotation(ctx context.Context, namespace *kube.Namespace) (waitQuestion, error) {
	own := rand.Text()
	if err := namespace.Annotate(ctx, o.name, v1alpha1.AnnotationWait, own); err != nil {
		return nil, err
	}
	accepted := map[string]bool{own: true}
	return func(ctx context.Context) ([]string, error) {
		p, err := namespace.Get(ctx, o.name)
		if err != nil {
			return nil, err
		}
		value := p.Annotations[v1alpha1.AnnotationWait]
		if value != "" {
			accepted[value] = true
		}
		if accepted[p.Status.HandledRequests[v1alpha1.AnnotationWait]] {
			return nil, nil
		}
		if value == "" { // a GitOps tool has removed it
			own = rand.Text()
			accepted[own], err = true, namespace.Annotate(ctx, o.name, v1alpha1.AnnotationWait, own)
		}
		return causesIn(&p.Status, "the syncer's answer in status.handledRequests; check that the operator runs"), err
	}, nil
}

// causesIn returns otherwise if the status names no cause.
func causesIn(status *v1alpha1.PolicyStatus, otherwise ...string) (causes []string) {
	for _, rule := range status.Rules {
		if rule.Message != "" {
			causes = append(causes, fmt.Sprintf("rule %q: %s", rule.Name, rule.Message))
		}
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		causes = append(causes, "the policy to be ready: "+ready.Message)
	}
	if len(causes) == 0 {
		return otherwise
	}
	return causes
}
