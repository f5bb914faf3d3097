package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func (s *shop) awaitFailedDeletes(want v1alpha1.FailedDeletes) {
	s.Helper()
	s.Await(s.T, fmt.Sprintf("failedDeletes is %+v", want), func(status v1alpha1.PolicyStatus) bool {
		return status.FailedDeletes != nil && *status.FailedDeletes == want
	})
}

func TestRefusedKeyHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useRedisUser(server, "~unstale:*", "~item:?", "+@all")
	s.spec.Retry.MaxAttempts = 2
	s.run()
	s.fill(items(1, 10)...)
	s.update(1, 10)
	s.awaitGone(items(1, 9)...)
	s.settle()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{DeadLettered: 1})
	require.NotContains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonDeadLetters).Message, "item:10")
	s.requireKept("item:10")

	server.Do(t, "ACL", "SETUSER", "unstale", "~item:*")
	s.annotate(v1alpha1.AnnotationReplayDeadLetters, "1")
	s.awaitGone("item:10")
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	require.NotContains(t, s.Logs(), "item:10")
}

func TestACLWithoutOurKeysIsNamed(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useRedisUser(server, "~item:*", "+@all")
	s.launch()
	s.Await(t, "the ACL is named", stalledBy(v1alpha1.ReasonTargetAuthFailed, "~unstale:*"))
	server.Do(t, "ACL", "SETUSER", "unstale", "~unstale:*")
	s.AwaitReady(t)
}

func TestLeastACLAtMaxmemory(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useRedisUser(server, "~unstale:*", "~item:*", "+@read", "+@write", "+@scripting", "+@connection", "-@dangerous")
	s.fill(items(1, 3)...)
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	s.run()
	s.update(1, 1)
	s.awaitGone("item:1")
	require.Empty(t, s.settle().Sweeps)
	s.requireKept("item:2")
	s.sql("TRUNCATE item")
	s.awaitGone(items(1, 3)...)
}

func TestQueueAwayHoldsTheCheckpoint(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	queue := testbed.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	s.spec.Retry.Queue.Redis = new(queue.Spec())
	s.useRedisUser(server, "~unstale:*", "~item:?", "+@all")
	s.run()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	s.fill(items(1, 10)...)

	queue.Stop(t)
	s.update(10, 10)
	s.update(1, 1)
	s.awaitGone("item:1")
	s.awaitLag(2 * time.Second)
	s.Kill(t)

	queue.Start(t)
	server.Do(t, "ACL", "SETUSER", "unstale", "~item:*")
	s.Start(t)
	s.awaitGone("item:10")
	require.Empty(t, s.settle().Sweeps)
}

func TestAKeyThatCannotBeQueuedHoldsUpNoReplay(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	queue := testbed.StartRedis(t)
	s.spec.Retry.Queue.Redis = new(queue.Spec())
	s.useRedisUser(server, "~unstale:*", "~item:?", "+@all")
	s.sql("INSERT INTO item SELECT a.id * 100 + b.id, '', 0 FROM item a, item b")
	s.run()
	s.fill("item:1")
	server.Do(t, "SAVE")
	queue.Stop(t)

	// More refused keys than fit in one batch come first.
	s.update(101, 10100)
	s.update(1, 1)
	s.awaitGone("item:1")
	server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	s.awaitGone("item:1")
}

func TestEvictedQueueIsSwept(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	queue := testbed.StartRedis(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-random")
	s.spec.Retry.Queue.Redis = new(queue.Spec())
	s.spec.Retry.InitialBackoff = &metav1.Duration{Duration: time.Minute}
	s.useRedisUser(server, "~unstale:*", "~item:?", "+@all")
	s.run()
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonQueueEvictable)
	s.fill("item:10")
	s.update(10, 10)
	s.settle()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{Retrying: 1})

	queue.Do(t, "FLUSHALL")
	server.Do(t, "ACL", "SETUSER", "unstale", "~item:*")
	s.awaitGone("item:10")
}

