package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/terminal"
)

// state is how a policy is doing, in one word.
type state string

const (
	stateNotReady  state = "NotReady"
	stateUnknown   state = "Unknown"
	stateStale     state = "Stale"
	stateSuspended state = "Suspended"
	stateDegraded  state = "Degraded"
	stateLagging   state = "Lagging"
	stateDryRun    state = "DryRun"
	stateFresh     state = "Fresh"
)

var worstFirst = []state{stateNotReady, stateUnknown, stateStale, stateSuspended, stateDegraded, stateLagging, stateDryRun, stateFresh}

// maxCauseShown keeps a line readable. `status POLICY` has the whole message.
const maxCauseShown = 120

// stateOfPolicy also gives the cause, if there is one to name.
func stateOfPolicy(status *v1alpha1.PolicyStatus, outdated bool) (state, string) {
	find := func(kind string, want metav1.ConditionStatus) (cause string, found bool) {
		if c := meta.FindStatusCondition(status.Conditions, kind); c != nil && c.Status == want {
			return c.Reason + ": " + c.Message, true
		}
		return "", false
	}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	switch {
	case outdated || ready == nil:
		return stateUnknown, "the status is outdated; if that lasts, check that the operator runs"
	case ready.Reason == v1alpha1.ReasonSuspended:
		return stateSuspended, ready.Message
	case ready.Status != metav1.ConditionTrue:
		return stateNotReady, ready.Reason + ": " + ready.Message
	}
	if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh) {
		cause, found := find(v1alpha1.ConditionFresh, metav1.ConditionFalse)
		if found && status.Staleness != nil {
			return stateStale, cause
		}
		return stateUnknown, cmp.Or(cause, "the syncer reports no freshness; upgrade it")
	}
	if cause, found := find(v1alpha1.ConditionDegraded, metav1.ConditionTrue); found {
		return stateDegraded, cause
	}
	if cause, found := find(v1alpha1.ConditionLagging, metav1.ConditionTrue); found {
		return stateLagging, cause
	}
	if status.DryRun {
		return stateDryRun, "spec.dryRun is true: nothing is deleted"
	}
	return stateFresh, ""
}

// sortWorstFirst orders only stale policies by their figure, so that the other lines keep their places under --watch.
func sortWorstFirst(reports []policyReport) {
	staleness := func(r policyReport) time.Duration {
		if r.State != stateStale {
			return math.MaxInt64
		}
		return r.Status.Staleness.Duration
	}
	slices.SortFunc(reports, func(a, b policyReport) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.State), slices.Index(worstFirst, b.State)),
			cmp.Compare(staleness(b), staleness(a)), cmp.Compare(a.Name, b.Name))
	})
}

func describeFleet(out io.Writer, reports []policyReport) {
	fmt.Fprintln(out, "NAMESPACE\tNAME\tSTATE\tSTALENESS\tLAG\tRETRYING\tDEAD-LETTERED\tCAUSE")
	for _, report := range reports {
		status := report.Status
		if report.Outdated { // old figures would look well
			status = v1alpha1.PolicyStatus{}
		}
		retrying, dead := "-", "-"
		if failed := status.FailedDeletes; failed != nil {
			retrying, dead = strconv.FormatInt(failed.Retrying, 10), strconv.FormatInt(failed.DeadLettered, 10)
		}
		namespace, name, _ := strings.Cut(report.Name, "/")
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", namespace, name, report.State,
			orUnknown(status.Staleness), orUnknown(status.Lag), retrying, dead, terminal.Line(report.cause, maxCauseShown))
	}
}
