package effect

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// recentSlots sizes the table that finds repeats. A collision only lets a repeat through, which is harmless.
const recentSlots = 2048

// List gathers work without allocating for each item. The zero value is empty.
type List struct {
	text    []byte
	entries []entry
	// requests counts the entries that are no effects.
	requests int
	// done holds what Once has run for. fixedLen and fixedSize count what it has added for no values.
	done                map[once]bool
	fixedLen, fixedSize int
}

type once struct {
	template any
	values   string
}

// entry points into List.text: the key lies in [start, keyEnd), the argument in [keyEnd, argEnd).
type entry struct {
	start, keyEnd, argEnd uint32
	rule                  uint16
	verb                  Verb
	// request is 0 for an effect.
	request RequestKind
}

// Add copies an effect or a request into the list. The arg of a Refresh is its Origin, that of a Lookup its Index, and
// that of a Sweep its Cause.
func (l *List) Add(action Action, rule uint16, key, arg []byte) {
	start := uint32(len(l.text))
	l.text = append(append(l.text, key...), arg...)
	e := entry{start: start, keyEnd: start + uint32(len(key)), argEnd: uint32(len(l.text)), rule: rule}
	switch action := action.(type) {
	case Verb:
		e.verb = action
	case RequestKind:
		e.request = action
		l.requests++
	}
	l.entries = append(l.entries, e)
}

// Len is the number of items added.
func (l *List) Len() int { return len(l.entries) }

// Size is the number of bytes in their keys and arguments.
func (l *List) Size() int { return len(l.text) }

// Once calls add unless it has done so for the same template and values since the list was empty.
func (l *List) Once(template any, values []byte, add func()) {
	if l.done[once{template, string(values)}] {
		return
	}
	if l.done == nil {
		l.done = map[once]bool{}
	}
	l.done[once{template, string(values)}] = true
	length, size := l.Len(), l.Size()
	if add(); len(values) == 0 {
		l.fixedLen, l.fixedSize = l.fixedLen+l.Len()-length, l.fixedSize+l.Size()-size
	}
}

// Reaches says whether the list has so many items or bytes. What Once has added for no values does not count: it cannot grow, and
// an emptied list would only get it again.
func (l *List) Reaches(items, bytes int) bool {
	return max(l.Len()-l.fixedLen, len(l.done)) >= items || l.Size()-l.fixedSize >= bytes
}

// Take empties the list and returns its work, with repeats merged.
func (l *List) Take() (work Work) {
	work.Effects = slices.Grow(work.Effects, len(l.entries)-l.requests)
	l.drain(func() *Work { return &work })
	return work
}

// TakeEach is Take for people, who read the items in the order of their policy. Each Work holds one item.
func (l *List) TakeEach() (items []Work) {
	l.drain(func() *Work {
		items = append(items, Work{})
		return &items[len(items)-1]
	})
	return items
}

func (l *List) drain(next func() *Work) {
	l.done, l.fixedLen, l.fixedSize = nil, 0, 0
	if len(l.entries) == 0 {
		return
	}
	text := string(l.text)
	var recent [recentSlots]uint32 // index+1 of the last entry with that hash
	for i, e := range l.entries {
		slot := &recent[xxhash.Sum64(l.text[e.start:e.argEnd])%recentSlots]
		if *slot == 0 || !l.same(l.entries[*slot-1], e) {
			*slot = uint32(i) + 1
			e.addTo(next(), text[e.start:e.keyEnd], text[e.keyEnd:e.argEnd])
		}
	}
	l.text, l.entries, l.requests = l.text[:0], l.entries[:0], 0
}

func (e entry) addTo(w *Work, key, arg string) {
	switch e.request {
	case RefreshValue:
		w.Refreshes = append(w.Refreshes, Refresh{Key: key, Origin: arg, Rule: e.rule})
	case DeletePrefix:
		w.Prefixes = append(w.Prefixes, Prefix{Text: key, Rule: e.rule})
	case LookUp:
		index, _ := strconv.Atoi(arg) // the rules wrote it, in this process
		w.Lookups = append(w.Lookups, Lookup{Values: key, Index: index, Rule: e.rule})
	case SweepSome:
		w.Sweeps = append(w.Sweeps, Sweep{Parameters: key, Cause: arg, Rule: e.rule})
	default:
		w.Effects = append(w.Effects, Effect{Key: key, Arg: arg, Rule: e.rule, Verb: e.verb})
	}
}

func (l *List) same(a, b entry) bool {
	return a.verb == b.verb && a.request == b.request && a.rule == b.rule && a.keyEnd-a.start == b.keyEnd-b.start &&
		bytes.Equal(l.text[a.start:a.argEnd], l.text[b.start:b.argEnd])
}
