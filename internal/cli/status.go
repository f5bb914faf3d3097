package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

const (
	watchInterval = time.Second
	// fleetWatchInterval spares the API server, which may have thousands of policies to list.
	fleetWatchInterval = 10 * time.Second
	// statusLife is several times the longest that the operator leaves a Ready policy's status unwritten.
	statusLife  = 5 * time.Minute
	clearScreen = "\x1b[H\x1b[2J"
)

type statusOptions struct {
	runFlags
	output              format
	watch, fresh, fleet bool
}

// policyReport is one policy's screen.
type policyReport struct {
	Name  string `json:"name"`
	State state  `json:"state"`
	// Healthy says Ready, and neither Degraded nor Lagging.
	Healthy bool `json:"healthy"`
	// Fresh says that the condition of that name is true, and not outdated.
	Fresh bool `json:"fresh"`
	// Outdated says that the status is that of an earlier spec, or has not been renewed.
	Outdated bool                  `json:"outdated,omitempty"`
	Status   v1alpha1.PolicyStatus `json:"status"`

	cause string
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	command := &cobra.Command{
		Use:   "status [-f FILE | POLICY | -A]",
		Short: "Show how a policy is doing",
		Long: `Show a policy's conditions, staleness, lag, failed deletes, rules, sweeps, warm-ups, audit results and findings.

With -f, ask the unstale run that was given FILE. With neither FILE nor POLICY, show every policy of the namespace.
With -A, show one line for each policy of the cluster, the worst first.

The exit code is 2 unless each policy is Ready, and neither Degraded nor Lagging. With --fresh, it is 2 unless each
policy is Fresh.`,
		Example: `  unstale status -f shop.yaml --watch
  unstale status shop -n shop -o json
  unstale status shop --fresh
  unstale status -A
  unstale status --address 127.0.0.1:8080`,
		RunE: o.run,
	}
	flags := command.Flags()
	o.register(command, flags)
	o.output.register(command, flags)
	flags.BoolVarP(&o.watch, "watch", "w", false, "show it again every second (with -A, every 10), until Ctrl-C")
	flags.BoolVarP(&o.fleet, "all-namespaces", "A", false, "show one line for each policy of the cluster, the worst first")
	flags.BoolVar(&o.fresh, "fresh", false, "let the exit code say only whether the condition Fresh is true")
	return command
}

func (o *statusOptions) run(command *cobra.Command, args []string) error {
	if o.fleet && (len(args) > 0 || o.file != "" || o.address != "") {
		return errors.New("-A shows every policy of the cluster; leave out either -A, or the policy's name, -f and --address")
	}
	if len(args) > 0 {
		if err := o.takeOnlyName(args); err != nil {
			return err
		}
	}
	ask := o.askRun
	if o.file == "" && o.address == "" {
		var err error
		if ask, err = o.clusterAsker(); err != nil {
			return err
		}
	} else if o.name != "" {
		return errors.New("give either --address or a policy's name")
	}
	if o.watch {
		return o.keepShowing(command, ask)
	}
	reports, err := ask(command.Context())
	if err != nil {
		return err
	}
	err = o.output.print(command.OutOrStdout(), reports, func(out io.Writer) { o.describe(out, reports) })
	bad := func(r policyReport) bool { return o.fresh && !r.Fresh || !o.fresh && !r.Healthy }
	return cmp.Or(err, verdict(!slices.ContainsFunc(reports, bad)))
}

func (o *statusOptions) describe(out io.Writer, reports []policyReport) {
	if o.fleet {
		describeFleet(out, reports)
	} else {
		describePolicies(out, reports, o.watch)
	}
}

type asker func(context.Context) ([]policyReport, error)

// keepShowing outlasts a failure, since a restart is just what people watch for.
func (o *statusOptions) keepShowing(command *cobra.Command, ask asker) error {
	ctx, out := command.Context(), command.OutOrStdout()
	file, _ := out.(*os.File)
	redraws := o.output == formatText && file != nil && term.IsTerminal(int(file.Fd()))
	interval := watchInterval
	if o.fleet {
		interval = fleetWatchInterval
	}
	for ticks := time.Tick(interval); ; {
		reports, err := ask(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if redraws {
			fmt.Fprint(out, clearScreen)
		}
		screen := func(out io.Writer) {
			o.describe(out, reports)
			fmt.Fprintln(out)
		}
		if err != nil {
			complain(command.ErrOrStderr(), err)
		} else if err := o.output.printNext(out, reports, screen); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (o *statusOptions) askRun(ctx context.Context) ([]policyReport, error) {
	address, err := o.findRun()
	if err != nil {
		return nil, err
	}
	status, err := worker.AskStatus(ctx, address)
	return []policyReport{reportOf(cmp.Or(o.file, address), status.ObservedGeneration, status)}, err
}

func (o *statusOptions) clusterAsker() (asker, error) {
	namespace, err := o.access.Open()
	if err != nil {
		return nil, err
	}
	report := func(p *v1alpha1.CacheConsistencyPolicy) policyReport {
		return reportOf(p.Namespace+"/"+p.Name, p.Generation, p.Status)
	}
	return func(ctx context.Context) (reports []policyReport, err error) {
		if o.name != "" {
			p, err := namespace.Get(ctx, o.name)
			if err != nil {
				return nil, err
			}
			return []policyReport{report(p)}, nil
		}
		list, none := namespace.List, fmt.Errorf("namespace %q has no policy; choose another with -n, or give -f FILE", namespace.Name)
		if o.fleet {
			list, none = namespace.ListCluster, errors.New("this cluster has no policy; choose another with --context")
		}
		if err := list(ctx, func(p *v1alpha1.CacheConsistencyPolicy) { reports = append(reports, report(p)) }); err != nil {
			return nil, err
		}
		if len(reports) == 0 {
			return nil, none
		}
		if o.fleet {
			sortWorstFirst(reports)
		}
		return reports, nil
	}, nil
}

func reportOf(name string, generation int64, status v1alpha1.PolicyStatus) policyReport {
	holds := func(condition string) bool { return meta.IsStatusConditionTrue(status.Conditions, condition) }
	outdated := status.ObservedGeneration != generation ||
		holds(v1alpha1.ConditionReady) && status.ObservedAt != nil && time.Since(status.ObservedAt.Time) > statusLife
	healthy := holds(v1alpha1.ConditionReady) && !holds(v1alpha1.ConditionDegraded) && !holds(v1alpha1.ConditionLagging) && !outdated
	report := policyReport{Name: name, Healthy: healthy, Fresh: holds(v1alpha1.ConditionFresh) && !outdated, Outdated: outdated, Status: status}
	report.State, report.cause = stateOfPolicy(&status, outdated)
	return report
}
