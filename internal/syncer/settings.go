package syncer

import (
	"context"
	"encoding/json"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/wait"
)

// settingsInterval is how soon settings that Redis has lost are back.
const settingsInterval = 2 * time.Second

// keepSettings keeps the settings that clients need in Redis, until ctx ends.
func keepSettings(ctx context.Context, target *cache.Target, p *policy.Policy, set *rules.Set) {
	text, _ := json.Marshal(settingsOf(&p.Spec, set)) // numbers, booleans and names cannot fail
	for ok := true; ok; ok = wait.Tick(ctx, settingsInterval) {
		// A Redis that refuses this refuses the checkpoint too, which is reported.
		_ = target.SetOwnKey(ctx, contract.SettingsKey(p.StateID()), text)
	}
}

// settingsOf takes the compiled rules, in which those with like keys share leases and copies.
func settingsOf(spec *v1alpha1.PolicySpec, set *rules.Set) contract.Settings {
	p := contract.Settings{Format: contract.SettingsFormat, QueueElsewhere: !policy.QueueInTarget(spec), Rules: map[string]contract.Rule{}}
	if spec.TTL != nil {
		p.TTL = new(ttlOf(spec))
	}
	for _, rule := range set.Rules() {
		p.Rules[rule.Name] = contract.Rule{Leases: rule.Leases, Copies: int(rule.Copies), Filter: rule.Filter != nil}
	}
	return p
}

func ttlOf(spec *v1alpha1.PolicySpec) contract.TTL {
	if spec.TTL == nil {
		return contract.TTL{}
	}
	return contract.TTL{BaseMillis: spec.TTL.Base.Milliseconds(), JitterPercent: int(spec.TTL.JitterPercent)}
}
