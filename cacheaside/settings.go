package cacheaside

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
)

// settingsLife is how long readers go by the policy's settings before one of them asks again.
const settingsLife = 5 * time.Second

// settings are the options, overlaid with what the policy says.
type settings struct {
	contract.Rule

	ttl            time.Duration
	jitterPercent  int
	queueElsewhere bool
	masters        contract.Masters
	asked          time.Time
}

func (c *Cache[V]) ownSettings() settings {
	// Without a policy all invalidations are this package's, which remove the lease.
	return settings{Rule: contract.Rule{Leases: c.options.StateID == ""}, ttl: c.options.TTL, jitterPercent: c.options.JitterPercent}
}

// recentSettings makes at most one reader wait for Redis, once the first answer is in.
func (c *Cache[V]) recentSettings(ctx context.Context) *settings {
	known := c.known.Load()
	if known != nil {
		if c.options.StateID == "" || time.Since(known.asked) < settingsLife {
			return known
		}
		extended := *known
		extended.asked = time.Now()
		if !c.known.CompareAndSwap(known, &extended) {
			return known
		}
	}
	known, err := c.currentSettings(ctx)
	c.report(ctx, "reading the policy's settings", err)
	return known
}

// currentSettings asks Redis. If that fails it returns the last known settings beside the error.
func (c *Cache[V]) currentSettings(ctx context.Context) (*settings, error) {
	next := c.ownSettings()
	var err error
	if c.options.StateID != "" {
		err = c.overlay(ctx, &next)
	}
	if known := c.known.Load(); err != nil && known != nil {
		next = *known
	}
	next.asked = time.Now()
	c.known.Store(&next)
	return &next, err
}

func (c *Cache[V]) overlay(ctx context.Context, s *settings) error {
	text, err := c.redis.Get(ctx, contract.SettingsKey(c.options.StateID)).Bytes()
	if errors.Is(err, redis.Nil) {
		return fmt.Errorf("this Redis has none for the state ID %q; check StateID, and that the policy is Ready", c.options.StateID)
	}
	if err != nil {
		return err
	}
	policy, err := contract.ParseSettings(text)
	if err != nil {
		return err
	}
	rule, ok := policy.Rules[c.options.Rule]
	if !ok {
		return fmt.Errorf("the policy has no rule %q; set Rule to the name of one", c.options.Rule)
	}
	s.Rule, s.queueElsewhere, s.masters = rule, policy.QueueElsewhere, policy.Masters
	if ttl := policy.TTL; ttl != nil {
		s.ttl, s.jitterPercent = time.Duration(ttl.BaseMillis)*time.Millisecond, ttl.JitterPercent
	}
	return nil
}

// jittered returns a TTL in milliseconds.
func (s *settings) jittered(base time.Duration) int64 {
	return max(contract.TTL{BaseMillis: base.Milliseconds(), JitterPercent: s.jitterPercent}.Draw(), 1)
}

// anyCopy returns the key itself or one of its copies.
func (s *settings) anyCopy(key string) string {
	if n := rand.IntN(s.Copies + 1); n > 0 {
		return keyspace.Copy(key, n)
	}
	return key
}

func (s *settings) copies(key string) []string {
	names := make([]string, s.Copies)
	for i := range names {
		names[i] = keyspace.Copy(key, i+1)
	}
	return names
}
