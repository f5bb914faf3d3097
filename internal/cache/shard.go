package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

// Scripts carry allow-oom so that they work at maxmemory. The flag line also makes a server that cannot take writes
// refuse the whole script, which tells an outage from a refused key.
const (
	scriptHeader = "#!lua flags=allow-oom\n"

	// Every pipeline that writes to a master ends by raising a count in its checkpoint hash, so a count that is lower than
	// expected shows that the master has lost writes. countCheck ends a script with 0 unless field ARGV[1] has reached ARGV[2],
	// and else raises it to ARGV[3].
	countCheck = `
if (tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or 0) < tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
`
	countScript = scriptHeader + countCheck + "return 1"
)

var errLacksWrites = problem.Passing(v1alpha1.ReasonStarting, "the Redis that answered lacks writes that were acknowledged; repeating them")

// Shard is one master.
type Shard struct {
	// Address is the master's, or for Sentinel the sentinels'.
	Address string

	target *Target
	client *redis.Client
	// outage is set while the master cannot be written to. Nothing waits for it then.
	outage atomic.Pointer[outage]

	// sending is held for each round trip that writes, so that counts reach the master in order. It guards the next two fields.
	sending wait.Mutex
	// claimed are the slots that this master's checkpoint covers.
	claimed Slots
	// count is the last write count that the master acknowledged, or 0 once the master may have lost a write.
	count int64

	// server is the master as of the last repair or save. It is written under sending.
	server atomic.Pointer[identity]

	debt debt
	// importing holds the further slots whose deletes the master may have lost, until a repair succeeds. It belongs to that repair.
	importing Slots
	// replaced says that the master may have restarted or failed over since the last repair that succeeded. A failed attempt has
	// already stored the new server's identity, so the next attempt could not tell. It belongs to the repair too.
	replaced bool
	// verified is when the last save began that found every write in place.
	verified atomic.Pointer[time.Time]
	// clock is guarded by sending.
	clock masterClock
}

type outage struct {
	trouble *problem.Problem
	since   time.Time
}

func newShard(t *Target, address string, client *redis.Client) *Shard {
	s := &Shard{Address: address, target: t, client: client, sending: wait.NewMutex()}
	s.server.Store(&identity{})
	return s
}

func (s *Shard) probe(ctx context.Context) {
	if err := redisclient.Probe(ctx, s.client, s.probeKey()); err != nil {
		_ = s.fail(ctx, err)
		return
	}
	s.outage.Store(nil)
}

// probeKey is one that the master owns, unless it has only begun to import slots.
func (s *Shard) probeKey() string {
	slots := s.target.layout.Load().slots[s]
	if slots == nil {
		slots = allSlots
	}
	return s.target.checkpointKey(slots.checkpointSlot())
}

// reachable returns the shard's outage, if it has one.
func (s *Shard) reachable() error {
	if outage := s.outage.Load(); outage != nil {
		return outage.trouble
	}
	return nil
}

// fail explains err. It also notes an outage, unless ctx has ended or err is a cluster's redirect.
func (s *Shard) fail(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	defer s.target.wake.Raise()
	next := &outage{trouble: s.target.connector.Explain(s.Address, err), since: time.Now()}
	if redisclient.Redirected(err) {
		return next.trouble
	}
	if current := s.outage.Load(); current != nil {
		next.since = current.since
	}
	s.outage.Store(next)
	return next.trouble
}

// send runs the commands on one connection, followed by the script that raises the write count. Replication and snapshots keep
// that order, so a master that has a count has every write before it. An error means that no reply can be relied on.
func (s *Shard) send(ctx context.Context, commands []*command) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := s.reachable(); err != nil {
		return err
	}
	pipe := s.client.Pipeline()
	for _, c := range commands {
		c.queue(ctx, pipe)
	}
	counting, next := s.count != 0, s.target.counts.Add(1)
	var last *redis.Cmd
	if counting {
		last = pipe.Eval(ctx, countScript, []string{s.checkpointKey()}, s.target.countField(), s.count, next)
	} else {
		last = pipe.Eval(ctx, redisclient.ProbeScript, []string{s.probeKey()})
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	reply, err := last.Int()
	if err != nil && !redisclient.Redirected(err) {
		return s.fail(ctx, err)
	}
	if counting {
		s.counted(next, reply != 0)
	}
	return nil
}

// read runs commands that change nothing on one connection of conn, each with its own error. After a move of the address,
// connections lead to two servers, and what one says is no ground for writes to the other. So read fails unless the server has every
// write that was acknowledged.
func (s *Shard) read(ctx context.Context, conn redis.Cmdable, queue func(redis.Pipeliner)) error {
	pipe := conn.Pipeline()
	queue(pipe)
	var count *redis.StringCmd
	s.sending.Lock()
	expected := s.count
	if expected != 0 {
		count = pipe.HGet(ctx, s.checkpointKey(), s.target.countField())
	}
	s.sending.Unlock()
	_, _ = pipe.Exec(ctx)
	if expected == 0 {
		return nil
	}
	if found, err := count.Int64(); errors.Is(err, redis.Nil) || err == nil && found < expected {
		s.sending.Lock()
		defer s.sending.Unlock()
		s.counted(0, false)
		return errLacksWrites
	}
	return nil
}

// counted notes the write count that was just sent. If the master did not hold the expected one, the shard is put in debt.
func (s *Shard) counted(next int64, expected bool) {
	s.count = next
	if !expected {
		s.count = 0
		s.owe(time.Now())
	}
}

func (s *Shard) checkpointKey() string { return s.target.checkpointKey(s.claimed.checkpointSlot()) }
