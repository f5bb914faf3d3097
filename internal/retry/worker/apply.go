package worker

import (
	"context"
	"slices"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/fanout"
	"github.com/unstale/unstale/internal/rules/effect"
)

// applier carries out entries' effects. An entry is done only when all that follows from it is, such as the
// deletes of its copies.
type applier struct {
	fanout *fanout.Fanout
	sender *cache.Sender
}

func (a applier) apply(ctx context.Context, effects []effect.Effect) (refused []effect.Refusal, undelivered []effect.Effect) {
	// Effects that touch only their own key go in one batch, where a failure's key shows whose it is. The others go one by one.
	var together []effect.Effect
	byKey := map[string][]effect.Effect{}
	run := func(effects []effect.Effect, origins func(key string) []effect.Effect) {
		_ = a.fanout.Run(effects, func(step []effect.Effect) ([]cache.Reply, error) {
			outcome := a.sender.Try(ctx, step)
			for _, refusal := range outcome.Refused {
				for _, origin := range origins(refusal.Key) {
					refused = append(refused, effect.Refusal{Effect: origin, Err: refusal.Err})
				}
			}
			for _, e := range outcome.Undelivered {
				undelivered = append(undelivered, origins(e.Key)...)
			}
			return outcome.Replies, nil
		})
	}
	for i, e := range effects {
		if alone := effects[i : i+1]; a.fanout.ReachesOtherKeys(e) {
			run(alone, func(string) []effect.Effect { return alone })
		} else {
			together, byKey[e.Key] = append(together, e), append(byKey[e.Key], e)
		}
	}
	run(together, func(key string) []effect.Effect { return byKey[key] })

	done := slices.DeleteFunc(slices.Clone(effects), func(e effect.Effect) bool {
		return slices.Contains(undelivered, e) || slices.ContainsFunc(refused, func(r effect.Refusal) bool { return r.Effect == e })
	})
	// Late deletes must raise their rules' counters again. A refusal is ignored here: such a counter has a
	// queue entry of its own.
	if len(a.sender.Try(ctx, a.fanout.CountersAfter(done)).Undelivered) > 0 {
		undelivered = append(undelivered, done...)
	}
	return refused, undelivered
}
