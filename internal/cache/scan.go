package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
)

// Cursor is how far a scan of one master has come. It means nothing to a server with another replication ID.
type Cursor struct {
	ReplicationID string `json:"lineage,omitempty"`
	Next          uint64 `json:"next,omitempty"`
	Done          bool   `json:"done,omitempty"`
}

// Scan is a trip through the keys of one master, for one goroutine.
type Scan struct {
	Cursor Cursor
	// RoundTrip is how long a command takes that costs the master next to nothing.
	RoundTrip time.Duration

	shard *Shard
	// One connection is one server: a failover cannot slip in between two steps.
	conn *redis.Conn
}

// BeginScan goes on from the cursor where that is still valid, and else starts again. The caller must close the Scan.
func (s *Shard) BeginScan(ctx context.Context, from Cursor) (_ *Scan, err error) {
	if err := s.reachable(); err != nil {
		return nil, err
	}
	scan := &Scan{Cursor: from, shard: s, conn: s.client.Conn()}
	defer func() {
		if err != nil {
			scan.Close()
		}
	}()
	var info *redis.StringCmd
	if err := s.read(ctx, scan.conn, func(pipe redis.Pipeliner) { info = pipe.Info(ctx, "replication") }); err != nil {
		return nil, err
	}
	server, err := s.identityIn(ctx, info, nil)
	if err != nil {
		return nil, err
	}
	if server.replicationID == "" || server.replicationID != from.ReplicationID {
		scan.Cursor = Cursor{ReplicationID: server.replicationID}
	}
	// One that is too long would shorten the rests between steps, so take the better of two. Next meets any failure again.
	scan.RoundTrip = time.Hour
	for range 2 {
		began := time.Now()
		if scan.conn.Ping(ctx).Err() != nil {
			scan.RoundTrip = 0
			break
		}
		scan.RoundTrip = min(scan.RoundTrip, time.Since(began))
	}
	return scan, nil
}

// Next looks at about count keys, and returns those that fit the glob.
func (s *Scan) Next(ctx context.Context, glob string, count int) ([]string, error) {
	keys, next, err := s.conn.Scan(ctx, s.Cursor.Next, glob, int64(count)).Result()
	if err != nil {
		return nil, s.shard.target.connector.Explain(s.shard.Address, err)
	}
	s.Cursor.Next, s.Cursor.Done = next, next == 0
	return keys, nil
}

// Close gives back the connection.
func (s *Scan) Close() { _ = s.conn.Close() }

// Size counts the keys of the masters that answer.
func (t *Target) Size(ctx context.Context) (keys int64) {
	for _, s := range t.Shards() {
		if s.reachable() == nil {
			keys += s.client.DBSize(ctx).Val()
		}
	}
	return keys
}

// HashPage is some fields of a hash. Cursor is 0 before the first page, and after the last.
type HashPage struct {
	Key    string
	Fields []string
	Cursor uint64
}

// ScanFields turns each page to the next, of about count fields, in one round trip. A key of another type has no fields.
func (s *Shard) ScanFields(ctx context.Context, pages []HashPage, count int) error {
	replies := make([]*redis.ScanCmd, len(pages))
	err := s.read(ctx, s.client, func(pipe redis.Pipeliner) {
		for i, page := range pages {
			replies[i] = pipe.HScan(ctx, page.Key, page.Cursor, "", int64(count))
		}
	})
	if err != nil {
		return err
	}
	for i, reply := range replies {
		pairs, next, err := reply.Result()
		switch {
		case redisclient.Code(err) == "WRONGTYPE":
		case redisclient.Code(err) != "":
			return fmt.Errorf("the Redis at %s answered HSCAN with %s", s.Address, redisclient.Code(err)) // the rest may quote the key
		case err != nil:
			return s.target.connector.Explain(s.Address, err)
		}
		pages[i].Fields, pages[i].Cursor = make([]string, len(pairs)/2), next
		for j := range pages[i].Fields {
			pages[i].Fields[j] = pairs[2*j]
		}
	}
	return nil
}