func TestRestartFromAnOldSnapshotIsReplayed(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			t.Parallel()
			s, server := plainShop(t)
			s.run()
			s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
			s.fill(items(1, 20)...)
			server.Do(t, "SAVE")
			s.update(1, 10)
			s.settle()
			if !running {
				s.Stop(t)
			}
			server.Kill(t)
			server.Start(t)
			if !running {
				s.Start(t)
			}
			s.awaitGone(items(1, 10)...)
			require.Empty(t, s.settle().Sweeps)
			s.requireKept(items(11, 20)...)
		})
	}
}

// Without INFO, only the count shows that the server has gone back.
func TestRollbackIsNoticedByTheCount(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useRedisUser(server, "~*", "+@all", "-info")
	s.run()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	s.fill(items(1, 2)...)
	server.Do(t, "SAVE")
	s.update(1, 1)
	s.settle()
	server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	s.awaitGone("item:1")
	s.settle()
	s.requireKept("item:2")
}

func TestLostRetryIsSwept(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Retry.Queue.Redis = new(testbed.StartRedis(t).Spec())
	s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 200 * time.Millisecond}
	s.useRedisUser(server, "~unstale:*", "+@all")
	s.run()
	s.fill("item:1")
	s.update(1, 1)
	s.settle()
	server.Do(t, "SAVE")
	server.Do(t, "ACL", "SETUSER", "unstale", "~item:*")
	s.awaitGone("item:1")
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})

	server.Kill(t)
	server.Start(t)
	s.requireKept("item:1")
	s.useRedisUser(server, "~*", "+@all")
	s.awaitGone("item:1")
}

func TestSentinelFailoverThatLosesDeletes(t *testing.T) {
	t.Parallel()
	sentinel := testbed.StartSentinel(t)
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), sentinel.Spec(), sentinel.Client)
	master, replica := sentinel.Nodes[0], sentinel.Nodes[1]
	s.run()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	s.fill(items(1, 20)...)
	testbed.Eventually(t, "the replica has the keys", func() bool { return replica.Client.Exists(ctx, "item:20").Val() == 1 })

	replica.Do(t, "CONFIG", "SET", "masteruser", "nobody", "masterauth", "nothing")
	master.Do(t, "CLIENT", "KILL", "TYPE", "replica")
	s.update(1, 10)
	s.settle()
	require.EqualValues(t, 1, replica.Client.Exists(ctx, "item:1").Val())
	master.Kill(t)
	require.Same(t, replica, sentinel.Master(t))

	s.cache = replica.Client
	s.awaitGone(items(1, 10)...)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(11, 20)...)
}

// The retry worker can delete a key on the old master, and then settle its entry on the new one.
func TestRetryLostBetweenTwoMastersIsSwept(t *testing.T) {
	t.Parallel()
	sentinel := testbed.StartSentinel(t, "--replica-read-only", "no")
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), sentinel.Spec(), sentinel.Client)
	master, replica := sentinel.Nodes[0], sentinel.Nodes[1]
	s.useRedisUser(replica, "~*", "+@all")
	s.useRedisUser(master, "~unstale:*", "~item:1", "+@all")
	s.run()
	s.update(2, 2)
	s.settle()
	replica.Do(t, "SET", "item:1", "deleted on the old master only")

	s.cache = sentinel.Failover(t).Client
	s.awaitGone("item:1")
}

