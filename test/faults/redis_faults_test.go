package faults

import (
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func standalone(c config) bool { return c.redis == v1alpha1.RedisStandalone }
func replicated(c config) bool { return !standalone(c) }
func clustered(c config) bool  { return c.redis == v1alpha1.RedisCluster }

// The log of writes follows only the servers that were there at the start.
func movable(c config) bool { return standalone(c) && c.workload != refreshed }

// rollBack breaks no connection, so nothing but the rollback check can notice it.
var rollBack = fault{name: "roll Redis back in place", parts: "Redis", fits: func(c config) bool { return standalone(c) && !c.rabbit && c.journal == "" }, begin: func(w *world) func() {
	master := w.someMaster()
	w.cache.save(master)
	return func() { master.Do(w.t, "DEBUG", "RELOAD", "NOSAVE") }
}}

var redisFaults = []fault{
	{name: "cut off Redis", parts: "link", fits: standalone, begin: func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.redisLinks[:]...) }},
	{name: "black-hole Redis", parts: "link", fits: standalone, begin: func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.redisLinks[:]...) }},
	{name: "black-hole Redis for the leader", parts: "link", fits: standalone, begin: func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.redisLinks[w.leader]) }},
	{name: "drop Redis's replies", parts: "link", fits: standalone, begin: func(w *world) func() { return w.sever((*testbed.Proxy).DropReplies, w.redisLinks[:]...) }},
	{name: "lock unstale out of a master", parts: "Redis", fits: replicated, begin: lockOut},
	{name: "freeze a master", parts: "Redis", begin: func(w *world) func() { return w.freeze(w.someMaster().Process) }},
	{name: "kill a shard", parts: "Redis", begin: killShard},
	{name: "restart a master from a snapshot", parts: "Redis", begin: restartFromSnapshot},
	{name: "restart Redis from an earlier round's snapshot", parts: "Redis", fits: standalone, begin: func(w *world) func() { return w.kill(w.someMaster().Process) }},
	rollBack,
	{name: "move Redis's address to another server", parts: "Redis link ACL", fits: movable, begin: moveAddress},
	{name: "evict unstale's own keys", parts: "Redis", begin: evictState},
	{name: "fail Redis over", parts: "Redis", fits: replicated, begin: handOver},
	{name: "fail Redis over, losing writes", parts: "Redis", fits: replicated, begin: loseMaster},
	{name: "reshard", parts: "Redis", fits: clustered, begin: reshard},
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

// moveAddress copies Redis, and later leads the application and unstale's new connections to the copy. The old server stays up.
func moveAddress(w *world) func() {
	old := w.someMaster()
	next := testbed.StartRedis(w.t, redisUser...)
	next.Do(w.t, "REPLICAOF", "127.0.0.1", testbed.Port(old.Address))
	testbed.Eventually(w.t, "the copy is made", func() bool { return replication(next, "master_link_status") == "up" })
	next.Do(w.t, "REPLICAOF", "NO", "ONE")
	w.cache.save(next)
	return func() {
		w.cache.nodes[0] = next
		w.cache.address.LeadTo(next.Address)
		w.cache.applicationLink.PointAt(w.t, next.Address)
		w.afterRound = append(w.afterRound, func() { old.Kill(w.t) })
	}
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
