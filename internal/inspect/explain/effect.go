package explain

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/rules/effect"
)

// Effect is one thing that is done in Redis.
type Effect struct {
	Rule string `json:"rule"`
	// Action is delete, refresh, or the verb as the policy spells it.
	Action string `json:"action"`
	// Key is a key, a prefix or a channel. KeyBase64 has its exact bytes.
	Key       string `json:"key"`
	KeyBase64 []byte `json:"keyBase64"`
	// Operand is a hash's field, the glob of a tag's members, or a message.
	Operand string `json:"operand,omitempty"`
	// Lookup is the related table whose row gave the effect.
	Lookup string `json:"lookup,omitempty"`
	// Lease and Copies say what is deleted along with the key.
	Lease  bool  `json:"lease,omitempty"`
	Copies int32 `json:"copies,omitempty"`
	// Protected says that target.redis.protect keeps the effect from being carried out.
	Protected bool `json:"protected,omitempty"`
	// Cached says whether the key or field is in Redis now. It is absent if Redis was not asked.
	Cached *bool `json:"cached,omitempty"`
	// ExpiresIn is absent for a key without a lifetime.
	ExpiresIn string `json:"expiresIn,omitempty"`

	mapped effect.Effect
}

func (e *Explainer) describe(mapped effect.Effect, lookup string) Effect {
	var action, operand string
	switch mapped.Verb {
	case effect.Refresh:
		action = "refresh"
	case effect.DeleteTagged:
		action = mapped.Verb.String()
		_, operand = mapped.TagScan()
	default:
		action, operand = mapped.Verb.String(), mapped.Arg
	}
	rule := e.rules.Rules()[mapped.Rule]
	shown := Effect{
		Rule: rule.Name, Action: action, Key: terminal.Value(mapped.Key), KeyBase64: []byte(mapped.Key),
		Operand: terminal.Value(operand), Lookup: terminal.Value(lookup), Protected: namesKey(mapped) && e.guarded.Protected(mapped.Key), mapped: mapped,
	}
	if mapped.Verb == effect.Delete {
		shown.Lease, shown.Copies = rule.Leases, rule.Copies
	}
	return shown
}

func namesKey(e effect.Effect) bool { return e.Verb != effect.Publish && e.Verb != effect.DeletePrefix }

// AskCache fills in whether each effect's key is cached.
func (e *Explainer) AskCache(ctx context.Context, reports []Report) error {
	view, err := cache.OpenView(ctx, e.policy.Spec.Target.Redis.Redis, e.policy)
	if err != nil {
		return err
	}
	defer view.Close()

	pipe := view.Client.Pipeline()
	lifetimes, fields := map[*Effect]*redis.DurationCmd{}, map[*Effect]*redis.BoolCmd{}
	for _, report := range reports {
		for i := range report.Effects {
			shown := &report.Effects[i]
			if namesKey(shown.mapped) {
				lifetimes[shown] = pipe.PTTL(ctx, shown.mapped.Key)
			}
			if shown.mapped.Verb == effect.DeleteField {
				fields[shown] = pipe.HExists(ctx, shown.mapped.Key, shown.mapped.Arg)
			}
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return view.Explain(err)
	}
	const noSuchKey = -2
	for shown, lifetime := range lifetimes {
		shown.Cached = new(lifetime.Val() != noSuchKey && (fields[shown] == nil || fields[shown].Val()))
		if *shown.Cached && lifetime.Val() > 0 {
			shown.ExpiresIn = lifetime.Val().Round(time.Second).String()
		}
	}
	return nil
}
