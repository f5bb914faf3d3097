package binlog

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

const (
	// largestEvent bounds an event that must be held whole. It is the default max_allowed_packet.
	largestEvent = 64 << 20
	// largestWindow is what zstd needs at the highest binlog_transaction_compression_level_zstd. The default needs 2 MiB.
	largestWindow = 128 << 20
	// inflatedBuffer takes several rows events of the usual size.
	inflatedBuffer = 64 << 10
)

var errTooLarge = unreadable(fmt.Sprintf("a binlog event is larger than the limit of %d MiB", largestEvent>>20))

// buffers serve large and compressed events. They are reused while the source is busy.
type buffers struct {
	event, inflated []byte
	zstd            *zstd.Decoder
	zlib            io.ReadCloser
	payload         *bufio.Reader
}

func (b *buffers) release() {
	if b.zstd != nil {
		b.zstd.Close()
	}
	*b = buffers{}
}

// largeEvent handles an event of which only the start is buffered.
func (r *reader) largeEvent(start []byte) error {
	r.advance(start)
	size := int64(header(start).size()) - int64(r.trailer)
	if size < headerSize {
		return errMalformed
	}
	sum := crc32.NewIEEE()
	event := io.TeeReader(io.LimitReader(r.stream, size), sum)
	verify := func() error {
		if r.trailer == 0 {
			return nil
		}
		var found [checksumSize]byte
		_, _ = io.Copy(io.Discard, event) // A failure here fails the next read too.
		if _, err := io.ReadFull(r.stream, found[:]); err != nil || le.Uint32(found[:]) != sum.Sum32() {
			return errChecksum
		}
		return nil
	}
	if header(start).kind() != payloadEvent {
		return r.gather(start, event, size, verify)
	}
	if _, err := io.CopyN(io.Discard, event, headerSize); err != nil {
		return errMalformed
	}
	if err := r.payload(event); err != nil {
		return err
	}
	return verify()
}

// gather reads an event of the given size into memory and handles it, unless its start shows that nobody wants it.
// It calls verify once it has read all that it needs.
func (r *reader) gather(start []byte, event io.Reader, size int64, verify func() error) error {
	kind := header(start).kind()
	shape, isRows := rowsShapeOf(kind)
	wanted := isRows || !changesNothing(kind) && !header(start).ignorable()
	if isRows = isRows && len(start) >= headerSize+rowsPrefix; isRows {
		if t := r.tables.byID[tableID(start[headerSize:])]; t != nil {
			wanted = r.wants(t)
		}
	}
	if !wanted {
		return verify()
	}
	if size > largestEvent && isRows {
		// Passed on without its rows, the event is malformed, so the handler reports unknown rows of this one table, not of all.
		prefix := bytes.Clone(start[headerSize : headerSize+rowsPrefix])
		if err := verify(); err != nil {
			return err
		}
		return r.rows(rowsShape{kind: shape.kind}, prefix)
	}
	if size > largestEvent {
		r.transaction.endIfSingle()
		return errTooLarge
	}
	if int64(cap(r.buffers.event)) < size {
		r.buffers.event = make([]byte, size, size+size/8)
	}
	whole := r.buffers.event[:size]
	if _, err := io.ReadFull(event, whole); err != nil {
		return errMalformed
	}
	if err := verify(); err != nil {
		return err
	}
	return r.dispatch(whole, whole[headerSize:])
}

// payload handles a compressed transaction as it arrives, so its size does not matter.
func (r *reader) payload(body io.Reader) error {
	// All but the GTID event is inside, so the transaction ends here even if we cannot read to its end.
	defer r.abandon()
	in, err := r.buffers.openPayload(body)
	if err != nil {
		return err
	}
	for {
		start, err := in.Peek(headerSize)
		if len(start) == 0 && err == io.EOF {
			return nil
		}
		if err != nil || header(start).size() < headerSize {
			return errMalformed
		}
		if err := r.innerEvent(in, int64(header(start).size())); err != nil {
			if err = r.report(err); err != nil {
				return err
			}
		}
	}
}

func (r *reader) innerEvent(in *bufio.Reader, size int64) error {
	event, err := in.Peek(int(min(size, inflatedBuffer)))
	if err != nil {
		in.Reset(bytes.NewReader(nil))
		return errMalformed
	}
	if size <= inflatedBuffer {
		_, _ = in.Discard(len(event)) // It is buffered, and stays valid until the next read.
		return r.dispatch(event, event[headerSize:])
	}
	rest := &io.LimitedReader{R: in, N: size}
	err = r.gather(event, rest, size, func() error { return nil })
	if _, _ = io.Copy(io.Discard, rest); err == nil && rest.N > 0 {
		return errMalformed
	}
	return err
}

// openPayload reads the fields before the compressed events: each a type, a length and a value, up to type 0.
func (b *buffers) openPayload(body io.Reader) (*bufio.Reader, error) {
	const compressionField, zstdCompression, noCompression = 2, 0, 255
	var field [256]byte
	compression := uint64(zstdCompression)
	for {
		if _, err := io.ReadFull(body, field[:1]); err != nil {
			return nil, errMalformed
		}
		kind := field[0]
		if kind == 0 {
			break
		}
		if _, err := io.ReadFull(body, field[:1]); err != nil {
			return nil, errMalformed
		}
		value := fields{rest: field[:field[0]]}
		if _, err := io.ReadFull(body, value.rest); err != nil {
			return nil, errMalformed
		}
		if kind == compressionField {
			compression = value.packed()
		}
	}
	if b.zstd == nil {
		// With a concurrency of 1 the decoder starts no goroutine, and reads only within our calls.
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return nil, err
		}
		b.zstd, b.payload = decoder, bufio.NewReaderSize(nil, inflatedBuffer)
	}
	switch compression {
	case zstdCompression:
		if b.zstd.Reset(body) != nil {
			return nil, errMalformed
		}
		b.payload.Reset(b.zstd)
	case noCompression:
		b.payload.Reset(body)
	default:
		return nil, unreadable(fmt.Sprintf("the binlog has a transaction with unknown compression %d", compression))
	}
	return b.payload, nil
}

// inflate returns prefix followed by the content of a MariaDB block: a byte that counts the bytes of the length, the
// big-endian length, and zlib data. The result is valid until the next call.
func (b *buffers) inflate(prefix, block []byte) ([]byte, error) {
	in := fields{rest: block}
	var size uint64
	for _, digit := range in.bytes(in.uint(1) & 7) {
		size = size<<8 | uint64(digit)
	}
	if size > largestEvent {
		return nil, errTooLarge
	}
	var err error
	if b.zlib == nil {
		b.zlib, err = zlib.NewReader(bytes.NewReader(in.rest))
	} else {
		err = b.zlib.(zlib.Resetter).Reset(bytes.NewReader(in.rest), nil)
	}
	if err != nil {
		return nil, errMalformed
	}
	b.inflated = slices.Grow(append(b.inflated[:0], prefix...), int(size))[:len(prefix)+int(size)]
	if _, err := io.ReadFull(b.zlib, b.inflated[len(prefix):]); err != nil {
		return nil, errMalformed
	}
	return b.inflated, nil
}
