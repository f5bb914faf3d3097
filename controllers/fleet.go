package controllers

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
)

var (
	policyConditionMetric = prometheus.NewDesc("unstale_operator_policy_condition",
		"1 if the policy's condition is true, else 0.", []string{"namespace", "policy", "type", "reason"}, nil)
	policyStalenessMetric = prometheus.NewDesc("unstale_operator_policy_staleness_seconds",
		"The policy's staleness at the last poll of its leading syncer. Absent while unknown.", []string{"namespace", "policy"}, nil)
)

// fleet exports every policy's conditions and staleness, also of those that have no pod to do so. It does not read the stored
// status, whose figures can be a minute old, and which stands still while the API server is away.
type fleet struct {
	poller *poller

	mu       sync.Mutex
	policies map[client.ObjectKey][]metav1.Condition
}

// note keeps the conditions, which nobody may change afterwards.
func (f *fleet) note(policy client.ObjectKey, conditions []metav1.Condition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.policies[policy] = conditions
}

func (f *fleet) forget(policy client.ObjectKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.policies, policy)
}

func (*fleet) Describe(out chan<- *prometheus.Desc) {
	out <- policyConditionMetric
	out <- policyStalenessMetric
}

func (f *fleet) Collect(out chan<- prometheus.Metric) {
	f.mu.Lock()
	policies := maps.Clone(f.policies)
	f.mu.Unlock()
	for policy, conditions := range policies {
		leader := f.poller.recentLeader(policy)
		if leader != nil && leader.Staleness != nil && meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) {
			out <- prometheus.MustNewConstMetric(policyStalenessMetric, prometheus.GaugeValue, leader.Staleness.Seconds(), policy.Namespace, policy.Name)
		}
		for _, condition := range conditions {
			if condition.Type == v1alpha1.ConditionFresh && condition.Status == metav1.ConditionTrue {
				condition = freshOf(leader)
			}
			holds := 0.0
			if condition.Status == metav1.ConditionTrue {
				holds = 1
			}
			out <- prometheus.MustNewConstMetric(policyConditionMetric, prometheus.GaugeValue, holds, policy.Namespace, policy.Name, condition.Type, condition.Reason)
		}
	}
}

// freshOf lets Fresh hold only on a leader's recent word, however far behind the reconciles are.
func freshOf(leader *v1alpha1.PolicyStatus) metav1.Condition {
	if leader != nil {
		if fresh := meta.FindStatusCondition(leader.Conditions, v1alpha1.ConditionFresh); fresh != nil {
			return *fresh
		}
	}
	return metav1.Condition{Type: v1alpha1.ConditionFresh, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonWorkerUnreachable}
}
