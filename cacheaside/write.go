package cacheaside

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
)

// Update calls write, which commits a change to the key's row, and then invalidates the key. It does so after a failed
// write too, since a commit can succeed and its answer be lost. The error is write's, or else that of Invalidate.
func (c *Cache[V]) Update(ctx context.Context, key string, write func(context.Context) error) error {
	if err := write(ctx); err != nil {
		return c.abandon(ctx, key, err)
	}
	return c.Invalidate(ctx, key)
}

// WriteThrough is Update for a write that returns the row as it committed it, which then replaces the cached value. If
// another write or an invalidation crossed this one, the order of the two is unknown, and the key is deleted instead.
func (c *Cache[V]) WriteThrough(ctx context.Context, key string, write func(context.Context) (V, error)) error {
	l := c.newLease(key)
	if err := l.seize(ctx); err != nil {
		// The request may yet arrive, after the write, so a lease found later would prove nothing.
		c.report(ctx, "taking a lease", err)
		return c.Update(ctx, key, func(ctx context.Context) error {
			_, err := write(ctx)
			return err
		})
	}
	var value V
	var err error
	l.during(ctx, func() { value, err = write(ctx) })
	if err != nil {
		return c.abandon(ctx, key, err)
	}
	return c.afterCommit(ctx, key, func(ctx context.Context, s *settings) (stored bool) {
		data, err := c.encode(value)
		if err == nil {
			stored, err = l.store(ctx, data, s.jittered(s.ttl))
		}
		c.report(ctx, "storing a value", err)
		return stored
	})
}

// Invalidate removes the key, its lease and its copies. Call it after the commit; it goes on although ctx has ended. If it
// fails, it hands the key to the policy's retry queue, and the error, which wraps ErrNotInvalidated, says whether that worked.
func (c *Cache[V]) Invalidate(ctx context.Context, key string) error {
	return c.afterCommit(ctx, key, func(context.Context, *settings) bool { return false })
}

// abandon keeps ErrNotInvalidated out of the error of a failed write, since that error would say that the write is done.
func (c *Cache[V]) abandon(ctx context.Context, key string, failure error) error {
	c.report(context.WithoutCancel(ctx), "after a failed write", c.Invalidate(ctx, key))
	return failure
}

// afterCommit brings Redis in line with a commit: it removes the key's copies, and the key too unless replace has written it.
func (c *Cache[V]) afterCommit(ctx context.Context, key string, replace func(context.Context, *settings) bool) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	// A writer asks every time, so that it knows of every copy that a reader may be using.
	s, err := c.currentSettings(ctx)
	c.report(ctx, "reading the policy's settings", err)
	names := s.copies(key)
	if !replace(ctx, s) {
		names = append(names, key)
	}
	if err := errors.Join(c.addToFilter(ctx, s, key), c.remove(ctx, names)); err != nil {
		return c.enqueue(ctx, s, key, err)
	}
	return nil
}

func (c *Cache[V]) remove(ctx context.Context, names []string) error {
	pipe := c.redis.Pipeline()
	for _, name := range names {
		pipe.Unlink(ctx, keyspace.Lease(name), name)
	}
	if _, err := pipe.Exec(ctx); !redis.IsTryAgainError(err) {
		return err
	}
	// Redis refuses multi-key commands while their slot is being moved. The lease goes first, or a reader could
	// store between the two.
	for _, name := range names {
		for _, one := range []string{keyspace.Lease(name), name} {
			if err := c.redis.Unlink(ctx, one).Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cache[V]) enqueue(ctx context.Context, s *settings, key string, cause error) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	var err error
	switch {
	case c.options.Enqueue != nil:
		err = c.options.Enqueue(ctx, key)
	case c.options.StateID == "":
		err = errors.New("set StateID and Rule to have one")
	case s.queueElsewhere:
		err = errors.New("it is not in this Redis; set Enqueue to reach it")
	default:
		err = faileddelete.Publish(ctx, c.redis, c.options.StateID, key)
	}
	if err != nil {
		return fmt.Errorf("%w (%w), nor handed to the retry queue: %w", ErrNotInvalidated, cause, err)
	}
	return fmt.Errorf("%w (%w), and waits in the retry queue", ErrNotInvalidated, cause)
}
