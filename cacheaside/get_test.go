package cacheaside_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestAFillFromBeforeAnInvalidationIsNeitherStoredNorShared(t *testing.T) {
	for _, kind := range testbed.RedisKinds {
		t.Run(string(kind), func(t *testing.T) {
			client := testbed.StartRedisKind(t, kind).Client
			cache := newCache(t, client, cacheaside.Options{LeaseTTL: time.Hour})
			finish := stall(t, cache, "k", "old")
			require.NoError(t, newCache(t, client, cacheaside.Options{}).Invalidate(ctx, "k"))
			require.Equal(t, "new", get(t, cache, "k", "new"))
			require.Equal(t, "old", finish())
			require.Equal(t, "new", client.Get(ctx, "k").Val(), "the value is the application's own bytes")
			require.Equal(t, []string{"k"}, client.Keys(ctx, "*").Val())
		})
	}
}

func TestAHitIsOneRoundTrip(t *testing.T) {
	client := testbed.StartRedis(t).Client
	counter := countTrips(client)
	for _, options := range []cacheaside.Options{{}, {RefreshAhead: time.Second}} {
		cache := newCache(t, client, options)
		get(t, cache, "k", "cached")
		counter.Store(0)
		require.Equal(t, "cached", get(t, cache, "k", "loaded"))
		require.EqualValues(t, 1, counter.Load())
	}
}

func TestNotFoundIsRememberedOutsideTheKey(t *testing.T) {
	client := testbed.StartRedis(t).Client
	cache := newCache(t, client, cacheaside.Options{NotFoundTTL: time.Hour})
	for _, load := range []loader{failing(fmt.Errorf("row 7: %w", cacheaside.ErrNotFound)), returning("unasked")} {
		_, err := cache.Get(ctx, "k", load)
		require.ErrorIs(t, err, cacheaside.ErrNotFound)
	}
	require.ErrorIs(t, client.Get(ctx, "k").Err(), redis.Nil)
	require.InDelta(t, time.Hour, client.PTTL(ctx, keyspace.Lease("k")).Val(), float64(8*time.Minute))
	require.NoError(t, cache.Invalidate(ctx, "k"))
	require.Empty(t, get(t, cache, "k", ""), "an empty value is a value")
	require.Empty(t, get(t, cache, "k", "unasked"))
}

func TestNotFoundIsForgottenWhereNothingWouldClearIt(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "SET", contract.SettingsKey("shop"), `{"format":1,"rules":{"item":{}}}`)
	for _, options := range []cacheaside.Options{{StateID: "shop", Rule: "item"}, {NotFoundTTL: -1}} {
		cache := newCache(t, server.Client, options)
		_, err := cache.Get(ctx, "k", failing(cacheaside.ErrNotFound))
		require.ErrorIs(t, err, cacheaside.ErrNotFound)
		require.Equal(t, "inserted", get(t, cache, "k", "inserted"))
		server.Do(t, "DEL", "k")
	}
}

func TestALoaderThatFailsGivesUpItsLease(t *testing.T) {
	client := testbed.StartRedis(t).Client
	cache := newCache(t, client, cacheaside.Options{LeaseTTL: time.Hour})
	failure := errors.New("no database")
	_, err := cache.Get(ctx, "a", failing(failure))
	require.ErrorIs(t, err, failure)
	require.Panics(t, func() { _, _ = cache.Get(ctx, "b", func(context.Context) (string, error) { panic("bug") }) })
	require.Empty(t, client.Keys(ctx, "*").Val())
}

func TestAWaiterOutlivesTheReaderThatItWaitsFor(t *testing.T) {
	client := testbed.StartRedis(t).Client
	cache, counter := newCache(t, client, cacheaside.Options{LeaseTTL: time.Hour}), countTrips(client)
	leaving, leave := context.WithCancel(ctx)
	var waiter sync.WaitGroup
	_, err := cache.Get(leaving, "k", func(ctx context.Context) (string, error) {
		counter.Store(0)
		waiter.Go(func() {
			value, err := cache.Get(t.Context(), "k", returning("mine"))
			assert.NoError(t, err)
			assert.Equal(t, "mine", value)
		})
		testbed.Eventually(t, "the waiter has seen the lease", func() bool { return counter.Load() >= 2 })
		leave()
		return "", ctx.Err()
	})
	require.ErrorIs(t, err, context.Canceled)
	waiter.Wait()
}

