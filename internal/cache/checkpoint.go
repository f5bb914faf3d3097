package cache

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
)

// saveScript returns 1 when it has saved, and 0 if the master has lost writes. It returns 2 if it must be sent again with the
// catalog (the tables' definitions), which is large and rarely changes, and so is left out at first.
const saveScript = scriptHeader + countCheck + `
if ARGV[9] then
  redis.call('HSET', KEYS[1], 'catalogDigest', ARGV[7], 'catalog', ARGV[9])
elseif redis.call('HGET', KEYS[1], 'catalogDigest') ~= ARGV[7] then
  return 2
end
redis.call('HSET', KEYS[1], 'slots', ARGV[4], 'lineage', ARGV[5], 'progress', ARGV[6], 'run', ARGV[8])
return 1`

var errInDebt = errors.New("a Redis master may lack deletes, so its checkpoint stays until they are repeated")

// StoredCheckpoint is what one master holds of the syncer's progress. Package checkpoint knows the format of the bytes.
type StoredCheckpoint struct {
	Progress, Catalog []byte
	// AfterFailover is set by BeginRepair if the master has restarted or failed over since the checkpoint was written.
	AfterFailover bool

	holder    *Shard
	slots     Slots
	writtenOn identity
}

func (t *Target) checkpointKey(slot int) string { return t.masterKey(slot, "checkpoint") }

// masterKey names a key of which each master has its own.
func (t *Target) masterKey(slot int, name string) string {
	if !t.clustered() {
		return keyspace.State(t.stateID, name)
	}
	return keyspace.Prefix + "{" + keyspace.TagFor(slot) + "}:" + t.stateID + ":" + name
}

func (t *Target) countField() string { return "count:" + t.instance }

func digest(data []byte) string { return strconv.FormatUint(xxhash.Sum64(data), 16) }

// Save writes the checkpoint of every shard that is not in debt. It returns an error unless every shard has saved.
func (t *Target) Save(ctx context.Context, progress, catalog []byte) error {
	t.checkHiddenShards(ctx)
	current := t.layout.Load()
	err := saveAll(current.shards, func(s *Shard) error {
		s.sending.Lock()
		defer s.sending.Unlock()
		if s.inDebt() {
			return errInDebt
		}
		return s.save(ctx, progress, catalog)
	})
	if err == nil {
		t.lastSavedBy.Store(current)
		t.dropFormerCheckpoints(ctx, current)
	}
	return err
}

func saveAll(shards []*Shard, save func(*Shard) error) error {
	var failure atomic.Pointer[error]
	each(shards, func(s *Shard) {
		if err := save(s); err != nil {
			failure.Store(&err)
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// save succeeds only if the master has not restarted or failed over since its last repair, and has lost no
// write since. The caller holds s.sending.
func (s *Shard) save(ctx context.Context, progress, catalog []byte) error {
	if err := s.reachable(); err != nil {
		return err
	}
	began := time.Now()
	pipe := s.client.Pipeline()
	replication, process := pipe.Info(ctx, "replication"), pipe.Info(ctx, "server")
	_, _ = pipe.Exec(ctx) // each command has its own error
	server, err := s.identityIn(ctx, replication, process)
	if err != nil {
		return err
	}
	if server.is(*s.server.Load()) {
		s.server.Store(&server)
	} else {
		s.counted(0, false)
	}
	slots, err := json.Marshal(s.claimed)
	if err != nil {
		return err
	}
	fields := []any{slots, server.replicationID, progress, digest(catalog), server.stored()}
	for s.count != 0 {
		next := s.target.counts.Add(1)
		args := append([]any{s.target.countField(), s.count, next}, fields...)
		reply, err := s.client.Eval(ctx, saveScript, []string{s.checkpointKey()}, args...).Int()
		if err != nil {
			return s.fail(ctx, err)
		}
		s.counted(next, reply != 0)
		if reply == 1 {
			s.verified.Store(&began)
			return nil
		}
		fields = append(fields, catalog)
	}
	return errInDebt
}

// Checkpoints returns those of the masters that answer, and changes nothing.
func (t *Target) Checkpoints(ctx context.Context) ([]StoredCheckpoint, error) {
	current := t.layout.Load()
	found, failures := t.checkpointsIn(ctx, current, t.knownCheckpointSlots())
	if len(failures) == len(current.shards) {
		return nil, failures[current.shards[0]]
	}
	return found, nil
}

func (t *Target) knownCheckpointSlots() Slots {
	t.mu.Lock()
	defer t.mu.Unlock()
	var slots Slots
	for slot := range t.checkpointSlots {
		slots = append(slots, [2]int{slot, slot})
	}
	return slots
}

// checkpointsIn looks for checkpoint keys in the given slots. The hash field "lineage" holds a replication ID.
func (t *Target) checkpointsIn(ctx context.Context, current *layout, slots Slots) (found []StoredCheckpoint, failures map[*Shard]error) {
	failures = map[*Shard]error{}
	for _, s := range current.shards {
		held, err := s.checkpointsIn(ctx, current, slots)
		if err != nil {
			failures[s] = err
		}
		found = append(found, held...)
	}
	return found, failures
}

func (s *Shard) checkpointsIn(ctx context.Context, current *layout, slots Slots) (found []StoredCheckpoint, err error) {
	if err := s.reachable(); err != nil {
		return nil, err
	}
	replies := map[int]*redis.SliceCmd{}
	err = s.read(ctx, s.client, func(pipe redis.Pipeliner) {
		for slot := range slots.all {
			if current.owners[slot] == s {
				replies[slot] = pipe.HMGet(ctx, s.target.checkpointKey(slot), "slots", "lineage", "run", "progress", "catalog")
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for slot, reply := range replies {
		var fields struct {
			Slots         []byte `redis:"slots"`
			ReplicationID string `redis:"lineage"`
			Run           string `redis:"run"`
			Progress      []byte `redis:"progress"`
			Catalog       []byte `redis:"catalog"`
		}
		// ASK is how a slot that is being moved says that it does not have the key.
		if err := reply.Scan(&fields); err != nil && redisclient.Code(err) != "ASK" {
			return nil, s.fail(ctx, err)
		}
		checkpoint := StoredCheckpoint{Progress: fields.Progress, Catalog: fields.Catalog, holder: s, writtenOn: storedIdentity(fields.ReplicationID, fields.Run)}
		if json.Unmarshal(fields.Slots, &checkpoint.slots) == nil {
			found = append(found, checkpoint)
			s.target.mu.Lock()
			s.target.checkpointSlots[slot] = true
			s.target.mu.Unlock()
		}
	}
	return found, nil
}

// dropFormerCheckpoints removes the checkpoint keys of earlier slot layouts, once every shard has saved under the current one. A
// master that loses writes can bring such a key back, so this runs after every complete save.
func (t *Target) dropFormerCheckpoints(ctx context.Context, current *layout) {
	for slot := range t.knownCheckpointSlots().all {
		s := current.owners[slot]
		if t.layout.Load() == current && current.slots[s].checkpointSlot() != slot &&
			s.client.Unlink(ctx, t.masterKey(slot, contract.FreshnessName)).Err() == nil && s.client.Unlink(ctx, t.checkpointKey(slot)).Err() == nil {
			t.mu.Lock()
			delete(t.checkpointSlots, slot)
			t.mu.Unlock()
		}
	}
}
