package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

const (
	// boundarySpacing is about the most that is read again to vet a position, and with maxBoundaries covers 16 GiB of binlog.
	boundarySpacing = 256 << 10
	maxBoundaries   = 1 << 16
)

// boundaries vets the positions that members bring. The server sends from any offset, and takes what it finds there for events.
// A member could store a made-up event in a row, start there, and so have the bytes that follow read as rows of its own.
type boundaries struct {
	server  *conn.Server
	streams *streams

	mu sync.Mutex
	// known are places at which an event starts, in order.
	known []binlog.Place
	head  conn.Position
}

// noteHead takes a head of the server's.
func (b *boundaries) noteHead(head conn.Position) {
	b.mu.Lock()
	if b.head.File != "" && !head.Covers(b.head) { // The binlog was reset.
		b.known = nil
	}
	b.head = head
	b.mu.Unlock()
	b.note(head.File, head.Offset)
}

func (b *boundaries) note(file string, offset uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if start, i := b.search(file, offset); offset-start >= boundarySpacing {
		b.known = slices.Insert(b.known, i, binlog.Place{File: file, Offset: offset})
	}
	if len(b.known) > maxBoundaries {
		b.known = slices.Delete(b.known, 0, maxBoundaries/4)
	}
}

// search gives the last known start of an event up to an offset, and the index after it. It needs mu.
func (b *boundaries) search(file string, offset uint64) (start uint64, next int) {
	next, _ = slices.BinarySearchFunc(b.known, offset+1, func(known binlog.Place, past uint64) int {
		return conn.CompareOffsets(known.File, known.Offset, file, past)
	})
	if next > 0 && b.known[next-1].File == file {
		return b.known[next-1].Offset, next
	}
	return conn.FirstOffset, next
}

// vet says whether the server may be asked to read from a position. The position that it returns has no anchor but one that
// tells nothing of rows or SQL.
func (b *boundaries) vet(ctx context.Context, tenant string, p conn.Position) (vetted conn.Position, ok bool, err error) {
	if p.Server != b.server.Info().ID || p.File == "" {
		p.File, p.Offset, p.Anchor = "", 0, conn.Anchor{}
		return p, true, nil
	}
	if anchor := uint64(p.Anchor.Offset); anchor > conn.FirstOffset {
		// An event that is not there at all is a sign of another history.
		found, isAnchor, err := b.eventAt(ctx, tenant, p.File, anchor+1, func(start, _ uint64) bool { return start == anchor })
		if !found {
			return p, false, err
		}
		if !isAnchor {
			p.Anchor = conn.Anchor{}
		}
	}
	if p.Offset == conn.FirstOffset || b.server.ByGTID(p) {
		return p, true, nil
	}
	found, _, err := b.eventAt(ctx, tenant, p.File, p.Offset, func(_, end uint64) bool { return end == p.Offset })
	return p, found, err
}

// eventAt tests the first event that ends at or after an offset. It reads in turns, and goes on from what it has noted.
func (b *boundaries) eventAt(ctx context.Context, tenant, file string, offset uint64, test func(start, end uint64) bool) (found, isAnchor bool, err error) {
	if offset <= conn.FirstOffset {
		return false, false, nil
	}
	for again := true; again && err == nil; {
		release, err := b.streams.take(ctx, tenant)
		if err != nil {
			return false, false, err
		}
		b.mu.Lock()
		from, _ := b.search(file, offset-1)
		b.mu.Unlock()
		began, noted := time.Now(), from
		again = false
		err = binlog.Walk(ctx, b.server, file, from, func(start, end uint64, anchors bool) bool {
			if end >= offset {
				found, isAnchor = test(start, end), anchors
				return false
			}
			if end > noted && end-noted >= boundarySpacing {
				b.note(file, end)
				noted, again = end, b.streams.isWanted() && time.Since(began) > turn
			}
			return !again
		})
		if release(); err != nil && !conn.IsUnreadable(err) {
			return false, false, err
		}
	}
	return found, isAnchor, nil
}
