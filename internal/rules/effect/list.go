package effect

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// recentSlots sizes the table that finds repeats. A collision only lets a repeat through, which is harmless.
const recentSlots = 2048

// List gathers effects without allocating for each. The zero value is empty.
type List struct {
	text    []byte
	entries []entry
}

// entry points into List.text: the key lies in [start, keyEnd), the argument in [keyEnd, argEnd).
type entry struct {
	start, keyEnd, argEnd uint32
	rule                  uint16
	verb                  Verb
}

// Add copies an effect into the list.
func (l *List) Add(verb Verb, rule uint16, key, arg []byte) {
	start := uint32(len(l.text))
	l.text = append(append(l.text, key...), arg...)
	l.entries = append(l.entries, entry{start, start + uint32(len(key)), uint32(len(l.text)), rule, verb})
}

// Len is the number of effects added.
func (l *List) Len() int { return len(l.entries) }

// Size is the number of bytes in their keys and arguments.
func (l *List) Size() int { return len(l.text) }

// Take empties the list and returns its effects in order, with repeats merged.
func (l *List) Take() []Effect {
	if len(l.entries) == 0 {
		return nil
	}
	text := string(l.text)
	effects := make([]Effect, 0, len(l.entries))
	var recent [recentSlots]uint32 // index+1 of the last entry with that hash
	for i, e := range l.entries {
		slot := &recent[xxhash.Sum64(l.text[e.start:e.argEnd])%recentSlots]
		if *slot != 0 && l.same(l.entries[*slot-1], e) {
			continue
		}
		*slot = uint32(i) + 1
		effects = append(effects, Effect{Key: text[e.start:e.keyEnd], Arg: text[e.keyEnd:e.argEnd], Rule: e.rule, Verb: e.verb})
	}
	l.text, l.entries = l.text[:0], l.entries[:0]
	return effects
}

func (l *List) same(a, b entry) bool {
	return a.verb == b.verb && a.rule == b.rule && a.keyEnd-a.start == b.keyEnd-b.start &&
		bytes.Equal(l.text[a.start:a.argEnd], l.text[b.start:b.argEnd])
}
