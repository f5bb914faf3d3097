package cache

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
)

// HasTraces reports whether Redis holds anything of this state ID that is written only after a checkpoint, such as the given keys.
// A master that is known to be away counts as holding nothing. The lock and an empty retry queue prove nothing: a first start makes
// them before its checkpoint.
func (t *Target) HasTraces(ctx context.Context, keys ...string) (bool, error) {
	current := t.layout.Load()
	for _, s := range current.shards {
		keys = append(keys, t.masterKey(current.slots[s].checkpointSlot(), contract.FreshnessName))
	}
	for _, key := range append(keys, contract.SettingsKey(t.stateID)) {
		if found, err := t.holds(ctx, existsScript, key); found || err != nil {
			return found, err
		}
	}
	// A retry queue in this Redis lists each leader that has used it, beside a placeholder.
	return t.holds(ctx, usedScript, keyspace.State(t.stateID, "retry:writers"))
}

func (t *Target) holds(ctx context.Context, script, key string) (bool, error) {
	s := t.shardOf(key)
	if s.reachable() != nil {
		return false, nil
	}
	var reply *redis.Cmd
	if err := s.read(ctx, s.client, func(pipe redis.Pipeliner) { reply = pipe.Eval(ctx, script, []string{key}) }); err != nil {
		return false, err
	}
	found, err := reply.Bool()
	if err != nil && !redisclient.Refused(err) && !redisclient.Redirected(err) {
		return false, s.fail(ctx, err)
	}
	return found, nil
}

const (
	existsScript = scriptHeader + "return redis.call('EXISTS', KEYS[1])"
	usedScript   = scriptHeader + "return redis.call('ZCARD', KEYS[1]) > 1 and 1 or 0"
)
