package syncer

import (
	"context"
	"encoding/json"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/wait"
)

// advertiseInterval is how soon settings that Redis has lost are back.
const advertiseInterval = 2 * time.Second

// advertise keeps the settings that clients need in Redis.
func (t *term) advertise(ctx context.Context) {
	text, _ := json.Marshal(advertOf(&t.policy.Spec, t.rules)) // numbers, booleans and names cannot fail
	for ok := true; ok; ok = wait.Beat(ctx, advertiseInterval) {
		// A Redis that refuses this refuses the checkpoint too, which is reported.
		_ = t.target.Publish(ctx, contract.Key(t.policy.StateID()), text)
	}
}

// advertOf takes the compiled rules, in which those with like keys share leases and copies.
func advertOf(spec *v1alpha1.PolicySpec, set *rules.Set) contract.Policy {
	queue := spec.Retry.Queue
	p := contract.Policy{Format: contract.Format, QueueElsewhere: queue.Redis != nil || queue.RabbitMQ != nil, Rules: map[string]contract.Rule{}}
	if ttl := spec.TTL; ttl != nil {
		p.TTL = &contract.TTL{BaseMillis: ttl.Base.Milliseconds(), JitterPercent: int(ttl.JitterPercent)}
	}
	for _, rule := range set.Rules() {
		p.Rules[rule.Name] = contract.Rule{Leases: rule.Leases, Copies: int(rule.Copies), Filter: rule.Filter != nil}
	}
	return p
}
