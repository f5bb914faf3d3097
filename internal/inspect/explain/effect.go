package explain

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/inspect/redisview"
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
	// Lookup names the related tables whose rows gave the effect.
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

	// stored is the key that Redis can be asked about, and field its field. Both are nil where there is none.
	stored, field *string
}

// describe takes work that holds one effect, refresh or prefix.
func (e *Explainer) describe(item effect.Work, lookup string) Effect {
	shown := Effect{Lookup: lookup}
	var rule uint16
	var key, operand string
	switch {
	case len(item.Prefixes) > 0:
		rule, key, shown.Action = item.Prefixes[0].Rule, item.Prefixes[0].Text, effect.DeletePrefix.String()
	case len(item.Refreshes) > 0:
		rule, key, shown.Action = item.Refreshes[0].Rule, item.Refreshes[0].Key, effect.RefreshValue.String()
		shown.stored = &key
	default:
		mapped := item.Effects[0]
		rule, key, operand, shown.Action, shown.stored = mapped.Rule, mapped.Key, mapped.Arg, mapped.Verb.String(), &key
		switch mapped.Verb {
		case effect.Delete:
			shown.Lease, shown.Copies = e.rules.Rules()[rule].Leases, e.rules.Rules()[rule].Copies
		case effect.DeleteField:
			shown.field = &operand
		case effect.DeleteTagged:
			_, operand = mapped.TagScan()
		case effect.Publish:
			shown.stored = nil
		}
	}
	shown.Rule, shown.Key, shown.KeyBase64, shown.Operand = e.rules.Rules()[rule].Name, terminal.Value(key), []byte(key), terminal.Value(operand)
	shown.Protected = shown.stored != nil && e.guarded.Protected(key)
	return shown
}

// AskCache fills in whether each effect's key is cached.
func (e *Explainer) AskCache(ctx context.Context, reports []Report) error {
	view, err := redisview.Open(ctx, e.policy.Spec.Target.Redis.Redis, e.policy)
	if err != nil {
		return err
	}
	defer view.Close()

	pipe := view.Client.Pipeline()
	lifetimes, fields := map[*Effect]*redis.DurationCmd{}, map[*Effect]*redis.BoolCmd{}
	for _, report := range reports {
		for i := range report.Effects {
			shown := &report.Effects[i]
			if shown.stored != nil {
				lifetimes[shown] = pipe.PTTL(ctx, *shown.stored)
			}
			if shown.field != nil {
				fields[shown] = pipe.HExists(ctx, *shown.stored, *shown.field)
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
