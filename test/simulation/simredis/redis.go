// Package simredis is a Redis in memory, standalone or a cluster, that can freeze, lose writes, move slots and refuse keys.
// It speaks RESP2 and runs Lua, but has only the commands that unstale and the simulated application use.
package simredis

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/test/simulation/simnet"
)

// Redis is all shards of one deployment. It is safe for concurrent use.
type Redis struct {
	// OnWrite, if set, hears of each key that a client on the network writes or deletes. The values are those of a string.
	OnWrite func(key, before, after string)

	mu     sync.Mutex
	shards []*Shard
	// slots is nil unless this is a cluster.
	slots   *slots
	scripts *scripts
	// refuses, if set, stands for an ACL of the clients on the network.
	refuses func(key string) bool
	// appended is closed, and replaced, whenever a stream gets an entry.
	appended chan struct{}
	// histories counts the replication IDs that have been given out.
	histories int
}

// Shard is a master and its replica, which swap addresses in a failover. Outside a cluster there is one address.
type Shard struct {
	// Frozen stops the master from reading commands.
	Frozen simnet.Gate

	redis *Redis
	// addresses has the master's first.
	addresses     []string
	replicationID string
	keys          map[string]*value
	// server is what a connection that is made now keeps talking to.
	server *server
}

// server leads to a shard, or once that has moved to the server that it has left behind.
type server struct{ shard *Shard }

// Snapshot is what a shard held at one time.
type Snapshot struct{ keys map[string]*value }

// New returns a cluster with that many shards, or for 0 a standalone Redis. Its addresses begin with the name.
func New(name string, clusterShards int) *Redis {
	r := &Redis{scripts: newScripts(), appended: make(chan struct{})}
	for i := range max(clusterShards, 1) {
		s := &Shard{redis: r, addresses: []string{fmt.Sprintf("%s-%da:6379", name, i)}, keys: map[string]*value{}}
		if clusterShards > 0 {
			s.addresses = append(s.addresses, fmt.Sprintf("%s-%db:6379", name, i))
		}
		s.server = &server{s}
		s.beginHistory()
		r.shards = append(r.shards, s)
	}
	if clusterShards > 0 {
		r.slots = newSlots(r.shards)
	}
	return r
}

// Shards never change, though their slots do.
func (r *Redis) Shards() []*Shard { return r.shards }

// Refuse makes commands on some keys fail with NOPERM, until allow is called.
func (r *Redis) Refuse(keys func(string) bool) (allow func()) {
	set := func(keys func(string) bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.refuses = keys
	}
	set(keys)
	return func() { set(nil) }
}

// Do runs a command for the application, which follows redirects at once. While the master is frozen, the reply is an error.
func (r *Redis) Do(words ...string) any {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := call{shard: r.shards[0], master: true}
	if keys := keysOf(words); r.slots != nil && len(keys) > 0 {
		slot := Slot(keys[0])
		c.shard = r.slots.owners[slot]
		if to := r.slots.moving[slot]; to != nil && c.shard.get(keys[0]) == nil && !c.shard.Frozen.Held() {
			if refusal, _ := r.slots.route(c, keys).(Error); strings.HasPrefix(string(refusal), "ASK") {
				c.shard, c.asking = to, true
			}
		}
	}
	if c.shard.Frozen.Held() {
		return Error("the master is frozen")
	}
	return c.run(words)
}

// Strings returns every string key that a client could read, with its value.
func (r *Redis) Strings() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := map[string]string{}
	for _, s := range r.shards {
		for key := range s.keys {
			if v := s.get(key); v != nil && v.kind == "string" {
				found[key] = v.text
			}
		}
	}
	return found
}

// MasterOf returns the shard that holds a key.
func (r *Redis) MasterOf(key string) *Shard {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shards[max(slices.IndexFunc(r.shards, func(s *Shard) bool { return s.get(key) != nil }), 0)]
}

// ReplicationID changes with every restart and failover.
func (s *Shard) ReplicationID() string {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	return s.replicationID
}

// Addresses returns the master's, and then the replica's.
func (s *Shard) Addresses() []string {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	return slices.Clone(s.addresses)
}

// Keys returns the names of those with the prefix, in order.
func (s *Shard) Keys(prefix string) []string {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.keys)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// Evict removes keys, as a Redis at maxmemory does.
func (s *Shard) Evict(keys ...string) {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	for _, key := range keys {
		delete(s.keys, key)
	}
}

// Snapshot stands for a file on disk, or for a replica that gets no more writes.
func (s *Shard) Snapshot() Snapshot {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	keys := make(map[string]*value, len(s.keys))
	for key, v := range s.keys {
		keys[key] = v.clone()
	}
	return Snapshot{keys}
}

// RollBack loses all writes since the snapshot, and shows nothing else of it, as DEBUG RELOAD NOSAVE does. The snapshot is used up.
func (s *Shard) RollBack(to Snapshot) {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	s.load(to)
}

// Restart is RollBack with a new replication ID. The caller breaks the connections.
func (s *Shard) Restart(from Snapshot) {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	s.load(from)
	s.beginHistory()
}

// FailOver makes the replica the master, with what the snapshot holds. The caller breaks the connections.
func (s *Shard) FailOver(replica Snapshot) {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	s.load(replica)
	s.beginHistory()
	slices.Reverse(s.addresses)
}

// Move makes the address of a standalone Redis lead to another server, with what the snapshot holds. The application follows at
// once. Open connections stay with the old server, which goes on taking writes.
func (s *Shard) Move(to Snapshot) {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	s.server.shard = &Shard{redis: s.redis, addresses: s.addresses, replicationID: s.replicationID, keys: s.keys}
	s.server = &server{s}
	s.load(to)
	s.beginHistory()
}

func (s *Shard) connect() *server {
	s.redis.mu.Lock()
	defer s.redis.mu.Unlock()
	return s.server
}

// load drops the keys of slots that the shard no longer has, as a node does that hears of the new owner.
func (s *Shard) load(from Snapshot) {
	s.keys = from.keys
	if slots := s.redis.slots; slots != nil {
		maps.DeleteFunc(s.keys, func(key string, _ *value) bool { return slots.owners[Slot(key)] != s })
	}
}

func (s *Shard) beginHistory() {
	s.redis.histories++
	s.replicationID = fmt.Sprintf("%040x", s.redis.histories)
}
