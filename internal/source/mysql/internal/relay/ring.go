package relay

import (
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

const (
	// ringBytes is how far a member may fall behind before it needs a catch-up stream.
	ringBytes = 32 << 20
	// A member that does not read holds on to one segment at most.
	segmentRecords = 1024
	segmentBytes   = 256 << 10
)

// ring holds the latest records of the shared stream, numbered from 0. Its one writer never waits for a reader.
type ring struct {
	limit int

	// filling and lastTable belong to the writer. Readers see the records of filling once they are published.
	filling   *segment
	lastTable *rowimage.TableMap

	mu       sync.RWMutex
	segments []*segment
	size     int
}

// segment's records never change once they are published, so they are read without the lock.
type segment struct {
	first uint64
	// after is the end of the last transaction before the segment.
	after     binlog.Place
	published []record

	records []record
	bodies  []byte
	size    int
}

// add copies a record. It says whether a segment was filled, which readers should now pass before it is dropped.
func (g *ring) add(r *record, after binlog.Place) (filled bool) {
	s := g.filling
	if s == nil || len(s.records) == segmentRecords || s.size+len(r.rows.Body) > segmentBytes {
		s, filled = g.nextSegment(after), true
	}
	s.records = append(s.records, *r)
	if r.table != nil {
		start := len(s.bodies)
		s.bodies = append(s.bodies, r.rows.Body...)
		s.records[len(s.records)-1].rows.Body = s.bodies[start:]
		if s.size += len(r.rows.Body); r.table != g.lastTable {
			s.size, g.lastTable = s.size+r.table.Size(), r.table
		}
	} else if s.size += len(r.step.Whole); r.statement != nil {
		s.size += r.statement.size
	}
	return filled
}

func (s *segment) memory() int {
	return segmentRecords*int(unsafe.Sizeof(record{})) + segmentBytes + s.size - len(s.bodies)
}

func (g *ring) nextSegment(after binlog.Place) *segment {
	next := &segment{after: after, records: make([]record, 0, segmentRecords), bodies: make([]byte, 0, segmentBytes)}
	g.mu.Lock()
	defer g.mu.Unlock()
	if full := g.filling; full != nil {
		full.published, next.first = full.records, full.first+uint64(len(full.records))
		g.size += full.memory()
	}
	for g.size > g.limit {
		g.size -= g.segments[0].memory()
		g.segments = slices.Delete(g.segments, 0, 1)
	}
	g.segments, g.filling = append(g.segments, next), next
	return next
}

func (g *ring) publish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.filling != nil {
		g.filling.published = g.filling.records
	}
}

// from gives some of the records from a number on, or none if there are no more yet. kept is false if they have been dropped.
func (g *ring) from(number uint64) (records []record, kept bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, s := range slices.Backward(g.segments) {
		if s.first <= number {
			return s.published[number-s.first:], true
		}
	}
	return nil, false
}

// find gives the number that follows the transaction which ends at a place, and the anchor there.
func (g *ring) find(at binlog.Place) (next uint64, anchor conn.Anchor, found bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	later := sort.Search(len(g.segments), func(i int) bool { return !before(g.segments[i].after, at) })
	if later == 0 {
		return 0, conn.Anchor{}, false
	}
	s := g.segments[later-1]
	for i := sort.Search(len(s.published), func(i int) bool { return !before(s.published[i].step.To, at) }); i < len(s.published); i++ {
		switch r := &s.published[i]; {
		case before(at, r.step.To):
			return 0, conn.Anchor{}, false
		case r.isCommit():
			return s.first + uint64(i) + 1, r.step.To.Anchor, true
		}
	}
	return 0, conn.Anchor{}, false
}

func before(a, b binlog.Place) bool {
	return conn.CompareOffsets(a.File, a.Offset, b.File, b.Offset) < 0
}
