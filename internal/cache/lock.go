package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// LockTTL is how long the lock outlives a leader that dies without releasing it.
const LockTTL = 3 * time.Second

const lockName = "leader"

// lockScript takes or renews the lock, and returns its holder, policy, rules and beat. A contender from another policy with other
// rules writes its policy's name to the field rival. The holder's next renewal returns that name, so both learn of the conflict.
const lockScript = scriptHeader + `
local held = redis.call('HMGET', KEYS[1], 'holder', 'policy', 'rules', 'beat', 'rival')
if held[1] and held[1] ~= ARGV[1] then
  if held[2] ~= ARGV[2] and held[3] ~= ARGV[3] then redis.call('HSET', KEYS[1], 'rival', ARGV[2]) end
  return {held[1], held[2], held[3], held[4]}
end
redis.call('HSET', KEYS[1], 'holder', ARGV[1], 'policy', ARGV[2], 'rules', ARGV[3], 'beat', ARGV[4])
redis.call('HDEL', KEYS[1], 'rival')
redis.call('PEXPIRE', KEYS[1], ARGV[5])
if held[5] then return {ARGV[1], held[5], '', ARGV[4]} end
return {ARGV[1], ARGV[2], ARGV[3], ARGV[4]}`

const unlockScript = scriptHeader + `
if redis.call('HGET', KEYS[1], 'holder') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end
return 1`

// Lock is what an attempt to take the leader's lock found. The lock only saves work: two leaders do no harm.
type Lock struct {
	// Mine is set when this process holds it.
	Mine bool
	// Beat is the holder's heartbeat: it changes with every renewal.
	Beat string
	// Rival names another live policy that uses this state ID with other rules, if there is one.
	Rival string
}

// TryLock takes or renews the lock for the named policy, whose rules have the given fingerprint.
func (t *Target) TryLock(ctx context.Context, policy, rules string) (Lock, error) {
	key := keyspace.State(t.stateID, lockName)
	s := t.shardOf(key)
	if err := s.reachable(); err != nil {
		return Lock{}, err
	}
	held, err := s.client.Eval(ctx, lockScript, []string{key}, t.instance, policy, rules, t.counts.Add(1), LockTTL.Milliseconds()).StringSlice()
	if err != nil {
		return Lock{}, s.fail(ctx, err)
	}
	if len(held) != 4 {
		return Lock{}, fmt.Errorf("the key %s holds no lock; delete it", key)
	}
	lock := Lock{Mine: held[0] == t.instance, Beat: held[0] + held[3]}
	if held[1] != policy && held[2] != rules {
		lock.Rival = held[1]
	}
	return lock, nil
}

// Unlock releases the lock if this process holds it. Should that fail, the lock expires.
func (t *Target) Unlock(ctx context.Context) {
	key := keyspace.State(t.stateID, lockName)
	if s := t.shardOf(key); s.reachable() == nil {
		s.client.Eval(ctx, unlockScript, []string{key}, t.instance)
	}
}
