package simnet

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// socketWrites is how many writes can be on their way in one direction.
const socketWrites = 64

// Dial connects a process to a server, and runs serve with the server's end until it returns.
func (l *Link) Dial(ctx context.Context, from *Process, serve func(*Socket)) (net.Conn, error) {
	broken, err := l.Connect(ctx, from)
	if err != nil {
		return nil, err
	}
	s := &Socket{link: l, broken: broken, closed: make(chan struct{}), requests: make(chan []byte, socketWrites), replies: make(chan []byte, socketWrites)}
	go func() {
		defer close(s.replies)
		serve(s)
	}()
	return &conn{socket: s, process: from, close: sync.OnceFunc(func() { close(s.closed) })}, nil
}

// Socket is the server's end of a connection. What a client sent before it gave up and closed its end is still read, as
// under TCP, so a write can arrive long after its sender has timed out.
type Socket struct {
	link              *Link
	broken            <-chan struct{}
	closed            chan struct{}
	requests, replies chan []byte
	unread            []byte
}

// Closed is closed when the client has closed its end.
func (s *Socket) Closed() <-chan struct{} { return s.closed }

func (s *Socket) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		select {
		case s.unread = <-s.requests:
		case <-s.broken:
			return 0, ErrReset
		case <-s.closed:
			if len(s.requests) == 0 {
				return 0, io.EOF
			}
			s.unread = <-s.requests
		}
		time.Sleep(s.link.Latency)
	}
	if !s.link.Requests.Pass(s.broken) || isClosed(s.broken) {
		return 0, ErrReset
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// Broken says whether a fault has broken the connection.
func (s *Socket) Broken() bool { return isClosed(s.broken) }

func (s *Socket) Write(p []byte) (int, error) {
	if !s.link.Replies.Pass(s.broken) {
		return 0, ErrReset
	}
	select {
	case s.replies <- bytes.Clone(p):
	case <-s.closed:
	}
	return len(p), nil
}

// conn is the client's end.
type conn struct {
	socket   *Socket
	process  *Process
	close    func()
	deadline atomic.Pointer[time.Time]
	unread   []byte
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if err := cmp.Or(c.receive(), c.process.Run()); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *conn) receive() error {
	var late <-chan time.Time
	if deadline := c.deadline.Load(); deadline != nil && !deadline.IsZero() {
		timer := time.NewTimer(time.Until(*deadline))
		defer timer.Stop()
		late = timer.C
	}
	select {
	case reply, open := <-c.socket.replies:
		if c.unread = reply; !open {
			return io.EOF
		}
		return nil
	case <-c.socket.broken:
		return ErrReset
	case <-c.socket.closed:
		return net.ErrClosed
	case <-late:
		return os.ErrDeadlineExceeded
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.process.Run(); err != nil {
		return 0, err
	}
	select {
	case c.socket.requests <- bytes.Clone(p):
		return len(p), nil
	case <-c.socket.broken:
		return 0, ErrReset
	case <-c.socket.closed:
		return 0, net.ErrClosed
	}
}

func (c *conn) Close() error {
	c.close()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.deadline.Store(&t)
	return nil
}

func (c *conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline does nothing, since a client that waits for its replies never fills a socket.
func (*conn) SetWriteDeadline(time.Time) error { return nil }
func (*conn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*conn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
