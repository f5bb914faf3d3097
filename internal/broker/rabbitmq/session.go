package rabbitmq

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/internal/broker"
)

// MaxUnconfirmed is the most messages that may be published before their confirmations are awaited.
const MaxUnconfirmed = 256

// ErrSilent is the error of a Step that took too long.
var ErrSilent = fmt.Errorf("no answer within %s, as when it is frozen or has a memory or disk alarm", broker.Timeout)

// Session is a connection with one channel, for one goroutine at a time.
type Session struct {
	socket     net.Conn
	Connection *amqp.Connection
	Channel    *amqp.Channel
	// Returned has the messages that no queue took.
	Returned chan amqp.Return
	// Declared is for the user of the session to note that it has made its declarations.
	Declared bool
}

// Step bounds calls of the library, which takes no deadline, by closing the socket under them.
func (s *Session) Step(ctx context.Context, calls func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, broker.Timeout, ErrSilent)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { s.socket.Close() })
	err := calls()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) openChannel() (err error) {
	if s.Channel, err = s.Connection.Channel(); err != nil {
		return err
	}
	s.Returned = s.Channel.NotifyReturn(make(chan amqp.Return, MaxUnconfirmed))
	return s.Channel.Confirm(false)
}

// Try runs a call that the broker may well refuse with the given code, which closes the channel. It then opens another.
func (s *Session) Try(ctx context.Context, code int, call func() error) (accepted bool, err error) {
	err = s.Step(ctx, call)
	if HasCode(err, code) {
		return false, s.Step(ctx, s.openChannel)
	}
	return err == nil, err
}

// Close gives back whatever is not acknowledged.
func (s *Session) Close() {
	_ = s.Step(context.Background(), func() error { return s.Connection.CloseDeadline(time.Now().Add(time.Second)) }) // the socket goes anyway
	s.socket.Close()
}

// SharedSession lends one session to one caller at a time, and dials a new one after any failure.
type SharedSession struct {
	Server *Server

	mu      sync.Mutex
	session *Session
}

// Use explains the error of work.
func (l *SharedSession) Use(ctx context.Context, work func(*Session) error) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil && l.session.Channel.IsClosed() {
		l.drop()
	}
	if l.session == nil {
		if l.session, err = l.Server.Dial(ctx); err != nil {
			return l.Server.Explain(err)
		}
	}
	if err = work(l.session); err != nil {
		l.drop()
	}
	return l.Server.Explain(err)
}

// Close ends the session, if there is one.
func (l *SharedSession) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil {
		l.drop()
	}
}

func (l *SharedSession) drop() {
	l.session.Close()
	l.session = nil
}
