// Package simnet is a network in memory, between processes that can die or freeze and servers that can be cut off. All its
// waits are on channels and timers, so it keeps to the clock of testing/synctest.
package simnet

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// ErrReset is the error of a connection that a fault has broken.
	ErrReset = errors.New("connection reset")
	// ErrRefused is the error of a dial that a fault has turned away.
	ErrRefused = errors.New("connection refused")
)

// Gate makes goroutines wait for as long as any fault holds it. The zero Gate is open.
type Gate struct {
	mu     sync.Mutex
	holds  int
	opened chan struct{}
}

// Hold shuts the gate until release is called.
func (g *Gate) Hold() (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holds++; g.holds == 1 {
		g.opened = make(chan struct{})
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.holds--; g.holds == 0 {
			close(g.opened)
			g.opened = nil
		}
	}
}

// shut returns nil if the gate is open, and else a channel that is closed when it opens.
func (g *Gate) shut() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

// Held says whether the gate is shut.
func (g *Gate) Held() bool { return g.shut() != nil }

// Pass waits until the gate is open, and reports false if giveUp is closed first.
func (g *Gate) Pass(giveUp <-chan struct{}) bool {
	opened := g.shut()
	if opened == nil {
		return true
	}
	select {
	case <-opened:
		return true
	case <-giveUp:
		return false
	}
}

// Process is one life of a program. A freeze cannot stop its goroutines, so each stops at its next use of the network.
type Process struct {
	Frozen Gate
	dead   atomic.Bool
}

// Kill makes every later use of the network fail. What the process has already sent still arrives.
func (p *Process) Kill() { p.dead.Store(true) }

// Run waits while the process is frozen, and fails if it is dead.
func (p *Process) Run() error {
	if p.Frozen.Pass(nil); p.dead.Load() {
		return ErrReset
	}
	return nil
}

// Link is the way from one machine to one server.
type Link struct {
	// Latency is the time that a round trip takes.
	Latency time.Duration
	// Requests and Replies hold back what is sent, as a network that drops packets does. It arrives once they open.
	Requests, Replies Gate

	mu   sync.Mutex
	cuts int
	// reset is closed to break the connections that were made since the last time.
	reset chan struct{}
}

// Reset breaks the open connections.
func (l *Link) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reset != nil {
		close(l.reset)
		l.reset = nil
	}
}

// Cut breaks the open connections, and refuses new ones until mend is called.
func (l *Link) Cut() (mend func()) {
	l.addCuts(1)
	l.Reset()
	return func() { l.addCuts(-1) }
}

func (l *Link) addCuts(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cuts += n
}

// Connect makes the first round trip of a connection. It returns a channel that is closed when the connection breaks.
func (l *Link) Connect(ctx context.Context, from *Process) (broken <-chan struct{}, err error) {
	if err := l.RoundTrip(ctx, from, nil); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cuts > 0 {
		return nil, ErrRefused
	}
	if l.reset == nil {
		l.reset = make(chan struct{})
	}
	return l.reset, nil
}

// RoundTrip waits as long as a question and its answer take on a connection, for a client that needs no bytes.
func (l *Link) RoundTrip(ctx context.Context, from *Process, broken <-chan struct{}) error {
	if err := from.Run(); err != nil {
		return err
	}
	if !l.Requests.Pass(ctx.Done()) || !l.Replies.Pass(ctx.Done()) {
		return ctx.Err()
	}
	time.Sleep(l.Latency)
	if isClosed(broken) {
		return ErrReset
	}
	return cmp.Or(from.Run(), ctx.Err())
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
