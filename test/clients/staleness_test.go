//go:build clients

package clients_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const bound = 2 * time.Second

// cachedKeys gives each application a key, once it answers that key from the cache. A key never passes between applications, since
// they spell values differently.
func (s *shop) cachedKeys(t *testing.T, apps []*app) map[*app]key {
	keys := map[*app]key{}
	for _, a := range apps {
		keys[a] = s.newKey(t, "item")
		testbed.Eventually(t, a.name+" trusts the cache", func() bool { return a.hits("get", keys[a]) })
	}
	return keys
}

// requireTheBoundWhileFrozen freezes unstale, changes every row, and reads in every way until well past the bound.
func (s *shop) requireTheBoundWhileFrozen(t *testing.T, apps []*app) {
	keys := s.cachedKeys(t, apps)
	s.unstale.Freeze(t)
	s.raiseAll(t)
	replaced := time.Now()
	var readers sync.WaitGroup
	for a, k := range keys {
		readers.Go(func() {
			for late := 0; late < 2*len(a.reads); {
				for _, action := range a.reads {
					began := time.Since(replaced)
					version, err := a.try(action, k)
					if began > bound {
						late++
					}
					if !assert.NoError(t, err) || !assert.True(t, version == "1" || began <= bound, "%s in /%s was %s stale", a.name, action, began) {
						return
					}
					time.Sleep(50 * time.Millisecond) // only paces the reads
				}
			}
		})
	}
	readers.Wait()
	s.unstale.Thaw(t)
	s.unstale.AwaitSettled(t, s.mysql)
	for a, k := range keys {
		testbed.Eventually(t, a.name+" trusts the cache again", func() bool { return a.hits("get", k) })
		require.Equal(t, "1", a.do(t, "get", k))
	}
}

func TestNoReadIsStalerThanTheBoundWhileUnstaleIsFrozen(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	apps := startAll(t, s, options{bound: bound}, frameworks...)
	s.requireTheBoundWhileFrozen(t, append(apps, goApp(t, s, options{bound: bound})))
	each(t, apps, func(t *testing.T, a *app) {
		require.Positive(t, a.fills(t, "not_fresh"))
		require.Contains(t, a.logs(), "reads go to the database, because")
	})
}

func TestTheBoundHoldsDuringASweep(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, func(spec *v1alpha1.PolicySpec) { spec.Sweep.KeysPerSecond = 1 })
	keys := s.cachedKeys(t, startAll(t, s, options{bound: bound}, spring(boot4, "jedis"), nativeDjangos[1], goApp))
	// The scan for leases comes first, and these keys make it outlast the test.
	require.NoError(t, s.redis.Eval(ctx, "for i = 1, 20000 do redis.call('SET', i, i) end return 1", nil).Err())
	s.mysql.Exec(t, s.database, `CREATE TABLE next LIKE item; INSERT INTO next SELECT id, 1, tag FROM item;
		RENAME TABLE item TO former, next TO item`)
	time.Sleep(bound) // the promise is one of time
	for a, k := range keys {
		require.True(t, s.holds(k.inRedis()), "the old value is still there")
		require.Equal(t, "1", a.do(t, "get", k), a.name)
	}
}
