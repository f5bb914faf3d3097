package cache

import (
	"context"
	"encoding/json"
	"time"

	"github.com/unstale/unstale/internal/contract"
)

const (
	setScript = scriptHeader + "redis.call('SET', KEYS[1], ARGV[1]) return 1"
	// listScript keeps the 1,000 policies that ran last.
	listScript = scriptHeader + "redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2]) return redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -1001)"
)

// PublishSettings stores what clients need of the policy. A failure is not repaired, so the caller must publish again and again.
func (t *Target) PublishSettings(ctx context.Context, settings contract.Settings) error {
	text, _ := json.Marshal(settings) // numbers, booleans and texts cannot fail
	return t.runOn(ctx, contract.SettingsKey(t.stateID), setScript, text)
}

// ListPolicy makes clients that are given no name follow the policy. It too must be repeated.
func (t *Target) ListPolicy(ctx context.Context) error {
	return t.runOn(ctx, contract.PoliciesKey, listScript, time.Now().Unix(), t.stateID)
}

func (t *Target) runOn(ctx context.Context, key, script string, arguments ...any) error {
	s := t.shardOf(key)
	if err := s.reachable(); err != nil {
		return err
	}
	return s.client.Eval(ctx, script, []string{key}, arguments...).Err()
}
