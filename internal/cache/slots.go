package cache

import (
	"slices"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// Slots is a set of cluster slots, as ascending ranges of first and last. A Redis that is no cluster has them all.
type Slots [][2]int

var allSlots = Slots{{0, keyspace.Slots - 1}}

// add extends the set by a range above all of its own.
func (s Slots) add(first, last int) Slots {
	if top := len(s) - 1; top >= 0 && s[top][1] == first-1 {
		s[top][1] = last
		return s
	}
	return append(s, [2]int{first, last})
}

func (s Slots) all(yield func(int) bool) {
	for _, span := range s {
		for slot := max(span[0], 0); slot <= min(span[1], keyspace.Slots-1); slot++ {
			if !yield(slot) {
				return
			}
		}
	}
}

func (s Slots) overlaps(other Slots) bool {
	return slices.ContainsFunc(s, func(a [2]int) bool {
		return slices.ContainsFunc(other, func(b [2]int) bool { return a[0] <= b[1] && b[0] <= a[1] })
	})
}

// checkpointSlot is the slot that holds the checkpoint. It is the highest, because resharding tools move the lowest first.
func (s Slots) checkpointSlot() int { return s[len(s)-1][1] }

// slotSet is for quick tests of membership.
type slotSet [keyspace.Slots]bool

func (set *slotSet) include(slots Slots) {
	for slot := range slots.all {
		set[slot] = true
	}
}

func (set *slotSet) covers(slots Slots) bool {
	for slot := range slots.all {
		if !set[slot] {
			return false
		}
	}
	return true
}
