//go:build brokers || soak

package faults

import (
	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// brokerConfigs have each journal behind the binlog, and each broker as a source.
var brokerConfigs = []config{
	{redis: v1alpha1.RedisStandalone, journal: brokerbed.RocketMQ, mysql: testbed.MySQL84, workload: plain},
	{redis: v1alpha1.RedisCluster, journal: brokerbed.Pulsar, mysql: testbed.MySQL84, workload: leased},
	{redis: v1alpha1.RedisStandalone, journal: brokerbed.RocketMQ, publisher: v1alpha1.StreamCanal, via: brokerbed.RocketMQ, mysql: testbed.MySQL80, workload: refreshed},
	{redis: v1alpha1.RedisSentinel, journal: brokerbed.Pulsar, publisher: v1alpha1.StreamCanal, via: brokerbed.Pulsar, mysql: testbed.MySQL80, workload: plain},
	{redis: v1alpha1.RedisCluster, publisher: v1alpha1.StreamDebezium, via: brokerbed.Kafka, mysql: testbed.MySQL84, workload: plain},
	{redis: v1alpha1.RedisStandalone, publisher: v1alpha1.StreamDebezium, via: brokerbed.RabbitMQ, mysql: testbed.MySQL84, workload: leased},
}
