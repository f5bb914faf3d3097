package cache

import "context"

const publishScript = scriptHeader + "redis.call('SET', KEYS[1], ARGV[1]) return 1"

// Publish sets one of unstale's own keys, which its writer sets again and again, so that nothing need be owed for it.
func (t *Target) Publish(ctx context.Context, key string, value []byte) error {
	s := t.shardOf(key)
	if err := s.reachable(); err != nil {
		return err
	}
	return s.client.Eval(ctx, publishScript, []string{key}, value).Err()
}
