package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/test/testbed"
)

const followedWithin = 15 * time.Second

// forwardedShop reaches its Redis through a forwarder to the first of the spec's addresses.
func forwardedShop(t *testing.T, spec v1alpha1.Redis, cache redis.UniversalClient) (*shop, *testbed.Forwarder) {
	forwarder := testbed.StartForwarder(t, spec.Addresses[0])
	spec.Addresses = []string{forwarder.Address}
	return newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), spec, cache), forwarder
}

func TestAnAddressThatLeadsToAnotherRedisIsFollowed(t *testing.T) {
	t.Parallel()
	for mode, start := range map[string]func(*testing.T) (v1alpha1.Redis, redis.UniversalClient){
		"standalone": func(t *testing.T) (v1alpha1.Redis, redis.UniversalClient) {
			server := testbed.StartRedis(t)
			return server.Spec(), server.Client
		},
		"sentinel": func(t *testing.T) (v1alpha1.Redis, redis.UniversalClient) {
			sentinel := testbed.StartSentinel(t)
			return sentinel.Spec(), sentinel.Client
		},
		"cluster": func(t *testing.T) (v1alpha1.Redis, redis.UniversalClient) {
			cluster := testbed.StartCluster(t, 3, 0)
			return cluster.Spec(), cluster.Client
		},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			old, oldClient := start(t)
			next, nextClient := start(t)
			s, forwarder := forwardedShop(t, old, oldClient)
			s.run()

			s.cache = nextClient
			s.fill(items(1, 2)...)
			s.update(1, 1)
			s.settle()
			forwarder.LeadTo(next.Addresses[0])
			moved := time.Now()
			s.update(2, 2)
			s.awaitGone(items(1, 2)...)
			t.Log("followed in", time.Since(moved))
			require.Less(t, time.Since(moved), followedWithin)

			s.settle()
			s.fill("item:3")
			require.NoError(t, faileddelete.Publish(ctx, nextClient, "default.shop", "item:3"))
			s.awaitGone("item:3")
		})
	}
}

func TestAMoveToACopyIsReplayedAndNotSwept(t *testing.T) {
	t.Parallel()
	old := testbed.StartRedis(t)
	next := old.StartReplica(t)
	s, forwarder := forwardedShop(t, old.Spec(), old.Client)
	s.run()
	s.fill(items(1, 2)...)
	require.NoError(t, old.Client.Do(ctx, "WAIT", 1, 0).Err())
	s.cache = next.Client
	testbed.Eventually(t, "the copy has the keys", func() bool { return next.Client.Exists(ctx, items(1, 2)...).Val() == 2 })
	next.Do(t, "REPLICAOF", "NO", "ONE")
	s.update(1, 1)
	s.settle()

	forwarder.LeadTo(next.Address)
	s.awaitGone("item:1")
	s.settle()
	s.requireKept("item:2")
}

func TestAnAddressThatAlternatesIsReported(t *testing.T) {
	t.Parallel()
	one, other := testbed.StartRedis(t), testbed.StartRedis(t)
	s, forwarder := forwardedShop(t, one.Spec(), one.Client)
	s.run()
	forwarder.LeadTo(one.Address, other.Address)
	s.Await(t, "it is reported", degradedBy("alternates"))
	s.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonTargetMisconfigured)
	s.awaitLag(time.Second)
}

func degradedBy(text string) func(v1alpha1.PolicyStatus) bool {
	return func(status v1alpha1.PolicyStatus) bool {
		degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
		return degraded != nil && strings.Contains(degraded.Message, text)
	}
}

func notFresh(status v1alpha1.PolicyStatus) bool {
	return !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh)
}

func TestAMoveToARedisWithAnotherPasswordIsNotFresh(t *testing.T) {
	t.Parallel()
	old, next := testbed.StartRedis(t), testbed.StartRedis(t)
	s, forwarder := forwardedShop(t, old.Spec(), old.Client)
	s.useRedisUser(old, "~*", "+@all")
	s.run()
	s.cache = next.Client
	s.fill("item:1")
	forwarder.LeadTo(next.Address)
	s.update(1, 1)
	s.Await(t, "the move is reported", degradedBy("lead to another Redis"))
	s.Await(t, "it is not fresh", notFresh)

	s.useRedisUser(next, "~*", "+@all")
	s.awaitGone("item:1")
}

func TestOpenConnectionsAreKeptWhenNewOnesFail(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]any{
		"maxclients": {"CONFIG", "SET", "maxclients", "1"},
		"password":   {"ACL", "SETUSER", "unstale", "resetpass", ">another"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, server := plainShop(t)
			s.useRedisUser(server, "~*", "+@all")
			s.run()
			s.fill("item:1")
			server.Do(t, command...)
			s.Await(t, "the failing dials are reported", degradedBy("open connections work, but new ones fail"))
			s.update(1, 1)
			s.awaitGone("item:1")
			require.NotContains(t, s.Logs(), "not streaming")
			s.Await(t, "it is fresh", func(status v1alpha1.PolicyStatus) bool { return !notFresh(status) })
		})
	}
}

func TestTheAddressOfTheQueueIsFollowed(t *testing.T) {
	t.Parallel()
	s, target := plainShop(t)
	old, next := testbed.StartRedis(t), testbed.StartRedis(t)
	forwarder := testbed.StartForwarder(t, old.Address)
	s.spec.Retry.Queue.Redis = &v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: []string{forwarder.Address}}
	s.spec.Retry.InitialBackoff = &metav1.Duration{Duration: time.Minute}
	s.useRedisUser(target, "~unstale:*", "~item:?", "+@all")
	s.run()
	s.fill("item:10")
	s.update(10, 10)
	s.settle()
	testbed.Eventually(t, "the refused key waits", func() bool {
		return old.Client.ZCard(ctx, "unstale:{default.shop}:retry:waiting").Val() > 1 && old.Client.XLen(ctx, "unstale:{default.shop}:retry:ready").Val() == 0
	})
	target.Do(t, "ACL", "SETUSER", "unstale", "~item:*")

	forwarder.LeadTo(next.Address)
	s.awaitGone("item:10") // its entry stayed behind, so the rule is swept
	s.settle()
	s.fill("item:3")
	require.NoError(t, faileddelete.Publish(ctx, next.Client, "default.shop", "item:3"))
	s.awaitGone("item:3")
}
