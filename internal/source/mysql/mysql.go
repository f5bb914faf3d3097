// Package mysql is the source for MySQL and MariaDB. It follows their binlog, and it alone writes SQL for them.
package mysql

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

const (
	// retentionLife is how long the server's setting for the expiry of binlogs is used before it is read again.
	retentionLife = 10 * time.Minute
	// usualCheckpointAge is how far a checkpoint may trail without a warning, on a server that keeps no binlogs.
	usualCheckpointAge = time.Minute
)

var purgedAtOnce = problem.Passing(v1alpha1.ReasonRetentionAtRisk,
	"the source has binlog_expire_logs_seconds=0, under which Azure purges a binlog as soon as nobody reads it, so any outage may sweep "+
		"every rule; set that server parameter to 86400 or more")

// Source is one server, with its read replicas.
type Source struct {
	Codec

	server      *conn.Server
	hasReplicas bool
	// indexes holds a knownIndex for each column by which the rules look many rows up.
	indexes sync.Map

	mu             sync.Mutex
	retention      time.Duration
	retentionKnown bool
	retentionRead  time.Time
}

var _ source.Inspector = (*Source)(nil)

// Connect checks that the server can show every change to spec.Database, and that the account may see them.
func Connect(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Source, error) {
	server, err := conn.Connect(ctx, spec, store)
	if err != nil {
		return nil, err
	}
	return &Source{server: server, hasReplicas: len(spec.ReadReplicas) > 0}, nil
}

// KeepConnectionForFind lets lookups go on while the server takes no new connections.
func (s *Source) KeepConnectionForFind(ctx context.Context) { s.server.KeepConnectionForFind(ctx) }

// Close releases the connections.
func (s *Source) Close() { s.server.Close() }

// Traits follow from the server's GTID mode and lower_case_table_names.
func (s *Source) Traits() source.Traits {
	return source.Traits{
		ConfirmsVisibility: s.server.ConfirmsVisibility(), HasReplicas: s.hasReplicas, FoldsNames: s.server.Info().LowerCaseTableNames != 0,
	}
}

// CheckReadable refuses databases that are missing, or that the account may not read.
func (s *Source) CheckReadable(ctx context.Context, scope source.Scope) error {
	return s.server.CheckReadable(ctx, scope.Databases())
}

// CheckLogged refuses a server whose binlog filters hide a table that matters.
func (s *Source) CheckLogged(ctx context.Context, scope source.Scope, known source.Schema) error {
	return follower.CheckLogged(ctx, s.server, scope, known.(*schema.Catalog))
}

// Start returns the head of the binlog, with the definitions that hold there.
func (s *Source) Start(ctx context.Context, scope source.Scope) (source.Bookmark, error) {
	return follower.Start(ctx, s.server, scope)
}

// Resume finds a saved position in the binlog, by its offset or, after a failover, by its GTIDs.
func (s *Source) Resume(ctx context.Context, saved source.Position) (source.Position, string, error) {
	return s.server.Resume(ctx, saved.(conn.Position))
}

// Follow reads the binlog as a replica does.
func (s *Source) Follow(ctx context.Context, from source.Bookmark, w source.Watcher) error {
	return follower.Follow(ctx, s.server, from, w)
}

// Head is the end of the binlog now.
func (s *Source) Head(ctx context.Context) (source.Position, error) { return s.server.Head(ctx) }

// Upstream is the server's delay as a replica.
func (s *Source) Upstream(ctx context.Context) (source.Upstream, error) {
	return s.server.Upstream(ctx)
}

// ConnectionProblem says why the last new connection failed, or is nil.
func (s *Source) ConnectionProblem() *problem.Problem { return s.server.ConnectionProblem() }

// Now reads the server's clock.
func (s *Source) Now(ctx context.Context) (time.Time, error) { return s.server.Now(ctx) }

// AwaitVisible returns once a SELECT sees every transaction up to the position.
func (s *Source) AwaitVisible(ctx context.Context, p source.Position) error {
	return s.server.AwaitVisible(ctx, p.(conn.Position))
}

// AwaitReplicas returns once every read replica has applied all up to the position.
func (s *Source) AwaitReplicas(ctx context.Context, p source.Position) error {
	return s.server.AwaitReplicas(ctx, p.(conn.Position))
}

// ReplicaProblem names a read replica that is stuck, or is nil.
func (s *Source) ReplicaProblem() *problem.Problem { return s.server.ReplicaProblem() }

// RetentionProblem warns of a checkpoint that has used up half of the time for which the server keeps binlogs.
func (s *Source) RetentionProblem(ctx context.Context, age time.Duration) *problem.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.retentionRead) > retentionLife {
		s.retention, s.retentionKnown = s.server.Retention(ctx)
		s.retentionRead = time.Now()
	}
	switch {
	case !s.retentionKnown, age <= s.retention/2, s.retention == 0 && age <= usualCheckpointAge:
		return nil
	case s.retention == 0:
		return purgedAtOnce
	}
	return problem.Passing(v1alpha1.ReasonRetentionAtRisk,
		"the checkpoint is older than half of the %s for which the source keeps binlogs, and once they are purged every rule is swept; "+
			"mend what holds it back, or raise binlog_expire_logs_seconds", s.retention)
}
