package relay

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// socket can gather a chunk's TLS records, of 16 KiB each, into one system call.
type socket struct {
	net.Conn

	mu sync.Mutex
	// gathered is nil unless writes are being gathered.
	gathered *[]byte
}

var gatherings = sync.Pool{New: func() any { return new([]byte) }}

type sockets struct{ net.Listener }

func (s sockets) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn}, nil
}

type socketKey struct{}

func withSocket(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, socketKey{}, conn)
}

func socketOf(ctx context.Context) *socket { return ctx.Value(socketKey{}).(*socket) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered == nil {
		return s.Conn.Write(p)
	}
	*s.gathered = append(*s.gathered, p...)
	return len(p), nil
}

// gather sends all that write writes at once.
func (s *socket) gather(write func() error) error {
	buffer := gatherings.Get().(*[]byte)
	defer gatherings.Put(buffer)
	s.mu.Lock()
	*buffer, s.gathered = (*buffer)[:0], buffer
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered = nil; err == nil {
		_, err = s.Conn.Write(*buffer)
	}
	return err
}
