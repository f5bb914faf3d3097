package simsource

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/test/simulation/simnet"
)

const (
	// patience is how long a call waits for a silent server.
	patience = 5 * time.Second
	// heartbeat is how often a call that waits for a change hears from the server.
	heartbeat = time.Second
)

var (
	errOtherServer = fmt.Errorf("%w: another server now answers", source.ErrMoved)
	errFull        = errors.New("too many connections")
)

// Source is one process's connection to one server of a Database.
type Source struct {
	Codec
	// Reader is nil. Source has the reads that lookups, Refresh and a warm-up make, and any other panics.
	source.Reader

	db      *Database
	link    *simnet.Link
	process *simnet.Process
	broken  <-chan struct{}
	server  int
	streams atomic.Int32
}

// Connect returns a Source that fails once the link has been reset or the database has failed over.
func (d *Database) Connect(ctx context.Context, link *simnet.Link, from *simnet.Process) (source.Source, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	broken, err := link.Connect(ctx, from)
	if d.Full.Load() {
		err = errFull
	}
	return &Source{db: d, link: link, process: from, broken: broken, server: d.Head().Server}, err
}

// ask makes a round trip, and runs answer under the database's lock. The process can freeze before it reads the answer.
func (s *Source) ask(ctx context.Context, answer func(*Database)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.link.RoundTrip(ctx, s.process, s.broken); err != nil {
		return err
	}
	s.db.mu.Lock()
	sameServer := s.db.server == s.server
	if sameServer {
		answer(s.db)
	}
	s.db.mu.Unlock()
	if !sameServer {
		return errOtherServer
	}
	return s.link.RoundTrip(ctx, s.process, s.broken)
}

// await asks again whenever the database changes, until met is true. idle is called before each wait.
func (s *Source) await(ctx context.Context, met func(*Database) bool, idle func() error) error {
	for {
		var done bool
		var changed <-chan struct{}
		if err := s.ask(ctx, func(d *Database) { done, changed = met(d), d.changed }); err != nil || done {
			return err
		}
		if err := idle(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(heartbeat):
		case <-s.broken:
		case <-ctx.Done():
		}
	}
}

// Close does nothing.
func (*Source) Close() {}

// Traits are those of MySQL with GTIDs.
func (*Source) Traits() source.Traits { return source.Traits{ConfirmsVisibility: true} }

// CheckReadable allows all.
func (*Source) CheckReadable(context.Context, source.Scope) error { return nil }

// CheckLogged allows all.
func (*Source) CheckLogged(context.Context, source.Scope, source.Schema) error { return nil }

// AwaitReplicas has none to wait for.
func (*Source) AwaitReplicas(context.Context, source.Position) error { return nil }

// ReplicaProblem is nil.
func (*Source) ReplicaProblem() *problem.Problem { return nil }

// RetentionProblem is nil: a purge comes without warning.
func (*Source) RetentionProblem(context.Context, time.Duration) *problem.Problem { return nil }

// ConnectionProblem is nil.
func (*Source) ConnectionProblem() *problem.Problem { return nil }

// Now is an hour ahead of the workers' clock.
func (s *Source) Now(ctx context.Context) (now time.Time, err error) {
	err = s.ask(ctx, func(*Database) { now = bySourceClock(time.Now()) })
	return now, err
}

func bySourceClock(t time.Time) time.Time { return t.Add(time.Hour) }

// Head is the end of what readers see.
func (s *Source) Head(ctx context.Context) (head source.Position, err error) {
	if s.db.Headless.Load() {
		return nil, errFull
	}
	err = s.ask(ctx, func(d *Database) { head = Position{Server: d.server, Offset: d.replicated(d.visible)} })
	return head, err
}

// Start returns the head.
func (s *Source) Start(ctx context.Context, _ source.Scope) (source.Bookmark, error) {
	head, err := s.Head(ctx)
	return source.Bookmark{Position: head, Schema: s.db.schema}, err
}

// Resume finds a gap after a failover or a purge.
func (s *Source) Resume(ctx context.Context, saved source.Position) (from source.Position, gap string, err error) {
	err = s.ask(ctx, func(d *Database) {
		switch at := saved.(Position); {
		case at.Server != d.server:
			gap = "the source failed over"
		case at.Offset < d.purged:
			gap = "the log was purged"
		default:
			from = saved
		}
	})
	return from, gap, err
}

// AwaitVisible returns once the transactions up to the position have been committed.
func (s *Source) AwaitVisible(ctx context.Context, p source.Position) error {
	return s.await(ctx, func(d *Database) bool { return d.visible >= p.(Position).Offset }, func() error { return nil })
}

// Get reads the rows that readers see.
func (s *Source) Get(ctx context.Context, table *row.Table, _ []string, primaryKeys [][]string) (rows []row.Row, err error) {
	return s.read(ctx, table, func(id int) bool {
		return slices.ContainsFunc(primaryKeys, func(key []string) bool { return key[0] == strconv.Itoa(id) })
	})
}

// Find matches only ids.
func (s *Source) Find(ctx context.Context, m source.Match) (int, iter.Seq[row.Row], error) {
	rows, err := s.Get(ctx, m.Table, nil, m.Values)
	return len(rows), slices.Values(rows), err
}

// Page takes no condition.
func (s *Source) Page(ctx context.Context, p source.Page) ([]row.Row, error) {
	after := -1
	if p.After != nil {
		after, _ = strconv.Atoi(string(p.After[0])) // it comes from a row
	}
	rows, err := s.read(ctx, p.Table, func(id int) bool { return id > after })
	return rows[:min(len(rows), p.Limit)], err
}

func (s *Source) read(ctx context.Context, table *row.Table, wanted func(id int) bool) (rows []row.Row, err error) {
	if err := s.db.awaitUnlocked(ctx, table.Name); err != nil {
		return nil, err
	}
	versions := map[int]int{}
	err = s.ask(ctx, func(d *Database) {
		for r, version := range d.rows {
			if r.Table == table.Name && wanted(r.ID) {
				versions[r.ID] = version
			}
		}
	})
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		rows = append(rows, image(id, versions[id]))
	}
	return rows, err
}

// EstimateRows makes no guess.
func (*Source) EstimateRows(context.Context, string) map[row.TableName]int64 { return nil }

// Refine has nothing to add.
func (*Source) Refine(_ context.Context, table *row.Table) (*row.Table, error) { return table, nil }

// image is nil for the version 0.
func image(id, version int) row.Row {
	if version == 0 {
		return nil
	}
	return row.Row{{Text: []byte(strconv.Itoa(id)), State: row.Present}, {Text: []byte(strconv.Itoa(version)), State: row.Present}}
}
