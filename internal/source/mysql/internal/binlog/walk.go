package binlog

import (
	"context"
	"math"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// Walk passes on where each event of a file starts and ends, from an offset at which one is known to start, until visit returns false
// or the file ends. isAnchor says whether the event can be a conn.Anchor.
func Walk(ctx context.Context, server *conn.Server, file string, from uint64, visit func(start, end uint64, isAnchor bool) bool) error {
	if from > math.MaxUint32 {
		from = conn.FirstOffset // as the server is then asked
	}
	r := reader{cursor: Cursor{seen: Place{Offset: from}}}
	opened := false
	return server.Probe(ctx, conn.Position{File: file, Offset: from}, func(event []byte) bool {
		h, start := header(event), r.cursor.seen.Offset
		switch {
		case h.kind() == rotateEvent && h.artificial():
			opened = !opened // A second one opens the next file.
			return opened
		case h.kind() == heartbeatEvent, h.kind() == formatEvent && start != conn.FirstOffset:
			return true
		}
		r.advance(h)
		end := r.cursor.seen.Offset
		if h.end() == 0 || h.artificial() {
			return true
		}
		// MariaDB leaves its annotations out of the stream, so an event need not start where the last one ended.
		return visit(end-uint64(h.size()), end, anchors(h.kind())) && h.kind() != rotateEvent
	})
}
