// Package refresh writes values as a careful reader would: it takes a lease, reads the source, and stores only if the
// lease has survived and nobody has written the key. So it never puts an older value over a newer one.
package refresh

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	// KeysPerRound is about the most keys that are leased, read and stored together.
	KeysPerRound = 250
	// readLimit bounds a round's reading, during which changes wait.
	readLimit = 3 * time.Second
	leaseLife = 2 * readLimit
)

// Writer writes keys in rounds: all of them are leased, then read, then stored. It is safe for concurrent use.
type Writer struct {
	Fetcher *fetch.Fetcher
	TTL     contract.TTL
	// Sender bypasses the retry queue, since a lease or a store must not come late. What fails is not retried.
	Sender *cache.Sender
}

// Fate is what a round did with a key and its copies. Where those differ, the greatest Fate counts.
type Fate uint8

const (
	// Skipped keys did not meet the lease's condition: they were not cached, or somebody else held the lease.
	Skipped Fate = iota
	// Stored keys hold their value.
	Stored
	// Empty keys have no value to hold.
	Empty
	// Overtaken keys lost their lease, or were written by somebody else.
	Overtaken
	// Failed keys could not be read or written.
	Failed
)

// Round is what became of each key. Only a Stored one is sure to hold the new value.
type Round struct {
	Fates map[fetch.Name]Fate
	// Failures holds one error for each rule that had any. The errors hold no row values, so status may show them.
	Failures map[uint16]error
	// Refused and Undelivered say why keys have Failed in Redis.
	Refused, Undelivered bool
}

// Warm runs a round that skips each key whose lease somebody else holds.
func (w *Writer) Warm(ctx context.Context, refreshes []effect.Refresh) Round {
	return w.round(ctx, refreshes, func(effect.Refresh) string { return effect.IfFree })
}

// refresh is a round that takes over every lease, since its holder may have read the row before the change.
func (w *Writer) refresh(ctx context.Context, refreshes []effect.Refresh) Round {
	return w.round(ctx, refreshes, func(e effect.Refresh) string {
		if w.keyOf(e).Value.Spec.Refresh == v1alpha1.RefreshIfCached {
			return effect.IfCached
		}
		return effect.Regardless
	})
}

func (w *Writer) keyOf(e effect.Refresh) *rules.Key {
	return w.Fetcher.Rules.Rules()[e.Rule].Templates()[rules.OriginOf(e).Template]
}

func (w *Writer) round(ctx context.Context, refreshes []effect.Refresh, condition func(effect.Refresh) string) Round {
	round := Round{Fates: map[fetch.Name]Fate{}, Failures: map[uint16]error{}}
	token := rand.Text()
	var leases []effect.Effect
	for _, e := range refreshes {
		if _, seen := round.Fates[fetch.NameOf(e)]; seen {
			continue
		}
		round.Fates[fetch.NameOf(e)] = Skipped
		arg := string(effect.Pack(token, strconv.FormatInt(leaseLife.Milliseconds(), 10), condition(e)))
		leases = append(leases, effect.Effect{Verb: effect.Lease, Rule: e.Rule, Key: e.Key, Arg: arg})
		for n := range int(w.Fetcher.Rules.Rules()[e.Rule].Copies) {
			leases = append(leases, effect.Effect{Verb: effect.Lease, Rule: e.Rule, Key: keyspace.Copy(e.Key, n+1), Arg: arg})
		}
	}
	var held []effect.Effect
	wanted := map[fetch.Name]bool{}
	for lease, answer := range w.apply(ctx, leases, &round).Answers {
		if answer == int64(1) {
			held, wanted[originalOf(lease)] = append(held, lease), true
		}
	}

	reading, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	current := w.Fetcher.Fetch(reading, slices.DeleteFunc(slices.Clone(refreshes), func(e effect.Refresh) bool { return !wanted[fetch.NameOf(e)] }))
	for rule, err := range current.Failed {
		round.Failures[rule] = err
	}
	w.store(ctx, token, held, current, &round)
	return round
}

// store gives back every lease that is held, with the value if there is one.
func (w *Writer) store(ctx context.Context, token string, held []effect.Effect, current fetch.Result, round *Round) {
	var stores []effect.Effect
	size := 0
	for i, e := range held {
		found, exists := current.Found[originalOf(e)]
		arg := effect.Pack(token, strconv.FormatInt(w.TTL.Draw(), 10))
		if exists && found.Fields == nil {
			arg = effect.AppendPart(arg, found.Text)
		}
		for _, field := range found.Fields {
			if !field.Null {
				arg = effect.AppendPart(effect.AppendPart(arg, field.Name), field.Text)
			}
		}
		stores = append(stores, effect.Effect{Verb: effect.Store, Rule: e.Rule, Key: e.Key, Arg: string(arg)})
		// Copies multiply a round's bytes, so they are sent a few megabytes at a time.
		if size += len(arg); size < 4<<20 && i < len(held)-1 {
			continue
		}
		for store, answer := range w.apply(ctx, stores, round).Answers {
			switch _, exists := current.Found[originalOf(store)]; {
			case answer == int64(1):
				round.note(store, Stored)
			case exists:
				round.note(store, Overtaken)
			case current.Failed[store.Rule] != nil:
				round.note(store, Failed)
			default:
				round.note(store, Empty)
			}
		}
		stores, size = nil, 0
	}
}

func (w *Writer) apply(ctx context.Context, effects []effect.Effect, round *Round) cache.Outcome {
	outcome := w.Sender.Try(ctx, effects)
	for _, refusal := range outcome.Refused {
		round.note(refusal.Effect, Failed)
		round.Failures[refusal.Rule] = cache.WithoutKey(refusal.Err)
	}
	for _, e := range outcome.Undelivered {
		round.note(e, Failed)
	}
	round.Refused, round.Undelivered = round.Refused || len(outcome.Refused) > 0, round.Undelivered || len(outcome.Undelivered) > 0
	return outcome
}

func (r *Round) note(e effect.Effect, fate Fate) {
	r.Fates[originalOf(e)] = max(r.Fates[originalOf(e)], fate)
}

func originalOf(e effect.Effect) fetch.Name {
	return fetch.Name{Rule: e.Rule, Key: keyspace.Original(e.Key)}
}
