package rollout

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

// startGrace is how long an edited spec may be starting, with no fault to name, before status says that it is not in effect.
const startGrace = 4 * time.Second

// view is a Rollout at one moment.
type view struct {
	running, next *workers
	invalid       error
	editedAt      time.Time
}

func (r *Rollout) view() view {
	r.mu.Lock()
	defer r.mu.Unlock()
	return view{r.running, r.next, r.invalid, r.editedAt}
}

// refusal says why the file's spec is not the one that runs, or is nil.
func (v view) refusal() *metav1.Condition {
	var cause string
	switch {
	case v.invalid != nil:
		cause = v.invalid.Error()
	case v.next != nil && v.next.syncer != nil && !v.next.Ready():
		ready := meta.FindStatusCondition(v.next.syncer.Status().Conditions, v1alpha1.ConditionReady)
		starting := ready.Reason == v1alpha1.ReasonStarting || ready.Reason == v1alpha1.ReasonStandby || ready.Status == metav1.ConditionTrue
		if starting && time.Since(v.editedAt) < startGrace {
			return nil
		}
		cause = ready.Reason + ": " + ready.Message
	default:
		return nil
	}
	return &metav1.Condition{
		Reason: v1alpha1.ReasonEditRefused, LastTransitionTime: metav1.NewTime(v.editedAt), ObservedGeneration: v.running.policy.Generation,
		Message: "the edit of the policy's file is not in effect: " + strings.TrimSuffix(cause, ".") + ". Meanwhile the earlier spec stays in force",
	}
}

// Status is that of the spec in force, with a refused edit as Degraded. While neither spec works, it is that of the edited one,
// whose fault is the one to mend.
func (r *Rollout) Status() v1alpha1.PolicyStatus {
	v := r.view()
	if v.next != nil && !v.running.Ready() {
		return v.next.Status()
	}
	status := v.running.Status()
	if refusal := v.refusal(); refusal != nil {
		if meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded) == nil {
			status.Conditions = append(status.Conditions, worker.Degraded())
		}
		worker.AddTrouble(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded), *refusal)
	}
	return status
}

// Ready is that of the spec in force.
func (r *Rollout) Ready() bool { return r.view().running.Ready() }

// WaitsFor is that of the spec in force.
func (r *Rollout) WaitsFor(committed time.Time) []string { return r.view().running.WaitsFor(committed) }

// collector gives the metrics of the spec in force. They begin anew with each spec, as in a new pod.
type collector struct{ rollout *Rollout }

// Describe names nothing, since the metrics depend on the spec.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	c.rollout.view().running.registry.Collect(out)
}
