package binlog

import (
	"bytes"
	"hash/crc32"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// tape is a made-up stream, for what a real server cannot be made to send within a test's time.
type tape struct {
	bytes.Reader
	events [][]byte
	next   int
	// offset is where the events written so far end.
	offset uint64
}

func (t *tape) Next() ([]byte, bool, error) {
	if t.next == len(t.events) {
		return nil, false, io.EOF
	}
	event := t.events[t.next]
	t.next++
	t.Reset(event)
	return event, int(header(event).size()) == len(event), nil
}

func (t *tape) Err() error { return nil }
func (t *tape) Found()     {}

func newTape(checksums byte) *tape {
	t := &tape{offset: conn.FirstOffset}
	t.events = append(t.events, bare(rotateEvent, 0, append(le.AppendUint64(nil, conn.FirstOffset), "binlog.000001"...)))
	t.add(formatEvent, []byte{checksums})
	return t
}

func bare(kind byte, end uint64, body []byte) []byte {
	event := append(le.AppendUint32(nil, 1_700_000_000), kind, 1, 0, 0, 0)
	event = le.AppendUint32(le.AppendUint32(event, uint32(headerSize+len(body))), uint32(end))
	return append(append(event, 0, 0), body...)
}

func (t *tape) add(kind byte, body []byte) {
	t.offset += uint64(headerSize + len(body) + checksumSize)
	event := bare(kind, t.offset, append(slices.Clone(body), 0, 0, 0, 0))
	end := len(event) - checksumSize
	le.PutUint32(event[end:], crc32.ChecksumIEEE(event[:end]))
	t.events = append(t.events, event)
}

func gtidBody(number uint64) []byte {
	return append(le.AppendUint64(bytes.Repeat([]byte{1}, 17), number), make([]byte, 30)...)
}

func queryBody(sql string) []byte { return append(make([]byte, 14), sql...) }

// itemMap is shop.item(INT, LONGBLOB), with table ID 9.
var itemMap = []byte("\x09\x00\x00\x00\x00\x00\x01\x00\x04shop\x00\x04item\x00\x02\x03\xfc\x01\x04\x02")

func insertBody(id uint32) []byte {
	return le.AppendUint32([]byte("\x09\x00\x00\x00\x00\x00\x01\x00\x02\x00\x02\x03\x02"), id)
}

// insert adds a transaction, whose rows seem to take extra bytes.
func (t *tape) insert(id uint32, extra uint64) {
	t.add(gtidEvent, gtidBody(uint64(id)))
	t.add(queryEvent, queryBody("BEGIN"))
	t.add(tableMapEvent, itemMap)
	t.offset += extra / 2
	t.add(writeRowsEvent, insertBody(id))
	t.offset += extra / 2
	t.add(xidEvent, make([]byte, 8))
}

func (t *tape) reader(from conn.Position, h Handler) *reader {
	t.next = 0
	r := newReader(t, conn.Info{ID: "one", GTIDs: true}, from, conn.Plan{GTIDs: &gtid.Set{}}, h)
	r.checkHistory = func() error { return nil }
	return r
}

func (t *tape) play(tb testing.TB, from conn.Position) *recorder {
	r := &recorder{}
	require.ErrorIs(tb, t.reader(from, r).run(), io.EOF)
	return r
}

func TestOffsetsPast4GiB(t *testing.T) {
	stream := newTape(1)
	stream.insert(1, 5<<30)
	afterFirst := stream.offset
	stream.insert(2, 0)

	read := stream.play(t, conn.Position{})
	require.Equal(t, afterFirst, read.commits[0].Offset)
	require.Equal(t, stream.offset, read.commits[1].Offset)

	resumed := stream.play(t, read.commits[0])
	require.Equal(t, []string{"+2"}, resumed.log)
	require.Equal(t, stream.offset, resumed.cursor.Done().Offset)
}

func TestDoneNeverCountsTheOpenTransaction(t *testing.T) {
	stream := newTape(1)
	stream.insert(1, 0)
	afterFirst := stream.offset
	stream.insert(2, 0)
	stream.events = stream.events[:len(stream.events)-1]

	cursor := stream.play(t, conn.Position{}).cursor
	const uuid = "01010101-0101-0101-0101-010101010101"
	require.Equal(t, afterFirst, cursor.Done().Offset)
	require.Equal(t, uuid+":1", cursor.Done().GTIDs)
	require.Equal(t, uuid+":1-2", cursor.Seen().GTIDs)
}

func TestWhatIsNotUnderstoodIsUnknown(t *testing.T) {
	for cause, add := range map[string]func(*tape){
		"incident":            func(s *tape) { s.add(incidentEvent, []byte{1, 0, 0}) },
		"unknown type 172":    func(s *tape) { s.add(172, nil) },
		"without a table map": func(s *tape) { s.add(writeRowsEvent, insertBody(1)) },
		"malformed":           func(s *tape) { s.add(payloadEvent, []byte("\x00not zstd")) },
		"unknown compression": func(s *tape) { s.add(payloadEvent, []byte{2, 1, 9, 0}) },
	} {
		t.Run(cause, func(t *testing.T) {
			stream := newTape(1)
			stream.add(gtidEvent, gtidBody(1))
			add(stream)
			stream.insert(2, 0)
			read := stream.play(t, conn.Position{})
			require.Contains(t, read.log[0], cause)
			require.Contains(t, read.log[len(read.log)-1], "+2")
			require.Contains(t, read.cursor.Done().GTIDs, ":1-2")
		})
	}
}

func TestTableMapsAreBounded(t *testing.T) {
	stream := newTape(1)
	const tables = 2 * tableMapBudget / tableMapCost
	for id := range uint32(tables) {
		tableMap, rows := slices.Clone(itemMap), insertBody(id)
		le.PutUint32(tableMap, id)
		le.PutUint32(rows, id)
		stream.add(tableMapEvent, tableMap)
		stream.add(writeRowsEvent, rows)
	}
	h := &counter{}
	r := stream.reader(conn.Position{}, h)
	require.ErrorIs(t, r.run(), io.EOF)
	require.Equal(t, tables, h.rows)
	require.Less(t, len(r.tables.byID), tables/2)
}

// counter is a handler that costs nothing.
type counter struct {
	cursor *Cursor
	rows   int
}

func (c *counter) Begin(cursor *Cursor)                          { c.cursor = cursor }
func (c *counter) Table(*rowimage.TableMap) bool                 { return true }
func (c *counter) Rows(*rowimage.TableMap, rowimage.Event) error { c.rows++; return nil }
func (c *counter) Statement(Statement) error                     { return nil }
func (c *counter) Unknown(string) error                          { return nil }
func (c *counter) Commit() error                                 { return nil }
func (c *counter) Idle() error                                   { return nil }

func oneRowTransactions(count uint32) *tape {
	stream := newTape(1)
	for id := range count {
		stream.insert(id+1, 0)
	}
	return stream
}

func TestTransactionsCostNoAllocation(t *testing.T) {
	const transactions = 10_000
	stream, h := oneRowTransactions(transactions), &counter{}
	allocations := testing.AllocsPerRun(1, func() { _ = stream.reader(conn.Position{}, h).run() })
	require.Equal(t, 2*transactions, h.rows, "a run to warm up, and one to count")
	require.Less(t, allocations, 100.0)
}

func BenchmarkOneRowTransactions(b *testing.B) {
	const transactions = 10_000
	stream, h := oneRowTransactions(transactions), &counter{}
	b.ReportAllocs()
	for b.Loop() {
		_ = stream.reader(conn.Position{}, h).run()
	}
	b.ReportMetric(float64(h.rows)/b.Elapsed().Seconds(), "transactions/s")
}

// FuzzEvent puts any event into a transaction, without checksums so that it is parsed.
func FuzzEvent(f *testing.F) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(f, err)
	inner := slices.Concat(bare(tableMapEvent, 0, itemMap), bare(writeRowsEvent, 0, insertBody(1)), bare(xidEvent, 0, nil))
	for _, body := range [][]byte{
		nil, gtidBody(3), itemMap, insertBody(1), queryBody("XA COMMIT X'61',X'',1"), queryBody("XA START X'61',X'',1"),
		encoder.EncodeAll(inner, []byte{0}), append([]byte{2, 3, 0xfc, 255, 0, 0}, inner...),
	} {
		for _, kind := range []byte{
			queryEvent, rotateEvent, executeLoadEvent, tableMapEvent, updateRowsEvent, gtidEvent, previousGTIDsEvent,
			xaPrepareEvent, payloadEvent, taggedGTIDEvent, mariaGTIDEvent, zlibQueryEvent, zlibUpdateV1Event,
		} {
			f.Add(kind, body, false)
		}
	}
	f.Fuzz(func(t *testing.T, kind byte, body []byte, large bool) {
		stream := newTape(0)
		event := bare(kind, 500, body)
		if large {
			event = append(event, 0)
		}
		stream.events = append(stream.events, bare(gtidEvent, 200, gtidBody(1)), bare(tableMapEvent, 300, itemMap), event, bare(xidEvent, 600, nil))
		h := &counter{}
		if err := stream.reader(conn.Position{}, h).run(); kind != anonymousGTIDEvent && kind != payloadEvent {
			require.ErrorIs(t, err, io.EOF)
		}
		require.Equal(t, "one", h.cursor.Seen().Server)
	})
}

// Aurora writes such events, also between a GTID event and its transaction.
func TestAnUnknownEventIsSkippedOnlyIfItIsFlaggedIgnorable(t *testing.T) {
	for flags, skipped := range map[byte]bool{0x80: true, 0: false} {
		stream := newTape(1)
		stream.insert(1, 0)
		stream.add(100, make([]byte, 40))
		padding := stream.events[len(stream.events)-1]
		padding[17] = flags
		le.PutUint32(padding[len(padding)-checksumSize:], crc32.ChecksumIEEE(padding[:len(padding)-checksumSize]))
		stream.insert(2, 0)
		require.Equal(t, skipped, slices.Equal([]string{"+1", "+2"}, stream.play(t, conn.Position{}).log))
	}
}
