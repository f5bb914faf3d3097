package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/explain"
	"github.com/unstale/unstale/internal/row"
)

type explainOptions struct {
	policyFlags
	output format
	follow bool
}

func newExplainCommand() *cobra.Command {
	var o explainOptions
	command := &cobra.Command{
		Use:   "explain (-f FILE | POLICY) [RULE | TABLE [COLUMN=]VALUE...]",
		Short: "Show the keys that a row gives, or what a rule makes of its query",
		Long: fmt.Sprintf(`Show the keys and other effects that a row gives, and whether they are cached now. Nothing is changed.

A VALUE alone is the primary key's; write that of a binary column as 0x and hex digits. Up to %d rows are shown.
With the name of a RULE that has a query, show its tables, their columns and their paths; with no name, those of every such rule.
With --follow, show each change to the watched tables, or to TABLE, until Ctrl-C.

The exit code is 2 if there is no such row, or a query does not fit its tables.`, explain.MaxRows),
		Example: `  unstale explain -f shop.yaml product 42
  unstale explain shop -n shop product sku=A-17 -o json
  unstale explain -f shop.yaml product-page
  unstale explain -f shop.yaml --follow`,
		RunE: o.run,
	}
	o.register(command, command.Flags())
	o.output.register(command, command.Flags())
	command.Flags().BoolVar(&o.follow, "follow", false, "show live changes and their keys")
	command.ValidArgsFunction = o.complete
	return command
}

func (o *explainOptions) run(command *cobra.Command, args []string) error {
	args, err := o.takeName(args)
	switch {
	case err != nil:
		return err
	case o.follow && len(args) > 1:
		return errors.New("--follow takes at most a table, and no row")
	}
	p, err := o.load(command.Context())
	if err != nil {
		return err
	}
	wantsPlans, ruleName := !o.follow && len(args) < 2, strings.Join(args, "")
	if wantsPlans && !slices.ContainsFunc(p.Spec.Rules, func(rule v1alpha1.Rule) bool { return rule.Query != "" && (ruleName == "" || ruleName == rule.Name) }) {
		return errors.New("give a table and a row, such as product 42 or product sku=A-17, or the name of a rule that has a query; or use --follow")
	}
	from, err := servers{p}.source(command.Context())
	if err != nil {
		return err
	}
	defer from.Close()
	explainer, err := explain.New(command.Context(), p, from)
	if err != nil {
		return err
	}
	if wantsPlans {
		return o.showPlans(command, explainer.Plans(ruleName))
	}
	var table *row.Table
	if len(args) > 0 {
		if table, err = explainer.Table(args[0]); err != nil {
			return err
		}
	}
	if o.follow {
		return o.showChanges(command, explainer, table)
	}
	return o.showRows(command, explainer, table, args[1:])
}

func (o *explainOptions) showRows(command *cobra.Command, explainer *explain.Explainer, table *row.Table, selectors []string) error {
	reports, found, err := explainer.Rows(command.Context(), table, selectors)
	if err != nil {
		return err
	}
	// The keys are worth showing even if Redis is out of reach.
	cacheErr := explainer.AskCache(command.Context(), reports)
	err = o.output.print(command.OutOrStdout(), reports, func(out io.Writer) {
		for _, report := range reports {
			describeReport(out, "", report)
		}
	})
	return cmp.Or(err, cacheErr, verdict(found))
}

func (o *explainOptions) showChanges(command *cobra.Command, explainer *explain.Explainer, table *row.Table) error {
	fmt.Fprintln(command.ErrOrStderr(), "Following the binlog; Ctrl-C ends it.")
	err := explainer.Follow(command.Context(), table, func(change explain.Change) error {
		return o.output.printNext(command.OutOrStdout(), change, func(out io.Writer) {
			describeReport(out, change.Time.Format(time.TimeOnly)+" "+change.Kind, change.Report)
		})
	})
	if command.Context().Err() != nil {
		return nil
	}
	return err
}

func describeReport(out io.Writer, event string, report explain.Report) {
	fmt.Fprintln(out, strings.TrimSpace(event+" "+report.Table+" "+report.Row))
	for _, e := range report.Effects {
		rule := e.Rule
		if e.Lookup != "" {
			rule += " via " + e.Lookup
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\t%s\n", rule, e.Action, objectOf(e), stateOf(e))
	}
	for _, note := range report.Notes {
		fmt.Fprintln(out, " ", note)
	}
}

func objectOf(e explain.Effect) string {
	object := strings.TrimSpace(e.Key + " " + e.Operand)
	if e.Lease {
		object += " +lease"
	}
	if e.Copies > 0 {
		object += fmt.Sprintf(" +copies(%d)", e.Copies)
	}
	return object
}

func stateOf(e explain.Effect) string {
	switch {
	case e.Protected:
		return "protected, so left alone"
	case e.Cached == nil:
		return ""
	case !*e.Cached:
		return "not cached"
	case e.ExpiresIn != "":
		return "cached, expires in " + e.ExpiresIn
	}
	return "cached"
}

// complete offers a policy's name, and then its tables and the rules that have a query.
func (o *explainOptions) complete(command *cobra.Command, args []string, prefix string) (tables []string, _ cobra.ShellCompDirective) {
	rest, err := o.takeName(args)
	if err != nil || len(rest) > 0 {
		return o.completeName(command, args, prefix)
	}
	if p, err := o.load(command.Context()); err == nil {
		for _, rule := range p.Spec.Rules {
			if rule.Table != "" {
				tables = append(tables, rule.Table)
			} else if rule.Query != "" {
				tables = append(tables, rule.Name)
			}
		}
	}
	return tables, cobra.ShellCompDirectiveNoFileComp
}
