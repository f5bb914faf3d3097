package stream

import (
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxUnconfirmed bounds a backlog's looked-up batches. Past it, the last ones count as one.
	maxUnconfirmed = 64
	// movingFor is how long a lane counts as moving after it has finished a batch.
	movingFor = time.Second
)

// backlog is the work that waits in one lane, oldest first. It is safe for concurrent use.
type backlog struct {
	// limit bounds the weight of waiting, unless the lane is moving and others leave room.
	limit   int64
	changed wait.Signal

	mu      sync.Mutex
	waiting []*batch
	weight  int64
	closed  bool
	// current is the age of the batch that the lane is working on, or nil.
	current *age
	// unconfirmed holds the batches that have been looked up. A lookup reads the present, so it misses a related row that has moved
	// since. That row's own change gives its keys, and lies before any head that is read after the lookup.
	unconfirmed []lookedUp
	// added and finished are the numbers of the last batches that came and went, and finishedAt says when that one went.
	added, finished uint64
	finishedAt      time.Time
}

// age dates a batch in a lane.
type age struct {
	// since is the watermark before the batch, and committed is the batch's time for Lag.
	since, committed time.Time
	looksUp          bool
}

// lookedUp is confirmed in rounds, since the change of a related row can lead to further lookups. In each round the stream must pass
// the time at, and the lane must then finish the batches that have come after the one with that number.
type lookedUp struct {
	since, at time.Time
	number    uint64
	rounds    int
	// awaits, unless 0, is the number of the last batch of this round.
	awaits uint64
}

// hasRoom takes the weight of all lanes' backlogs.
func (q *backlog) hasRoom(total int64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.weight < q.limit || total < maxBacklogBytes && time.Since(q.finishedAt) < movingFor
}

func (q *backlog) weighs() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.weight
}

func (q *backlog) add(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.weight, q.added = q.weight+b.weight(), b.number
	if n := len(q.waiting); n > 0 && q.waiting[n-1].items()+b.items() <= maxBatchItems && q.waiting[n-1].bytes+b.bytes <= maxBatchBytes {
		q.waiting[n-1].merge(b)
		q.waiting[n-1].age.looksUp = q.waiting[n-1].age.looksUp || b.age.looksUp
	} else {
		q.waiting = append(q.waiting, b)
	}
	q.changed.Raise()
}

func (q *backlog) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Raise()
}

// next waits for a batch, which counts as outstanding until done is called. It is nil once the backlog is closed and empty.
func (q *backlog) next() *batch {
	for ; ; <-q.changed {
		if b, closed := q.take(); b != nil || closed {
			return b
		}
	}
}

func (q *backlog) take() (b *batch, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) > 0 {
		b = q.waiting[0]
		q.waiting = slices.Delete(q.waiting, 0, 1)
		q.weight, q.current = q.weight-b.weight(), new(b.age)
	}
	return b, q.closed
}

// done takes the batch that next gave, and the rounds of lookups that can follow from its own.
func (q *backlog) done(b *batch, rounds int, watermark *Watermark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.finished, q.finishedAt = b.number, time.Now()
	q.confirm(watermark)
	next := lookedUp{since: q.current.since, at: q.finishedAt, number: b.number, rounds: rounds}
	switch n := len(q.unconfirmed); {
	case !q.current.looksUp:
	case n == maxUnconfirmed:
		next.since, next.rounds = q.unconfirmed[n-1].since, max(rounds, q.unconfirmed[n-1].rounds)
		q.unconfirmed[n-1] = next
	default:
		q.unconfirmed = append(q.unconfirmed, next)
	}
	q.current = nil
}

func (q *backlog) confirm(watermark *Watermark) {
	kept := q.unconfirmed[:0]
	for _, u := range q.unconfirmed {
		if u.awaits == 0 && watermark.Passed(u.at) {
			if u.rounds--; u.rounds <= 0 || q.added == u.number {
				continue
			}
			u.awaits = q.added
		}
		if u.awaits != 0 && q.finished >= u.awaits {
			u.at, u.number, u.awaits = q.finishedAt, q.finished, 0
		}
		kept = append(kept, u)
	}
	q.unconfirmed = kept
}

// dropLookups calls sweep, which must make up for them.
func (q *backlog) dropLookups(sweep func()) {
	q.mu.Lock()
	batches := slices.Clone(q.waiting)
	counts := make([]int, len(batches))
	for i, b := range batches {
		counts[i] = len(b.work.Lookups)
	}
	q.mu.Unlock()

	sweep() // after the count, so that it covers every lookup that is dropped

	q.mu.Lock()
	defer q.mu.Unlock()
	for i, b := range batches {
		q.weight -= b.weight()
		for _, request := range b.work.Lookups[:counts[i]] {
			b.bytes -= len(request.Values)
		}
		b.work.Lookups = slices.Clone(b.work.Lookups[counts[i]:])
		q.weight += b.weight()
	}
}

// oldest is the age of the oldest batch that has not had its first pass, or nil.
func (q *backlog) oldest() *age {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.current == nil && len(q.waiting) > 0 {
		return new(q.waiting[0].age)
	}
	return q.current
}

func (q *backlog) outstanding(rule int, watermark *Watermark) (found []effect.Outstanding) {
	if oldest := q.oldest(); oldest != nil && oldest.looksUp {
		found = append(found, effect.Outstanding{Rule: rule, Since: oldest.since, Reason: v1alpha1.ReasonLookupPending,
			Cause: "a lookup waits for the source; see whether its table is locked, or lacks an index"})
	} else if oldest != nil {
		found = append(found, effect.Outstanding{Rule: rule, Since: oldest.since, Reason: v1alpha1.ReasonRefreshPending,
			Cause: "values wait to be read from the source; see whether their table is locked, or their query slow"})
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.confirm(watermark); len(q.unconfirmed) > 0 {
		found = append(found, effect.Outstanding{Rule: rule, Since: q.unconfirmed[0].since, Reason: v1alpha1.ReasonLookupPending,
			Cause: "related rows may have changed before a lookup, and the binlog has yet to be read that far"})
	}
	return found
}
