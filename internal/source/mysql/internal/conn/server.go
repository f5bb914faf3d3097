// Package conn is the MySQL server: connections, start-up checks, positions, and waiting for a change to be visible.
package conn

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

// Info is what the start-up checks learned.
type Info struct {
	MariaDB bool
	Version string
	// GTIDs is true on MariaDB, and on MySQL with gtid_mode=ON.
	GTIDs               bool
	LowerCaseTableNames int
	// ID names the server's binlog: MySQL's server_uuid, or MariaDB's server_id. MariaDB's Galera nodes often share a server_id,
	// so theirs is followed by @ and the host.
	ID string
	// LogsCascades says that rows changed by foreign-key actions are in the binlog, for the writes that the server's own
	// clients make now. Each rows event tells whether that holds for it.
	LogsCascades bool
	// PartialImages says that the server's default binlog_row_image leaves columns out.
	PartialImages bool
}

// Server is one server, and is safe for concurrent use. Once its address leads to another, or its GTID mode changes,
// Head and Upstream fail with source.ErrMoved: Connect again, and Resume.
type Server struct {
	endpoint endpoint
	identity identity
	info     Info
	// selectOnly says that the account needs no other grant, and that the binlog is not ours to read.
	selectOnly bool
	// member is nil unless a relay reads the binlog for us, and answers what takes a replication grant.
	member *Membership
	// logsReplicated says that changes which arrive by replication are written to the binlog.
	logsReplicated bool
	// binlogStatus and replicaStatus are statements whose spelling depends on the version.
	binlogStatus, replicaStatus string

	// Each kind of call has its own connections, so that none waits behind a slower kind. heads also serves the other
	// statements that read no table.
	heads, barriers, queries, finds, selects, snapshots *pool
	findTurns                                           tableTurns
	replicas                                            []*replica
	upstream                                            upstream

	listing  wait.Mutex
	lastHead atomic.Pointer[sampledHead]

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup
	// These tell the upkeep what is wanted of it.
	headAsked, awaitsGrant, keepsFinds atomic.Bool
	// These are what dials have found.
	dialProblem atomic.Pointer[problem.Problem]
	moved       atomic.Pointer[error]
}

// Connect checks that the server can show us every change to spec.Database, and that the account may see them. It opens the
// connections that following the binlog needs now, since the server may refuse them later.
func Connect(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Server, error) {
	return new(Server).connect(ctx, spec, store)
}

