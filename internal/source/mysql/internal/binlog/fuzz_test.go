package binlog

import (
	"bytes"
	"compress/zlib"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// sink wants everything, and asks for positions as a real handler does.
type sink struct{ cursor *Cursor }

func (s *sink) Begin(c *Cursor)                               { s.cursor = c }
func (s *sink) Table(*rowimage.TableMap) bool                 { return true }
func (s *sink) Rows(*rowimage.TableMap, rowimage.Event) error { return nil }
func (s *sink) Statement(Statement) error                     { return s.Commit() }
func (s *sink) Idle() error                                   { return nil }
func (s *sink) Unknown(string) error                          { return nil }

func (s *sink) Commit() error {
	s.cursor.Seen().Covers(s.cursor.Done())
	return nil
}

// framed spells an event for the fuzzer, which would seldom hit on a right size and checksum: the type, the body's length, the body.
func framed(kind byte, body []byte) []byte { return append([]byte{kind, byte(len(body))}, body...) }

func FuzzEvents(f *testing.F) {
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, _ = deflater.Write([]byte("DROP TABLE t"))
	require.NoError(f, deflater.Close())
	compressor, err := zstd.NewWriter(nil)
	require.NoError(f, err)
	inner := slices.Concat(bare(tableMapEvent, 0, itemMap), bare(writeRowsEvent, 0, insertBody(1)), bare(xidEvent, 0, make([]byte, 8)))
	begin, rows := framed(gtidEvent, gtidBody(1)), slices.Concat(framed(tableMapEvent, itemMap), framed(writeRowsEvent, insertBody(1)))
	status := "\x00\x00\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x04\x21\x00\x21\x00\x21\x00\x0c\x01d\x00\x0d\x00\x00\x00\x10\x00"
	for _, events := range [][]byte{
		slices.Concat(begin, framed(queryEvent, queryBody("BEGIN")), rows, framed(xidEvent, make([]byte, 8))),
		slices.Concat(begin, framed(queryEvent, queryBody("XA START 1")), rows, framed(queryEvent, queryBody("XA END 1")),
			framed(xaPrepareEvent, []byte{0}), framed(queryEvent, queryBody("XA COMMIT 1"))),
		slices.Concat(begin, framed(payloadEvent, compressor.EncodeAll(inner, []byte{0}))),
		slices.Concat(begin, framed(payloadEvent, append([]byte("\x02\x03\xfc\xff\x00\x00"), inner...))),
		slices.Concat(framed(mariaGTIDEvent, gtidBody(1)), framed(zlibQueryEvent, append(queryBody("\x81\x0c"), deflated.Bytes()...))),
		slices.Concat(rows, framed(zlibUpdateV1Event, slices.Concat(itemMap[:rowsPrefix], []byte("\x02\x03\x03\x81\x0c"), deflated.Bytes()))),
		framed(queryEvent, slices.Concat(make([]byte, 11), []byte{byte(len(status)), 0}, []byte(status+"\x00DROP TABLE t"))),
		framed(taggedGTIDEvent, []byte("\x02\x40\x00\x04\x08\x06\x02a\x0c\x02")),
		slices.Concat(framed(previousGTIDsEvent, make([]byte, 8)), framed(rotateEvent, []byte("\x04\x00\x00\x00\x00\x00\x00\x00b")), framed(heartbeatEvent, []byte("b"))),
	} {
		f.Add(events, false, false)
		f.Add(events, true, true)
	}
	f.Fuzz(func(_ *testing.T, events []byte, mariaDB, large bool) {
		stream := newTape(1)
		for len(events) >= 2 {
			end := min(2+int(events[1]), len(events))
			stream.add(events[0], events[2:end])
			events = events[end:]
		}
		r := stream.reader(conn.Position{}, &sink{})
		if r.mariaDB = mariaDB; large {
			r.stream = neverWhole{stream}
		}
		_ = r.run()
	})
}

// neverWhole sends all but the two opening events down the path for large ones.
type neverWhole struct{ *tape }

func (n neverWhole) Next() ([]byte, bool, error) {
	event, _, err := n.tape.Next()
	return event, n.next <= 2, err
}
