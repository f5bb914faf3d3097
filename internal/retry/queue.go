// Package retry is the queue of effects that Redis refused, and the format of its entries. Each kind of queue has a package
// below it, and so has the worker that tries the entries again until they are done or become dead letters.
package retry

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
)

// BatchSize is the most entries in one round trip, and in one call of a callback.
const BatchSize = 256

// Queue holds a policy's refused effects and its dead letters. It is safe for concurrent use. A call to a server that hangs fails
// within seconds, and the errors hold no credentials or keys, so status may show them.
type Queue interface {
	// Push stores entries durably. A queue that is full takes none of them; otherwise it takes all, even past its limit.
	Push(ctx context.Context, entries []Entry) error
	Stats(ctx context.Context) (Stats, error)
	// Intact checks for lost entries. A mark is a receipt for all that was pushed before the mark was returned. intact is false
	// if any of that, or of what this Queue has pushed since, may be lost. Pass "" at first, and next to the following call.
	Intact(ctx context.Context, mark string) (next string, intact bool, err error)
	// Warning says that the server is set up so that it may lose the queue, as by eviction, or is nil.
	Warning(ctx context.Context) *problem.Problem
	// Consume hands over entries as they fall due, and carries out a verdict for each, until it fails or ctx ends. An
	// entry whose consumer dies goes to another.
	Consume(ctx context.Context, try func([]Entry) []Verdict) error
	// Review passes every dead letter to decide once, and carries out the decisions. Stats goes on counting them meanwhile.
	Review(ctx context.Context, decide func([]Entry) []Decision) error
	Close() error
}

// Evictable is a Queue whose server may drop it for lack of use. A Warning of it that is not Stalled holds only without KeepWarm.
type Evictable interface {
	// KeepWarm uses the queue's keys until ctx ends.
	KeepWarm(ctx context.Context)
}

// Reachable is a Queue that can try its server without creating anything there.
type Reachable interface {
	Reach(ctx context.Context) error
}

// Searchable is a Queue whose waiting entries can be read without taking them.
type Searchable interface {
	// Waiting passes each entry that is no dead letter to visit, perhaps more than once.
	Waiting(ctx context.Context, visit func(Entry)) error
}

// Fate is what becomes of an entry after an attempt.
type Fate string

// The fates.
const (
	Done Fate = "done"
	Wait Fate = "wait"
	// Bury makes the entry a dead letter. While the dead letters are at their limit, it is the same as Wait.
	Bury Fate = "bury"
)

// Verdict is the result of an attempt.
type Verdict struct {
	Fate Fate
	// Entry is what to store from now on, and Delay how long it waits.
	Entry Entry
	Delay time.Duration
}

// Decision is what becomes of a dead letter.
type Decision string

// The decisions.
const (
	Keep   Decision = "keep"
	Remove Decision = "remove"
	Replay Decision = "replay"
)

// Decide takes one decision on all dead letters that are chosen, and counts them.
func Decide(ctx context.Context, q Queue, decision Decision, chosen func(Entry) bool) (count int, err error) {
	err = q.Review(ctx, func(letters []Entry) []Decision {
		decisions := make([]Decision, len(letters))
		for i, letter := range letters {
			decisions[i] = Keep
			if chosen(letter) {
				decisions[i] = decision
				count++
			}
		}
		return decisions
	})
	return count, err
}

// BlameFor says how to report the failures of the broker that a field of retry.queue names.
func BlameFor(field string) broker.Blame {
	return broker.Blame{Field: "retry.queue." + field, Unreachable: v1alpha1.ReasonQueueUnavailable, Refused: v1alpha1.ReasonQueueUnavailable}
}

// Full is the error of a Push to a queue that has reached its limit.
func Full(limit int32) error {
	return problem.Passing(v1alpha1.ReasonQueueUnavailable, "the retry queue is full, at %d entries; see that the retry worker runs, "+
		"mend what makes Redis refuse keys (unstale dead-letters list), or raise retry.queue.maxEntries", limit)
}
