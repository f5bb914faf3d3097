package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

const (
	// heartbeatsPerCheck makes an idle stream cost the source one query in 2 s.
	heartbeatsPerCheck = 4
)

const errChecksum = unreadable("a binlog event fails its checksum")

// reader is the event loop. It allocates nothing for a transaction of rows.
type reader struct {
	stream  events
	handler Handler
	mariaDB bool
	cursor  Cursor
	// checkHistory fails if the binlog has been reset under the stream. It is called every heartbeatsPerCheck heartbeats.
	checkHistory func() error
	heartbeats   int
	// skipTo, unless 0, is an offset past 4 GiB that the server could not be asked to start at.
	skipTo uint64
	// trailer is the size of the current file's checksums.
	trailer int

	transaction transaction
	tables      tableMaps
	prepared    prepared
	buffers     buffers
}

func newReader(stream events, info conn.Info, from conn.Position, plan conn.Plan, h Handler) *reader {
	r := &reader{stream: stream, handler: h, mariaDB: info.MariaDB, cursor: newCursor(info, from, plan)}
	r.cursor.askAgain = r.tables.askAgain
	if plan.OffsetsFrom.File == "" && from.Offset > math.MaxUint32 {
		r.skipTo = from.Offset
	}
	return r
}

func (r *reader) run() error {
	defer r.buffers.release()
	r.handler.Begin(&r.cursor)
	for {
		event, whole, err := r.stream.Next()
		if err != nil {
			return err
		}
		if err := r.step(event, whole); err != nil {
			return err
		}
	}
}

// step handles one event of the stream, and ends the transaction if that was its last.
func (r *reader) step(event []byte, whole bool) error {
	kind, before := header(event).kind(), r.cursor.seen.Offset
	if r.skipTo != 0 && kind != formatEvent {
		r.skip(event)
		return nil
	}
	var err error
	if whole {
		err = r.wholeEvent(event)
	} else {
		err = r.largeEvent(event)
	}
	if err != nil {
		if err = r.report(err); err != nil {
			return err
		}
	}
	if r.transaction.open || r.skipTo != 0 || kind == heartbeatEvent && r.cursor.seen.Offset == before {
		return nil
	}
	r.cursor.finish()
	return r.handler.Commit()
}

// report passes an unreadable event on as Unknown, and returns any other error.
func (r *reader) report(err error) error {
	if broken := r.stream.Err(); broken != nil {
		return broken
	}
	cause, ok := errors.AsType[unreadable](err)
	if !ok {
		return err
	}
	// Whatever this was, it may take effect only when its XA transaction commits.
	if held := r.transaction.xa; held != nil {
		held.lost = cause
	}
	r.tables.askAgain()
	return r.handler.Unknown(string(cause))
}

func (r *reader) skip(event header) {
	switch event.kind() {
	case rotateEvent:
		r.cursor.seen.Offset = conn.FirstOffset
	case heartbeatEvent:
	default:
		r.advance(event)
	}
	if r.cursor.seen.Offset >= r.skipTo {
		r.skipTo = 0
	}
}

func (r *reader) wholeEvent(event []byte) error {
	h := header(event)
	if h.kind() == formatEvent {
		return r.format(event)
	}
	end := len(event) - r.trailer
	if end < headerSize {
		return errMalformed
	}
	if r.trailer != 0 && crc32.ChecksumIEEE(event[:end]) != le.Uint32(event[end:]) {
		return errChecksum
	}
	body := event[headerSize:end]
	switch h.kind() {
	case rotateEvent:
		return r.rotate(body)
	case heartbeatEvent:
		return r.heartbeat(h, body)
	}
	r.advance(h)
	if seen := &r.cursor.seen; anchors(h.kind()) && seen.Offset <= math.MaxUint32 && h.end() != 0 && !h.artificial() {
		seen.Anchor = conn.AnchorAt(h.end()-uint32(len(event)), event)
	}
	if h.kind() == payloadEvent {
		return r.payload(bytes.NewReader(body))
	}
	return r.dispatch(h, body)
}

