//go:build clients

package clients_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestInACluster(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, 3, 1)
	s := newShop(t, cluster.Client, cluster.Spec()).run(t, deletingOnce)
	starters := append(slices.Clone(springs), goApp)
	apps, bounded := startAll(t, s, options{}, starters...), startAll(t, s, options{bound: bound}, starters...)
	s.requireSlowReadsLeaveNothing(t, apps)
	s.requireTheBoundWhileFrozen(t, bounded)

	cluster.Failover(t, cluster.Masters()[0])
	each(t, bounded, func(t *testing.T, a *app) {
		for left := cluster.Masters(); len(left) > 0; {
			k := s.cachedKeys(t, []*app{a})[a]
			left = slices.DeleteFunc(left, func(master *testbed.Redis) bool { return master == cluster.MasterOf(t, k.inRedis()) })
		}
	})
	s.requireSlowReadsLeaveNothing(t, apps)
}

func TestCopiesAreReadFilledAndEvicted(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, 3, 0)
	s := newShop(t, cluster.Client, cluster.Spec()).run(t, deletingOnce, func(spec *v1alpha1.PolicySpec) { spec.Rules[0].Copies = 2 })
	each(t, startAll(t, s, options{bound: time.Hour}, spring(boot3, "jedis"), spring(boot4, "lettuce")), func(t *testing.T, a *app) {
		for _, eviction := range a.evictions {
			k := s.newKey(t, "item")
			names := []string{k.inRedis(), keyspace.Copy(k.inRedis(), 1), keyspace.Copy(k.inRedis(), 2)}
			testbed.Eventually(t, "every copy is filled", func() bool {
				a.do(t, "get", k)
				return s.holds(names[0]) && s.holds(names[1]) && s.holds(names[2])
			})
			a.do(t, eviction, k)
			testbed.Eventually(t, "/"+eviction+" has removed every copy", func() bool { return !slices.ContainsFunc(names, s.holds) })
		}
	})
}

func TestThroughASentinelFailoverThatLosesADelete(t *testing.T) {
	t.Parallel()
	sentinel := testbed.StartSentinel(t)
	s := newShop(t, sentinel.Client, sentinel.Spec()).run(t, deletingOnce)
	starters := slices.Concat(springs, redisDjangos, []starter{goApp})
	apps, bounded := startAll(t, s, options{}, starters...), startAll(t, s, options{bound: bound}, starters...)
	s.requireSlowReadsLeaveNothing(t, apps)

	keys := s.cachedKeys(t, bounded)
	master, replica := sentinel.Nodes[0], sentinel.Nodes[1]
	require.Same(t, master, sentinel.Master(t))
	for _, k := range keys {
		testbed.Eventually(t, "the replica has the value", func() bool { return replica.Client.Exists(ctx, k.inRedis()).Val() == 1 })
	}
	replica.Do(t, "CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong")
	master.Do(t, "CLIENT", "KILL", "TYPE", "replica")
	s.raiseAll(t)
	s.unstale.AwaitSettled(t, s.mysql)
	time.Sleep(bound) // the promise is one of time
	s.cachedKeys(t, bounded)
	s.unstale.Freeze(t)
	master.Kill(t)
	require.Same(t, replica, sentinel.Master(t))

	var readers sync.WaitGroup
	for a, k := range keys {
		require.EqualValues(t, 1, replica.Client.Exists(ctx, k.inRedis()).Val(), "the failover has brought the old value back")
		readers.Go(func() {
			version, err := a.try("get", k)
			assert.NoError(t, err)
			assert.Equal(t, "1", version, a.name)
		})
	}
	readers.Wait()

	s.unstale.Thaw(t)
	for a, k := range keys {
		testbed.Eventually(t, a.name+" trusts the new master", func() bool { return a.hits("get", k) })
		require.Equal(t, "1", a.do(t, "get", k), a.name)
	}
	s.cachedKeys(t, apps)
	s.requireSlowReadsLeaveNothing(t, apps)
}
