package cache

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	// maxChunk is the most effects in one round trip.
	maxChunk = 8000
	// maxPacedChunk is maxChunk for a Sender with a cap on its rate.
	maxPacedChunk = 4000
)

// Sender is the one way by which effects reach Redis, for the syncer, its jobs and the retry worker alike. It keeps to a
// cap on their rate. It is safe for concurrent use.
type Sender struct {
	target *Target
	pace   *rate.Limiter
}

// NewSender returns a Sender that carries out up to perSecond effects a second, or any number if that is 0.
func (t *Target) NewSender(perSecond int32) *Sender {
	if perSecond == 0 {
		return &Sender{t, rate.NewLimiter(rate.Inf, maxChunk)}
	}
	// A tenth of a second's worth at a time makes the cap a smooth rate too.
	return &Sender{t, rate.NewLimiter(rate.Limit(perSecond), min(max(int(perSecond)/10, 1), maxPacedChunk))}
}

// Send carries out the effects a chunk at a time, and passes each outcome to done. If ctx ends while a chunk waits for
// its turn, Send returns what it has not sent, and the error.
func (s *Sender) Send(ctx context.Context, effects []effect.Effect, done func(Outcome)) (unsent []effect.Effect, err error) {
	for len(effects) > 0 {
		chunk := effects[:min(len(effects), s.pace.Burst())]
		if err := s.awaitTurn(ctx, chunk); err != nil {
			return effects, err
		}
		done(s.target.apply(ctx, chunk))
		effects = effects[len(chunk):]
	}
	return nil, nil
}

// Try is Send for a caller that deals with all failures itself, at the end. The outcome has no Tallies.
func (s *Sender) Try(ctx context.Context, effects []effect.Effect) (all Outcome) {
	unsent, _ := s.Send(ctx, effects, func(outcome Outcome) {
		all.Replies = append(all.Replies, outcome.Replies...)
		all.Refused = append(all.Refused, outcome.Refused...)
		all.Undelivered = append(all.Undelivered, outcome.Undelivered...)
	})
	all.Undelivered = append(all.Undelivered, unsent...)
	return all
}

func (s *Sender) awaitTurn(ctx context.Context, chunk []effect.Effect) error {
	capped := 0
	for i := range chunk {
		if !verbs[chunk[i].Verb].uncapped {
			capped++
		}
	}
	if capped == 0 {
		return nil
	}
	return s.pace.WaitN(ctx, capped)
}
