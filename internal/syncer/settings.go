package syncer

import (
	"context"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
)

// settingsInterval is how often the settings are written, so that they are soon back if Redis loses them.
const settingsInterval = 2 * time.Second

// keepSettings keeps the settings that clients need in Redis, until ctx ends.
func keepSettings(ctx context.Context, target *cache.Target, p *policy.Policy, set *rules.Set, definitions *stream.Definitions) {
	settings := settingsOf(&p.Spec, set)
	leased := slices.ContainsFunc(set.Rules(), func(rule *rules.Rule) bool { return rule.Leases })
	for ok := true; ok; ok = wait.Tick(ctx, settingsInterval) {
		if leased {
			settings.Keys, settings.Masters = definitions.LeasedKeys(), target.Masters()
		}
		// A Redis that refuses this write also refuses the checkpoint, and that failure is reported.
		if target.PublishSettings(ctx, settings) == nil && !p.Spec.DryRun {
			_ = target.ListPolicy(ctx)
		}
	}
}

// settingsOf reads the compiled rules, not the spec's: compiling gives rules with the same keys the same leases and copies.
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
