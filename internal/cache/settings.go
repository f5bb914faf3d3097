package cache

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/unstale/unstale/internal/contract"
)

const (
	setScript = scriptHeader + "redis.call('SET', KEYS[1], ARGV[1]) return 1"
	// listScript keeps the 1,000 policies that ran last.
	listScript = scriptHeader + "redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2]) return redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -1001)"
)

// PublishSettings stores what clients need of the policy, and lists the policy for those that are given no name. A failure is not
// repaired, so the caller must publish again and again.
func (t *Target) PublishSettings(ctx context.Context, settings contract.Settings) error {
	text, _ := json.Marshal(settings) // numbers, booleans and texts cannot fail
	return errors.Join(
		t.runOn(ctx, contract.SettingsKey(t.stateID), setScript, text),
		t.runOn(ctx, contract.PoliciesKey, listScript, time.Now().Unix(), t.stateID),
	)
}

func (t *Target) runOn(ctx context.Context, key, script string, arguments ...any) error {
	s := t.shardOf(key)
	if err := s.reachable(); err != nil {
		return err
	}
	return s.client.Eval(ctx, script, []string{key}, arguments...).Err()
}
