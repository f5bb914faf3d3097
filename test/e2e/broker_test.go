//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func TestAPolicyBehindCanalAndRocketMQ(t *testing.T) {
	n, node := newNamespace(t, "unstale-e2e-canal"), setting(t, "NODE_IP")
	// No pod can reach this MySQL.
	s := shop{T: t, mysql: testbed.StartMySQL(t, testbed.MySQL80)}
	s.redis = testbed.StartRedisKind(t, testbed.RedisKind(setting(t, "E2E_REDIS")), "--requirepass", "admin-"+redisPassword, "--bind", "127.0.0.1", node)
	s.mysql.Exec(t, "", "CREATE DATABASE shop; CREATE TABLE shop.product (id INT PRIMARY KEY, price INT); INSERT INTO shop.product VALUES (1, 10), (2, 20), (99, 990)")
	s.grant("product:?")
	s.cache(2)
	broker := brokerbed.Start(t, brokerbed.RocketMQ, brokerbed.Options{Host: node})
	broker.CreateTopic(t, "shop", 1)
	brokerbed.StartHeartbeat(t, s.mysql)
	brokerbed.StartPublisher(t, v1alpha1.StreamCanal, brokerbed.Publication{MySQL: s.mysql, Databases: ".*", Broker: broker, Topic: "shop"})

	n.step("apply the sample")
	installFromKustomize(t)
	s.createSecrets(n)
	n.feed(strings.NewReplacer(
		"rocketmq.mq.svc:9876", broker.Queue().RocketMQ.NameServers[0],
		"[redis.shop.svc:6379]", fmt.Sprintf("[%q]\n      secretRef: {name: shop-redis}", net.JoinHostPort(node, testbed.Port(s.redis.Address))),
	).Replace(read(t, "config/samples/canal.yaml")), "apply", "-f", "-")
	n.waitForReady()

	n.step("an UPDATE removes its key, and the heartbeat makes the policy Fresh")
	s.requireInvalidation(1)
	n.kubectl("wait", "--for=condition=Fresh", "ccp/shop")

	n.step("a refused key waits in RocketMQ")
	s.cache(99)
	s.update(99)
	n.awaitStatus("the key is counted", func(status v1alpha1.PolicyStatus) bool {
		return status.FailedDeletes != nil && status.FailedDeletes.Retrying+status.FailedDeletes.DeadLettered > 0
	})
	s.grant("product:*")
	s.awaitDeleted(99)
	require.True(t, s.isCached(2))
	n.kubectl("delete", "ccp/shop")
}
