package cache

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// shardKeys are spread evenly over the slots, so every shard with a run of 256 slots holds one.
	shardKeys = 64
	// shardsInterval paces the rounds on a sharded Redis, and detectInterval the question whether another has become one.
	shardsInterval = 900 * time.Millisecond
	detectInterval = time.Minute
)

const (
	// spreadScript writes all its keys on the server that runs it. A proxy refuses it, or else looks for most of them elsewhere.
	spreadScript = scriptHeader + `
for i = 1, #KEYS do redis.call('SET', KEYS[i], '', 'PX', 10000) end
return 1`
	// leftoverScript removes and counts those that are still there once the proxy has removed each from its own shard.
	leftoverScript = scriptHeader + `
local left = 0
for i = 1, #KEYS do left = left + redis.call('UNLINK', KEYS[i]) end
return left`

	// shardScript reads a shard's key, and given a round and the last complete one, writes it. INFO in a script is that of the
	// shard itself, where the service allows it. The reply is the round, the complete round, 1 if the shard is another server, and 1
	// if that cannot be told.
	shardScript = scriptHeader + `
local info = redis.pcall('INFO', 'replication')
local server = type(info) == 'string' and string.match(info, 'master_replid:(%w+)') or ''
local held = redis.call('HMGET', KEYS[1], 'round', 'complete', 'server')
local round, complete = tonumber(held[1]) or 0, tonumber(held[2]) or 0
local replaced = server ~= '' and held[3] and held[3] ~= '' and held[3] ~= server
if ARGV[1] then
  redis.call('HSET', KEYS[1], 'round', math.max(round, ARGV[1]), 'complete', math.max(complete, ARGV[2]), 'server', server)
end
return {round, complete, replaced and 1 or 0, server == '' and 1 or 0}`
)

// hiddenShards notices lost writes in a Standalone Redis that is several shards behind a proxy. The checkpoint and its count are on
// one of them, and vouch for no other. So every shard also holds the number of a round, which rises about once a second.
type hiddenShards struct {
	mu    wait.Mutex
	found atomic.Bool
	due   time.Time
	// complete is the last round that every shard is known to have had.
	complete int64
	// outage is set while the rounds fail.
	outage atomic.Pointer[outage]
}

// checkHiddenShards turns a shard's loss into a gap, since nothing says how far back that shard has gone.
func (t *Target) checkHiddenShards(ctx context.Context) {
	h, s := &t.hidden, t.Shards()[0]
	if t.connector.Spec.Mode != v1alpha1.RedisStandalone || s.reachable() != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.due) {
		return
	}
	h.due = time.Now().Add(shardsInterval)
	if !h.found.Load() {
		sharded, err := s.isSharded(ctx)
		if h.found.Store(sharded); !sharded {
			if err == nil {
				h.due = time.Now().Add(detectInterval)
			}
			return
		}
	}
	if err := h.round(ctx, s); err == nil {
		h.outage.Store(nil)
	} else if h.outage.Load() == nil {
		h.outage.Store(&outage{since: time.Now(), trouble: problem.Passing(v1alpha1.ReasonTargetUnreachable,
			"a shard behind the address cannot be checked for lost deletes: %w", t.connector.Explain(s.Address, err))})
	}
}

func (t *Target) spreadKeys(name string) []string {
	keys := make([]string, shardKeys)
	for i := range keys {
		keys[i] = fmt.Sprintf("%s{%s}:%s:%s", keyspace.Prefix, keyspace.TagFor((2*i+1)*keyspace.Slots/(2*shardKeys)), t.stateID, name)
	}
	return keys
}

func (s *Shard) isSharded(ctx context.Context) (bool, error) {
	keys := s.target.spreadKeys("probe:" + s.target.instance)
	pipe := s.client.Pipeline()
	// The sign is a key that is left, since one that is missing may have been evicted.
	written, _, left := pipe.Eval(ctx, spreadScript, keys), pipe.Unlink(ctx, keys...), pipe.Eval(ctx, leftoverScript, keys)
	_, err := pipe.Exec(ctx)
	switch {
	case err == nil:
		return left.Val() != int64(0), nil
	case redisclient.Denied(err):
		return false, nil
	case redisclient.Refused(written.Err()) && redisclient.Probe(ctx, s.client, keys[0]) == nil:
		return true, nil
	}
	return false, err
}

func (h *hiddenShards) round(ctx context.Context, s *Shard) error {
	seen, err := s.onShardKeys(ctx)
	if err != nil {
		return err
	}
	h.complete = max(h.complete, seen.complete)
	if seen.lowest < h.complete && !seen.replaced {
		// Another leader may have completed a round while the keys were read.
		if seen, err = s.onShardKeys(ctx); err != nil {
			return err
		}
	}
	// A failover can lose less than a round. If the servers have no names, an outage is the only sign of one.
	if seen.lowest < h.complete || seen.replaced || seen.nameless && h.outage.Load() != nil {
		if err := s.dropCheckpoint(ctx); err != nil {
			return err
		}
	}
	next := max(seen.highest, h.complete) + 1
	before, err := s.onShardKeys(ctx, strconv.FormatInt(next, 10), strconv.FormatInt(h.complete, 10))
	if err == nil && (before.lowest < seen.lowest || before.replaced && !seen.replaced) {
		err = s.dropCheckpoint(ctx) // the loss came between the reading and the writing
	}
	if err == nil {
		h.complete = next
	}
	return err
}

// dropCheckpoint comes before the signs of a loss are overwritten, so that a successor too finds a gap.
func (s *Shard) dropCheckpoint(ctx context.Context) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.counted(0, false)
	return s.client.Unlink(ctx, s.target.checkpointKey(0)).Err()
}

// rounds sums up what the shards' keys held.
type rounds struct {
	lowest, highest, complete int64
	replaced, nameless        bool
}

func (s *Shard) onShardKeys(ctx context.Context, args ...any) (all rounds, err error) {
	pipe := s.client.Pipeline()
	var replies []*redis.Cmd
	for _, key := range s.target.spreadKeys("shard") {
		replies = append(replies, pipe.Eval(ctx, shardScript, []string{key}, args...))
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	for i, reply := range replies {
		held, err := reply.Int64Slice()
		if err != nil {
			return all, err
		}
		if i == 0 || held[0] < all.lowest {
			all.lowest = held[0]
		}
		all.highest, all.complete, all.replaced = max(all.highest, held[0]), max(all.complete, held[1]), all.replaced || held[2] == 1
		all.nameless = all.nameless || held[3] == 1
	}
	return all, nil
}
