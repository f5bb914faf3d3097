package worker

import (
	"context"
	"fmt"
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
	// misdirected says that the effects may have gone to a server that the target's address has left.
	misdirected func(context.Context) bool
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
	// Late deletes must raise their rules' counters again, so an entry is not done while one of those is refused.
	raised := a.sender.Try(ctx, a.fanout.CountersAfter(done))
	if len(raised.Undelivered) > 0 || len(done) > 0 && a.misdirected(ctx) {
		return refused, append(undelivered, done...)
	}
	for i := 0; i < len(done) && len(raised.Refused) > 0; i++ {
		counters := a.fanout.CountersAfter(done[i : i+1])
		at := slices.IndexFunc(raised.Refused, func(r effect.Refusal) bool { return slices.Contains(counters, r.Effect) })
		if at >= 0 {
			refusal := raised.Refused[at]
			refused = append(refused, effect.Refusal{Effect: done[i], Err: fmt.Errorf("%w (raising the counter %q)", refusal.Err, refusal.Key)})
		}
	}
	return refused, undelivered
}
