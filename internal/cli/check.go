package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
)

type checkOptions struct {
	askFlags
	output          format
	offline, strict bool
}

type checkReport struct {
	Errors   int             `json:"errors"`
	Warnings int             `json:"warnings"`
	Findings []check.Finding `json:"findings"`
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	command := &cobra.Command{
		Use:   "check (-f FILE | POLICY)",
		Short: "Find what would keep a policy from working, and say how to mend it",
		Long: `Check a policy against its schema, its MySQL and its Redis. Nothing is changed.

The exit code is 2 if there are errors (with --strict: or warnings), and 0 if there are none.`,
		Example: `  unstale check -f shop.yaml
  unstale check -f shop.yaml --offline --strict
  unstale check shop -n shop -o json`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.takeOnlyName(args); err != nil {
				return err
			}
			report, err := o.find(command.Context())
			if err != nil {
				return err
			}
			if err := o.output.print(command.OutOrStdout(), report, func(out io.Writer) { o.describe(out, report) }); err != nil {
				return err
			}
			if report.outOfReach() && o.detour != nil {
				complain(command.ErrOrStderr(), o.detour)
			}
			return verdict(report.Errors == 0 && (report.Warnings == 0 || !o.strict))
		},
	}
	o.register(command, command.Flags())
	o.output.register(command, command.Flags())
	command.Flags().BoolVar(&o.offline, "offline", false, "check only the schema and the rules, with no server and no Secret")
	command.Flags().BoolVar(&o.strict, "strict", false, "fail on warnings too")
	return command
}

func (o *checkOptions) find(ctx context.Context) (checkReport, error) {
	load := o.load
	if o.file != "" || o.offline {
		switch p, err := o.load(ctx); {
		case err != nil && o.file != "":
			return summarize([]check.Finding{check.Failure(err, v1alpha1.ReasonInvalidPolicy)}), nil
		case err != nil:
			return checkReport{}, err
		case o.offline:
			return summarize(check.Offline(p)), nil
		default:
			load = func(context.Context) (*policy.Policy, error) { return p, nil }
		}
	}
	var report *checkReport
	err := o.ask(ctx, question{Check: &checkQuestion{}}, load, func(r reply) error {
		report = cmp.Or(r.Check, report)
		return nil
	})
	if err != nil || report == nil {
		return checkReport{}, cmp.Or(err, errUnknownQuestion)
	}
	return *report, nil
}

type checkQuestion struct{}

func (checkQuestion) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	report := summarize(check.Online(ctx, p, servers{p}.forCheck()))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return tell(reply{Check: &report})
}

func (r checkReport) outOfReach() bool {
	return slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Severity == v1alpha1.SeverityError && outOfReach(f.Reason) })
}

func summarize(findings []check.Finding) checkReport {
	report := checkReport{Findings: []check.Finding{}}
	for _, finding := range findings {
		if finding.Severity == v1alpha1.SeverityError {
			report.Errors++
		} else {
			report.Warnings++
		}
		finding.Example = terminal.Value(finding.Example)
		report.Findings = append(report.Findings, finding)
	}
	return report
}

func (o *checkOptions) describe(out io.Writer, report checkReport) {
	for _, finding := range report.Findings {
		describeFinding(out, finding.Finding)
		if finding.Example != "" {
			fmt.Fprintf(out, "  A cached key: %s\n", finding.Example)
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintf(out, "%s, %s.\n", counted(report.Errors, "error"), counted(report.Warnings, "warning"))

	switch {
	case o.offline:
		fmt.Fprintln(out, "The servers were not checked.")
	case report.outOfReach() && o.file != "":
		fmt.Fprintln(out, "To check only the schema and the rules, add --offline.")
	}
}

func describeFinding(out io.Writer, finding v1alpha1.Finding) {
	fmt.Fprintf(out, "%s %s\n  %s\n", finding.Severity, finding.Reason, strings.ReplaceAll(finding.Message, "\n", "\n  "))
}
