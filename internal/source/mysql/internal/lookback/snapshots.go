package lookback

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// unreadSnapshots leaves one connection for the snapshot that is being read.
	unreadSnapshots = conn.MaxSnapshots - 1
	// leastInterval spaces snapshots, however often they are used up or made useless, and failureRest the tries after a failure.
	leastInterval = 100 * time.Millisecond
	failureRest   = time.Second
	// leastCommitDelay is the shortest time after which a logged change is assumed to be visible.
	leastCommitDelay = 250 * time.Millisecond
	// marksPerSpan bounds the marks.
	marksPerSpan = 256
	// farAhead is how many bytes of binlog before every snapshot the stream counts as catching up.
	farAhead = journalBudget / 2
)

// Snapshots keeps a few snapshots of staggered ages. It is safe for concurrent use.
//
// A snapshot holds every change up to a mark, which is a point of the stream that was visible before the snapshot began. It holds
// none past its position Before. Of the changes in between, it may hold any.
type Snapshots struct {
	server *conn.Server
	span   time.Duration
	// commitDelay is 0 where the server confirms that a change is visible.
	commitDelay time.Duration
	wake        wait.Signal

	mu     sync.Mutex
	wanted bool
	// marks and unread are ordered from the oldest.
	marks  []mark
	unread []*snapshot
	// missed is the journal's number for its latest miss. A snapshot with an earlier mark does not serve every table.
	missed uint64
	// owed says that the newest snapshot has been taken away. failed says that the last one could not be begun.
	owed, failed bool
}

// mark ties a position between two transactions to the journal's last number before it.
type mark struct {
	position conn.Position
	number   uint64
	seen     time.Time
}

type snapshot struct {
	*conn.Snapshot

	holds uint64
	began time.Time
}

// NewSnapshots returns Snapshots that must be Run. None is kept for longer than span.
func NewSnapshots(server *conn.Server, span, commitDelay time.Duration) *Snapshots {
	s := &Snapshots{server: server, span: span, wake: wait.NewSignal()}
	if !server.ConfirmsVisibility() {
		s.commitDelay = max(commitDelay, leastCommitDelay)
	}
	return s
}

// Want says whether to keep snapshots at all.
func (s *Snapshots) Want(wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = wanted
	s.wake.Raise()
}

// Mark says that a journal had reached a number when the stream was at a position. It takes from the journal the events that
// no snapshot needs any more.
func (s *Snapshots) Mark(journal *Journal, number uint64, position func() conn.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, reach := time.Now(), s.span+s.commitDelay
	s.missed = journal.floor
	if n := len(s.marks); n == 0 || s.marks[n-1].number != number {
		if n > 1 && s.marks[n-1].seen.Sub(s.marks[n-2].seen) < reach/marksPerSpan {
			s.marks = s.marks[:n-1]
		}
		if s.marks = append(s.marks, mark{position(), number, now}); !s.servesAll() {
			s.wake.Raise()
		}
	}
	for len(s.marks) > 1 && now.Sub(s.marks[1].seen) > reach {
		s.marks = s.marks[1:]
	}
	journal.dropThrough(s.marks[0].number)
}

// FarAhead says that the stream has much to read before any snapshot can serve it. It then need keep no journal: a later
// snapshot will serve as soon.
func (s *Snapshots) FarAhead(of conn.Position) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	of.Offset += farAhead
	return len(s.unread) > 0 && of.File != "" && !of.Covers(s.unread[0].Before)
}

// Awaited says that there is no snapshot for all tables, and that one is likely to come soon.
func (s *Snapshots) Awaited(within time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted && !s.failed && !s.servesAll() && s.commitDelay < within
}

func (s *Snapshots) servesAll() bool {
	return len(s.unread) > 0 && s.unread[len(s.unread)-1].holds >= s.missed
}

// Run keeps the snapshots until ctx ends. It calls tried after each attempt to begin one.
func (s *Snapshots) Run(ctx context.Context, tried func()) {
	defer s.server.CloseIdleSnapshots()
	defer s.endWhile(func(*snapshot) bool { return true })
	var visible *mark
	for ctx.Err() == nil {
		s.endWhile(func(oldest *snapshot) bool { return !s.wanted || time.Since(oldest.began) >= s.span })
		from, rest := s.next()
		if from == nil {
			select {
			case <-ctx.Done():
			case <-s.wake:
			case <-time.After(rest):
			}
			continue
		}
		s.endWhile(func(*snapshot) bool { return len(s.unread) >= unreadSnapshots })
		err := s.begin(ctx, *from, visible != nil && visible.number == from.number)
		if rest = failureRest; err == nil {
			visible, rest = from, leastInterval
		}
		tried()
		wait.Sleep(ctx, rest)
	}
}

// next gives the mark for a snapshot that is due now, or else how long to rest.
func (s *Snapshots) next() (from *mark, rest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.wanted {
		s.server.CloseIdleSnapshots()
		return nil, time.Hour
	}
	rest = s.span / unreadSnapshots
	for _, m := range s.marks {
		if left := s.commitDelay - time.Since(m.seen); left > 0 {
			if m.number >= s.missed && !s.servesAll() {
				rest = min(rest, left)
			}
			continue
		}
		from = &m
	}
	if from == nil || len(s.unread) == 0 || s.owed || !s.servesAll() && from.number >= s.missed {
		return from, rest
	}
	if left := s.span/unreadSnapshots - time.Since(s.unread[len(s.unread)-1].began); left > 0 {
		return nil, min(rest, left)
	}
	return from, 0
}

func (s *Snapshots) begin(ctx context.Context, from mark, visible bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, max(s.span/unreadSnapshots, 2*failureRest))
	defer cancel()
	if !visible {
		err = s.server.AwaitVisible(ctx, from.position)
	}
	begun := &snapshot{holds: from.number, began: time.Now()}
	if err == nil {
		begun.Snapshot, err = s.server.BeginSnapshot(ctx, s.span)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed = err != nil; err == nil {
		s.unread, s.owed = append(s.unread, begun), false
	}
	return err
}

// endWhile ends the oldest snapshot for as long as the condition, which is called under the lock, holds.
func (s *Snapshots) endWhile(condition func(oldest *snapshot) bool) {
	for {
		s.mu.Lock()
		if len(s.unread) == 0 || !condition(s.unread[0]) {
			s.mu.Unlock()
			return
		}
		oldest := s.unread[0]
		s.unread = s.unread[1:]
		s.mu.Unlock()
		oldest.End()
	}
}

// take hands over the newest snapshot that began before an event and after a floor of the journal, or nil.
func (s *Snapshots) take(e *Event, floor uint64) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, found := range slices.Backward(s.unread) {
		if found.holds >= floor && found.holds < e.number && e.Start.Covers(found.Before) {
			s.unread, s.owed = slices.Delete(s.unread, i, i+1), true
			s.wake.Raise()
			return found
		}
	}
	return nil
}
