package syncer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules/effect"
)

// pass says why effects are delivered. It is a label of the metrics.
type pass string

const (
	firstPass  pass = "first"
	secondPass pass = "second"
	replayPass pass = "replay"
	sweepPass  pass = "sweep"
	auditPass  pass = "audit"
)

var errOwed = errors.New("some keys reached neither Redis nor the retry queue")

// newPace lets through a tenth of a second's worth at a time, so that a cap is also a smooth rate.
func newPace(perSecond int32) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 2*maxBatchEffects)
	}
	return rate.NewLimiter(rate.Limit(perSecond), min(max(int(perSecond)/10, 1), maxBatchEffects))
}

// deliver carries out effects and all that they reach, such as a key's lease and copies.
func (t *term) deliver(ctx context.Context, why pass, effects []effect.Effect, committed time.Time) error {
	return t.fanout.Run(effects, func(step []effect.Effect) ([]cache.Reply, error) { return t.carryOut(ctx, why, step, committed) })
}

// carryOut is the one way to Redis. Each effect is carried out, or handed to the retry queue, or else its shard is put
// in debt and the error is errOwed. committed is when the oldest change was, or zero if it has had its first effects.
func (t *term) carryOut(ctx context.Context, why pass, effects []effect.Effect, committed time.Time) (replies []cache.Reply, failure error) {
	for chunk := range slices.Chunk(effects, t.pace.Burst()) {
		if err := t.pace.WaitN(ctx, len(chunk)); err != nil {
			return nil, err
		}
		outcome := t.target.Apply(ctx, chunk)
		t.count(why, outcome, committed)
		replies = append(replies, outcome.Replies...)
		owed := outcome.Undelivered
		if refused := t.filters.Absorb(outcome.Refused); len(refused) > 0 && t.handover.push(ctx, refused) != nil {
			for _, refusal := range refused {
				owed = append(owed, refusal.Effect)
			}
		}
		if len(owed) > 0 {
			t.target.Owe(owed, committed)
			failure = errOwed
		}
	}
	return replies, failure
}

func (t *term) count(why pass, outcome cache.Outcome, committed time.Time) {
	t.metrics.count(why, outcome, committed)
	if why == firstPass {
		t.activity.count(time.Now(), outcome.Tallies)
	}
}
