// Package cacheaside reads and writes through Redis without leaving a stale value in it.
//
// A reader that misses takes a lease, loads the value, and stores it only if no invalidation has removed the lease
// meanwhile. So a Get that begins after a write has returned nil sees that write or a later one, however slow other
// readers are. This needs loaders that read the primary database, outside any older transaction, and a Redis that does not
// roll back. With unstale beside it, and leases set on the rule, writes that bypass this package count too, from the moment
// that the syncer has handled them.
//
// Values are stored as the application's own bytes, so the cache can be shared with readers that know nothing of leases.
package cacheaside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
)

var (
	// ErrNotFound is what a loader returns, or wraps, for a row that does not exist. Get then returns it too.
	ErrNotFound = errors.New("cacheaside: not found")
	// ErrNotInvalidated says that Redis may still hold the old value. The write itself is done and must not be repeated.
	ErrNotInvalidated = errors.New("cacheaside: the key was not invalidated")
	// ErrNotFresh tells OnError that MaxStaleness has sent a read to its loader. Get never returns it.
	ErrNotFresh = errors.New("the cache is not trusted")
)

// Options configure a Cache. The zero value works.
type Options struct {
	// StateID and Rule point the cache at the rule of a policy that covers its keys. The cache then takes the policy's ttl,
	// the rule's copies and filter, and the retry queue. A policy's state ID is "<namespace>.<name>" unless it sets another.
	StateID, Rule string

	// TTL is how long a value is kept, unless the policy has a ttl. The default is 10 minutes.
	TTL time.Duration
	// JitterPercent spreads each TTL evenly by that much either way. The default is 10, the most 99; negative means none.
	JitterPercent int
	// NotFoundTTL is how long ErrNotFound is remembered. The default is 5 seconds; negative means not at all.
	NotFoundTTL time.Duration
	// RefreshAhead, if set, makes one reader load a value anew when it has less than this left to live. The other readers
	// go on getting the cached one.
	RefreshAhead time.Duration
	// LeaseTTL is how long a reader that dies holds up others. A living reader renews its lease, and others wait for it
	// five times as long before they load for themselves. The default is 2 seconds, the least 10 milliseconds.
	LeaseTTL time.Duration
	// MaxUncachedLoads bounds the loads that run at once without a lease, as all do while Redis is away. The default is 16.
	MaxUncachedLoads int
	// MaxStaleness, if set, makes Get load without the cache while unstale cannot show that it has handled every change older than
	// this, as when it is dead, frozen or sweeping. It needs StateID, and leases on the Rule. The least is 1 second.
	MaxStaleness time.Duration

	// Marshal and Unmarshal turn values into bytes and back. By default a string or a []byte is stored as it is, and
	// anything else as JSON.
	Marshal   func(value any) ([]byte, error)
	Unmarshal func(data []byte, pointer any) error

	// Enqueue publishes a key whose delete failed. Set it where the policy's retry queue is not in the target Redis.
	Enqueue func(ctx context.Context, key string) error
	// OnError hears of the failures that the cache works around instead of returning them. It may be called concurrently.
	OnError func(error)
}

// Cache holds values of one type. It is safe for concurrent use, and needs no closing.
type Cache[V any] struct {
	redis    redis.UniversalClient
	options  Options
	uncached *semaphore.Weighted
	known    atomic.Pointer[settings]
	// fills holds a *fill for the token of each lease that a reader in this process is taking, or has.
	fills sync.Map
	// watches lets one goroutine poll another process's lease for all the readers here that wait on it.
	watches singleflight.Group
}

// New returns a cache in a standalone Redis, one behind Sentinel, or a cluster. The client must read from masters, and its
// timeouts decide how soon a Redis that is away is given up on. New fails only for bad options.
func New[V any](client redis.UniversalClient, options Options) (*Cache[V], error) {
	options.TTL = cmp.Or(options.TTL, 10*time.Minute)
	options.JitterPercent = max(cmp.Or(options.JitterPercent, 10), 0)
	options.NotFoundTTL = cmp.Or(options.NotFoundTTL, 5*time.Second)
	options.LeaseTTL = cmp.Or(options.LeaseTTL, 2*time.Second)
	options.MaxUncachedLoads = cmp.Or(options.MaxUncachedLoads, 16)
	if err := options.check(); err != nil {
		return nil, fmt.Errorf("cacheaside: %w", err)
	}
	if options.Marshal == nil {
		options.Marshal, options.Unmarshal = defaultCodec[V]()
	}
	return &Cache[V]{redis: client, options: options, uncached: semaphore.NewWeighted(int64(options.MaxUncachedLoads))}, nil
}

func (o *Options) check() error {
	switch {
	case (o.StateID == "") != (o.Rule == ""):
		return errors.New("set both StateID and Rule, or neither")
	case (o.Marshal == nil) != (o.Unmarshal == nil):
		return errors.New("set both Marshal and Unmarshal, or neither")
	case o.TTL < time.Millisecond:
		return fmt.Errorf("TTL is %s; it must be at least 1ms", o.TTL)
	case o.JitterPercent > 99:
		return fmt.Errorf("JitterPercent is %d; it must be at most 99", o.JitterPercent)
	case o.RefreshAhead < 0:
		return fmt.Errorf("RefreshAhead is %s; it must not be negative", o.RefreshAhead)
	case o.LeaseTTL < 10*time.Millisecond:
		return fmt.Errorf("LeaseTTL is %s; it must be at least 10ms", o.LeaseTTL)
	case o.MaxStaleness != 0 && o.MaxStaleness < time.Second:
		return fmt.Errorf("MaxStaleness is %s; it must be at least 1s, or 0 for no bound", o.MaxStaleness)
	case o.MaxStaleness != 0 && o.StateID == "":
		return errors.New("MaxStaleness needs a policy; set StateID and Rule")
	case o.MaxUncachedLoads < 1:
		return fmt.Errorf("MaxUncachedLoads is %d; it must be at least 1", o.MaxUncachedLoads)
	}
	return nil
}

// report passes on a failure that is worked around, unless the caller's giving up was its cause.
func (c *Cache[V]) report(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil && c.options.OnError != nil {
		c.options.OnError(fmt.Errorf("cacheaside: %s: %w", doing, err))
	}
}
