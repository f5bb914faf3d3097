package cache

import (
	"context"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/wait"
)

// KeepWarm keeps the policy's own keys from being evicted for lack of use, until ctx ends. further names those that the Target
// does not write itself.
func (t *Target) KeepWarm(ctx context.Context, further ...string) {
	warmers := map[*Shard]*redisclient.Warmer{}
	for ok := true; ok; ok = wait.Tick(ctx, redisclient.WarmInterval) {
		current := t.layout.Load()
		keys := append([]string{contract.SettingsKey(t.stateID), contract.PoliciesKey, keyspace.State(t.stateID, lockName)}, further...)
		if t.hidden.found.Load() {
			keys = append(keys, t.spreadKeys("shard")...)
		}
		byShard, next := map[*Shard][]string{}, map[*Shard]*redisclient.Warmer{}
		for _, key := range keys {
			byShard[current.owners[t.slot(key)]] = append(byShard[current.owners[t.slot(key)]], key)
		}
		for _, s := range current.shards {
			if next[s] = warmers[s]; next[s] == nil {
				next[s] = &redisclient.Warmer{}
			}
		}
		warmers = next
		each(current.shards, func(s *Shard) {
			if slot := current.slots[s].checkpointSlot(); s.reachable() == nil {
				warmers[s].Touch(ctx, s.client, append(byShard[s], t.checkpointKey(slot), t.masterKey(slot, contract.FreshnessName)))
			}
		})
	}
}