func (s *Server) connect(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Server, error) {
	s.endpoint, s.upstream.turn, s.listing = endpoint{address: spec.Address, spec: spec, store: store}, wait.NewMutex(), wait.NewMutex()
	first, err := s.endpoint.dial(ctx)
	if err != nil {
		return nil, err
	}
	s.identity = first.identity
	s.makePools()
	s.heads.replace(first)
	var life context.Context
	life, s.stopUpkeep = context.WithCancel(context.WithoutCancel(ctx))
	if err = s.check(ctx); err == nil {
		err = s.barriers.keepOne(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.upkeep.Go(func() { s.keepConnected(life) })
	for _, listed := range spec.ReadReplicas {
		r := newReplica(endpoint{address: listed.Address, spec: spec, store: store})
		s.replicas = append(s.replicas, r)
		s.upkeep.Go(func() { r.keepConnected(life) })
	}
	return s, nil
}

func (s *Server) makePools() {
	const maxHeads, maxBarriers, maxQueries = 2, 4, 4
	s.selects, s.snapshots = newPool(maxSelects, s.dial), newPool(MaxSnapshots, s.dialForSnapshots)
	if s.member == nil {
		s.heads, s.barriers = newPool(maxHeads, s.dial), newPool(maxBarriers, s.dial)
		s.queries, s.finds = newPool(maxQueries, s.dial), newPool(maxFinds, s.dial)
		return
	}
	// A server has many members, so an idle one keeps two connections: one for what reads tables, and one for what does not.
	s.heads, s.queries = newPool(maxHeads+maxBarriers, s.dial), newPool(maxQueries+maxFinds, s.dial)
	s.barriers, s.finds = s.heads, s.queries
}

// Close stops the queries that still run on the server, and releases the connections. Streams end with their own contexts.
func (s *Server) Close() {
	s.stopUpkeep()
	s.upkeep.Wait()
	var closing sync.WaitGroup
	for _, p := range []*pool{s.selects, s.finds, s.queries, s.snapshots} {
		closing.Go(p.close)
	}
	closing.Wait()
	for _, r := range s.replicas {
		r.pool.close()
	}
	// These come last, as they carry the KILLs for the others.
	s.barriers.close()
	s.heads.close()
}

// Info describes the server.
func (s *Server) Info() Info { return s.info }

// Head is the end of the binlog now. Reading from it gives every transaction that a SELECT cannot see yet, except on
// MySQL without GTIDs.
func (s *Server) Head(ctx context.Context) (Position, error) {
	if err := s.checkNotMoved(); err != nil {
		return Position{}, err
	}
	if s.member != nil {
		answer, err := s.member.ask(ctx, Question{Topic: AskHead})
		return answer.Position, err
	}
	s.headAsked.Store(true)
	asked := time.Now()
	head, err := useEither(ctx, s.heads, s.barriers, s.head)
	if err == nil {
		s.lastHead.Store(&sampledHead{head, asked})
	}
	return head, err
}

type sampledHead struct {
	Position
	at time.Time
}

func (s *Server) head(ctx context.Context, c *conn) (Position, error) {
	if s.selectOnly {
		return s.committed(ctx, c)
	}
	if !s.info.MariaDB {
		head, executed, err := s.loggedEnd(ctx, c)
		if s.info.GTIDs {
			head.GTIDs = executed
		}
		return head, err
	}
	// Outside a snapshot, this is the end of the last transaction that the engines have committed.
	found, err := c.query(ctx, "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'")
	if err != nil {
		return Position{}, err
	}
	return s.sampled(found.text(0, 1), found.text(1, 1))
}

// loggedEnd also counts transactions that are logged but not yet committed. executed is the GTID set of only
// the committed ones, and only MySQL gives it.
func (s *Server) loggedEnd(ctx context.Context, c *conn) (end Position, executed string, err error) {
	if s.member != nil {
		end, err = s.LoggedEnd(ctx)
		return end, "", err
	}
	found, err := c.query(ctx, s.binlogStatus)
	if err != nil {
		return Position{}, "", err
	}
	end, err = s.sampled(found.text(0, 0), found.text(0, 1))
	return end, strings.ReplaceAll(found.text(0, 4), "\n", ""), err
}

// loggedGTIDs is MariaDB's latest transaction in each domain.
func (s *Server) loggedGTIDs(ctx context.Context) (string, error) {
	found, err := s.ask(ctx, "SELECT @@gtid_binlog_pos")
	return found.text(0, 0), err
}

func (s *Server) sampled(file, offset string) (Position, error) {
	number, err := strconv.ParseUint(offset, 10, 64)
	if err != nil || file == "" {
		return Position{}, binlogOff()
	}
	return Position{Server: s.info.ID, File: file, Offset: number, Sampled: true}, nil
}

// Retention is how long the server keeps binlogs. It is the longest Duration where they never expire, and 0 where they go as
// soon as nobody reads them.
func (s *Server) Retention(ctx context.Context) (d time.Duration, known bool) {
	settings, err := s.settings(ctx, "binlog_expire_logs_seconds", "binlog_expire_logs_auto_purge", "expire_logs_days", "basedir", "aad_auth_only")
	// RDS and Aurora purge by a setting of their own, which our grants need not reach.
	if err != nil || strings.HasPrefix(settings["basedir"], "/rdsdbbin") {
		return 0, false
	}
	seconds, _ := strconv.ParseFloat(settings["binlog_expire_logs_seconds"], 64) // An absent setting counts as 0.
	// On Azure, 0 means at once and not never. Only its servers have aad_auth_only.
	if _, azure := settings["aad_auth_only"]; azure || strings.Contains(s.info.Version, "-azure") {
		return time.Duration(seconds) * time.Second, true
	}
	if seconds == 0 {
		days, _ := strconv.ParseFloat(settings["expire_logs_days"], 64)
		seconds = days * 24 * 60 * 60
	}
	if seconds == 0 || settings["binlog_expire_logs_auto_purge"] == "OFF" {
		return math.MaxInt64, true
	}
	return time.Duration(seconds) * time.Second, true
}

// Now reads the source's clock.
func (s *Server) Now(ctx context.Context) (time.Time, error) {
	found, err := s.ask(ctx, "SELECT UTC_TIMESTAMP(6)")
	if err != nil {
		return time.Time{}, err
	}
	now, err := time.Parse(time.DateTime, found.text(0, 0))
	if err != nil {
		return time.Time{}, problem.Passing(v1alpha1.ReasonSourceUnreachable, "read the source's clock: %w", err)
	}
	return now, nil
}

// settings reads global variables. Those that the server does not have are absent.
func (s *Server) settings(ctx context.Context, names ...string) (map[string]string, error) {
	found, err := s.ask(ctx, fmt.Sprintf("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('%s')", strings.Join(names, "', '")))
	return found.byName(), err
}
