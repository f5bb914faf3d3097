package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

// describePolicies only counts the findings if it must be brief, since they do not change and can fill a screen.
func describePolicies(out io.Writer, reports []policyReport, brief bool) {
	for i, report := range reports {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "Policy\t%s\n", report.Name)
		if report.Outdated {
			fmt.Fprintln(out, "Outdated\tthe operator has not looked at this spec yet, or not for minutes; if that lasts, check that it runs")
		}
		describeConditions(out, &report.Status)
		describeFigures(out, &report.Status)
		describeRules(out, report.Status.Rules)
		describeSweeps(out, &report.Status)
		describeWarmUps(out, report.Status.WarmUps)
		describeAudit(out, report.Status.Audit)
		describeFindings(out, report.Status.Findings, brief)
	}
}

func describeFindings(out io.Writer, findings []v1alpha1.Finding, brief bool) {
	if brief && len(findings) > 0 {
		fmt.Fprintf(out, "\n%s; status without --watch shows them.\n", counted(len(findings), "finding"))
		return
	}
	for _, finding := range findings {
		fmt.Fprintln(out)
		describeFinding(out, finding)
	}
}

// describeConditions leaves out those that say all is well, and those that repeat Ready.
func describeConditions(out io.Writer, status *v1alpha1.PolicyStatus) {
	for _, c := range status.Conditions {
		switch holds := c.Status == metav1.ConditionTrue; {
		case c.Type == v1alpha1.ConditionReady && !holds:
			fmt.Fprintf(out, "Not ready\t%s: %s\n", c.Reason, c.Message)
		case c.Type == v1alpha1.ConditionFresh && !holds:
			fmt.Fprintf(out, "Not fresh\t%s: %s\n", c.Reason, c.Message)
		case holds && c.Type != v1alpha1.ConditionStalled && c.Type != v1alpha1.ConditionReconciling:
			fmt.Fprintf(out, "%s\t%s: %s\n", c.Type, c.Reason, c.Message)
		}
	}
	if status.DryRun {
		fmt.Fprintln(out, "Dry run\tnothing is deleted; the counts say what would have been")
	}
}

func describeFigures(out io.Writer, status *v1alpha1.PolicyStatus) {
	fmt.Fprintf(out, "Lag\t%s\nStaleness\t%s\n", orUnknown(status.Lag), orUnknown(status.Staleness))
	if failed := status.FailedDeletes; failed != nil {
		fmt.Fprintf(out, "Failed deletes\t%d retrying, %d dead-lettered\n", failed.Retrying, failed.DeadLettered)
	}
	if c := status.Cascades; c != nil {
		fmt.Fprintf(out, "Cascades\t%d told from the parent, %d looked back for, %d swept\n", c.FromParent, c.LookedBack, c.Swept)
	}
	if status.Checkpoint != "" {
		fmt.Fprintf(out, "Checkpoint\t%s\nVisibility\t%s\n", status.Checkpoint, status.Visibility)
	}
	if status.ObservedAt != nil {
		fmt.Fprintf(out, "Observed\t%s\n", ago(*status.ObservedAt))
	}
}

func describeRules(out io.Writer, rules []v1alpha1.RuleStatus) {
	if len(rules) > 0 {
		fmt.Fprintln(out, "\nRULE\tEFFECTS\tPER MINUTE\tDELETES\tFOUND A KEY\tSTALENESS\tWAITS FOR")
	}
	for _, rule := range rules {
		found := "-"
		if rule.FoundPercent != nil {
			found = fmt.Sprintf("%d%%", *rule.FoundPercent)
		}
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\t%s\t%s\t%s\n", rule.Name, rule.Effects, rule.EffectsPerMinute, rule.Deletes, found,
			orUnknown(rule.Staleness), cmp.Or(rule.Reason, "-"))
	}
	for _, rule := range rules {
		if rule.Warning != "" {
			fmt.Fprintf(out, "Warning for %s: %s\n", rule.Name, rule.Warning)
		}
	}
}

func describeSweeps(out io.Writer, status *v1alpha1.PolicyStatus) {
	if len(status.Sweeps) > 0 {
		fmt.Fprintln(out, "\nSWEEP\tSTATE\tPROGRESS\tDELETED\tAMBIGUOUS\tSTARTED\tCAUSE")
	}
	for _, s := range status.Sweeps {
		fmt.Fprintf(out, "%s\t%s\t%s\t%d\t%d\t%s\t%s\n", s.Rule, s.State, progressBar(s.Percent), s.Deleted, s.Ambiguous, ago(s.StartedAt), s.Cause)
	}
	if len(status.Misses) > 0 {
		fmt.Fprintln(out, "\nMISS\tSINCE\tCAUSE")
	}
	for _, miss := range status.Misses {
		fmt.Fprintf(out, "%s\t%s\t%s\n", miss.Rule, ago(miss.Since), miss.Cause)
	}
}

func describeWarmUps(out io.Writer, warmUps []v1alpha1.WarmUpStatus) {
	if len(warmUps) > 0 {
		fmt.Fprintln(out, "\nWARM-UP\tSTATE\tPROGRESS\tROWS\tSTORED\tSTARTED\tCAUSE")
	}
	for _, w := range warmUps {
		fmt.Fprintf(out, "%s\t%s\t%s\t%d\t%d\t%s\t%s\n", w.Rule, w.State, progressBar(w.Percent), w.Rows, w.Stored, ago(w.StartedAt), w.Cause)
	}
}

func describeAudit(out io.Writer, results []v1alpha1.AuditStatus) {
	if len(results) > 0 {
		fmt.Fprintln(out, "\nAUDIT\tCHECKED\tSTALE\tUNJUDGED\tLAST STALE")
	}
	for _, a := range results {
		last := "-"
		if a.LastStaleAt != nil {
			last = ago(*a.LastStaleAt)
		}
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\t%s\t%s\n", a.Rule, a.Checked, a.Stale, a.Unjudged, last, a.Message)
	}
}

func orUnknown(age *metav1.Duration) string {
	if age == nil {
		return "unknown"
	}
	return age.Duration.String()
}

func progressBar(percent int32) string {
	const width = 20
	done := min(max(int(percent), 0), 100) * width / 100
	return fmt.Sprintf("[%s%s] %3d%%", strings.Repeat("#", done), strings.Repeat(".", width-done), percent)
}

func ago(t metav1.Time) string {
	return max(time.Since(t.Time), 0).Truncate(time.Second).String() + " ago"
}
