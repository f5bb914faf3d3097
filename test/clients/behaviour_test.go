//go:build clients

package clients_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestFillsAndWrites(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	for _, start := range frameworks {
		ours, stock := start(t, s, options{}), start(t, s, options{stock: true})
		each(t, []*app{ours}, func(t *testing.T, a *app) {
			for name, test := range map[string]func(*testing.T, *app){
				"the bytes are the stock backend's":  func(t *testing.T, a *app) { s.testBytes(t, a, stock) },
				"the policy's TTL and jitter hold":   s.testTTL,
				"other keys pass through":            s.testOtherKeys,
				"a write with no miss deletes":       s.testWriteWithNoMiss,
				"an ambiguous key is nobody's":       s.testAmbiguousKeys,
				"an eviction takes the lease":        s.testEvictions,
				"the second of two readers is quiet": s.testTwoReaders,
				"a failed load gives up its lease":   s.testFailedLoad,
				"a transaction stores nothing":       s.testTransactions,
			} {
				t.Run(name, func(t *testing.T) { test(t, a) })
			}
		})
	}
}

// filled reads a new key, and returns it once it is cached. Spring Data 4 puts in the background.
func (s *shop) filled(t *testing.T, a *app, action, kind string) key {
	k := s.newKey(t, kind)
	require.Equal(t, "0", a.do(t, action, k))
	testbed.Eventually(t, "/"+action+" has filled "+string(k), func() bool { return s.holds(k.inRedis()) })
	return k
}

func (s *shop) testBytes(t *testing.T, a, stock *app) {
	theirs := s.filled(t, stock, "get", "item")
	require.True(t, a.hits("get", theirs))
	for _, action := range a.reads {
		ours := s.filled(t, a, action, "item")
		require.Equal(t, s.redis.Get(ctx, theirs.inRedis()).Val(), s.redis.Get(ctx, ours.inRedis()).Val(), action)
		require.True(t, stock.hits("get", ours))
	}
}

func (s *shop) testTTL(t *testing.T, a *app) {
	var lives []time.Duration
	for i := range 12 {
		lives = append(lives, s.redis.TTL(ctx, s.filled(t, a, a.reads[i%len(a.reads)], "item").inRedis()).Val())
	}
	require.Greater(t, slices.Min(lives), 108*time.Minute-testbed.Patience)
	require.LessOrEqual(t, slices.Max(lives), 132*time.Minute)
	require.Greater(t, slices.Max(lives)-slices.Min(lives), 2*time.Minute)
}

func (s *shop) testOtherKeys(t *testing.T, a *app) {
	// The first has a rule without leases. The others only resemble the key of a rule with leases.
	for _, kind := range []string{"note", "item:x", "items"} {
		k := s.newKey(t, kind)
		finish := a.stall(t, "get", k, "transaction", "committed")
		require.False(t, s.holds(keyspace.Lease(k.inRedis())))
		finish()
		testbed.Eventually(t, "the key is filled", func() bool { return s.holds(k.inRedis()) })
		a.do(t, "put", k)
		testbed.Eventually(t, "the write is stored", func() bool { return a.do(t, "get", k) == "777" })
	}
}

func (s *shop) testWriteWithNoMiss(t *testing.T, a *app) {
	before, k := a.fills(t, "no_miss"), s.filled(t, a, "get", "item")
	a.do(t, "put", k)
	require.False(t, s.holds(k.inRedis()))
	require.Equal(t, before+1, a.fills(t, "no_miss"))
}

// tag:login:7 may be the key of the tag login:7, so its fill takes a lease. It may be somebody else's, so its write is kept.
func (s *shop) testAmbiguousKeys(t *testing.T, a *app) {
	ambiguous := s.newKey(t, "tag:login")
	finish := a.stall(t, "get", ambiguous)
	require.True(t, s.holds(keyspace.Lease(ambiguous.inRedis())))
	finish()
	require.InDelta(t, 5, s.redis.TTL(ctx, ambiguous.inRedis()).Val().Minutes(), 2, "it has its caller's TTL")
	a.do(t, "put", ambiguous)
	testbed.Eventually(t, "the write is stored", func() bool { return a.do(t, "get", ambiguous) == "777" })

	for action, want := range map[string]string{"added": "false", "heedless": "0"} {
		k := s.newKey(t, "tag:login")
		finish = a.stall(t, action, k)
		a.do(t, "put", k)
		testbed.Eventually(t, "the write is stored", func() bool { return s.holds(k.inRedis()) })
		require.Equal(t, want, finish())
		require.Equal(t, action == "added", s.holds(k.inRedis()), "/%s has not replaced the later value", action)
	}
}

