package cache

import "context"

const setScript = scriptHeader + "redis.call('SET', KEYS[1], ARGV[1]) return 1"

// SetOwnKey sets one of unstale's own keys. A failure is not repaired, so the caller must set the key again and again.
func (t *Target) SetOwnKey(ctx context.Context, key string, value []byte) error {
	s := t.shardOf(key)
	if err := s.reachable(); err != nil {
		return err
	}
	return s.client.Eval(ctx, setScript, []string{key}, value).Err()
}
