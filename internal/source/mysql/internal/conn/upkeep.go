package conn

import (
	"context"
	"errors"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

// redialEvery bounds how long we can follow a server that the address no longer leads to.
const redialEvery = 4 * time.Second

// keepConnected looks after the connections, beside the calls that use them.
func (s *Server) keepConnected(ctx context.Context) {
	for wait.Tick(ctx, redialEvery) {
		if s.member != nil {
			s.heads.shrink(1)
			s.queries.shrink(1)
			s.selects.shrink(0)
		}
		// A standby seldom asks for the head, and needs no more redials than that.
		// A member leaves that to its relay, and only tries whether a failure has passed.
		if s.headAsked.Swap(false) || s.member != nil && s.ConnectionProblem() != nil {
			s.noteDial(s.redial(ctx))
		}
		for _, p := range []*pool{s.heads, s.barriers, s.queries, s.finds} {
			p.ping(ctx)
			// While logins fail, more of them would only hasten a lockout.
			if s.ConnectionProblem() == nil && (p != s.finds || s.keepsFinds.Load()) {
				_ = p.keepOne(ctx) // The dial has noted its failure.
			}
		}
	}
}

// redial checks what the address leads to now.
func (s *Server) redial(ctx context.Context) error {
	c, err := s.open(ctx)
	if err != nil {
		return err
	}
	if err := s.checkReplication(ctx, c); err != nil {
		c.close()
		return err
	}
	if !s.awaitsGrant.Swap(false) {
		c.close()
		return nil
	}
	// A global grant reaches only new sessions.
	if err := c.setUp(ctx); err != nil {
		return err
	}
	s.heads.replace(c)
	return nil
}

// dial opens a connection to this very server, ready for queries.
func (s *Server) dial(ctx context.Context) (*conn, error) {
	c, err := s.open(ctx)
	if err == nil {
		err = c.setUp(ctx)
	}
	if ctx.Err() == nil {
		s.noteDial(err)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Server) open(ctx context.Context) (*conn, error) {
	c, err := s.endpoint.open(ctx)
	if err != nil || c.identity == s.identity {
		return c, err
	}
	c.close()
	if c.identity.id == s.identity.id && c.identity.gtids != s.identity.gtids {
		return nil, marked{problem.Passing(v1alpha1.ReasonSourceUnreachable, "gtid_mode has changed on MySQL at %s; connecting again", c.address), source.ErrMoved}
	}
	return nil, marked{problem.Passing(v1alpha1.ReasonSourceUnreachable,
		"another server now answers at %s (%s on %s, before %s on %s); unless this was a failover, give the address of one server",
		c.address, c.identity.id, c.identity.host, s.identity.id, s.identity.host), source.ErrMoved}
}

func (s *Server) noteDial(err error) {
	switch {
	case err == nil:
		s.dialProblem.Store(nil)
	case errors.Is(err, source.ErrMoved):
		s.moved.Store(&err)
	default:
		s.dialProblem.Store(problem.Passing(problem.From(err, v1alpha1.ReasonSourceUnreachable).Reason,
			"the open connections to the source are still used, but no new one can be made: %w", err))
	}
}

// ConnectionProblem says why the last new connection failed, or is nil.
func (s *Server) ConnectionProblem() *problem.Problem { return s.dialProblem.Load() }

// checkNotMoved fails for good once a dial has shown that Connect must be called again.
func (s *Server) checkNotMoved() error {
	if err := s.moved.Load(); err != nil {
		return *err
	}
	return nil
}

// useEither is use on the first pool, or on the second while the first has no connection and can get none.
func useEither[T any](ctx context.Context, first, second *pool, work func(context.Context, *conn) (T, error)) (T, error) {
	if first.refused() && !second.refused() {
		first, second = second, first
	}
	found, err := use(ctx, first, work)
	if errors.Is(err, errNoConnection) && !errors.Is(err, source.ErrMoved) && !second.refused() {
		return use(ctx, second, work)
	}
	return found, err
}

// ask runs a statement that reads no table of the application, and so waits for none of its locks.
func (s *Server) ask(ctx context.Context, sql string) (result, error) {
	return useEither(ctx, s.heads, s.barriers, func(ctx context.Context, c *conn) (result, error) { return c.query(ctx, sql) })
}