// anchors lists the events that serve as a conn.Anchor. None holds rows or SQL, so an anchor tells a relay's member nothing of those.
func anchors(kind byte) bool {
	switch kind {
	case xidEvent, gtidEvent, anonymousGTIDEvent, taggedGTIDEvent, mariaGTIDEvent, previousGTIDsEvent, gtidListEvent, checkpointEvent:
		return true
	}
	return false
}

// advance moves past an event. Offsets in events wrap at 4 GiB, and newer MariaDB leaves them 0 within a transaction.
func (r *reader) advance(h header) {
	seen := &r.cursor.seen
	if end := h.end(); end != 0 {
		seen.Offset += uint64(end - uint32(seen.Offset))
	} else if !h.artificial() && h.kind() != startEncryptionEvent { // a stream that begins inside a file repeats that one
		seen.Offset += uint64(h.size())
	}
}

// dispatch handles an event by its type, whether from the stream or from a compressed transaction.
func (r *reader) dispatch(h header, body []byte) error {
	switch kind := h.kind(); kind {
	case gtidEvent, anonymousGTIDEvent:
		return r.mysqlGTID(h, body)
	case taggedGTIDEvent:
		return r.taggedGTID(body)
	case mariaGTIDEvent:
		return r.mariaGTID(h, body)
	case previousGTIDsEvent:
		return r.previousGTIDs(body)
	case queryEvent, zlibQueryEvent, executeLoadEvent:
		return r.query(kind, body)
	case tableMapEvent:
		return r.tables.learn(body, r.mariaDB)
	case xidEvent:
		return r.commit()
	case xaPrepareEvent:
		return r.xaPrepare(body)
	case incidentEvent:
		r.transaction.endIfSingle()
		return unreadable("the source logged an incident: it made changes that are not in its binlog")
	default:
		if shape, ok := rowsShapeOf(kind); ok {
			return r.rows(shape, body)
		}
		if changesNothing(kind) || h.ignorable() {
			return nil
		}
		return unreadable(fmt.Sprintf("the binlog has an event of unknown type %d", kind))
	}
}

// changesNothing lists bookkeeping, comments, and the inputs of a statement that follows.
func changesNothing(kind byte) bool {
	switch kind {
	case stopEvent, ignorableEvent, contextEvent, viewChangeEvent, checkpointEvent, gtidListEvent, startEncryptionEvent,
		rowsQueryEvent, annotateEvent,
		intvarEvent, randEvent, userVarEvent, beginLoadEvent, appendBlockEvent, deleteFileEvent:
		return true
	}
	return false
}

// format opens a file. Its own checksum is not verified, since the server edits the event as it sends it.
func (r *reader) format(event []byte) error {
	const crc32Algorithm = 1
	if len(event) <= headerSize+checksumSize {
		return errMalformed
	}
	r.trailer = 0
	if event[len(event)-checksumSize-1] == crc32Algorithm {
		r.trailer = checksumSize
	}
	seen := &r.cursor.seen
	seen.Offset = max(seen.Offset, uint64(header(event).end()))
	if seen.Anchor == (conn.Anchor{}) {
		seen.Anchor = conn.AnchorAt(conn.FirstOffset, event)
	}
	return nil
}

func (r *reader) rotate(body []byte) error {
	in := fields{rest: body}
	offset := in.uint(8)
	if in.short {
		return errMalformed
	}
	seen := &r.cursor.seen
	if seen.File != string(in.rest) {
		seen.File, seen.Anchor = string(in.rest), conn.Anchor{}
	}
	seen.Offset = offset
	// No transaction spans files: a crash cut this one off, and it was rolled back.
	r.cursor.open.Number = 0
	r.abandon()
	return nil
}

// heartbeat also tells how far the server has skipped.
func (r *reader) heartbeat(h header, file []byte) error {
	if r.transaction.open {
		return nil
	}
	if seen := &r.cursor.seen; seen.File == string(file) {
		seen.Offset = max(seen.Offset, uint64(h.end()))
	}
	r.stream.Found()
	r.buffers.release()
	if r.heartbeats++; r.heartbeats%heartbeatsPerCheck != 0 {
		return nil
	}
	return r.checkHistory()
}
