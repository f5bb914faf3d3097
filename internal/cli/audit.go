package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/inspect/audit"
	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/policy"
)

// settleMargin is added to the policy's secondDeleteDelay, for the default of --settle.
const settleMargin = time.Second

type auditOptions struct {
	askFlags
	output   format
	question auditQuestion
}

type auditQuestion struct {
	audit.Options

	// SettleGiven is false if Settle is to follow from the policy.
	SettleGiven      bool `json:"settleGiven,omitempty"`
	QueriesPerSecond int  `json:"queriesPerSecond"`
}

func newAuditCommand() *cobra.Command {
	var o auditOptions
	command := &cobra.Command{
		Use:   "audit (-f FILE | POLICY)",
		Short: "Compare every cached key with the database, once",
		Long: `Scan Redis, go from each key to its rows, and count the keys that are stale, fresh or cannot be judged.
Keys that no rule covers are shown in groups. Nothing is changed without --delete.

No syncer need run, and the MySQL account needs only SELECT. Progress goes to standard error.

The exit code is 2 if a key is stale. Otherwise it is 1 if some rows could not be read, and else 0.`,
		Example: `  unstale audit -f shop.yaml
  unstale audit shop -n shop --match 'product:*' --delete`,
		RunE: o.run,
	}
	flags := command.Flags()
	o.register(command, flags)
	o.output.register(command, flags)
	flags.BoolVar(&o.question.Delete, "delete", false, "delete the stale keys")
	flags.StringVar(&o.question.Match, "match", "", "look only at the keys that fit this glob")
	flags.DurationVar(&o.question.Settle, "settle", 0, "how long a key must differ to count as stale (default: secondDeleteDelay and 1s)")
	flags.IntVar(&o.question.QueriesPerSecond, "queries-per-second", 500, "most queries that MySQL is asked")
	return command
}

func (o *auditOptions) run(command *cobra.Command, args []string) error {
	if err := o.takeOnlyName(args); err != nil {
		return err
	}
	if o.question.SettleGiven = command.Flags().Changed("settle"); o.question.Settle < 0 || o.question.QueriesPerSecond < 1 {
		return errors.New("--settle must not be negative, and --queries-per-second must be at least 1")
	}
	var report *audit.Report
	err := o.ask(command.Context(), question{Audit: &o.question}, o.load, func(r reply) error {
		// JSON keeps standard error for faults, as with every other command.
		if p := r.Progress; p != nil && o.output == formatText {
			fmt.Fprintf(command.ErrOrStderr(), "Scanned %d of %d keys; %d stale so far.\n", p.Scanned, max(p.Keys, p.Scanned), p.Stale)
		}
		report = cmp.Or(r.Audit, report)
		return nil
	})
	if err != nil || report == nil {
		return cmp.Or(err, errUnknownQuestion)
	}
	if err := o.output.print(command.OutOrStdout(), report, func(out io.Writer) { describeAuditReport(out, report) }); err != nil {
		return err
	}
	if report.Stale == 0 && report.Unread > 0 {
		return fmt.Errorf("the rows of %s could not be read, for the causes above; unstale check may say more", counted(int(report.Unread), "key"))
	}
	return verdict(report.Stale == 0)
}

func (q auditQuestion) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	if q.Delete && p.Spec.DryRun {
		return errors.New("spec.dryRun is true, so nothing may be deleted; leave out --delete, or set dryRun to false")
	}
	if !q.SettleGiven {
		q.Settle = p.Spec.Strategy.SecondDeleteDelay.Duration + settleMargin
	}
	return servers{p}.withJudge(ctx, func(j *judge.Judge) error {
		j.Pace = rate.NewLimiter(rate.Limit(q.QueriesPerSecond), 1+q.QueriesPerSecond/10)
		report, err := audit.Run(ctx, j, q.Options, func(progress audit.Progress) error { return tell(reply{Progress: &progress}) })
		if err != nil {
			return err
		}
		return tell(reply{Audit: report})
	})
}

func describeAuditReport(out io.Writer, report *audit.Report) {
	fmt.Fprintln(out, "RULE\tSTALE\tFRESH\tUNJUDGED")
	for _, r := range report.Rules {
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\n", r.Rule, r.Stale, r.Fresh, r.Unjudged)
	}
	for _, r := range report.Rules {
		for _, cause := range r.Causes {
			more := ""
			if cause.Keys > int64(len(cause.Examples)) {
				more = " ..."
			}
			fmt.Fprintf(out, "\n%s: %d %s: %s\n  %s%s\n", r.Rule, cause.Keys, cause.Verdict, cause.Why, strings.Join(cause.Examples, " "), more)
		}
		if len(r.Uncompared) > 0 {
			fmt.Fprintf(out, "\n%s: %d fresh only in part, and may be stale in what was not compared: %s\n"+
				"  If another table holds that, give the rule its query.\n", r.Rule, r.Partly, strings.Join(r.Uncompared, ", "))
		}
	}
	if len(report.Groups) > 0 {
		fmt.Fprintln(out, "\nNO RULE COVERS\tKEYS")
	}
	for _, group := range report.Groups {
		about := ""
		if report.Estimated {
			about = "about "
		}
		fmt.Fprintf(out, "%s\t%s%d\n", group.Form, about, group.Keys)
	}
	partly := ""
	if report.Partly > 0 {
		partly = fmt.Sprintf(" (%d only in part)", report.Partly)
	}
	fmt.Fprintf(out, "\n%d stale, %d fresh%s, %d unjudged, %d without a rule, %d protected.\n",
		report.Stale, report.Fresh, partly, report.Unjudged, report.Uncovered, report.Protected)
	if report.Deleted > 0 {
		fmt.Fprintf(out, "Deleted %s.\n", counted(int(report.Deleted), "stale key"))
	} else if report.Stale > 0 {
		fmt.Fprintln(out, "Nothing was changed. unstale explain --key says more of one key, and --delete removes the stale ones.")
	}
}
