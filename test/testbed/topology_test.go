package testbed_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func securedRedisFlags(t *testing.T) []string {
	return append(testbed.NewCertificates(t).RedisFlags(), "--requirepass", "secret")
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	sentinel := testbed.StartSentinel(t, securedRedisFlags(t)...)
	require.Same(t, sentinel.Nodes[1], sentinel.Failover(t))
	require.NoError(t, sentinel.Client.Set(t.Context(), "key", "value", 0).Err())
	require.Equal(t, "value", sentinel.Nodes[1].Do(t, "GET", "key"))
}

func TestAKeyFollowsItsSlotAndAFailover(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, 3, 1, securedRedisFlags(t)...)
	require.NoError(t, cluster.Client.Set(t.Context(), "key", "value", 0).Err())
	require.NotSame(t, cluster.Nodes[0], cluster.MasterOf(t, "key"))

	cluster.MoveSlot(t, cluster.Slot(t, "key"), cluster.Nodes[0])
	promoted := cluster.Failover(t, cluster.Nodes[0])
	require.Same(t, promoted, cluster.MasterOf(t, "key"))
	require.Equal(t, "value", promoted.Do(t, "GET", "key"))

	promoted.Freeze(t)
	require.Same(t, cluster.Nodes[0], cluster.Failover(t, promoted))
}

func TestProxyBreaksAndHeals(t *testing.T) {
	t.Parallel()
	proxy := testbed.StartProxy(t, testbed.StartRedis(t).Address)
	client := redis.NewClient(&redis.Options{Addr: proxy.Address, MaxRetries: -1})
	defer client.Close()
	answers := func() bool { return client.Ping(t.Context()).Err() == nil }
	for _, fault := range []func(testbed.T){proxy.Cut, proxy.BlackHole} {
		fault(t)
		require.False(t, answers())
		proxy.Heal(t)
		testbed.Eventually(t, "the proxy passes a PING", answers)
	}
}

func TestRabbitMQIsGoneOnceKilled(t *testing.T) {
	t.Parallel()
	broker := testbed.StartRabbitMQ(t)
	broker.Kill(t)
	_, err := amqp.Dial(broker.URL())
	require.ErrorContains(t, err, "refused")
}
