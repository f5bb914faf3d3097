package conn

import (
	"context"
	"strconv"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// galeraStatus is a SHOW, which a node outside its cluster still answers.
	galeraStatus = "SHOW GLOBAL STATUS WHERE Variable_name IN ('wsrep_cluster_state_uuid', 'wsrep_cluster_status'," +
		" 'wsrep_local_state_comment', 'wsrep_last_committed', 'wsrep_local_recv_queue')"
	// causalReadTimeout is a little over Galera's default limit for the wait, repl.causal_read_timeout.
	causalReadTimeout = 35 * time.Second

	groupStatus = "SELECT MEMBER_STATE, @@super_read_only, COUNT_TRANSACTIONS_REMOTE_APPLIED," +
		" COUNT_TRANSACTIONS_REMOTE_IN_APPLIER_QUEUE, (SELECT 2 * SUM(MEMBER_STATE = 'UNREACHABLE') >= COUNT(*) FROM performance_schema.replication_group_members)" +
		" FROM performance_schema.replication_group_members LEFT JOIN performance_schema.replication_group_member_stats USING (MEMBER_ID)" +
		" WHERE MEMBER_ID IN (@@server_uuid, '')"
)

func isGalera(settings map[string]string) bool {
	return settings["wsrep_on"] != "OFF" && settings["wsrep_provider"] != "" && settings["wsrep_provider"] != "none"
}

// clusterFeed counts transactions where a channel has a binlog's offsets.
func clusterFeed(applied, queued string) feed {
	done, _ := strconv.ParseUint(applied, 10, 64) // An absent count is 0.
	waiting, _ := strconv.ParseUint(queued, 10, 64)
	return feed{
		name: "its cluster", isCluster: true,
		applied: Position{File: "cluster", Offset: done}, received: Position{File: "cluster", Offset: done + waiting},
	}
}

func (s *Server) galeraFeed(ctx context.Context) ([]feed, error) {
	found, err := s.ask(ctx, galeraStatus)
	status := found.byName()
	f := clusterFeed(status["wsrep_last_committed"], status["wsrep_local_recv_queue"])
	if component, state := status["wsrep_cluster_status"], status["wsrep_local_state_comment"]; component != "Primary" || state != "Synced" {
		f.problem = stopped("the source is a Galera node with wsrep_cluster_status=%s and wsrep_local_state_comment=%s, so it may lack the other "+
			"nodes' changes; bring it back to Primary and Synced, or give another node's address", component, state)
	}
	return []feed{f}, err
}

func (s *Server) groupFeed(ctx context.Context) ([]feed, error) {
	found, allowed, err := s.askIfAllowed(ctx, groupStatus)
	f := clusterFeed(found.text(0, 2), found.text(0, 3))
	switch state, writable, inMinority := found.text(0, 0), found.text(0, 1) == "0", found.text(0, 4) == "1"; {
	case err != nil:
		return nil, err
	case !allowed:
		s.awaitsGrant.Store(true)
		f.problem = problem.Passing(v1alpha1.ReasonReplicationUnknown, "the source has Group Replication, and the account may not ask whether it is "+
			"still in its group; run GRANT SELECT ON performance_schema.* TO %s", s.upstream.account)
	case state == "OFFLINE" && writable: // It was taken out of its group for good.
		return nil, nil
	case state != "ONLINE":
		f.problem = stopped("the source is not an ONLINE member of its replication group, so the group's changes delete no keys; see " +
			"performance_schema.replication_group_members there and run START GROUP_REPLICATION, or give another member's address")
	case inMinority:
		f.problem = stopped("the source cannot reach the majority of its replication group, whose changes then delete no keys; see " +
			"performance_schema.replication_group_members there, or give another member's address")
	}
	return []feed{f}, nil
}

// galeraCluster is the ID of the cluster that a server is a node of, or empty.
func (c *conn) galeraCluster(ctx context.Context) (string, error) {
	if c.cluster == nil {
		found, err := c.query(ctx, galeraStatus)
		if err != nil {
			return "", err
		}
		c.cluster = new(found.byName()["wsrep_cluster_state_uuid"])
	}
	return *c.cluster, nil
}

// isGaleraPeer says whether a read replica is a node of the source's own cluster.
func (s *Server) isGaleraPeer(ctx context.Context, replica *conn) (bool, error) {
	theirs, err := replica.galeraCluster(ctx)
	if theirs == "" {
		return false, err
	}
	ours, err := useEither(ctx, s.heads, s.barriers, func(ctx context.Context, c *conn) (string, error) { return c.galeraCluster(ctx) })
	return ours == theirs, err
}

// awaitGaleraPeer makes a causal read, which waits for all that the cluster has ordered so far. A transaction is ordered before
// it is logged. GTIDs would not do: MASTER_GTID_WAIT sees only a replica's, and without wsrep_gtid_mode each node has its own.
func awaitGaleraPeer(ctx context.Context, c *conn) (bool, error) {
	if _, err := c.query(ctx, "SET wsrep_sync_wait = 1"); err != nil {
		return false, err
	}
	_, err := c.queryWithin(ctx, causalReadTimeout, "SELECT 1")
	return err == nil, err
}
