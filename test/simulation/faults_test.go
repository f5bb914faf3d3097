package simulation

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/test/simulation/simnet"
	"github.com/unstale/unstale/test/simulation/simredis"
	"github.com/unstale/unstale/test/simulation/simsource"
)

// fault is one thing that goes wrong. It lasts from begin until the function that begin returns is called.
type fault struct {
	name string
	// parts are what it breaks, with spaces between them. No two faults of a round break the same.
	parts string
	// fits says which configs it can happen to. Nil is all.
	fits func(config) bool
	// maySweep says that unstale may have to sweep the items. No other fault is a reason to.
	maySweep bool
	// sparesItems says that it is none of the items' business, so their keys must go as ever.
	sparesItems bool
	begin       func(*world) (end func())
}

func standalone(c config) bool  { return !c.cluster }
func clustered(c config) bool   { return c.cluster }
func hasOwnQueue(c config) bool { return c.ownQueue }

// Values go back with a source that loses writes, which the checker would take for unstale's doing.
func onlyDeletes(c config) bool { return c.workload != refreshed }

var allFaults = []fault{
	{name: "kill the leader", parts: "workers", begin: func(w *world) func() { return kill(w.leader()) }},
	{name: "kill the standby", parts: "workers", begin: func(w *world) func() { return kill(w.standby()) }},
	{name: "kill both workers", parts: "workers", begin: func(w *world) func() { return kill(w.machines[:]...) }},
	{name: "stop the leader", parts: "workers", begin: stopLeader},
	{name: "freeze the leader", parts: "workers", begin: func(w *world) func() { return w.leader().process.Frozen.Hold() }},
	{name: "return on new machines, without the checkpoint", parts: "workers Redis link slots", maySweep: true, begin: returnElsewhere},
	{name: "freeze the standby", parts: "workers", begin: func(w *world) func() { return w.standby().process.Frozen.Hold() }},

	{name: "cut off the source", parts: "source-link", begin: func(w *world) func() { return each(w.links(sourceAddress), cut) }},
	{name: "black-hole the source", parts: "source-link", begin: func(w *world) func() { return each(w.links(sourceAddress), holdRequests) }},
	{name: "hold up commits", parts: "source", begin: func(w *world) func() { return w.database.Commits.Hold() }},
	{name: "purge the log", parts: "source", maySweep: true, begin: func(w *world) func() { return w.database.Purge }},
	{name: "fail the source over, losing writes", parts: "source", fits: onlyDeletes, maySweep: true, begin: failSourceOver},
	{name: "stop the source's replication", parts: "source", begin: func(w *world) func() { return w.database.HoldReplication(true) }},
	{name: "let the source lag behind its primary", parts: "source", begin: func(w *world) func() { return w.database.HoldReplication(false) }},
	{name: "refuse new connections to the source", parts: "logins", sparesItems: true, begin: func(w *world) func() { return raise(&w.database.Full) }},
	{name: "fail the question for the head", parts: "head", sparesItems: true, begin: func(w *world) func() { return raise(&w.database.Headless) }},
	{name: "lock a lookup's table", parts: "related", sparesItems: true, begin: func(w *world) func() { return w.database.Lock(relatedTable) }},
	{name: "lock a table of values", parts: "offers", sparesItems: true, begin: func(w *world) func() { return w.database.Lock("offer") }},

	{name: "truncate a table", parts: "rows", sparesItems: true, begin: truncate},
	{name: "truncate a table, in a crowded Redis", parts: "rows", sparesItems: true, begin: truncateAmongStrangers},
	{name: "cascade again and again", parts: "rows", sparesItems: true, begin: keepCascading},

	{name: "cut off a master", parts: "link", begin: func(w *world) func() { return each(w.links(w.someShard().Addresses()...), cut) }},
	{name: "black-hole a master", parts: "link", begin: func(w *world) func() { return each(w.links(w.someShard().Addresses()...), holdRequests) }},
	{name: "drop a master's replies", parts: "link", begin: func(w *world) func() { return each(w.links(w.someShard().Addresses()...), holdReplies) }},
	{name: "black-hole the lock for the leader, which leaves two", parts: "link", begin: isolateLeader},

	{name: "freeze a master", parts: "Redis", begin: func(w *world) func() { return w.someShard().Frozen.Hold() }},
	{name: "kill a master that loses nothing", parts: "Redis", maySweep: true, begin: func(w *world) func() { return w.killShard(w.someShard()) }},
	{name: "restart a master from a snapshot", parts: "Redis", maySweep: true, begin: func(w *world) func() { return w.loseWrites(w.someShard(), (*simredis.Shard).Restart) }},
	{name: "fail a master over, losing writes", parts: "Redis", maySweep: true, begin: func(w *world) func() { return w.loseWrites(w.someShard(), (*simredis.Shard).FailOver) }},
	{name: "roll a master back in place", parts: "Redis ACL", fits: standalone, maySweep: true, begin: rollBackInPlace},
	{name: "move Redis's address to another server", parts: "Redis", fits: standalone, maySweep: true, begin: moveAddress},
	{name: "evict unstale's own keys", parts: "Redis", maySweep: true, begin: func(w *world) func() { return evictState(w.someShard()) }},
	{name: "move slots", parts: "slots", fits: clustered, maySweep: true, begin: moveSlots},
	{name: "refuse half of the keys", parts: "ACL", begin: refuseKeys},

	{name: "cut off the queue", parts: "queue", fits: hasOwnQueue, begin: func(w *world) func() { return each(w.links(addresses(w.queue)...), cut) }},
	{name: "freeze the queue", parts: "queue", fits: hasOwnQueue, begin: func(w *world) func() { return w.queue.Shards()[0].Frozen.Hold() }},
	{name: "restart the queue from a snapshot", parts: "queue", fits: hasOwnQueue, maySweep: true, begin: func(w *world) func() { return w.loseWrites(w.queue.Shards()[0], (*simredis.Shard).Restart) }},
}

