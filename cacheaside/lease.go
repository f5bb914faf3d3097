package cacheaside

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/wait"
)

// absent is stored in a lease in place of a token, to say that the row does not exist. It is kept in the lease and not in the
// key, so that readers without this package see a plain miss. Whatever invalidates the key clears it.
const absent = "absent"

// cleanupTimeout bounds the steps that must be tried although the caller has given up.
const cleanupTimeout = 5 * time.Second

// The first key of these scripts is the lease and the second its key. The first argument is the token.
var (
	// claimScript takes a second look at the key, and then the lease if that is free. A value counts as missing when it has
	// less than ARGV[3] milliseconds left and nobody is loading it. A script that is sent twice finds its own token.
	claimScript = redis.NewScript(`
local holder, value = redis.call('GET', KEYS[1]), redis.call('GET', KEYS[2])
if value and holder ~= ARGV[1] then
  local left = redis.call('PTTL', KEYS[2])
  if holder or left < 0 or left >= tonumber(ARGV[3]) then return {'value', value} end
end
if not holder then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return {'lease', holder or ARGV[1]}`)

	storeScript = redis.NewScript(ifHeld + `
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
return redis.call('DEL', KEYS[1])`)

	// storeAbsentScript removes the value that a refresh ahead was to replace.
	storeAbsentScript = redis.NewScript(ifHeld + `
redis.call('UNLINK', KEYS[1], KEYS[2])
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], '` + absent + `', 'PX', ARGV[2]) end
return 1`)

	renewScript   = redis.NewScript(ifHeld + `return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)
	releaseScript = redis.NewScript(ifHeld + `return redis.call('DEL', KEYS[1])`)
)

const ifHeld = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end\n"

// lease is one attempt to hold the right to write a key. Its token is never used again.
type lease struct {
	redis            redis.UniversalClient
	name, key, token string
	ttl              time.Duration
}

func (c *Cache[V]) newLease(key string) lease {
	return lease{redis: c.redis, name: keyspace.Lease(key), key: key, token: rand.Text(), ttl: c.options.LeaseTTL}
}

// claim returns the key's value, or else what the lease holds: this token, another, or absent.
func (l lease) claim(ctx context.Context, ahead time.Duration) (text string, isValue bool, err error) {
	reply, err := claimScript.Run(ctx, l.redis, []string{l.name, l.key}, l.token, l.ttl.Milliseconds(), ahead.Milliseconds()).StringSlice()
	if err != nil {
		return "", false, err
	}
	return reply[1], reply[0] == "value", nil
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
