package cache

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
)

// Cursor is how far a scan of one master has come. It means nothing to a server with another replication ID.
type Cursor struct {
	ReplicationID string `json:"lineage,omitempty"`
	Next          uint64 `json:"next,omitempty"`
	Done          bool   `json:"done,omitempty"`
}

// Scan passes the master's keys that fit the glob to visit, looking at about count keys at a time. It goes on from the
// cursor where that is still valid, and else starts again.
func (s *Shard) Scan(ctx context.Context, from Cursor, glob string, count int, visit func(keys []string, next Cursor) error) error {
	if err := s.reachable(); err != nil {
		return err
	}
	// One connection is one server: a failover cannot slip in between two steps.
	conn := s.client.Conn()
	defer conn.Close()
	var info *redis.StringCmd
	if err := s.read(ctx, conn, func(pipe redis.Pipeliner) { info = pipe.Info(ctx, "replication") }); err != nil {
		return err
	}
	replicationID, err := s.replicationIDIn(ctx, info)
	if err != nil {
		return err
	}
	if replicationID == "" || replicationID != from.ReplicationID {
		from = Cursor{ReplicationID: replicationID}
	}
	for !from.Done {
		keys, next, err := conn.Scan(ctx, from.Next, glob, int64(count)).Result()
		if err != nil {
			return s.target.connector.Explain(s.Address, err)
		}
		from.Next, from.Done = next, next == 0
		if err := visit(keys, from); err != nil {
			return err
		}
	}
	return nil
}

// Size counts the keys of the masters that answer.
func (t *Target) Size(ctx context.Context) (keys int64) {
	for _, s := range t.Shards() {
		if s.reachable() == nil {
			keys += s.client.DBSize(ctx).Val()
		}
	}
	return keys
}

// ScanFields passes the fields of a hash to visit, about count at a time. A key of another type has none.
func (s *Shard) ScanFields(ctx context.Context, key string, count int, visit func(fields []string) error) error {
	for cursor := uint64(0); ; {
		var reply *redis.ScanCmd
		if err := s.read(ctx, s.client, func(pipe redis.Pipeliner) { reply = pipe.HScan(ctx, key, cursor, "", int64(count)) }); err != nil {
			return err
		}
		pairs, next, err := reply.Result()
		switch {
		case redisclient.Code(err) == "WRONGTYPE":
			return nil
		case redisclient.Code(err) != "":
			return fmt.Errorf("the Redis at %s answered HSCAN with %s", s.Address, redisclient.Code(err)) // the rest may quote the key
		case err != nil:
			return s.target.connector.Explain(s.Address, err)
		}
		fields := make([]string, len(pairs)/2)
		for i := range fields {
			fields[i] = pairs[2*i]
		}
		if err := visit(fields); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}
