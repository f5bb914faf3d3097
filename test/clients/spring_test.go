//go:build clients

package clients_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/test/testbed"
)

func TestWithSyncOneReaderInAllProcessesLoads(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, withoutBackstop)
	apps := startAll(t, s, options{digits: true}, spring(boot3, "lettuce"), spring(boot4, "lettuce"))
	for _, action := range []string{"sync", "future", "mono"} {
		k := s.newKey(t, "item")
		finish := apps[0].stall(t, action, k)
		commands := watch(t, s, k)
		var loads atomic.Int32
		var readers sync.WaitGroup
		for i := range 12 {
			readers.Go(func() {
				version, err := apps[i%2].read(action, k, func() error { loads.Add(1); return nil })
				assert.NoError(t, err)
				assert.Equal(t, "0", version)
			})
		}
		testbed.Eventually(t, "the others have looked again and again", func() bool { return commands() > 100 || loads.Load() > 0 })
		finish()
		readers.Wait()
		require.Zero(t, loads.Load(), action)
	}
}

func TestASpringLoaderKeepsItsLeaseAlive(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, withoutBackstop)
	a, err := startSpring(t, s, boot4, "lettuce", "spring.cache.redis.key-prefix=:1:", "unstale.policy="+stateID)
	require.NoError(t, err)
	k := s.newKey(t, "item")
	finish := a.stall(t, "sync", k)
	commands := watch(t, s, k)
	testbed.Eventually(t, "the lease has been renewed past its first life", func() bool { return commands() >= 4 })
	finish()
	require.True(t, s.holds(k.inRedis()))
}

func TestAFutureWithoutSyncIsNeverStored(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	each(t, startAll(t, s, options{}, spring(boot3, "lettuce"), spring(boot4, "lettuce")), func(t *testing.T, a *app) {
		k := s.newKey(t, "item")
		require.Equal(t, "0", a.do(t, "unlinked", k))
		require.False(t, s.holds(k.inRedis()))
		require.Equal(t, 1, a.fills(t, "no_miss"))
		require.True(t, a.hits("unlinked", s.filled(t, a, "get", "item")))
	})
}

func TestAnEvictionOnTheDriversEventLoopDoesNotHang(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	a := spring(boot4, "lettuce")(t, s, options{})
	k := s.filled(t, a, "get", "item")
	a.do(t, "evict_on_event_loop", k)
	testbed.Eventually(t, "the key is gone", func() bool { return !s.holds(k.inRedis()) })
}

func TestUntrustedLoadsThatCannotWaitDoNot(t *testing.T) {
	t.Parallel()
	s := abandonedShop(t)
	a, k := spring(boot4, "lettuce")(t, s, options{bound: bound, loads: 1}), s.newKey(t, "item")
	require.Equal(t, "0", a.do(t, "future_nested", k))
	finish := a.stall(t, "get", k)
	require.Equal(t, "0", a.do(t, "get", k, "transaction", "committed"))
	finish()
}

func TestAHitRenewsAKeyWithATimeToIdle(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	for _, o := range []options{{springCache: "own"}, {springCache: "own", bound: time.Hour}} {
		a := spring(boot4, "lettuce")(t, s, o)
		k := s.cachedKeys(t, []*app{a})[a]
		for _, action := range []string{"get", "sync", "future"} {
			require.True(t, s.redis.Expire(ctx, k.inRedis(), 10*time.Minute).Val())
			require.True(t, a.hits(action, k))
			require.InDelta(t, 120, s.redis.TTL(ctx, k.inRedis()).Val().Minutes(), 14, action)
		}
	}
}

func TestSpringRefusesPropertiesThatWouldBeIgnored(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t)
	for cause, flags := range map[string][]string{
		"needs a policy":                {"unstale.max-staleness=2s"},
		"unstale.max-stalenes":          {"unstale.policy=a.b", "unstale.max-stalenes=2s"},
		"it must be at least 1s":        {"unstale.policy=a.b", "unstale.max-staleness=5ms"},
		"must be a RedisCacheManager":   {"unstale.policy=a.b", "unstale.cache-managers=other"},
		"unstale.max-uncached-loads is": {"unstale.policy=a.b", "unstale.max-uncached-loads=0"},
	} {
		_, err := startSpring(t, s, boot4, "jedis", flags...)
		require.ErrorContains(t, err, cause)
	}
}

func TestTheSpringRecipe(t *testing.T) {
	t.Parallel()
	for _, boot := range []string{boot3, boot4} {
		s := standaloneShop(t)
		s.mysql.Exec(t, s.database, `CREATE TABLE users (id BIGINT PRIMARY KEY, tenant_id BIGINT, name VARCHAR(50), city VARCHAR(50));
			INSERT INTO users VALUES (1, 7, 'ann', 'Oslo'), (2, 7, 'bob', 'Rome')`)
		sample, err := policyfile.Load("../../config/samples/spring-cache.yaml", "")
		require.NoError(t, err)
		spec := sample.Spec
		spec.Source.MySQL, spec.Target.Redis.Addresses = s.mysql.Spec(s.database), s.target.Addresses
		deletingOnce(&spec)
		unstale := testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, testbed.Secrets()))
		unstale.AwaitSettled(t, s.mysql)
		a, err := startSpring(t, s, boot, "jedis")
		require.NoError(t, err)

		require.Equal(t, "[Oslo, Oslo, [Oslo, Rome], Oslo]", a.do(t, "users", ""))
		// A change that no binlog shows tells a cached value from one that is read again.
		s.mysql.Exec(t, s.database, "SET sql_log_bin = 0; UPDATE users SET city = 'unseen'")
		require.Equal(t, "[Oslo, Oslo, [Oslo, Rome], Oslo]", a.do(t, "users", ""))
		s.mysql.Exec(t, s.database, "UPDATE users SET city = 'Bern' WHERE id = 2")
		unstale.AwaitSettled(t, s.mysql)
		require.Equal(t, "[Oslo, Oslo, [unseen, Bern], Oslo]", a.do(t, "users", ""), "the neighbour stays cached")
		s.mysql.Exec(t, s.database, "UPDATE users SET city = 'Kyiv' WHERE id = 1")
		unstale.AwaitSettled(t, s.mysql)
		require.Equal(t, "[Kyiv, Kyiv, [Kyiv, Bern], Kyiv]", a.do(t, "users", ""))
	}
}
