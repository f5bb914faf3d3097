package redisclient

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// WarmInterval is well below the second to which LRU dates a use.
	WarmInterval = 250 * time.Millisecond
	// policyLife is how long a server's eviction policy is taken to stay as it is.
	policyLife = 5 * time.Second
	// LFU evicts the least used, by a count that grows with the logarithm of the uses. lfuUses of them, in each interval, lift a
	// new key above the application's new keys at once, and later above all but its hottest.
	lfuUses = 64
)

// Warmer uses keys of one server, so that allkeys-lru and allkeys-lfu evict others first. Under other policies it does not.
type Warmer struct {
	uses  int
	asked time.Time
}

// Touch should be called every WarmInterval. A failure is not reported: the keys' other users meet it too.
func (w *Warmer) Touch(ctx context.Context, server redis.Cmdable, keys []string) {
	if time.Since(w.asked) > policyLife {
		info, err := server.Info(ctx, "memory").Result()
		if err != nil && !Refused(err) {
			return
		}
		switch policy := InfoField(info, "maxmemory_policy"); {
		case policy == "allkeys-lfu":
			w.uses = lfuUses
		case policy == "", strings.HasPrefix(policy, "allkeys-"):
			w.uses = 1
		default:
			w.uses = 0
		}
		w.asked = time.Now()
	}
	if w.uses == 0 {
		return
	}
	pipe := server.Pipeline()
	for _, key := range keys {
		pipe.Touch(ctx, slices.Repeat([]string{key}, w.uses)...)
	}
	_, _ = pipe.Exec(ctx)
}
