package cacheaside

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

const (
	maxPendingWrites = 100_000
	writesPerFlush   = 100
)

// ErrBacklogFull says that 100,000 keys wait to be flushed, and that the write to another was not accepted.
var ErrBacklogFull = errors.New("cacheaside: the write-behind backlog is full; see that Flush runs and succeeds")

// The scripts' keys are the lock, a sorted set with the order, a hash of "sequence:value" by key, and the last sequence.
var (
	// putScript takes the sequence from Redis's clock, so that it goes on rising after Redis has lost its data. Where TIME is
	// refused in scripts, it takes the caller's.
	putScript = redis.NewScript(`
if redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[3]) and not redis.call('ZSCORE', KEYS[2], ARGV[1]) then return 0 end
local time = redis.pcall('TIME')
local sequence = string.format('%.0f', math.max(time.err and ARGV[4] or time[1] * 1e6 + time[2], (redis.call('GET', KEYS[4]) or 0) + 1))
redis.call('SET', KEYS[4], sequence)
redis.call('HSET', KEYS[3], ARGV[1], sequence .. ':' .. ARGV[2])
redis.call('ZADD', KEYS[2], 'NX', sequence, ARGV[1])
return 1`)

	// takeScript returns nil if another flusher has the lock, and else keys and their entries in turn.
	takeScript = redis.NewScript(`#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return false end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
local batch = {}
for _, key in ipairs(redis.call('ZRANGE', KEYS[2], 0, ARGV[3] - 1)) do
  local entry = redis.call('HGET', KEYS[3], key)
  if entry then table.insert(batch, key) table.insert(batch, entry) else redis.call('ZREM', KEYS[2], key) end
end
return batch`)

	// doneScript is given keys and the sequences flushed. A key that was written again meanwhile queues up anew.
	doneScript = redis.NewScript(`#!lua flags=allow-oom
for i = 1, #ARGV, 2 do
  local sequence = string.match(redis.call('HGET', KEYS[3], ARGV[i]) or '', '^%d+')
  if sequence == ARGV[i + 1] then
    redis.call('HDEL', KEYS[3], ARGV[i])
    redis.call('ZREM', KEYS[2], ARGV[i])
  elseif sequence then
    redis.call('ZADD', KEYS[2], sequence, ARGV[i])
  end
end
return 1`)
)

// Write is the latest value that was put under a key.
type Write[V any] struct {
	Key   string
	Value V
	// Sequence rises with every Put. A flusher that stalls for longer than LeaseTTL can be overtaken, so keep the sequence
	// in the row, and leave a row alone whose own is not lower.
	Sequence int64
}

// WriteBehind accepts writes in Redis and takes them to the database later. Until it is flushed, a write is only as safe as
// Redis: a restart loses what was not persisted, a failover what was not replicated, and an allkeys eviction policy anything.
type WriteBehind[V any] struct {
	cache                          *Cache[V]
	lock, order, entries, sequence string
}

// WriteBehind returns the backlog of that name, which all processes share.
func (c *Cache[V]) WriteBehind(name string) *WriteBehind[V] {
	key := func(part string) string { return keyspace.State("write-behind:"+name, "v1:"+part) }
	return &WriteBehind[V]{cache: c, lock: key("lock"), order: key("order"), entries: key("entries"), sequence: key("sequence")}
}

func (w *WriteBehind[V]) run(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	return script.Run(ctx, w.cache.redis, []string{w.lock, w.order, w.entries, w.sequence}, args...)
}

// Put accepts a write, in place of any to the same key that still waits, and invalidates the key as Update does.
func (w *WriteBehind[V]) Put(ctx context.Context, key string, value V) error {
	data, err := w.cache.encode(value)
	if err != nil {
		return err
	}
	return w.cache.Update(ctx, key, func(ctx context.Context) error {
		accepted, err := w.run(ctx, putScript, key, data, maxPendingWrites, time.Now().UnixMicro()).Bool()
		if err == nil && !accepted {
			return ErrBacklogFull
		}
		return err
	})
}

// Get is Cache.Get for keys that are written with Put: a write that waits is newer than the row. It fails when Redis is
// away, since it cannot know of one then.
func (w *WriteBehind[V]) Get(ctx context.Context, key string, load func(context.Context) (V, error)) (V, error) {
	s := *w.cache.recentSettings(ctx)
	s.Filter = false // it is built from the table, which lacks the writes that wait
	return w.cache.get(ctx, &s, key, func(ctx context.Context) (V, error) {
		entry, err := w.cache.redis.HGet(ctx, w.entries, key).Result()
		if errors.Is(err, redis.Nil) {
			return load(ctx)
		}
		var write Write[V]
		if err == nil {
			write, err = w.parse(key, entry)
		}
		return write.Value, err
	})
}

// Flush passes save the waiting writes, up to 100 at a time, in the order in which their keys began to wait. A batch
// leaves the backlog when save returns nil, so save may see it again. Flush returns when it has caught up, at the first
// error, or at once if another is running in any process. Call it on a timer.
func (w *WriteBehind[V]) Flush(ctx context.Context, save func(context.Context, []Write[V]) error) error {
	lock := lease{redis: w.cache.redis, name: w.lock, token: rand.Text(), ttl: w.cache.options.LeaseTTL}
	defer lock.release(ctx)
	for {
		writes, err := w.take(ctx, lock.token, lock.ttl)
		if err != nil || len(writes) == 0 {
			return err
		}
		var flushed []any
		for _, write := range writes {
			flushed = append(flushed, write.Key, write.Sequence)
		}
		lock.during(ctx, func() { err = save(ctx, writes) })
		if err != nil {
			return err
		}
		if err := w.run(ctx, doneScript, flushed...).Err(); err != nil || len(writes) < writesPerFlush {
			return err
		}
	}
}

func (w *WriteBehind[V]) take(ctx context.Context, token string, ttl time.Duration) ([]Write[V], error) {
	batch, err := w.run(ctx, takeScript, token, ttl.Milliseconds(), writesPerFlush).StringSlice()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	writes := make([]Write[V], len(batch)/2)
	for i := range writes {
		if writes[i], err = w.parse(batch[2*i], batch[2*i+1]); err != nil {
			return nil, err
		}
	}
	return writes, nil
}

func (w *WriteBehind[V]) parse(key, entry string) (Write[V], error) {
	number, data, _ := strings.Cut(entry, ":")
	sequence, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return Write[V]{}, fmt.Errorf("cacheaside: %s has a field that Put did not write; remove it", w.entries)
	}
	value, err := w.cache.decode(data)
	return Write[V]{Key: key, Value: value, Sequence: sequence}, err
}
