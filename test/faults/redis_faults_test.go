package faults

import (
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func standalone(c config) bool { return c.redis == v1alpha1.RedisStandalone }
func replicated(c config) bool { return !standalone(c) }
func clustered(c config) bool  { return c.redis == v1alpha1.RedisCluster }

// rollBack breaks no connection, so nothing but the rollback check can notice it.
var rollBack = fault{"roll Redis back in place", "Redis", func(c config) bool { return standalone(c) && !c.rabbit }, func(w *world) func() {
	master := w.someMaster()
	w.cache.save(master)
	return func() { master.Do(w.t, "DEBUG", "RELOAD", "NOSAVE") }
}}

var redisFaults = []fault{
	{"cut off Redis", "link", standalone, func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.redisLinks[:]...) }},
	{"black-hole Redis", "link", standalone, func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.redisLinks[:]...) }},
	{"black-hole Redis for the leader", "link", standalone, func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.redisLinks[w.leader]) }},
	{"drop Redis's replies", "link", standalone, func(w *world) func() { return w.sever((*testbed.Proxy).DropReplies, w.redisLinks[:]...) }},
	{"lock unstale out of a master", "Redis", replicated, lockOut},
	{"freeze a master", "Redis", nil, func(w *world) func() { return w.freeze(w.someMaster().Process) }},
	{"kill a shard", "Redis", nil, killShard},
	{"restart a master from a snapshot", "Redis", nil, restartFromSnapshot},
	{"restart Redis from an earlier round's snapshot", "Redis", standalone, func(w *world) func() { return w.kill(w.someMaster().Process) }},
	rollBack,
	{"evict unstale's own keys", "Redis", nil, evictState},
	{"fail Redis over", "Redis", replicated, handOver},
	{"fail Redis over, losing writes", "Redis", replicated, loseMaster},
	{"reshard", "Redis", clustered, reshard},
}

func (w *world) someMaster() *testbed.Redis {
	w.cache.awaitWhole()
	masters := w.cache.masters()
	return masters[w.dice.IntN(len(masters))]
}

// lockOut stands in for a cut link where the nodes announce their own addresses, and so cannot be proxied.
func lockOut(w *world) func() {
	master := w.someMaster()
	master.Do(w.t, "ACL", "SETUSER", testbed.User, "off")
	master.Do(w.t, "CLIENT", "KILL", "USER", testbed.User)
	return func() { master.Do(w.t, "ACL", "SETUSER", testbed.User, "on") }
}

func killShard(w *world) func() {
	master := w.someMaster()
	w.cache.save(master)
	processes := []*testbed.Process{master.Process}
	for _, replica := range w.cache.replicasOf(master) {
		w.cache.save(replica)
		processes = append(processes, replica.Process)
	}
	return w.kill(processes...)
}

func restartFromSnapshot(w *world) func() {
	master := w.someMaster()
	w.cache.save(master)
	return func() { w.kill(master.Process)() }
}

func evictState(w *world) func() {
	return func() {
		master := w.someMaster()
		for _, key := range master.Client.Keys(ctx, "unstale:*").Val() {
			master.Client.Del(ctx, key)
		}
	}
}

func handOver(w *world) func() {
	if master := w.someMaster(); w.cache.cluster != nil {
		w.cache.cluster.Failover(w.t, master)
	} else {
		w.cache.sentinel.Failover(w.t)
	}
	return func() {}
}

// loseMaster stops replication, and later kills the master, so that its replica takes over without the writes in between.
func loseMaster(w *world) func() {
	master := w.someMaster()
	replica := w.cache.replicasOf(master)[0]
	w.cache.save(master)
	master.Do(w.t, "ACL", "SETUSER", "default", "-psync", "-sync")
	master.Do(w.t, "CLIENT", "KILL", "TYPE", "replica")
	return func() {
		start := w.kill(master.Process)
		testbed.Eventually(w.t, "the replica takes over", func() bool { return replication(replica, "role") == "master" })
		start()
		master.Do(w.t, "ACL", "SETUSER", "default", "+@all")
	}
}

// reshard moves slots when it begins and when it ends: some with rows' keys, and one with a checkpoint, the lock or the queue.
func reshard(w *world) func() {
	move := func() {
		own := w.someMaster().Client.Keys(ctx, "unstale:*").Val()
		slices.Sort(own)
		keys := []string{items.key(w.dice.IntN(shelves)), items.key(w.dice.IntN(shelves)), items.key(w.dice.IntN(shelves))}
		if len(own) > 0 {
			keys = append(keys, own[w.dice.IntN(len(own))])
		}
		for _, key := range keys {
			w.cache.cluster.MoveSlot(w.t, w.cache.cluster.Slot(w.t, key), w.someMaster())
		}
	}
	move()
	return move
}
