package pipeline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

// onBothTopologies runs a test on a lone Redis and on a cluster.
func onBothTopologies(t *testing.T, test func(t *testing.T, s *shop, masters []*testbed.Redis)) {
	t.Parallel()
	t.Run("standalone", func(t *testing.T) {
		t.Parallel()
		s, server := plainShop(t)
		test(t, s, []*testbed.Redis{server})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		s, cluster := clusterShop(t, 0)
		test(t, s, cluster.Masters())
	})
}

func (s *shop) useRedisUserOn(masters []*testbed.Redis, rules ...any) {
	for _, master := range masters {
		s.useRedisUser(master, rules...)
	}
}

func (s *shop) publishFailedDelete(key string) {
	s.Helper()
	require.NoError(s.T, faileddelete.Publish(ctx, s.cache, "default.shop", key))
}

// family is a key and its copies, each with its lease.
func family(key string, copies int) []string {
	keys := []string{key, keyspace.Lease(key)}
	for n := 1; n <= copies; n++ {
		keys = append(keys, keyspace.Copy(key, n), keyspace.Lease(keyspace.Copy(key, n)))
	}
	return keys
}

func TestLeasesAndCopiesGoWithTheirKey(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, masters []*testbed.Redis) {
		s.spec.Rules[0].Leases, s.spec.Rules[0].Copies = true, 3
		s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 500 * time.Millisecond}
		s.spec.Target.Redis.Protect = []string{"item:7"}
		s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 100 * time.Millisecond}
		s.useRedisUserOn(masters, "~unstale:*", "~item:?", "+@all")
		s.run()
		spared := slices.Concat(family("item:7", 3), family("item:cart:ab", 3))
		s.fill(slices.Concat(spared, family("item:1", 3), family("item:2", 3), family("item:3", 3), family("item:10", 3))...)

		s.update(1, 1)
		s.update(7, 7)
		s.awaitGone(family("item:1", 3)...)

		s.publishFailedDelete("item:2")
		s.awaitGone(family("item:2", 3)...)

		s.update(10, 10)
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{Retrying: 1})
		s.useRedisUserOn(masters, "~item:*")
		s.awaitGone(family("item:10", 3)...)
		s.requireKept(family("item:3", 3)...)

		alone := []string{keyspace.Lease("item:4"), keyspace.Copy("item:5", 9), keyspace.Lease(keyspace.Copy("item:6", 1))}
		s.fill(alone...)
		s.sql("TRUNCATE item")
		s.awaitGone(append(alone, family("item:3", 3)...)...)
		require.Empty(t, s.settle().Misses)
		s.requireKept(spared...)
	})
}

func TestSweepTakesEveryLeaseBeforeItLooksForValues(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t, "--slowlog-log-slower-than", "0", "--slowlog-max-len", "100000")
	s.spec.Rules[0].Leases = true
	s.run()
	s.fill(keyspace.Lease("item:1"), "item:2")
	s.sql("TRUNCATE item")
	s.settle()

	var steps []string
	for _, entry := range slices.Backward(server.Client.SlowLogGet(ctx, -1).Val()) {
		if line := strings.Join(entry.Args, " "); strings.HasPrefix(line, "scan 0 match") || strings.HasPrefix(line, "UNLINK unstale:lease:") {
			steps = append(steps, strings.TrimSuffix(line, " count 2000"))
		}
	}
	require.GreaterOrEqual(t, len(steps), 4)
	require.Equal(t, []string{
		"scan 0 match unstale:lease:*", "UNLINK unstale:lease:{item:1}:item:1 item:1",
		"scan 0 match item:*", "UNLINK unstale:lease:{item:2}:item:2 item:2",
	}, steps[:4])
}

// Redis refuses a command for a key and its lease while their slot moves and one of them is missing.
func TestLeasedKeyIsDeletedWhileItsSlotMoves(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.spec.Rules[0].Leases = true
	s.run()
	s.fill("item:1")
	from := cluster.MasterOf(t, "item:1")
	to := slices.DeleteFunc(cluster.Masters(), func(master *testbed.Redis) bool { return master == from })[0]
	to.Do(t, "CLUSTER", "SETSLOT", keyspace.Slot("item:1"), "IMPORTING", from.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "CLUSTER", "SETSLOT", keyspace.Slot("item:1"), "MIGRATING", to.Do(t, "CLUSTER", "MYID"))
	s.fill(keyspace.Lease("item:1"))
	s.update(1, 1)
	s.awaitGone(family("item:1", 0)...)
}
