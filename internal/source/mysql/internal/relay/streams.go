package relay

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/wait"
)

// turn is how long a member keeps a catch-up stream while another waits for one.
const turn = 500 * time.Millisecond

// streams bounds the binlog streams beside the shared one. Those who wait are served in order.
type streams struct {
	open    chan struct{}
	waiting atomic.Int32
}

func (s *streams) take(ctx context.Context) (release func(), err error) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	if wait.Send(ctx, s.open, struct{}{}) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { <-s.open }, nil
}

func (s *streams) isWanted() bool { return s.waiting.Load() > 0 && len(s.open) == cap(s.open) }