func TestADeadOrStuckHolderBlocksNobodyForLong(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "SET", keyspace.Lease("dead"), "token", "PX", 100)
	require.Equal(t, "v", get(t, newCache(t, server.Client, cacheaside.Options{}), "dead", "v"))
	require.Equal(t, "v", server.Client.Get(ctx, "dead").Val())

	server.Do(t, "SET", keyspace.Lease("stuck"), "token")
	require.Equal(t, "v", get(t, newCache(t, server.Client, cacheaside.Options{LeaseTTL: 20 * time.Millisecond}), "stuck", "v"))
	require.Zero(t, server.Client.Exists(ctx, "stuck").Val())
}

func TestASlowLoadRenewsItsLease(t *testing.T) {
	server := testbed.StartRedis(t)
	finish := stall(t, newCache(t, server.Client, cacheaside.Options{LeaseTTL: 3 * time.Second}), "k", "v")
	expiry := func() time.Duration { return server.Client.PExpireTime(ctx, keyspace.Lease("k")).Val() }
	first := expiry()
	testbed.Eventually(t, "the lease is renewed", func() bool { return expiry() > first })
	require.Equal(t, "v", finish())
}

func TestKeysWrittenTogetherExpireSpreadOverThePolicysRange(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "SET", contract.SettingsKey("shop"), `{"format":1,"ttl":{"baseMillis":360000000,"jitterPercent":20},"rules":{"item":{}}}`)
	cache := newCache(t, server.Client, cacheaside.Options{StateID: "shop", Rule: "item", TTL: time.Minute, LeaseTTL: time.Minute})
	var fills errgroup.Group
	fills.SetLimit(16)
	pipe, ttls := server.Client.Pipeline(), make([]*redis.DurationCmd, 10_000)
	for i := range ttls {
		ttls[i] = pipe.PTTL(ctx, strconv.Itoa(i))
		fills.Go(func() error {
			_, err := cache.Get(ctx, strconv.Itoa(i), returning("v"))
			return err
		})
	}
	require.NoError(t, fills.Wait())
	_, err := pipe.Exec(ctx)
	require.NoError(t, err)
	var tenths [10]int
	for _, ttl := range ttls {
		require.InDelta(t, 100, ttl.Val().Hours(), 20.1)
		tenths[int(ttl.Val().Hours()-80)/4]++
	}
	for _, keys := range tenths {
		require.InDelta(t, 1000, keys, 200, "%v", tenths)
	}
}

func TestRefreshAheadKeepsAHotKeyPresent(t *testing.T) {
	server := testbed.StartRedis(t)
	cache := newCache(t, server.Client, cacheaside.Options{TTL: 10 * time.Hour, RefreshAhead: time.Hour, LeaseTTL: time.Hour})
	server.Do(t, "SET", "k", "aged", "EX", 1800)
	value, err := cache.Get(ctx, "k", failing(errors.New("no database")))
	require.NoError(t, err)
	require.Equal(t, "aged", value)

	finish := stall(t, cache, "k", "renewed")
	require.Equal(t, "aged", get(t, cache, "k", "unasked"))
	require.Equal(t, "renewed", finish())
	require.Equal(t, "renewed", get(t, cache, "k", "unasked"))

	server.Do(t, "EXPIRE", "k", 1800)
	_, err = cache.Get(ctx, "k", failing(cacheaside.ErrNotFound))
	require.ErrorIs(t, err, cacheaside.ErrNotFound)
	require.Zero(t, server.Client.Exists(ctx, "k").Val())
}