func (s *shop) testEvictions(t *testing.T, a *app) {
	for _, eviction := range a.evictions {
		cached, loading := s.filled(t, a, "get", "item"), s.newKey(t, "item")
		finish := a.stall(t, "get", loading)
		a.do(t, eviction, loading)
		finish()
		require.False(t, s.holds(loading.inRedis()), eviction)
		a.do(t, eviction, cached)
		testbed.Eventually(t, "/"+eviction+" has removed the key", func() bool { return !s.holds(cached.inRedis()) })
		if strings.HasPrefix(eviction, "clear") {
			// Spring Data 4 clears in the background, and would remove the next test's keys.
			testbed.Eventually(t, "the cache is clear", func() bool { return len(s.redis.Keys(ctx, keyPrefix+"*").Val()) == 0 })
		}
	}
}

func (s *shop) testTwoReaders(t *testing.T, a *app) {
	k := s.newKey(t, "item")
	finish := a.stall(t, "get", k)
	require.Equal(t, "0", a.do(t, "get", k), "the second does not wait")
	require.False(t, s.holds(k.inRedis()))
	finish()
	require.True(t, s.holds(k.inRedis()), "the second has left the first its lease")
}

func (s *shop) testFailedLoad(t *testing.T, a *app) {
	for _, action := range a.reads {
		if slices.Contains(a.openEnded, action) {
			continue
		}
		k := s.newKey(t, "item")
		_, err := a.read(action, k, func() error { return errors.New("failed") })
		require.Error(t, err)
		testbed.Eventually(t, "/"+action+" has given up its lease", func() bool { return !s.holds(keyspace.Lease(k.inRedis())) })
		a.do(t, action, k)
		require.True(t, s.holds(k.inRedis()), action)
	}
}

func (s *shop) testTransactions(t *testing.T, a *app) {
	for _, action := range []string{"get", a.reads[1]} {
		for _, kind := range []string{"repeatable", "committed", "rollback"} {
			before, k := a.fills(t, "in_transaction"), s.newKey(t, "item")
			a.do(t, action, k, "transaction", kind)
			require.False(t, s.holds(k.inRedis()) || s.holds(keyspace.Lease(k.inRedis())), "/%s in %s", action, kind)
			require.Equal(t, before+1, a.fills(t, "in_transaction"))
		}
	}
	require.Contains(t, a.logs(), "inside a transaction")
}

func TestFillAfterCommit(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	apps := startAll(t, s, options{fillAfterCommit: true}, spring(boot3, "jedis"), nativeDjangos[0], redisDjangos[1])
	apps = append(apps, spring(boot4, "lettuce")(t, s, options{fillAfterCommit: true, springCache: "own"}))
	each(t, apps, func(t *testing.T, a *app) {
		for _, action := range []string{"get", a.reads[1]} {
			stored := map[string]bool{"committed": true, "rollback": false, "savepoint": false}
			if a.prefix == "" { // Django has one isolation level for a connection
				stored["repeatable"] = false
			}
			for kind, want := range stored {
				k := s.newKey(t, "item")
				a.do(t, action, k, "transaction", kind)
				require.Equal(t, want, s.holds(k.inRedis()), "/%s in %s", action, kind)
			}
			k := s.newKey(t, "item")
			finish := a.stall(t, action, k, "transaction", "committed")
			s.raiseAll(t)
			s.unstale.AwaitSettled(t, s.mysql)
			finish()
			require.False(t, s.holds(k.inRedis()), "a slow reader in /%s", action)
		}
	})
}

// A thread that only looked may write the key hours later. That write is no fill, and must not leave the old value.
func TestAWriteLongAfterAMissDeletes(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	const life = 100 * time.Millisecond
	each(t, startAll(t, s, options{leaseTTL: life}, spring(boot3, "jedis"), nativeDjangos[1]), func(t *testing.T, a *app) {
		k := s.newKey(t, "item")
		finish := a.stall(t, "by_hand", k)
		time.Sleep(life) // the client goes by its own clock
		require.NoError(t, s.redis.Set(ctx, k.inRedis(), "old", 0).Err())
		finish()
		require.False(t, s.holds(k.inRedis()))
	})
}