func (w *world) leader() *machine {
	return w.machines[max(slices.IndexFunc(w.machines[:], (*machine).leads), 0)]
}

func (w *world) standby() *machine { return w.machines[1-slices.Index(w.machines[:], w.leader())] }

func (w *world) someShard() *simredis.Shard {
	return w.cache.Shards()[w.dice.IntN(len(w.cache.Shards()))]
}

// links returns both machines' links to the addresses.
func (w *world) links(addresses ...string) (links []*simnet.Link) {
	for _, m := range w.machines {
		for _, address := range addresses {
			links = append(links, m.links[address])
		}
	}
	return links
}

func cut(l *simnet.Link) func()          { return l.Cut() }
func holdRequests(l *simnet.Link) func() { return l.Requests.Hold() }
func holdReplies(l *simnet.Link) func()  { return l.Replies.Hold() }

// each begins a fault on all items, and ends it on all.
func each[T any](items []T, begin func(T) func()) (end func()) {
	var ends []func()
	for _, item := range items {
		ends = append(ends, begin(item))
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}

// inBackground is for a fault that ends by itself, but may have to wait for the end of others.
func (w *world) inBackground(do func()) (end func()) {
	w.background.Go(do)
	return func() {}
}

func kill(machines ...*machine) func() {
	return each(machines, func(m *machine) func() {
		m.kill()
		return m.start
	})
}

func raise(flag *atomic.Bool) (lower func()) {
	flag.Store(true)
	return func() { flag.Store(false) }
}

func truncate(w *world) func() { return w.inBackground(func() { w.database.Truncate("offer") }) }

// truncateAmongStrangers makes the sweep outlast the bound. The other keys are hashes, which the checker does not have to read.
func truncateAmongStrangers(w *world) func() {
	strangers := make([]string, 2500)
	for i := range strangers {
		strangers[i] = fmt.Sprint("a-stranger:", i)
		w.cache.Do("HSET", strangers[i], "f", "v")
	}
	truncate(w)
	return func() {
		for _, shard := range w.cache.Shards() {
			shard.Evict(strangers...)
		}
	}
}

// keepCascading gives a sweep new causes faster than it can finish.
func keepCascading(w *world) func() {
	var ended atomic.Bool
	w.inBackground(func() {
		for id := 0; !ended.Load(); id = (id + 1) % tables["offer"] {
			w.database.Cascade(simsource.Row{Table: "offer", ID: id})
			time.Sleep(secondDeleteDelay / 2)
		}
	})
	return func() { ended.Store(true) }
}

// returnElsewhere loses the start marker too, so only the policy's other keys in Redis show that it has run before.
func returnElsewhere(w *world) func() {
	start := kill(w.machines[:]...)
	return func() {
		w.started.Store(false)
		for _, shard := range w.cache.Shards() {
			shard.Evict(slices.DeleteFunc(shard.Keys("unstale:"), func(key string) bool { return !strings.HasSuffix(key, ":checkpoint") })...)
		}
		start()
	}
}

func stopLeader(w *world) func() {
	m := w.leader()
	m.terminate()
	return m.start
}

// lockShard is the first shard if the lock is nowhere.
func (w *world) lockShard() *simredis.Shard {
	shards := w.cache.Shards()
	return shards[max(slices.IndexFunc(shards, func(s *simredis.Shard) bool { return len(s.Keys("unstale:{default.shop}:leader")) > 0 }), 0)]
}

func isolateLeader(w *world) func() {
	return each(w.lockShard().Addresses(), func(address string) func() { return holdRequests(w.leader().links[address]) })
}

func failSourceOver(w *world) func() {
	replica := w.database.Head()
	return func() {
		w.database.FailOver(replica)
		each(w.links(sourceAddress), cut)()
	}
}

// takeDown breaks a shard's connections, and keeps everybody out until bringUp is called.
func (w *world) takeDown(shard *simredis.Shard) (bringUp func()) {
	mend, thaw := each(w.links(shard.Addresses()...), cut), shard.Frozen.Hold()
	time.Sleep(time.Millisecond) // for the commands that have begun
	return func() {
		thaw()
		mend()
	}
}

func (w *world) killShard(shard *simredis.Shard) func() {
	bringUp := w.takeDown(shard)
	return func() {
		shard.Restart(shard.Snapshot())
		bringUp()
	}
}

func (w *world) snapshot(shard *simredis.Shard) simredis.Snapshot {
	w.log.Info("a snapshot is taken", "of", shard.Addresses()[0])
	return shard.Snapshot()
}

// loseWrites lets the master work on, and at the end replaces it by one that has none of the writes since the beginning.
func (w *world) loseWrites(shard *simredis.Shard, replace func(*simredis.Shard, simredis.Snapshot)) func() {
	snapshot := w.snapshot(shard)
	return func() {
		bringUp := w.takeDown(shard)
		replace(shard, snapshot)
		w.pass(w.between(0, time.Second))
		bringUp()
	}
}

// rollBackInPlace breaks no connection and keeps the replication ID, so only the count of writes can show it. No
// failover or restart is like that, and the count does not cover retried deletes or moved slots, so it comes without those.
func rollBackInPlace(w *world) func() {
	shard := w.someShard()
	snapshot := w.snapshot(shard)
	return func() { shard.RollBack(snapshot) }
}

func moveAddress(w *world) func() {
	shard := w.someShard()
	snapshot := w.snapshot(shard)
	return func() { shard.Move(snapshot) }
}

func evictState(shard *simredis.Shard) func() {
	return func() { shard.Evict(shard.Keys("unstale:")...) }
}

// moveSlots moves two with rows' keys, and one with a checkpoint, the lock or the queue.
func moveSlots(w *world) func() {
	keys := []string{allRows[w.dice.IntN(shelves)].key, allRows[w.dice.IntN(shelves)].key}
	if own := w.someShard().Keys("unstale:"); len(own) > 0 {
		keys = slices.Insert(keys, w.dice.IntN(len(keys)), own[w.dice.IntN(len(own))])
	}
	to, pause := []*simredis.Shard{w.someShard(), w.someShard(), w.someShard()}, w.between(time.Millisecond, 150*time.Millisecond)
	return w.inBackground(func() {
		for i, key := range keys {
			w.cache.MoveSlot(simredis.Slot(key), to[i], func() { time.Sleep(pause) })
			w.log.Info("a slot has moved", "key", key, "slot", simredis.Slot(key), "to", to[i].Addresses()[0])
		}
	})
}

func refuseKeys(w *world) func() {
	return w.cache.Refuse(func(key string) bool { return ourKeys.MatchString(key) && key[len(key)-1] < '5' })
}
