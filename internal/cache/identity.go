package cache

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
)

// identity tells a master from what it is after a restart or a failover. It is zero where INFO is denied.
type identity struct {
	// replicationID changes with both. But so it does when the master makes or frees its backlog, as for a first replica or
	// an atomic slot migration.
	replicationID string
	// run names the process and its last promotion, and does not change with the backlog. It may be empty.
	run string
}

func (i identity) is(other identity) bool {
	return i.replicationID == other.replicationID || i.run != "" && i.run == other.run
}

// stored is for the checkpoint's field "run". It repeats the replication ID, since the first release rewrites that and leaves this.
func (i identity) stored() string { return i.replicationID + " " + i.run }

func storedIdentity(replicationID, stored string) identity {
	if run, current := strings.CutPrefix(stored, replicationID+" "); current {
		return identity{replicationID, run}
	}
	return identity{replicationID: replicationID}
}

// identityIn reads the replies to INFO replication and INFO server, from one connection. The second may be nil.
func (s *Shard) identityIn(ctx context.Context, replication, server *redis.StringCmd) (identity, error) {
	info, err := replication.Result()
	if err != nil && !redisclient.Refused(err) {
		return identity{}, s.fail(ctx, err)
	}
	found := identity{replicationID: redisclient.InfoField(info, "master_replid")}
	if server == nil {
		return found, nil
	}
	if process, promotion := redisclient.InfoField(server.Val(), "run_id"), redisclient.InfoField(info, "master_replid2"); process != "" && promotion != "" {
		found.run = process + " " + promotion
	}
	return found, nil
}
