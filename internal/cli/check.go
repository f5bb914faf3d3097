package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/inspect/terminal"
)

type checkOptions struct {
	policyFlags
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
			findings, err := o.find(command.Context())
			if err != nil {
				return err
			}
			report := summarize(findings)
			if err := o.output.print(command.OutOrStdout(), report, func(out io.Writer) { o.describe(out, report) }); err != nil {
				return err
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

func (o *checkOptions) find(ctx context.Context) ([]check.Finding, error) {
	switch p, err := o.load(ctx); {
	case err != nil && o.file != "":
		return []check.Finding{check.Failure(err, v1alpha1.ReasonInvalidPolicy)}, nil
	case err != nil:
		return nil, err
	case o.offline:
		return check.Offline(p), nil
	default:
		return check.Online(ctx, p, servers{p}.forCheck()), ctx.Err()
	}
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

	outOfReach := slices.ContainsFunc(report.Findings, func(f check.Finding) bool {
		return slices.Contains([]string{
			v1alpha1.ReasonSourceUnreachable, v1alpha1.ReasonTargetUnreachable, v1alpha1.ReasonSecretMissing, v1alpha1.ReasonSecretInvalid,
		}, f.Reason)
	})
	switch {
	case o.offline:
		fmt.Fprintln(out, "The servers were not checked.")
	case outOfReach && o.file != "":
		fmt.Fprintln(out, "To check only the schema and the rules, add --offline.")
	case outOfReach:
		fmt.Fprintf(out, "The syncer makes these checks from inside the cluster; unstale status %s shows what it found.\n", o.name)
	}
}

func describeFinding(out io.Writer, finding v1alpha1.Finding) {
	fmt.Fprintf(out, "%s %s\n  %s\n", finding.Severity, finding.Reason, strings.ReplaceAll(finding.Message, "\n", "\n  "))
}
