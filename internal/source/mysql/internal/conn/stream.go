package conn

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// EventHeaderSize is the length of what every event starts with.
	EventHeaderSize = 19

	bufferSize       = 256 << 10
	packetHeaderSize = 4
	// A packet of this length is continued in the next.
	fullPacket = 1<<24 - 1
)

// Stream cuts a replication connection into events, without copying or allocating.
type Stream struct {
	wire     *wire
	buffered *bufio.Reader
	stop     func() bool

	// unread is what remains of the current packet, and continued whether the event goes on in the next.
	unread    int
	continued bool
}

// wire is the connection below the buffer, so its work is done once a buffer and not once an event.
type wire struct {
	ctx            context.Context
	conn           *conn
	idle           func() error
	silenceTimeout time.Duration
	woken          atomic.Bool
	err            error
}

func (s *Server) newStream(ctx context.Context, c *conn, from Position, idle func() error) *Stream {
	w := &wire{ctx: ctx, conn: c, idle: idle, silenceTimeout: silenceTimeout}
	if s.info.MariaDB && s.ByGTID(from) {
		w.silenceTimeout = gtidSearchTimeout
	}
	return &Stream{wire: w, buffered: bufio.NewReaderSize(w, bufferSize), stop: context.AfterFunc(ctx, func() { _ = c.socket.Close() })}
}

func (w *wire) Read(p []byte) (n int, err error) {
	var silence time.Duration
	for {
		if w.err == nil {
			w.woken.Store(false)
			w.err = w.idle()
		}
		if w.err != nil {
			return 0, w.err
		}
		began := time.Now()
		_ = w.conn.socket.SetDeadline(began.Add(w.silenceTimeout - silence)) // Fails only on a closed socket, and then so does the read.
		if w.woken.Load() {
			continue
		}
		// This reads the socket or its TLS layer, past the client library's own buffer, which is empty between commands.
		if n, err = w.conn.client.Read(p); err == nil {
			return n, nil
		}
		// A deadline that passes early is a call of Wake.
		if silence += time.Since(began); n > 0 || silence >= w.silenceTimeout || !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	if w.ctx.Err() != nil {
		err = w.ctx.Err()
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("no event and no heartbeat in %s", w.silenceTimeout)
	}
	return n, w.fail(err)
}

func (w *wire) fail(err error) error {
	w.err = explain(err, w.conn.address)
	return w.err
}

// Next returns the next event, which has at least a header and is valid until the next call. Of an event that is
// larger than the buffer it returns only the start, and whole is false: Read then gives all of it.
func (s *Stream) Next() (event []byte, whole bool, err error) {
	for s.continued || s.unread > s.buffered.Buffered() {
		if _, err := io.Copy(io.Discard, s); err != nil {
			return nil, false, err
		}
	}
	_, _ = s.buffered.Discard(s.unread) // All of it is buffered.
	if err := s.nextPacket(); err != nil {
		return nil, false, err
	}
	packet, err := s.buffered.Peek(min(s.unread, bufferSize))
	switch {
	case err != nil:
		return nil, false, err
	case len(packet) > EventHeaderSize && packet[0] == mysql.OK_HEADER:
		whole = len(packet) == s.unread
		_, _ = s.buffered.Discard(1)
		s.unread--
		return packet[1:], whole, nil
	case len(packet) >= 9 && packet[0] == mysql.ERR_HEADER:
		return nil, false, s.wire.fail(&mysql.MyError{Code: binary.LittleEndian.Uint16(packet[1:]), State: string(packet[4:9]), Message: string(packet[9:])})
	case len(packet) > 0 && packet[0] == mysql.EOF_HEADER:
		return nil, false, s.wire.fail(errEnded)
	}
	return nil, false, s.wire.fail(errors.New("the stream holds a packet that is no event"))
}

func (s *Stream) nextPacket() error {
	header, err := s.buffered.Peek(packetHeaderSize)
	if err != nil {
		return err
	}
	s.unread = int(binary.LittleEndian.Uint32(header) & fullPacket)
	s.continued = s.unread == fullPacket
	_, err = s.buffered.Discard(packetHeaderSize)
	return err
}

// Read gives the event that Next last returned, from its first byte, and makes the slice from Next invalid.
func (s *Stream) Read(p []byte) (int, error) {
	for s.unread == 0 {
		if !s.continued {
			return 0, io.EOF
		}
		if err := s.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := s.buffered.Read(p[:min(len(p), s.unread)])
	s.unread -= n
	return n, err
}

// Wake interrupts the wait for the server, so that idle is called again. Any goroutine may call it.
func (s *Stream) Wake() {
	s.wire.woken.Store(true)
	_ = s.wire.conn.socket.SetReadDeadline(time.Now())
}

// Err is what broke the stream, if anything did.
func (s *Stream) Err() error { return s.wire.err }

// Found tells the stream that the server is done searching, so silence is no longer to be expected.
func (s *Stream) Found() { s.wire.silenceTimeout = silenceTimeout }

// Close drops the connection. The server notices at its next heartbeat.
func (s *Stream) Close() {
	s.stop()
	_ = s.wire.conn.socket.Close()
}
