package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestOwnKeysOutlastTurnovers(t *testing.T) {
	t.Parallel()
	for _, eviction := range []string{"allkeys-lru", "allkeys-lfu"} {
		t.Run(eviction, func(t *testing.T) {
			t.Parallel()
			s, server := plainShop(t, "--maxmemory", "8mb", "--maxmemory-policy", eviction)
			s.run()
			// The queue makes a new set of writers whenever it finds that any of its keys is gone.
			writers := s.cache.Keys(ctx, "unstale:*:retry:writers").Val()[0]
			testbed.Eventually(t, "the queue has a mark", func() bool { return s.cache.ZCard(ctx, writers).Val() > 1 })
			marks := s.cache.ZRange(ctx, writers, 0, -1).Val()

			// The cache holds about 5,000 such keys, and so turns over every three seconds.
			pace, value := rate.NewLimiter(rate.Every(60*time.Millisecond), 1), strings.Repeat("v", 1000)
			for batch := 0; statistic(server, "stats", "evicted_keys:") < 12_000; batch++ {
				require.NoError(t, pace.Wait(ctx))
				pipe := s.cache.Pipeline()
				for n := range 100 {
					key := fmt.Sprint("page:", batch, ":", n)
					pipe.Set(ctx, key, value, 0)
					pipe.Get(ctx, key)
				}
				_, _ = pipe.Exec(ctx) // Under LFU, a new key may be evicted before it is read.
			}
			status := s.settle()
			require.Empty(t, status.Sweeps)
			require.Equal(t, marks, s.cache.ZRange(ctx, writers, 0, -1).Val(), "the queue was evicted")
			require.False(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDegraded))
		})
	}
}

func TestTheLossOfAnEmptyQueueIsNoGap(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.run()
	lose := func() {
		queue := s.cache.Keys(ctx, "unstale:*:retry:*").Val()
		require.NoError(t, s.cache.Del(ctx, queue...).Err())
	}
	awaitNewQueue := func() {
		testbed.Eventually(t, "the syncer has found the loss", func() bool {
			writers := s.cache.Keys(ctx, "unstale:*:retry:writers").Val()
			return len(writers) == 1 && s.cache.ZCard(ctx, writers[0]).Val() > 1
		})
		s.update(1, 1)
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
		require.Empty(t, s.settle().Sweeps)
	}
	awaitNewQueue()
	s.fill("item:2")
	lose()
	awaitNewQueue()
	s.Stop(t)
	lose()
	s.Start(t)
	awaitNewQueue()
	s.requireKept("item:2")
}

func TestASwitchBetweenGaleraNodesWithOneServerID(t *testing.T) {
	t.Parallel()
	first, second := testbed.StartGalera(t, "--server-id=7", "--wsrep-gtid-mode=ON", "--wsrep-gtid-domain-id=9")
	server, address := testbed.StartRedis(t), testbed.StartProxy(t, first.Address)
	s := newShop(t, first, server.Spec(), server.Client)
	second.Exec(t, "", "FLUSH LOCAL BINARY LOGS")
	s.spec.Source.MySQL.Address, s.spec.Source.MySQL.LosslessFailover = address.Address, true
	s.run()
	s.update(1, 1)
	s.settle()
	s.fill("item:2", "item:3")

	address.Cut(t)
	s.update(2, 2)
	second.Exec(t, "", "SET wsrep_sync_wait = 1; SELECT 1")
	address.PointAt(t, second.Address)
	s.awaitGone("item:2")
	s.mysql = second
	require.Empty(t, s.settle().Sweeps)
	s.requireKept("item:3")
}

// A master changes its replication ID when it first makes a backlog, which such a migration makes it do.
func TestAnAtomicSlotMigrationIsNoGap(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartClusterKind(t, testbed.Redis8, 3, 0)
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client)
	s.run()
	s.fill(items(1, 100)...)
	for _, key := range []string{"item:1", "item:2", "item:3"} {
		from, slot := cluster.MasterOf(t, key), cluster.Slot(t, key)
		to := cluster.Nodes[0]
		if to == from {
			to = cluster.Nodes[1]
		}
		to.Do(t, "CLUSTER", "MIGRATION", "IMPORT", slot, slot)
		testbed.Eventually(t, "the slot has moved", func() bool { return cluster.MasterOf(t, key) == to })
		s.update(100, 100)
		s.awaitGone("item:100")
		s.settle()
	}
	s.update(1, 3)
	s.awaitGone(items(1, 3)...)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(4, 99)...)
}