func TestTLSAndRotation(t *testing.T) {
	t.Parallel()
	certificates := testbed.NewCertificates(t)
	s, server := plainShop(t, certificates.RedisFlags()...)
	s.useRedisUser(server, "~*", "+@all")
	s.spec.Target.Redis.TLS = &v1alpha1.TLS{}
	s.launch()
	s.Await(t, "the unknown authority is named", stalledBy(v1alpha1.ReasonTargetMisconfigured, "tls.ca"))
	s.Stop(t)

	s.spec.Target.Redis.TLS = certificates.Spec(t, s.secrets)
	s.run()
	server.Do(t, "ACL", "SETUSER", "unstale", "resetpass", ">rotated")
	server.Do(t, "CLIENT", "KILL", "USER", "unstale")
	s.fill("item:1")
	s.update(1, 1)
	s.Await(t, "the old password is refused", stalledBy(v1alpha1.ReasonTargetAuthFailed, ""))
	s.secrets.Secrets["redis"]["password"] = []byte("rotated")
	s.Rewrite(t, s.policy())
	s.awaitGone("item:1")
}

func clusterShop(t *testing.T, replicasEach int) (*shop, *testbed.Cluster) {
	t.Helper()
	cluster := testbed.StartCluster(t, 3, replicasEach)
	return newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client), cluster
}

func TestDeadShardHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.run()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	dead := cluster.MasterOf(t, "unstale:{default.shop}:leader") // it also has the queue
	var elsewhere []string
	for _, key := range items(1, 50) {
		if cluster.MasterOf(t, key) != dead {
			elsewhere = append(elsewhere, key)
		}
	}
	s.fill(items(1, 100)...)
	dead.Do(t, "SAVE")
	dead.Kill(t)

	s.update(1, 25)
	s.awaitLag(time.Second)
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTargetUnreachable)
	s.Kill(t)
	s.Start(t)
	s.update(26, 50)
	s.awaitGone(elsewhere...)

	dead.Start(t)
	s.awaitGone(items(1, 50)...)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(51, 100)...)
	s.awaitNoLag()
}

func TestReshardingAndFailover(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 1)
	s.run()
	s.fill(items(1, 100)...)
	first, second := cluster.Nodes[0], cluster.Nodes[1]
	home := 16384/3 - 1 // of the first master's checkpoint
	for id := 1; id <= 10; id++ {
		s.update(id, id)
		cluster.MoveSlot(t, cluster.Slot(t, fmt.Sprint("item:", id+1)), second)
	}
	cluster.MoveSlot(t, home, second)
	s.update(11, 20)
	s.awaitGone(items(1, 20)...)
	s.settle()

	s.Stop(t)
	s.update(21, 30)
	cluster.MoveSlot(t, 16383, first)
	s.Start(t)
	s.awaitGone(items(21, 30)...)
	s.settle()

	cluster.Failover(t, second)
	s.update(31, 40)
	s.awaitGone(items(31, 40)...)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(41, 100)...)

	s.fill("login:1")
	s.sql("TRUNCATE item")
	s.awaitGone(items(41, 100)...)
	s.settle()
	s.requireKept("login:1")
}

func TestKeysInAMigratingSlot(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.spec.Rules[0].Keys = []string{"{shop}:#{id}"}
	s.run()
	keys := []string{"{shop}:1", "{shop}:2", "{shop}:3"}
	s.fill(keys...)
	from, slot := cluster.MasterOf(t, keys[0]), cluster.Slot(t, keys[0])
	to := cluster.Nodes[(slices.Index(cluster.Nodes, from)+1)%3]
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do(t, "CLUSTER", "MYID"))
	from.Do(t, "MIGRATE", "127.0.0.1", testbed.Port(to.Address), keys[0], 0, 5000)
	to.Do(t, "SAVE")

	s.update(1, 2)
	s.awaitGone(keys[:2]...)
	s.settle()

	// The master that goes back does not own the slot yet.
	to.Kill(t)
	to.Start(t)
	s.awaitGone(keys[0])
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(keys[2])
}

func TestWrongModeIsNamed(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t, "--cluster-enabled", "yes", "--cluster-port", testbed.Port(testbed.FreeAddress(t)))
	s.launch()
	s.Await(t, "the mode is named", stalledBy(v1alpha1.ReasonTargetMisconfigured, "mode to Cluster"))
}
