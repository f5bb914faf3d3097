package conn

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// stuckAfter is how long one wait for a replica may last before people are told.
	stuckAfter = 10 * time.Second
	// renewEvery bounds how long we can ask a server that a replica's address no longer leads to.
	renewEvery = time.Minute
)

type replica struct {
	address string
	pool    *pool

	mu sync.Mutex
	// waits holds the start of each wait in progress.
	waits []time.Time
	// failure is why the last look at the replica failed, if it did.
	failure error
}

func newReplica(e endpoint) *replica {
	return &replica{address: e.address, pool: newPool(2, e.dial)}
}

// keepConnected holds a connection ready, and gives it up only for a newer one.
func (r *replica) keepConnected(ctx context.Context) {
	for renewed := time.Now(); ctx.Err() == nil; wait.Tick(ctx, redialEvery) {
		r.pool.ping(ctx)
		// A wait reports the failure, if there is still one then.
		if r.pool.keepOne(ctx) != nil || time.Since(renewed) < renewEvery {
			continue
		}
		if c, err := r.pool.dial(ctx); err == nil {
			r.pool.replace(c)
		}
		renewed = time.Now()
	}
}

// AwaitReplicas returns once every read replica has applied all up to p. It fails only when ctx ends.
func (s *Server) AwaitReplicas(ctx context.Context, p Position) error {
	for _, r := range s.replicas {
		if err := s.awaitReplica(ctx, r, p); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) awaitReplica(ctx context.Context, r *replica, p Position) error {
	defer r.beginWait()()
	for attempt := 0; ctx.Err() == nil; attempt++ {
		applied, err := use(ctx, r.pool, func(ctx context.Context, c *conn) (bool, error) { return s.applied(ctx, c, &p) })
		r.mu.Lock()
		r.failure = err
		r.mu.Unlock()
		switch {
		case applied:
			return nil
		case err != nil:
			wait.Sleep(ctx, time.Second)
		default:
			pause(ctx, attempt+5)
		}
	}
	return ctx.Err()
}

// applied asks one replica. It fills in p's GTIDs where it needs them.
func (s *Server) applied(ctx context.Context, c *conn, p *Position) (bool, error) {
	if c.identity == s.identity { // A listed replica may have been promoted.
		if !s.ConfirmsVisibility() {
			return true, nil
		}
		return s.visible(ctx, c, *p)
	}
	switch peer, err := s.isGaleraPeer(ctx, c); {
	case err != nil:
		return false, err
	case peer:
		return awaitGaleraPeer(ctx, c)
	case !s.info.GTIDs:
		return s.appliedByOffset(ctx, c, *p)
	case s.info.MariaDB && p.GTIDs == "":
		var err error
		if p.GTIDs, err = s.loggedGTIDs(ctx); err != nil {
			return false, err
		}
	}
	return awaitGTIDs(ctx, c, p.GTIDs)
}

func (s *Server) appliedByOffset(ctx context.Context, c *conn, p Position) (bool, error) {
	channels, err := c.query(ctx, s.replicaStatus)
	if err != nil {
		return false, err
	}
	for i := range channels.rows {
		if channels.field(i, "Source_UUID") == s.info.ID {
			offset, err := strconv.ParseUint(channels.field(i, "Exec_Source_Log_Pos"), 10, 64)
			return Position{Server: s.info.ID, File: channels.field(i, "Relay_Source_Log_File"), Offset: offset}.Covers(p), err
		}
	}
	return false, errors.New("it does not replicate straight from the source, as it must while gtid_mode is not ON")
}

func (r *replica) beginWait() (end func()) {
	start := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waits = append(r.waits, start)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.Index(r.waits, start)
		r.waits = slices.Delete(r.waits, i, i+1)
	}
}

// ReplicaProblem names a read replica that AwaitReplicas has long been waiting for, or is nil.
func (s *Server) ReplicaProblem() *problem.Problem {
	for _, r := range s.replicas {
		if stuck := r.problem(); stuck != nil {
			return stuck
		}
	}
	return nil
}

func (r *replica) problem() *problem.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waits) == 0 || time.Since(r.waits[0]) < stuckAfter {
		return nil
	}
	cause := r.failure
	if cause == nil {
		cause = errors.New("it is behind or has stopped; see SHOW REPLICA STATUS there, or under Galera wsrep_local_state_comment")
	}
	return problem.Passing(v1alpha1.ReasonReplicaBehind,
		"second deletes have waited over %s for read replica %s: %w. Mend it, or take it out of readReplicas", stuckAfter, r.address, cause)
}
