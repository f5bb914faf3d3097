package cacheaside

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxWaitInLeases is how many times LeaseTTL a reader waits for others, in all.
	maxWaitInLeases = 5
	firstPoll       = 2 * time.Millisecond
	lastPoll        = 50 * time.Millisecond
)

// Get returns the key's value. On a miss one reader among all processes calls load, on the calling goroutine, and the
// others wait for that. A failure of Redis is no error: the value is then loaded and not stored.
func (c *Cache[V]) Get(ctx context.Context, key string, load func(context.Context) (V, error)) (V, error) {
	return c.get(ctx, c.recentSettings(ctx), key, load)
}

func (c *Cache[V]) get(ctx context.Context, s *settings, key string, load func(context.Context) (V, error)) (V, error) {
	r := read[V]{Cache: c, settings: s, name: s.anyCopy(key), load: load}
	data, expiring, err := r.look(ctx)
	switch {
	case expiring:
		data, err = r.refresh(ctx, data)
	case errors.Is(err, redis.Nil) && s.Filter && c.filterKeepsBound() && c.denied(ctx, key):
		err = ErrNotFound
	case errors.Is(err, redis.Nil):
		data, err = r.miss(ctx)
	case err != nil:
		c.report(ctx, "reading a key", err)
		data, err = r.loadUncached(ctx)
	}
	if err != nil {
		var none V
		return none, err
	}
	return c.decode(data)
}

// read is one call of Get.
type read[V any] struct {
	*Cache[V]

	settings *settings
	// name is the key, or the copy of it that this call uses.
	name string
	load func(context.Context) (V, error)
}

// fill is a load under a lease. A reader shares its outcome only after seeing that lease in Redis: joining by key alone
// could hand it a value from before an invalidation.
type fill struct {
	done chan struct{}
	// shared is false if the loader panicked or its caller gave up, which says nothing to other readers.
	shared bool
	data   string
	err    error
}

// ahead is RefreshAhead, capped at half of the shortest jittered TTL, since the policy may set a TTL shorter
// than the option expects.
func (r *read[V]) ahead() time.Duration {
	return min(r.options.RefreshAhead, r.settings.ttl/200*time.Duration(100-r.settings.jitterPercent))
}

// look is the one round trip of a hit.
func (r *read[V]) look(ctx context.Context) (data string, expiring bool, err error) {
	if r.options.MaxStaleness > 0 {
		return r.lookIfFresh(ctx)
	}
	if r.options.RefreshAhead == 0 {
		data, err = r.redis.Get(ctx, r.name).Result()
		return data, false, err
	}
	pipe := r.redis.Pipeline()
	value, left := pipe.Get(ctx, r.name), pipe.PTTL(ctx, r.name)
	if _, err := pipe.Exec(ctx); err != nil {
		return "", false, err
	}
	return value.Val(), left.Val() > 0 && left.Val() < r.ahead(), nil
}

// refresh falls back on the cached value, which is still good.
func (r *read[V]) refresh(ctx context.Context, cached string) (string, error) {
	data, holder, err := r.attempt(ctx, r.ahead())
	if holder == "" && (err == nil || errors.Is(err, ErrNotFound)) {
		return data, err
	}
	r.report(ctx, "refreshing ahead", err)
	return cached, nil
}

func (r *read[V]) miss(ctx context.Context) (string, error) {
	waiting, cancel := context.WithTimeout(ctx, maxWaitInLeases*r.options.LeaseTTL)
	defer cancel()
	for waiting.Err() == nil {
		data, holder, err := r.attempt(ctx, 0)
		if holder == "" {
			return data, err
		}
		if holder == unknownHolder {
			break
		}
		if f := r.await(waiting, holder); f != nil {
			return f.data, f.err
		}
	}
	return r.loadUncached(ctx)
}

// unknownHolder stands for a token when Redis gave no answer.
const unknownHolder = "?"

// attempt returns the outcome of the read, or else the token of the reader who has the lease.
func (r *read[V]) attempt(ctx context.Context, ahead time.Duration) (data, holder string, err error) {
	// The fill is listed first, since another goroutine may see the token in Redis before this one gets its reply.
	l, f := r.newLease(r.name), &fill{done: make(chan struct{})}
	r.fills.Store(l.token, f)
	defer r.fills.Delete(l.token)
	defer close(f.done)

	found, text, err := l.claim(ctx, ahead, r.bound())
	switch {
	case err != nil:
		r.report(ctx, "taking a lease", err)
		return "", unknownHolder, nil
	case found == foundValue:
		return text, "", nil
	case text == absent:
		return "", "", ErrNotFound
	case text != l.token:
		return "", text, nil
	}
	f.data, f.err = r.loadUnder(ctx, l)
	f.shared = f.err == nil || ctx.Err() == nil
	return f.data, "", f.err
}

func (r *read[V]) loadUnder(ctx context.Context, l lease) (data string, err error) {
	spent := false
	defer func() {
		if !spent {
			l.release(ctx)
		}
	}()
	l.during(ctx, func() { data, err = r.loadEncoded(ctx) })
	var failure error
	switch {
	case err == nil:
		_, failure = l.store(ctx, data, r.settings.jittered(r.settings.ttl))
	case errors.Is(err, ErrNotFound):
		failure = l.storeAbsent(ctx, r.absentMillis())
	default:
		return "", err
	}
	spent = failure == nil
	r.report(ctx, "storing a value", failure)
	return data, err
}

// absentMillis is 0 under a rule without leases, where the syncer would not clear a cached "not found" when the row is inserted.
func (r *read[V]) absentMillis() int64 {
	if r.options.NotFoundTTL < 0 || !r.settings.Leases {
		return 0
	}
	return r.settings.jittered(r.options.NotFoundTTL)
}

// await waits for the end of another reader's lease. It returns that reader's fill if it can be shared.
func (r *read[V]) await(ctx context.Context, token string) *fill {
	if listed, ok := r.fills.Load(token); ok {
		f := listed.(*fill)
		select {
		case <-f.done:
			if f.shared {
				return f
			}
		case <-ctx.Done():
		}
		return nil
	}
	// The watch ends with the first waiter's context at the latest. The others then look again and begin another.
	client, name := r.redis, keyspace.Lease(r.name)
	ended := r.watches.DoChan(token, func() (any, error) {
		for pause := firstPoll; wait.Sleep(ctx, pause) && client.Get(ctx, name).Val() == token; {
			pause = min(2*pause, lastPoll)
		}
		return nil, nil
	})
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}

// turnIn marks the context of a loader that counts towards one cache's MaxUncachedLoads.
type turnIn struct{ uncached *semaphore.Weighted }

func (r *read[V]) loadUncached(ctx context.Context) (string, error) {
	// A Get within a loader shares that loader's turn. With all turns taken by loaders that wait, none would end.
	if turn := (turnIn{r.uncached}); ctx.Value(turn) == nil {
		if err := r.uncached.Acquire(ctx, 1); err != nil {
			return "", err
		}
		defer r.uncached.Release(1)
		ctx = context.WithValue(ctx, turn, true)
	}
	return r.loadEncoded(ctx)
}

// loadEncoded sends every value through the codec, so that a miss returns just what a hit would.
func (r *read[V]) loadEncoded(ctx context.Context) (string, error) {
	value, err := r.load(ctx)
	if err != nil {
		return "", err
	}
	return r.encode(value)
}
