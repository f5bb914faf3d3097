package cacheaside

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/contract/keyspace"
)

// lookIfFresh is look under MaxStaleness. One script reads the freshness record and the value, so both are from one server.
func (r *read[V]) lookIfFresh(ctx context.Context) (data string, expiring bool, err error) {
	if !r.settings.Leases {
		return "", false, fmt.Errorf("%w: MaxStaleness needs the policy's settings, with leases: true on the rule %q", ErrNotFresh, r.options.Rule)
	}
	tokenless := lease{redis: r.redis, name: keyspace.Lease(r.name), key: r.name}
	found, data, err := tokenless.claim(ctx, r.ahead(), r.bound())
	if found == foundNothing {
		err = redis.Nil
	}
	return data, found == foundExpiring, err
}

// bound gives claimScript's arguments for MaxStaleness, if that is set.
func (r *read[V]) bound() []any {
	if r.options.MaxStaleness == 0 {
		return nil
	}
	slot := keyspace.Slot(r.name)
	return []any{r.settings.masters.FreshnessKey(r.options.StateID, slot), r.options.Rule, slot, r.options.MaxStaleness.Milliseconds()}
}

// filterKeepsBound is false where the filter, which may be on another master, could deny a new row for longer than MaxStaleness.
func (c *Cache[V]) filterKeepsBound() bool {
	return c.options.MaxStaleness == 0 || c.options.MaxStaleness >= bloom.Trust
}
