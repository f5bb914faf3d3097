package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
)

type checkOptions struct {
	askFlags
	output          format
	offline, strict bool
}

type checkReport struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	// Policies and SharedSources count those that were read from files.
	Policies      int             `json:"policies,omitempty"`
	SharedSources int             `json:"sharedSources,omitempty"`
	Findings      []placedFinding `json:"findings"`
}

// placedFinding has a place only if its policy came from a file.
type placedFinding struct {
	check.Finding

	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Policy string `json:"policy,omitempty"`
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	command := &cobra.Command{
		Use:   "check (-f FILE... | POLICY)",
		Short: "Find what would keep a policy from working, and say how to mend it",
		Long: `Check a policy against its schema, its MySQL and its Redis. Nothing is changed.

-f may be repeated. It takes a file, a folder, or - for standard input, each with any number of policies among other objects.

The exit code is 2 if there are errors (with --strict: or warnings), and 0 if there are none.`,
		Example: `  unstale check -f shop.yaml
  unstale check --offline --strict -f policies/
  kustomize build overlays/prod | unstale check --offline -f -
  unstale check shop -n shop -o json`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.takeOnlyName(args); err != nil {
				return err
			}
			report, err := o.find(command.Context(), command.InOrStdin())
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
	o.repeats = true
	o.register(command, command.Flags())
	o.output.register(command, command.Flags())
	command.Flags().BoolVar(&o.offline, "offline", false, "check only the schema and the rules, with no server and no Secret")
	command.Flags().BoolVar(&o.strict, "strict", false, "fail on warnings too")
	return command
}

func (o *checkOptions) find(ctx context.Context, stdin io.Reader) (checkReport, error) {
	switch {
	case o.file != "" && o.via == viaWorker && !o.offline:
		return checkReport{}, errWorkerNeedsName
	case o.file != "":
		return o.findInFiles(ctx, stdin)
	case o.offline:
		p, err := o.load(ctx)
		if err != nil {
			return checkReport{}, err
		}
		return summarize(check.Offline(p)), nil
	}
	var report *checkReport
	err := o.ask(ctx, question{Check: &checkQuestion{}}, o.load, func(r reply) error {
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
	return slices.ContainsFunc(r.Findings, func(f placedFinding) bool { return f.Severity == v1alpha1.SeverityError && outOfReach(f.Reason) })
}

func summarize(findings []check.Finding) checkReport {
	report := checkReport{Findings: []placedFinding{}}
	for _, finding := range findings {
		report.add(placedFinding{Finding: finding})
	}
	return report
}

func (r *checkReport) add(finding placedFinding) {
	if finding.Severity == v1alpha1.SeverityError {
		r.Errors++
	} else {
		r.Warnings++
	}
	finding.Example = terminal.Value(finding.Example)
	r.Findings = append(r.Findings, finding)
}

func (o *checkOptions) findInFiles(ctx context.Context, stdin io.Reader) (checkReport, error) {
	report := summarize(nil)
	for _, entry := range policyfile.ReadAll(o.files, stdin, o.access.Namespace) {
		switch entry.Kind {
		case v1alpha1.Kind:
			report.Policies++
		case v1alpha1.SharedSourceKind:
			report.SharedSources++
		}
		for _, fault := range entry.Faults {
			report.add(placedFinding{check.Failure(errors.New(fault.Message), v1alpha1.ReasonInvalidPolicy), entry.File, fault.Line, entry.Name})
		}
		var findings []check.Finding
		if p := entry.Policy; p != nil && o.offline {
			findings = check.Offline(p)
		} else if p != nil {
			findings = check.Online(ctx, p, servers{p}.forCheck())
		}
		for _, finding := range findings {
			// The rule's name is in each message, and says nothing of the line.
			cause := strings.TrimPrefix(finding.Message, fmt.Sprintf("rule %q", finding.Rule))
			report.add(placedFinding{finding, entry.File, entry.Place.LineQuotedIn(cause, finding.Field), entry.Name})
		}
	}
	return report, ctx.Err()
}

// place is file:line, as editors and CI systems read it.
func (f placedFinding) place(withPolicy bool) (text string) {
	if text = terminal.Value(f.File); f.Line > 0 {
		text += fmt.Sprintf(":%d", f.Line)
	}
	if withPolicy && f.Policy != "" {
		text += ": " + terminal.Value(f.Policy)
	}
	return text
}

func (o *checkOptions) describe(out io.Writer, report checkReport) {
	for _, finding := range report.Findings {
		if finding.File != "" {
			finding.Message = finding.place(report.Policies+report.SharedSources > 1) + ": " + finding.Message
		}
		describeFinding(out, finding.Finding.Finding)
		if finding.Example != "" {
			fmt.Fprintf(out, "  A cached key: %s\n", finding.Example)
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintf(out, "%s, %s.\n", counted(report.Errors, "error"), counted(report.Warnings, "warning"))
	if report.Policies > 1 {
		fmt.Fprintf(out, "%d policies were checked.\n", report.Policies)
	}
	if report.SharedSources > 0 {
		fmt.Fprintf(out, "Of %s, only the schema was checked.\n", counted(report.SharedSources, "SharedSource"))
	}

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
