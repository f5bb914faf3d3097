package stream

import (
	"sync"

	"github.com/unstale/unstale/internal/source"
)

// point is the end of a batch. Numbers order the points of one stream, which positions cannot always do.
type point struct {
	number   uint64
	bookmark source.Bookmark
}

// trail keeps the Tracker behind both the stream and every lane that has work.
type trail struct {
	tracker Tracker

	mu     sync.Mutex
	stream point
	lanes  map[*lane]laneSpan
	told   uint64
}

// laneSpan says that a lane has settled all that it was given up to one point, and has work up to a later one.
type laneSpan struct {
	settled point
	last    uint64
}

// give notes that a lane has work of the batch which follows the point. Call it before the stream settles that batch.
func (t *trail) give(l *lane, after point) {
	t.mu.Lock()
	defer t.mu.Unlock()
	span, busy := t.lanes[l]
	if !busy {
		span.settled = after
	}
	span.last = after.number + 1
	t.lanes[l] = span
}

// settle notes that a lane, or with nil the stream, has done its part of all up to the point.
func (t *trail) settle(l *lane, through point) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch last := t.lanes[l].last; {
	case l == nil:
		t.stream = through
	case through.number < last:
		t.lanes[l] = laneSpan{through, last}
	default:
		delete(t.lanes, l)
	}
	least := t.stream
	for _, span := range t.lanes {
		if span.settled.number < least.number {
			least = span.settled
		}
	}
	if least.number > t.told {
		t.told = least.number
		t.tracker.Settle(least.bookmark)
	}
}
