package relay

import (
	"context"
	"slices"
	"sync"
	"time"
)

// turn is how long a member keeps a catch-up stream while another waits for one.
const turn = 500 * time.Millisecond

// streams bounds the binlog streams beside the shared one. Tenants take turns, however many members each has waiting.
type streams struct {
	limit int

	mu    sync.Mutex
	open  int
	queue []*waiter
}

type waiter struct {
	tenant string
	served chan struct{}
}

func (s *streams) take(ctx context.Context, tenant string) (release func(), err error) {
	w := &waiter{tenant, make(chan struct{})}
	s.change(func() { s.queue = append(s.queue, w) })
	release = func() { s.change(func() { s.open-- }) }
	select {
	case <-w.served:
		return release, nil
	case <-ctx.Done():
	}
	s.change(func() {
		if i := slices.Index(s.queue, w); i >= 0 {
			s.queue = slices.Delete(s.queue, i, i+1)
		} else {
			s.open--
		}
	})
	return nil, context.Cause(ctx)
}

// change makes an edit, and then hands out the free streams. A tenant that is served goes to the back of the queue with all its waiters.
func (s *streams) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for edit(); s.open < s.limit && len(s.queue) > 0; s.open++ {
		next := s.queue[0]
		close(next.served)
		var others, own []*waiter
		for _, w := range s.queue[1:] {
			if w.tenant == next.tenant {
				own = append(own, w)
			} else {
				others = append(others, w)
			}
		}
		s.queue = slices.Concat(others, own)
	}
}

func (s *streams) count() (open, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open, len(s.queue)
}

func (s *streams) isWanted() bool {
	_, waiting := s.count()
	return waiting > 0
}
