package cacheaside

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/bloom"
)

var (
	deniesScript = redis.NewScript(bloom.DeniesScript)
	addScript    = redis.NewScript(bloom.AddScript)
)

// denied asks the rule's existence filter whether the key certainly has no row.
func (c *Cache[V]) denied(ctx context.Context, key string) bool {
	denied, err := c.onFilter(ctx, deniesScript, key).Bool()
	c.report(ctx, "asking the existence filter", err)
	return denied
}

// addToFilter adds the key of a row that may be new to the existence filter, without waiting for the syncer to do so.
func (c *Cache[V]) addToFilter(ctx context.Context, s *settings, key string) error {
	if !s.Filter {
		return nil
	}
	return c.onFilter(ctx, addScript, key).Err()
}

func (c *Cache[V]) onFilter(ctx context.Context, script *redis.Script, key string) *redis.Cmd {
	return script.Run(ctx, c.redis, []string{bloom.Key(c.options.StateID, c.options.Rule)}, bloom.AppendMember(nil, key))
}
