package conn

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// pool lends a bounded number of connections, which it opens when needed.
type pool struct {
	dial  func(context.Context) (*conn, error)
	slots chan struct{}
	// lifetime, unless 0, is the age at which a connection is replaced.
	lifetime time.Duration

	mu     sync.Mutex
	idle   []*conn
	closed bool
}

func newPool(size int, lifetime time.Duration, dial func(context.Context) (*conn, error)) *pool {
	return &pool{dial: dial, slots: make(chan struct{}, size), lifetime: lifetime}
}

// use runs work, which must be harmless to repeat, on a connection.
func (p *pool) use(ctx context.Context, work func(*conn) error) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return problem.From(ctx.Err(), v1alpha1.ReasonSourceUnreachable)
	}
	if c := p.take(); c != nil {
		err := work(c)
		// A connection that was closed while idle, as by wait_timeout, says nothing about the server.
		stale := c.broken && err != nil && ctx.Err() == nil && !errors.Is(err, os.ErrDeadlineExceeded)
		p.put(c)
		if !stale {
			return err
		}
	}
	c, err := p.dial(ctx)
	if err != nil {
		return err
	}
	defer p.put(c)
	return work(c)
}

func (p *pool) query(ctx context.Context, limit time.Duration, sql string) (found result, err error) {
	err = p.use(ctx, func(c *conn) error {
		found, err = c.queryWithin(ctx, limit, sql)
		return err
	})
	return found, err
}

func (p *pool) take() *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.broken || p.closed || p.lifetime != 0 && time.Since(c.opened) > p.lifetime {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle, p.closed = nil, true
}
