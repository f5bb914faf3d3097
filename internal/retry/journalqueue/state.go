package journalqueue

import (
	"maps"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/retry"
)

// state is what the journal's records add up to.
type state struct {
	epoch string
	inbox broker.Cursors
	// read is how far the journal has been read, and started is the Start of its latest record.
	read, started broker.Cursors

	items  map[string]*item
	groups map[string]group
	// segments are in the order of reading. The first, if any, has an item.
	segments []*segment
	// dead counts the groups that are dead letters, and itemBytes the entries' sizes.
	dead, itemBytes int
	// readBytes counts all that has been read. startedBytes is that count at the last record which moved Start.
	readBytes, startedBytes int
	// forgotten says that items were dropped which no record removed.
	forgotten bool
}

// segment is a record that added items.
type segment struct {
	partition string
	at        broker.Offset
	// before is how far the journal had been read before it, in cursors and in bytes.
	before      broker.Cursors
	beforeBytes int
	written     time.Time
	tokens      []string
	live        int
}

// group is the items that ask for the same thing. They count, and are tried, as one entry. It is never changed once shared.
type group []*item

func (g group) dead() bool {
	return len(g) > 0 && !slices.ContainsFunc(g, func(i *item) bool { return !i.Dead })
}

func (g group) due() (due time.Time) {
	for _, i := range g {
		if !i.Dead && i.Due.After(due) {
			due = i.Due
		}
	}
	return due
}

func (g group) tokens() []string {
	tokens := make([]string, len(g))
	for n, i := range g {
		tokens[n] = i.Token
	}
	return tokens
}

// entry has the most attempts of those that are not dead, so that a key which keeps being pushed still becomes a dead letter.
func (g group) entry() retry.Entry {
	dead, e := g[0].Dead, retry.Decode(g[0].Entry)
	for _, i := range g[1:] {
		if other := retry.Decode(i.Entry); dead && !i.Dead || dead == i.Dead && other.Attempts > e.Attempts {
			dead, e = i.Dead, merged(other, e)
		} else {
			e = merged(e, other)
		}
	}
	return e
}

// merged gives an entry the age of its duplicate, if that is older.
func merged(e, duplicate retry.Entry) retry.Entry {
	if since := duplicate.StaleSince(); since.Before(e.StaleSince()) {
		e.Waited = e.FirstFailedAt.Sub(since)
	}
	return e
}

func newState(from header) *state {
	s := &state{epoch: from.Epoch, inbox: from.Inbox, read: broker.Cursors{}, started: from.Start, items: map[string]*item{}, groups: map[string]group{}}
	maps.Copy(s.read, from.Start)
	return s
}

// header is for the next record.
func (s *state) header() header {
	h := header{Epoch: s.epoch, Start: s.read, Inbox: s.inbox}
	if len(s.segments) > 0 {
		h.Start = s.segments[0].before
	}
	return h
}

// apply takes the next message of a partition, whose record may be nil. Cursors are replaced and never changed, since they are shared.
func (s *state) apply(partition string, m *broker.Message, r *record) {
	added := &segment{partition: partition, at: m.Offset, before: s.read, beforeBytes: s.readBytes, written: m.Time}
	s.read, s.readBytes = maps.Clone(s.read), s.readBytes+len(m.Body)
	s.read[partition] = m.Cursor()
	if r == nil {
		return
	}
	if s.epoch = r.Epoch; r.Intake {
		s.inbox = r.Inbox
	}
	for _, token := range r.Remove {
		s.remove(token)
	}
	for _, i := range r.Add {
		if i != nil && s.items[i.Token] == nil {
			s.add(i, added)
		}
	}
	if added.live > 0 {
		s.segments = append(s.segments, added)
	}
	if s.forgetBefore(r.Start); !maps.Equal(s.started, r.Start) {
		s.started, s.startedBytes = r.Start, s.readBytes
	}
}

func (s *state) add(i *item, in *segment) {
	e := retry.Decode(i.Entry)
	i.id, i.rule, i.since, i.segment = e.ID(), e.Rule, e.StaleSince(), in
	in.tokens, in.live = append(in.tokens, i.Token), in.live+1
	s.items[i.Token], s.itemBytes = i, s.itemBytes+len(i.Entry)
	s.setGroup(i.id, append(slices.Clip(s.groups[i.id]), i))
}

func (s *state) remove(token string) {
	i := s.items[token]
	if i == nil {
		return
	}
	delete(s.items, token)
	s.itemBytes -= len(i.Entry)
	i.segment.live--
	s.setGroup(i.id, slices.DeleteFunc(slices.Clone(s.groups[i.id]), func(other *item) bool { return other == i }))
}

func (s *state) setGroup(id string, g group) {
	if s.groups[id].dead() {
		s.dead--
	}
	if g.dead() {
		s.dead++
	}
	if s.groups[id] = g; len(g) == 0 {
		delete(s.groups, id)
	}
}

// forgetBefore drops what a new reader would not see. Items are left there only after a loss.
func (s *state) forgetBefore(start broker.Cursors) {
	for len(s.segments) > 0 {
		first := s.segments[0]
		if first.live > 0 && start.Of(first.partition).Before(first.at) {
			break
		}
		s.forgotten = s.forgotten || first.live > 0
		for _, token := range first.tokens {
			s.remove(token)
		}
		s.segments[0], s.segments = nil, s.segments[1:]
	}
}

// spanBytes is how much a new reader must read.
func (s *state) spanBytes() int {
	if len(s.segments) > 0 {
		return s.readBytes - min(s.segments[0].beforeBytes, s.startedBytes)
	}
	return s.readBytes - s.startedBytes
}

func (s *state) retrying() int { return len(s.groups) - s.dead }
