package binlog

import (
	"encoding/binary"
	"math/bits"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// Event types. Those from 160 on are MariaDB's.
const (
	queryEvent           = 2
	stopEvent            = 3
	rotateEvent          = 4
	intvarEvent          = 5
	appendBlockEvent     = 9
	deleteFileEvent      = 11
	randEvent            = 13
	userVarEvent         = 14
	formatEvent          = 15
	xidEvent             = 16
	beginLoadEvent       = 17
	executeLoadEvent     = 18
	tableMapEvent        = 19
	writeRowsV1Event     = 23
	updateRowsV1Event    = 24
	deleteRowsV1Event    = 25
	incidentEvent        = 26
	heartbeatEvent       = 27
	ignorableEvent       = 28
	rowsQueryEvent       = 29
	writeRowsEvent       = 30
	updateRowsEvent      = 31
	deleteRowsEvent      = 32
	gtidEvent            = 33
	anonymousGTIDEvent   = 34
	previousGTIDsEvent   = 35
	contextEvent         = 36
	viewChangeEvent      = 37
	xaPrepareEvent       = 38
	partialUpdateEvent   = 39
	payloadEvent         = 40
	taggedGTIDEvent      = 42
	annotateEvent        = 160
	checkpointEvent      = 161
	mariaGTIDEvent       = 162
	gtidListEvent        = 163
	startEncryptionEvent = 164
	zlibQueryEvent       = 165
	zlibWriteV1Event     = 166
	zlibUpdateV1Event    = 167
	zlibDeleteV1Event    = 168
	zlibWriteEvent       = 169
	zlibUpdateEvent      = 170
	zlibDeleteEvent      = 171
)

const (
	headerSize   = conn.EventHeaderSize
	checksumSize = 4
)

var le = binary.LittleEndian

// header is the start of an event.
type header []byte

func (h header) seconds() uint32 { return le.Uint32(h) }
func (h header) kind() byte      { return h[4] }
func (h header) size() uint32    { return le.Uint32(h[9:]) }

// end is the low 32 bits of the offset after the event, or 0.
func (h header) end() uint32 { return le.Uint32(h[13:]) }

// artificial events are made up for the stream, and are in no file.
func (h header) artificial() bool { return h[17]&0x20 != 0 }

// ignorable events may be skipped by a replica that does not know their type. Aurora pads its binlog with such events.
func (h header) ignorable() bool { return h[17]&0x80 != 0 }

// unreadable is the error of an event that we cannot make sense of. It becomes a call of Unknown, and the stream goes on.
type unreadable string

func (u unreadable) Error() string { return string(u) }

const errMalformed = unreadable("the binlog has a malformed event")

// fields reads an event's body. Past its end it gives zeros and notes that it was short, so callers check once.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) bytes(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

// uint reads a little-endian number of n bytes.
func (f *fields) uint(n uint64) uint64 {
	var value uint64
	for i, b := range f.bytes(n) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// packed reads the protocol's length-encoded number.
func (f *fields) packed() uint64 {
	switch first := f.uint(1); first {
	case 0xfc:
		return f.uint(2)
	case 0xfd:
		return f.uint(3)
	case 0xfe:
		return f.uint(8)
	default:
		return first
	}
}

// varint reads a number of MySQL's serialization library, whose low 1 bits count the bytes that follow.
func (f *fields) varint() uint64 {
	first := f.uint(1)
	more := uint64(bits.TrailingZeros8(^uint8(first)))
	if more == 8 {
		return f.uint(8)
	}
	return (f.uint(more)<<8 | first) >> (more + 1)
}
