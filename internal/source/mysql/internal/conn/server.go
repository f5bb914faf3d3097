// Package conn is the MySQL server: connections, start-up checks, positions, and waiting for a change to be visible.
package conn

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// redialEvery bounds how long we can follow a server that the address no longer leads to.
const redialEvery = 5 * time.Second

// Info is what the start-up checks learned.
type Info struct {
	MariaDB bool
	Version string
	// GTIDs is true on MariaDB, and on MySQL with gtid_mode=ON.
	GTIDs               bool
	LowerCaseTableNames int
	// ID is MySQL's server_uuid or MariaDB's server_id.
	ID string
	// LogsCascades says that rows changed by foreign-key actions are in the binlog.
	LogsCascades bool
}

// Server is one server, and is safe for concurrent use. Once its address leads to another, or its GTID mode changes,
// calls fail: Connect again, and Resume.
type Server struct {
	endpoint endpoint
	identity identity
	info     Info
	// logsReplicated says that changes which arrive by replication are written to the binlog.
	logsReplicated bool
	// binlogStatus and replicaStatus are statements whose spelling depends on the version.
	binlogStatus, replicaStatus string

	// Each kind of call has its own connections, so that none waits behind a slower kind.
	queries, heads, barriers, selects, dirtyReads *pool
	replicas                                      []*replica
}

// Connect checks that the server can show us every change to spec.Database, and that the account may see them.
func Connect(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Server, error) {
	s := &Server{endpoint: endpoint{address: spec.Address, spec: spec, store: store}}
	s.queries = newPool(4, 0, s.dial)
	s.heads = newPool(1, redialEvery, s.dialChecked)
	s.barriers = newPool(4, 0, s.dial)
	s.selects = newPool(3, 0, s.dial)
	s.dirtyReads = newPool(3, 0, s.dialUncommitted)
	for _, listed := range spec.ReadReplicas {
		s.replicas = append(s.replicas, newReplica(endpoint{address: listed.Address, spec: spec, store: store}))
	}
	first, err := s.endpoint.dial(ctx)
	if err != nil {
		return nil, err
	}
	s.identity = first.identity
	s.queries.put(first)
	if err := s.check(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the connections. Streams end with their own contexts.
func (s *Server) Close() {
	s.queries.close()
	s.heads.close()
	s.barriers.close()
	s.selects.close()
	s.dirtyReads.close()
	for _, r := range s.replicas {
		r.pool.close()
	}
}

// Info describes the server.
func (s *Server) Info() Info { return s.info }

// dial opens a connection to this very server.
func (s *Server) dial(ctx context.Context) (*conn, error) {
	c, err := s.endpoint.dial(ctx)
	if err != nil {
		return nil, err
	}
	if c.identity == s.identity {
		return c, nil
	}
	c.close()
	if c.identity.id == s.identity.id && c.identity.gtids != s.identity.gtids {
		return nil, problem.Passing(v1alpha1.ReasonSourceUnreachable, "gtid_mode has changed on MySQL at %s; connecting again", c.address)
	}
	return nil, problem.Passing(v1alpha1.ReasonSourceUnreachable,
		"another server now answers at %s (%s on %s, before %s on %s); unless this was a failover, give the address of one server",
		c.address, c.identity.id, c.identity.host, s.identity.id, s.identity.host)
}

// dialChecked also notices a server that has become a replica since the start.
func (s *Server) dialChecked(ctx context.Context) (*conn, error) {
	if err := s.checkReplication(ctx); err != nil {
		return nil, err
	}
	return s.dial(ctx)
}

// Head is the end of the binlog now. Reading from it gives every transaction that a SELECT cannot see yet, except on
// MySQL without GTIDs.
func (s *Server) Head(ctx context.Context) (head Position, err error) {
	err = s.heads.use(ctx, func(c *conn) error {
		head, err = s.head(ctx, c)
		return err
	})
	return head, err
}

func (s *Server) head(ctx context.Context, c *conn) (Position, error) {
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
	found, err := c.query(ctx, s.binlogStatus)
	if err != nil {
		return Position{}, "", err
	}
	end, err = s.sampled(found.text(0, 0), found.text(0, 1))
	return end, strings.ReplaceAll(found.text(0, 4), "\n", ""), err
}

// loggedGTIDs is MariaDB's latest transaction in each domain.
func (s *Server) loggedGTIDs(ctx context.Context) (string, error) {
	found, err := s.queries.query(ctx, silenceTimeout, "SELECT @@gtid_binlog_pos")
	return found.text(0, 0), err
}

func (s *Server) sampled(file, offset string) (Position, error) {
	number, err := strconv.ParseUint(offset, 10, 64)
	if err != nil || file == "" {
		return Position{}, binlogOff()
	}
	return Position{Server: s.info.ID, File: file, Offset: number, Sampled: true}, nil
}

// Retention is how long the server keeps binlogs. It is the longest Duration where they never expire.
func (s *Server) Retention(ctx context.Context) (d time.Duration, known bool) {
	settings, err := s.settings(ctx, "binlog_expire_logs_seconds", "binlog_expire_logs_auto_purge", "expire_logs_days", "basedir")
	// RDS and Aurora purge by a setting of their own, which our grants need not reach.
	if err != nil || strings.HasPrefix(settings["basedir"], "/rdsdbbin") {
		return 0, false
	}
	seconds, _ := strconv.ParseFloat(settings["binlog_expire_logs_seconds"], 64) // An absent setting counts as 0.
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
	found, err := s.queries.query(ctx, silenceTimeout, "SELECT UTC_TIMESTAMP(6)")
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
	found, err := s.queries.query(ctx, silenceTimeout, fmt.Sprintf("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('%s')", strings.Join(names, "', '")))
	if err != nil {
		return nil, err
	}
	values := make(map[string]string, len(found.rows))
	for i := range found.rows {
		values[found.text(i, 0)] = found.text(i, 1)
	}
	return values, nil
}