func TestWithoutRedisLoadsAreBounded(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Kill(t)
	var reported, running atomic.Int64
	cache := newCache(t, impatientClient(t, server.Address), cacheaside.Options{MaxUncachedLoads: 3, OnError: func(error) { reported.Add(1) }})
	resume := make(chan struct{})
	var readers errgroup.Group
	for i := range 20 {
		readers.Go(func() error {
			_, err := cache.Get(ctx, strconv.Itoa(i), func(context.Context) (string, error) {
				defer running.Add(-1)
				assert.LessOrEqual(t, running.Add(1), int64(3))
				<-resume
				return "v", nil
			})
			return err
		})
	}
	testbed.Eventually(t, "all have given up on Redis", func() bool { return reported.Load() == 20 && running.Load() >= 3 })
	close(resume)
	require.NoError(t, readers.Wait())
}

func TestCopiesSpreadOverAClusterAndGoTogether(t *testing.T) {
	cluster := testbed.StartCluster(t, 3, 0)
	require.NoError(t, cluster.Client.Set(ctx, contract.SettingsKey("shop"), `{"format":1,"rules":{"item":{"leases":true,"copies":4}}}`, 0).Err())
	cache := newCache(t, cluster.Client, cacheaside.Options{StateID: "shop", Rule: "item", LeaseTTL: time.Minute, OnError: func(err error) { t.Error(err) }})
	requireEverywhere := func(key, want, row string) {
		for range 150 {
			require.Equal(t, want, get(t, cache, key, row))
		}
	}
	for _, key := range []string{"hot", "a{tag}b", "odd}{"} {
		requireEverywhere(key, "1", "1")
		requireEverywhere(key, "1", "unasked")
		require.NoError(t, cache.Invalidate(ctx, key))
		requireEverywhere(key, "2", "2")
		require.NoError(t, cache.WriteThrough(ctx, key, returning("3")))
		requireEverywhere(key, "3", "3")
	}
	for _, master := range cluster.Masters() {
		require.NotEmpty(t, master.Client.Keys(ctx, "*hot").Val())
	}

	// Half-way through a move, a slot refuses commands for a key and its lease together.
	from, slot := cluster.MasterOf(t, "hot"), cluster.Slot(t, "hot")
	to := slices.DeleteFunc(cluster.Masters(), func(master *testbed.Redis) bool { return master == from })[0]
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do(t, "CLUSTER", "MYID"))
	require.NoError(t, cache.Invalidate(ctx, "hot"))
	require.ErrorIs(t, cluster.Client.Get(ctx, "hot").Err(), redis.Nil)
}

func TestAWrongPolicyIsReportedAndReadsGoOn(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "MSET", contract.SettingsKey("shop"), `{"format":1,"rules":{"other":{}}}`, contract.SettingsKey("later"), `{"format":2}`)
	for stateID, complaint := range map[string]string{"shop": `no rule "item"`, "later": "format 2", "shpo": "check StateID"} {
		var reported error
		cache := newCache(t, server.Client, cacheaside.Options{StateID: stateID, Rule: "item", OnError: func(err error) { reported = err }})
		require.Equal(t, "v", get(t, cache, "k", "v"))
		require.ErrorContains(t, reported, complaint)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for name, options := range map[string]cacheaside.Options{
		"Rule": {StateID: "shop"}, "TTL": {TTL: 600}, "JitterPercent": {JitterPercent: 100}, "RefreshAhead": {RefreshAhead: -1},
		"LeaseTTL": {LeaseTTL: 2}, "MaxUncachedLoads": {MaxUncachedLoads: -1}, "Unmarshal": {Marshal: func(any) ([]byte, error) { return nil, nil }},
		"MaxStaleness is 2ns": {StateID: "shop", Rule: "item", MaxStaleness: 2}, "MaxStaleness needs a policy": {MaxStaleness: time.Second},
	} {
		_, err := cacheaside.New[int](nil, options)
		require.ErrorContains(t, err, name)
	}
}
