package cacheaside

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/contract/lua"
	"github.com/unstale/unstale/internal/wait"
)

// absent is stored in a lease in place of a token, to say that the row does not exist. It is kept in the lease and not in the
// key, so that readers without this package see a plain miss. Whatever invalidates the key clears it.
const absent = "absent"

// cleanupTimeout bounds the steps that must be tried although the caller has given up.
const cleanupTimeout = 5 * time.Second

var (
	claimScript       = redis.NewScript(lua.Claim)
	storeScript       = redis.NewScript(lua.Store)
	storeAbsentScript = redis.NewScript(lua.StoreAbsent)
	renewScript       = redis.NewScript(lua.Renew)
	releaseScript     = redis.NewScript(lua.Release)
)

// What claimScript can find.
const (
	foundValue     = "value"
	foundExpiring  = "expiring"
	foundNothing   = "miss"
	foundUntrusted = "untrusted"
)

// lease is one attempt to hold the right to write a key. Its token is never used again.
type lease struct {
	redis            redis.UniversalClient
	name, key, token string
	ttl              time.Duration
}

func (c *Cache[V]) newLease(key string) lease {
	return lease{redis: c.redis, name: keyspace.Lease(key), key: key, token: rand.Text(), ttl: c.options.LeaseTTL}
}

// claim runs claimScript. The text is the key's value, or else what the lease holds: this token, another, or absent. A lease with no
// token only looks. A key that the bound does not trust gives ErrNotFresh.
func (l lease) claim(ctx context.Context, ahead time.Duration, bound []any) (found, text string, err error) {
	arguments := append([]any{l.token, l.ttl.Milliseconds(), ahead.Milliseconds(), 0}, bound...)
	reply, err := claimScript.Run(ctx, l.redis, []string{l.name, l.key}, arguments...).StringSlice()
	switch {
	case err != nil:
		return "", "", err
	case reply[0] == foundUntrusted:
		return "", "", fmt.Errorf("%w: %s", ErrNotFresh, reply[1])
	}
	return reply[0], reply[1], nil
}

// seize takes the lease from whoever has it.
func (l lease) seize(ctx context.Context) error {
	return l.redis.Set(ctx, l.name, l.token, l.ttl).Err()
}

// during keeps the lease from expiring while work runs. It never brings back one that is gone.
func (l lease) during(ctx context.Context, work func()) {
	ctx, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer stop()
	renewer.Go(func() {
		for wait.Sleep(ctx, l.ttl/3) {
			// A failure only lets the lease lapse, and then nothing is stored.
			renewScript.Run(ctx, l.redis, []string{l.name}, l.token, l.ttl.Milliseconds())
		}
	})
	work()
}

func (l lease) store(ctx context.Context, data string, millis int64) (stored bool, err error) {
	return storeScript.Run(ctx, l.redis, []string{l.name, l.key}, l.token, data, millis).Bool()
}

func (l lease) storeAbsent(ctx context.Context, millis int64) error {
	return storeAbsentScript.Run(ctx, l.redis, []string{l.name, l.key}, l.token, millis).Err()
}

// release spares others the wait for the lease to expire, which is all that a failure costs.
func (l lease) release(ctx context.Context) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	releaseScript.Run(ctx, l.redis, []string{l.name}, l.token)
}

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
