package conn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

const (
	// MaxSnapshots bounds the open snapshots of a server.
	MaxSnapshots = 5
	// A snapshot that has read a table blocks DDL on it. So its reads must end within snapshotReads of the first, and it is
	// kept for further ones only until snapshotReuse.
	snapshotReads = 900 * time.Millisecond
	snapshotReuse = 400 * time.Millisecond
	// snapshotSlack is how long past its life the server keeps the snapshot of a syncer that has gone silent.
	snapshotSlack = 5 * time.Second
)

// ErrSnapshotEnded is wrapped by the error of a read after which its snapshot is of no more use.
var ErrSnapshotEnded = errors.New("the snapshot has ended")

// Snapshot is a read-only transaction that shows InnoDB tables as they were when it began. One goroutine may use it at a time,
// and must End it.
type Snapshot struct {
	// Before is a position past which the snapshot holds nothing. It has no GTIDs, since gtid_executed trails commits.
	Before Position

	server *Server

	mu sync.Mutex
	// conn is nil once the snapshot has ended.
	conn      *conn
	life      time.Duration
	firstRead time.Time
	ending    *time.Timer
}

// dialForSnapshots notes no failure: without snapshots, cascades are swept, and status counts that.
func (s *Server) dialForSnapshots(ctx context.Context) (*conn, error) {
	c, err := s.open(ctx)
	if err == nil {
		err = c.setUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Under READ COMMITTED, WITH CONSISTENT SNAPSHOT does nothing.
	for _, statement := range []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET net_write_timeout = 1, " + c.limitSettings(snapshotReads),
	} {
		if _, err := c.query(ctx, statement); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

// BeginSnapshot takes no lock. life is the longest that the caller will leave the snapshot unread.
func (s *Server) BeginSnapshot(ctx context.Context, life time.Duration) (*Snapshot, error) {
	c, err := s.snapshots.borrow(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{server: s, conn: c, life: life}
	if c.lastUsed.IsZero() {
		err = snapshot.allowIdle(ctx, life+snapshotSlack)
	}
	if err == nil {
		_, err = c.query(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	if err == nil {
		snapshot.Before, _, err = s.loggedEnd(ctx, c)
	}
	if err != nil {
		c.broken = true
		s.snapshots.giveBack(c)
		return nil, err
	}
	return snapshot, nil
}

// allowIdle has the server itself end the snapshot, should this process freeze or be cut off.
func (s *Snapshot) allowIdle(ctx context.Context, limit time.Duration) error {
	_, err := s.conn.query(ctx, fmt.Sprintf("SET wait_timeout = %d", limit/time.Second))
	return err
}

// Select gives each value as the server's text.
func (s *Snapshot) Select(ctx context.Context, sql string) ([]row.Row, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil && s.firstRead.IsZero() {
		err := s.allowIdle(ctx, time.Second)
		if s.firstRead = time.Now(); err != nil {
			s.end()
		}
	}
	left := time.Until(s.firstRead.Add(snapshotReads))
	if s.conn == nil || left <= 0 {
		s.end()
		return nil, ErrSnapshotEnded
	}
	found, err := s.conn.read(ctx, read{sql: sql, bounded: true}, left)
	if err == nil {
		return found.rows, nil
	}
	if s.conn.broken {
		s.server.kill(s.conn, "CONNECTION") // It may be waiting for one table, with locks on others.
	} else if !errors.Is(markBusy(err), source.ErrBusy) {
		return nil, err
	}
	s.end() // After a deadlock the server has rolled back, and further reads would show the present.
	return nil, errors.Join(ErrSnapshotEnded, err)
}

// Pause lets a snapshot that has been read end by itself, unless Resume is called soon.
func (s *Snapshot) Pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.firstRead.IsZero() {
		s.firstRead = time.Now()
	}
	s.ending = time.AfterFunc(time.Until(s.firstRead.Add(snapshotReuse)), s.End)
}

// Resume says whether a paused snapshot can be read again.
func (s *Snapshot) Resume() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ending.Stop() && s.conn != nil
}

// End may be called more than once.
func (s *Snapshot) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
}

func (s *Snapshot) end() {
	if s.ending != nil {
		s.ending.Stop()
	}
	c := s.conn
	if c == nil {
		return
	}
	if !c.broken {
		ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
		defer cancel()
		_, err := c.query(ctx, "ROLLBACK")
		if err == nil && !s.firstRead.IsZero() {
			err = s.allowIdle(ctx, s.life+snapshotSlack)
		}
		c.broken = err != nil
	}
	s.conn = nil
	s.server.snapshots.giveBack(c)
}

// CloseIdleSnapshots gives up the connections of ended snapshots, for a caller that will begin no more for now.
func (s *Server) CloseIdleSnapshots() {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	s.snapshots.closeIdle()
}

// LoggedEnd is a position that covers all that has been logged so far, committed or not. It has no GTIDs.
func (s *Server) LoggedEnd(ctx context.Context) (Position, error) {
	if s.member != nil {
		answer, err := s.member.ask(ctx, Question{Topic: AskLoggedEnd})
		return answer.Position, err
	}
	return useEither(ctx, s.heads, s.barriers, func(ctx context.Context, c *conn) (Position, error) {
		end, _, err := s.loggedEnd(ctx, c)
		return end, err
	})
}
