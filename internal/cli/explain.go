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

	"github.com/unstale/unstale/internal/inspect/explain"
)

type explainOptions struct {
	askFlags
	output         format
	follow         bool
	key, keyBase64 string
}

func newExplainCommand() *cobra.Command {
	var o explainOptions
	command := &cobra.Command{
		Use:   "explain (-f FILE | POLICY) [--key KEY | RULE | TABLE [COLUMN=]VALUE...]",
		Short: "Show why a key is stale, the keys that a row gives, or what a rule makes of its query",
		Long: fmt.Sprintf(`With --key, show the rule and the row behind a key, whether its delete has failed, and whether its value is stale.
With a TABLE and a row, show the keys and other effects that the row gives, and whether they are cached now. Nothing is changed.

A VALUE alone is the primary key's; write that of a binary column as 0x and hex digits. Up to %d rows are shown.
With the name of a RULE that has a query, show its tables, their columns and their paths; with no name, those of every such rule.
With --follow, show each change to the watched tables, or to TABLE, until Ctrl-C.

The exit code is 2 if there is no such row, or a query does not fit its tables. With --key, it is 2 if no rule gives the key,
the value is stale, or the key is in the retry queue.`, explain.MaxRows),
		Example: `  unstale explain -f shop.yaml --key product:42
  unstale explain -f shop.yaml product 42
  unstale explain shop -n shop product sku=A-17 -o json
  unstale explain -f shop.yaml product-page
  unstale explain -f shop.yaml --follow`,
		RunE: o.run,
	}
	o.register(command, command.Flags())
	o.output.register(command, command.Flags())
	command.Flags().BoolVar(&o.follow, "follow", false, "show live changes and their keys")
	command.Flags().StringVar(&o.key, "key", "", "start from this key in Redis")
	command.Flags().StringVar(&o.keyBase64, "key-base64", "", "--key for a key that cannot be typed")
	command.MarkFlagsMutuallyExclusive("follow", "key", "key-base64")
	command.ValidArgsFunction = o.complete
	return command
}

func (o *explainOptions) run(command *cobra.Command, args []string) error {
	args, err := o.takeName(args)
	switch {
	case err != nil:
		return err
	case command.Flags().Changed("key") || command.Flags().Changed("key-base64"):
		return o.explainKey(command, args)
	case o.follow && len(args) > 1:
		return errors.New("--follow takes at most a table, and no row")
	}
	q, good := explainQuestion{Follow: o.follow}, true
	for _, arg := range args {
		q.Args = append(q.Args, []byte(arg))
	}
	err = o.ask(command.Context(), question{Explain: &q}, o.load, func(r reply) error {
		good = good && (r.Rows == nil || r.Rows.Found) && !slices.ContainsFunc(r.Plans, func(plan explain.Plan) bool { return plan.Problem != "" })
		return o.show(command, r)
	})
	if o.follow && command.Context().Err() != nil {
		return nil
	}
	return cmp.Or(err, verdict(good))
}

func (o *explainOptions) show(command *cobra.Command, r reply) error {
	switch out := command.OutOrStdout(); {
	case r.Plans != nil:
		return o.output.print(out, r.Plans, func(out io.Writer) { describePlans(out, r.Plans) })
	case r.Rows != nil:
		return o.output.print(out, r.Rows.Reports, func(out io.Writer) {
			for _, report := range r.Rows.Reports {
				describeReport(out, "", report)
			}
		})
	case r.Following:
		fmt.Fprintln(command.ErrOrStderr(), "Following the binlog; Ctrl-C ends it.")
	case r.Change != nil:
		change := *r.Change
		change.Time = change.Time.Local() // a pod has another zone
		return o.output.printNext(out, change, func(out io.Writer) {
			describeReport(out, change.Time.Format(time.TimeOnly)+" "+change.Kind, change.Report)
		})
	}
	return nil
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
