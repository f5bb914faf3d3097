package conn

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

const (
	// redialPause spaces a pool's attempts to grow while they fail.
	redialPause = time.Second
	// pingAfter is how long a connection may be idle. Proxies and firewalls drop silent ones.
	pingAfter = 30 * time.Second
)

var errClosed = problem.Passing(v1alpha1.ReasonSourceUnreachable, "the connections to MySQL are closed")

// pool lends a bounded number of connections. It gives up one that works only when told to shrink, since the server may refuse the next.
type pool struct {
	dial func(context.Context) (*conn, error)
	idle chan *conn

	// life ends with close, which waits for running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// open counts the connections, idle or lent.
	open int
	// peak is the most that were lent at once since the last shrink.
	peak    int
	dialing bool
	// failure is that of the last dial, which ended at dialed.
	failure error
	dialed  time.Time
	// replaced is when the connection was opened that takes the place of all older ones.
	replaced time.Time
	// changed is closed and replaced when a dial ends or a connection is dropped.
	changed chan struct{}
}

func newPool(size int, dial func(context.Context) (*conn, error)) *pool {
	p := &pool{dial: dial, idle: make(chan *conn, size), changed: make(chan struct{})}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// use runs work, which must be harmless to repeat, on a connection. When ctx ends, use returns and the work goes on under the
// context that it is given: breaking it off would cost the connection, and would not stop the server.
func use[T any](ctx context.Context, p *pool, work func(context.Context, *conn) (T, error)) (T, error) {
	type outcome struct {
		found T
		err   error
		stale bool
	}
	var none T
	for {
		c, err := p.borrow(ctx)
		if err != nil {
			return none, err
		}
		done := make(chan outcome, 1)
		if !p.start(func() {
			found, err := work(p.life, c)
			// A connection that was closed while idle says nothing about the server.
			stale := c.broken && !c.lastUsed.IsZero() && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, source.ErrTooLarge)
			p.giveBack(c)
			done <- outcome{found, err, stale && err != nil}
		}) {
			p.giveBack(c)
			return none, errClosed
		}
		select {
		case o := <-done:
			if !o.stale {
				return o.found, o.err
			}
		case <-ctx.Done():
			return none, gaveUp(ctx)
		}
	}
}

func gaveUp(ctx context.Context) error {
	return problem.Passing(v1alpha1.ReasonSourceUnreachable, "MySQL did not answer in time: %w", ctx.Err())
}

// borrow takes whichever comes first: a connection that is given back, or a new one. It fails only if the pool has none at all.
func (p *pool) borrow(ctx context.Context) (*conn, error) {
	for asked := time.Now(); ctx.Err() == nil; {
		select {
		case c := <-p.idle:
			return c, nil
		default:
		}
		changed, err := p.grow(asked)
		if err != nil {
			return nil, err
		}
		select {
		case c := <-p.idle:
			return c, nil
		case <-changed:
		case <-p.life.Done():
		case <-ctx.Done():
		}
	}
	return nil, gaveUp(ctx)
}

// grow starts a dial if there is room. It fails if the pool is empty and a dial has failed since the given time.
func (p *pool) grow(since time.Time) (changed <-chan struct{}, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.life.Err() != nil:
		return nil, errClosed
	case p.open == 0 && p.failure != nil && p.dialed.After(since):
		return nil, marked{p.failure, errNoConnection}
	case p.dialing, p.open == cap(p.idle), p.open > 0 && p.failure != nil && time.Since(p.dialed) < redialPause:
		return p.changed, nil
	}
	p.dialing = true
	p.running.Go(func() {
		c, err := p.dial(p.life)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dialing, p.failure, p.dialed = false, err, time.Now()
		if err == nil {
			p.add(c)
		}
		p.announce()
	})
	return p.changed, nil
}

// add needs mu.
func (p *pool) add(c *conn) {
	if p.life.Err() != nil || p.open == cap(p.idle) {
		c.close()
		return
	}
	p.open++
	p.idle <- c
}

// announce needs mu.
func (p *pool) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// start runs a task that close waits for, unless the pool is closed.
func (p *pool) start(task func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return false
	}
	p.running.Go(task)
	return true
}

func (p *pool) giveBack(c *conn) {
	c.lastUsed = time.Now()
	p.mu.Lock()
	p.peak = max(p.peak, p.open-len(p.idle))
	p.mu.Unlock()
	p.putBack(c)
}

func (p *pool) putBack(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !c.broken && !c.opened.Before(p.replaced) && p.life.Err() == nil {
		p.idle <- c
		return
	}
	c.close()
	p.open--
	p.announce()
}

// replace puts a new connection in the place of the others. Those that are lent are closed when they come back.
func (p *pool) replace(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdle()
	p.failure, p.replaced, c.lastUsed = nil, c.opened, time.Now()
	p.add(c)
}

// closeIdle needs mu.
func (p *pool) closeIdle() { p.closeIdleDownTo(0) }

// shrink closes the connections that were not needed since its last call, but for some to keep.
func (p *pool) shrink(keep int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdleDownTo(max(keep, p.peak))
	p.peak = 0
}

func (p *pool) closeIdleDownTo(open int) {
	for p.open > open {
		select {
		case c := <-p.idle:
			c.close()
			p.open--
		default:
			return
		}
	}
}

// refused says that the pool has no connection, and that its last dial failed.
func (p *pool) refused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open == 0 && p.failure != nil
}

// ping uses the connections that have long been idle.
func (p *pool) ping(ctx context.Context) {
	for range len(p.idle) {
		select {
		case c := <-p.idle:
			if time.Since(c.opened) < pingAfter || time.Since(c.lastUsed) < pingAfter {
				p.putBack(c)
				continue
			}
			_ = c.within(ctx, silenceTimeout, c.client.Ping) // A failure marks it as broken.
			p.giveBack(c)
		default:
		}
	}
}

// keepOne opens a connection if the pool has none.
func (p *pool) keepOne(ctx context.Context) error {
	p.mu.Lock()
	empty := p.open == 0
	p.mu.Unlock()
	if !empty {
		return nil
	}
	c, err := p.borrow(ctx)
	if err == nil {
		p.giveBack(c)
	}
	return err
}

// close breaks off the work in progress, and waits for it.
func (p *pool) close() {
	p.mu.Lock()
	p.end()
	p.closeIdle()
	p.mu.Unlock()
	p.running.Wait()
}
