package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const shards = 3

var redisUser = []string{"--user", testbed.User, "on", ">" + testbed.Password, "~*", "+@all"}

// cache is the target Redis, in any mode.
type cache struct {
	t     *testing.T
	spec  v1alpha1.Redis
	nodes []*testbed.Redis
	// client is the application's. It gives up soon on a node that does not answer.
	client redis.UniversalClient

	// address is unstale's way to a standalone Redis, and applicationLink the application's.
	address         *testbed.Forwarder
	applicationLink *testbed.Proxy

	sentinel *testbed.Sentinel
	cluster  *testbed.Cluster
}

func startCache(t *testing.T, mode v1alpha1.RedisMode) *cache {
	t.Helper()
	c := &cache{t: t}
	options := &redis.UniversalOptions{Protocol: 2, MaxRetries: -1, DialerRetries: 1, DialTimeout: time.Second, ReadTimeout: time.Second}
	switch mode {
	case v1alpha1.RedisStandalone:
		c.nodes = []*testbed.Redis{testbed.StartRedis(t, redisUser...)}
		c.address, c.applicationLink = testbed.StartForwarder(t, c.nodes[0].Address), testbed.StartProxy(t, c.nodes[0].Address)
		c.spec = c.nodes[0].Spec()
		c.spec.Addresses = []string{c.applicationLink.Address}
	case v1alpha1.RedisSentinel:
		c.sentinel = testbed.StartSentinel(t, redisUser...)
		c.nodes, c.spec = c.sentinel.Nodes, c.sentinel.Spec()
		options.MasterName = c.spec.Sentinel.MasterName
	case v1alpha1.RedisCluster:
		c.cluster = testbed.StartCluster(t, shards, 1, redisUser...)
		c.nodes, c.spec = c.cluster.Nodes, c.cluster.Spec()
	}
	options.Addrs = c.spec.Addresses
	if c.cluster != nil {
		clusterOptions := options.Cluster()
		clusterOptions.ClusterStateReloadInterval = time.Second
		c.client = redis.NewClusterClient(clusterOptions)
	} else {
		c.client = redis.NewUniversalClient(options)
	}
	t.Cleanup(func() { c.client.Close() })
	return c
}

func replication(node *testbed.Redis, field string) string {
	return node.Client.InfoMap(ctx, "replication").Item("Replication", field)
}

func (c *cache) awake() []*testbed.Redis {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(node *testbed.Redis) bool { return !node.Awake() })
}

func (c *cache) masters() []*testbed.Redis {
	return slices.DeleteFunc(c.awake(), func(node *testbed.Redis) bool { return replication(node, "role") != "master" })
}

func (c *cache) replicasOf(master *testbed.Redis) []*testbed.Redis {
	return slices.DeleteFunc(c.awake(), func(node *testbed.Redis) bool {
		return replication(node, "master_port") != testbed.Port(master.Address)
	})
}

// awaitWhole waits until every node has one role that the others agree on, and the replicas are in step.
func (c *cache) awaitWhole() {
	c.t.Helper()
	want := 1
	if c.cluster != nil {
		want = shards
	}
	testbed.Eventually(c.t, "Redis is whole again", func() bool {
		masters := c.masters()
		if len(masters) != want || c.sentinel != nil && c.sentinel.Master(c.t) != masters[0] {
			return false
		}
		return !slices.ContainsFunc(c.nodes, func(node *testbed.Redis) bool {
			return !slices.Contains(masters, node) && replication(node, "master_link_status") != "up" ||
				c.cluster != nil && !seesWholeCluster(node)
		})
	})
}

func seesWholeCluster(node *testbed.Redis) bool {
	view := node.Client.ClusterNodes(ctx).Val()
	return strings.Count(view, "master ") == shards && !strings.Contains(view, "fail") &&
		strings.Contains(node.Client.ClusterInfo(ctx).Val(), "cluster_state:ok")
}

// allow leaves unstale only its own keys and those that fit the patterns.
func (c *cache) allow(patterns ...string) {
	command := []any{"ACL", "SETUSER", testbed.User, "on", "resetkeys", "~unstale:*"}
	if slices.Contains(patterns, "*") {
		command = command[:len(command)-1]
	}
	for _, pattern := range patterns {
		command = append(command, "~"+pattern)
	}
	for _, node := range c.awake() {
		node.Do(c.t, command...)
	}
}

// save gives a node the snapshot that a restart returns to. It waits out a save that replication has begun.
func (c *cache) save(node *testbed.Redis) {
	c.t.Helper()
	testbed.Eventually(c.t, "Redis saves", func() bool { return node.Client.Save(ctx).Err() == nil })
}
