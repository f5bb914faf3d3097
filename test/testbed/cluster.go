package testbed

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

const slotCount = 16384

// Cluster is a Redis Cluster. Its other shards go on serving when one is dead, and a replica takes over from a master
// that is silent for 3 s.
type Cluster struct {
	// Nodes begins with the servers that start as masters, in the order of their slots.
	Nodes  []*Redis
	Client *redis.ClusterClient

	ids map[*Redis]string
}

// StartCluster starts a cluster with its slots spread evenly. The flags are for every node.
func StartCluster(t T, masters, replicasEach int, flags ...string) *Cluster {
	t.Helper()
	return StartClusterKind(t, AnyRedis, masters, replicasEach, flags...)
}

// StartClusterKind is StartCluster for one kind of server.
func StartClusterKind(t T, kind RedisKind, masters, replicasEach int, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{ids: map[*Redis]string{}}
	for i := range masters * (1 + replicasEach) {
		bus := Port(FreeAddress(t))
		node := StartRedisKind(t, kind, slices.Concat([]string{
			"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "3000",
			"--cluster-require-full-coverage", "no", "--cluster-allow-replica-migration", "no",
			"--cluster-replica-validity-factor", "0", "--repl-ping-replica-period", "1",
		}, flags)...)
		c.ids[node] = node.Do(t, "CLUSTER", "MYID").(string)
		node.Do(t, "CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < masters {
			node.Do(t, "CLUSTER", "ADDSLOTSRANGE", i*slotCount/masters, (i+1)*slotCount/masters-1)
		}
		for _, other := range c.Nodes {
			other.Do(t, "CLUSTER", "MEET", loopback, Port(node.Address), bus)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for i, replica := range c.Nodes[masters:] {
		Eventually(t, "the replica learns of its master", func() bool {
			return replica.Client.ClusterReplicate(context.Background(), c.ids[c.Nodes[i%masters]]).Err() == nil
		})
	}
	c.awaitFormed(t, masters, replicasEach)

	options := c.Nodes[0].Client.Options()
	c.Client = redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: addresses(c.Nodes), Protocol: 2, Password: options.Password, TLSConfig: options.TLSConfig,
	})
	t.Cleanup(func() { c.Client.Close() })
	return c
}

func (c *Cluster) awaitFormed(t T, masters, replicasEach int) {
	t.Helper()
	for _, replica := range c.Nodes[masters:] {
		replica.awaitInStep(t)
	}
	for _, node := range c.Nodes {
		Eventually(t, "every node knows the whole cluster", func() bool {
			info := node.Client.ClusterInfo(context.Background()).Val()
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384") &&
				strings.Count(node.Client.ClusterNodes(context.Background()).Val(), "slave ") == masters*replicasEach
		})
	}
}

// Slot returns the slot of a key.
func (c *Cluster) Slot(t T, key string) int {
	t.Helper()
	return int(awake(c.Nodes)[0].Do(t, "CLUSTER", "KEYSLOT", key).(int64))
}

// MasterOf returns the node that serves a key.
func (c *Cluster) MasterOf(t T, key string) *Redis {
	t.Helper()
	return c.owner(t, c.Slot(t, key))
}

// Masters returns the nodes that are up and call themselves master.
func (c *Cluster) Masters() []*Redis {
	return slices.DeleteFunc(awake(c.Nodes), func(node *Redis) bool { return node.info("role") != "master" })
}

// MoveSlot migrates a slot with its keys, as redis-cli's resharding does.
func (c *Cluster) MoveSlot(t T, slot int, to *Redis) {
	t.Helper()
	from := c.owner(t, slot)
	if from == to {
		return
	}
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", c.ids[from])
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", c.ids[to])
	migrate := []any{"MIGRATE", loopback, Port(to.Address), "", 0, Patience.Milliseconds(), "REPLACE"}
	if password := to.Client.Options().Password; password != "" {
		migrate = append(migrate, "AUTH", password)
	}
	for {
		keys := from.Do(t, "CLUSTER", "GETKEYSINSLOT", slot, 100).([]any)
		if len(keys) == 0 {
			break
		}
		from.Do(t, slices.Concat(migrate, []any{"KEYS"}, keys)...)
	}
	for _, master := range slices.Concat([]*Redis{to, from}, c.Masters()) {
		master.Do(t, "CLUSTER", "SETSLOT", slot, "NODE", c.ids[to])
	}
	Eventually(t, "the slot has moved", func() bool { return c.agreedOwner(slot) == to })
}

// Failover promotes a replica of the master, and returns it once every node knows. A master that is up hands over all
// that it has; one that is down or frozen is replaced by what its replica has got.
func (c *Cluster) Failover(t T, master *Redis) *Redis {
	t.Helper()
	up := awake(c.Nodes)
	i := slices.IndexFunc(up, func(node *Redis) bool { return node.info("master_port") == Port(master.Address) })
	require.GreaterOrEqual(t, i, 0, "%s has no replica that is up", master.Address)
	replica := up[i]
	if master.Awake() {
		replica.awaitInStep(t)
		handOver(t, replica)
		master.awaitInStep(t)
	} else {
		replica.Do(t, "CLUSTER", "FAILOVER", "TAKEOVER")
	}
	for _, node := range up {
		Eventually(t, "every node knows of the failover", func() bool {
			return slices.ContainsFunc(slotRanges(node), func(r redis.ClusterSlot) bool { return r.Nodes[0].Addr == replica.Address })
		})
	}
	return replica
}

// handOver asks again after 5 s, which is when Redis gives up on a failover.
func handOver(t T, replica *Redis) {
	t.Helper()
	var asked time.Time
	Eventually(t, "the replica takes over", func() bool {
		if time.Since(asked) > 5*time.Second {
			replica.Client.ClusterFailover(context.Background())
			asked = time.Now()
		}
		return replica.info("role") == "master"
	})
}

// Spec describes the cluster to a policy.
func (c *Cluster) Spec() v1alpha1.Redis {
	return v1alpha1.Redis{Mode: v1alpha1.RedisCluster, Addresses: addresses(c.Nodes)}
}

func (c *Cluster) owner(t T, slot int) *Redis {
	t.Helper()
	var owner *Redis
	Eventually(t, "the nodes agree on the slot's master", func() bool {
		owner = c.agreedOwner(slot)
		return owner != nil
	})
	return owner
}

func (c *Cluster) agreedOwner(slot int) *Redis {
	votes := map[string]bool{}
	for _, node := range awake(c.Nodes) {
		for _, r := range slotRanges(node) {
			if r.Start <= slot && slot <= r.End {
				votes[r.Nodes[0].Addr] = true
			}
		}
	}
	for _, node := range c.Nodes {
		if len(votes) == 1 && votes[node.Address] {
			return node
		}
	}
	return nil
}

func slotRanges(node *Redis) []redis.ClusterSlot {
	return node.Client.ClusterSlots(context.Background()).Val() //nolint:staticcheck // Clients still route by this command.
}
