package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/wait"
)

const (
	headInterval = time.Second
	lockInterval = 500 * time.Millisecond
)

var errReplaced = problem.Passing(v1alpha1.ReasonStarting, "another relay has taken over")

// Hub is one relay's time on one server: first as a standby, then as the one that reads. It is safe for concurrent use.
type Hub struct {
	server  *conn.Server
	address string
	dialect statement.Dialect

	ring       ring
	streams    streams
	boundaries boundaries
	feeds      feeds
	// loading has a wait.Mutex for each tenant.
	loading sync.Map
}

// NewHub returns a Hub that must be Run. address is the server's, for members that have none.
func NewHub(server *conn.Server, address string, catchUpStreams int) *Hub {
	h := &Hub{server: server, address: address, dialect: schema.DialectOf(server)}
	h.ring.limit, h.streams.limit = ringBytes, catchUpStreams
	h.boundaries.server, h.boundaries.streams = server, &h.streams
	return h
}

// Run calls standingBy if another relay holds the lock of that name, and leading once members can be served. It ends only with an
// error, and members' calls must end with it.
func (h *Hub) Run(ctx context.Context, lockName string, standingBy, leading func()) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.sampleHeads(ctx) })
	group.Go(func() error {
		lock := h.server.NewLock(lockName)
		defer lock.Close()
		for held := false; !held; {
			var err error
			if held, err = lock.Try(ctx); err != nil {
				return err
			} else if !held {
				standingBy()
			}
		}
		group.Go(func() error { return h.readShared(ctx, leading) })
		for wait.Sleep(ctx, lockInterval) {
			// A stream that works is not given up because the lock cannot be asked for.
			if held, err := lock.Try(ctx); !held && err == nil {
				return errReplaced
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}

// sampleHeads also runs on a standby, which so knows where events start when it takes over.
func (h *Hub) sampleHeads(ctx context.Context) error {
	for {
		if head, err := h.server.Head(ctx); err == nil {
			h.boundaries.noteHead(head)
		} else if errors.Is(err, source.ErrMoved) {
			return err
		}
		if !wait.Tick(ctx, headInterval) {
			return ctx.Err()
		}
	}
}

func (h *Hub) readShared(ctx context.Context, leading func()) error {
	head, err := h.server.Head(ctx)
	if err != nil {
		return err
	}
	return binlog.Read(ctx, h.server, head, &recorder{sink: &sharedStream{hub: h, ready: leading, touched: map[string]bool{}}, dialect: h.dialect})
}

// Counts are a hub's figures.
type Counts struct {
	// Members counts those with a stream, and Behind those of them with a stream that is not in the ring.
	Members, Behind int
	// Streams counts the binlog streams.
	Streams int
}

// Counts is for a hub that leads.
func (h *Hub) Counts() Counts {
	members, behind := map[string]bool{}, map[string]bool{}
	h.feeds.each(func(f *feed) {
		if members[f.member] = true; f.behind.Load() {
			behind[f.member] = true
		}
	})
	catchUps, _ := h.streams.count()
	return Counts{Members: len(members), Behind: len(behind), Streams: 1 + catchUps}
}

// ConnectionProblem says why the last new connection failed, or is nil.
func (h *Hub) ConnectionProblem() *problem.Problem { return h.server.ConnectionProblem() }

// Close releases the connections.
func (h *Hub) Close() { h.server.Close() }

// feeds is the set of open feeds.
type feeds struct {
	mu  sync.RWMutex
	all map[*feed]struct{}
}

func (s *feeds) add(f *feed) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[*feed]struct{}{}
	}
	s.all[f] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.all, f)
	}
}

func (s *feeds) each(visit func(*feed)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for f := range s.all {
		visit(f)
	}
}
