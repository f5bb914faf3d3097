package cache

import (
	"context"
	"errors"
	"slices"
	"time"
)

// restartCountScript sets this process's write count on a master, and returns the count that was there. One that is lower than
// the master last acknowledged shows that it has lost writes. Each process has a hash field of its own, so that two leaders do
// not disturb each other; the fields of past processes are cleared now and then.
const restartCountScript = scriptHeader + `
local found = tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or 0
if redis.call('HLEN', KEYS[1]) > 32 then
  for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    if string.sub(field, 1, 6) == 'count:' then redis.call('HDEL', KEYS[1], field) end
  end
end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return found`

// ErrNotDelivered says that a master is in debt for some effects, and that the others were delivered.
var ErrNotDelivered = errors.New("some keys reached neither Redis nor the retry queue")

// Repair is an attempt to bring shards out of debt, which is the state in which they may lack effects. The caller reads the
// source's log again from the oldest of Checkpoints, carries out the effects that the repair Covers, and calls Finish.
type Repair struct {
	// Checkpoints are all that cover any slot of the shards under repair.
	Checkpoints []StoredCheckpoint
	// CheckpointMissing is set when some of the slots have no checkpoint.
	CheckpointMissing bool
	// SlotsMoved is set in place of CheckpointMissing when slots have moved since every shard last saved, and no master under
	// repair has restarted or failed over. The replay for those slots can then start at that last save.
	SlotsMoved bool
	// MayHaveLostWrites is set when a shard may have lost writes that it had acknowledged, as in a restart or a failover.
	MayHaveLostWrites bool
	// LacksFirstEffects is set when more than second deletes may be missing.
	LacksFirstEffects bool

	target *Target
	// shards are those in debt that answered.
	shards []*Shard
	slots  slotSet
	// causes holds each shard's count of causes when the repair began. A later cause needs another repair.
	causes map[*Shard]uint64
	// covered holds the slots that are replayed for each shard, and failed the shards for which the replay was not whole.
	covered map[*Shard]Slots
	failed  map[*Shard]bool
}

// BeginRepair starts a repair of the shards that are in debt, but for those that are busy, which may be nil. It returns nil if there
// are none, and an error if none of them answers. Only one goroutine may call it, and a shard may be under only one repair.
func (t *Target) BeginRepair(ctx context.Context, busy func(*Shard) bool) (*Repair, error) {
	if !t.InDebt() {
		return nil, nil
	}
	r := &Repair{target: t, causes: map[*Shard]uint64{}, covered: map[*Shard]Slots{}, failed: map[*Shard]bool{}}
	// Under the lock, the debts are exactly those of this layout.
	t.mu.Lock()
	current := t.layout.Load()
	for _, s := range current.shards {
		s.debt.mu.Lock()
		if s.debt.causes != s.debt.repaired && (busy == nil || !busy(s)) {
			r.causes[s] = s.debt.causes
			s.debt.repairing, s.debt.since = Earliest(s.debt.repairing, s.debt.since), time.Time{}
		}
		s.debt.mu.Unlock()
	}
	t.mu.Unlock()

	var failure error
	sameServers := true
	for s := range r.causes {
		before := *s.server.Load()
		// A master that loses writes also loses the deletes that ASK redirected to it, in slots that it is still importing.
		held, err := s.heldSlots(ctx)
		if err != nil {
			failure = err
			continue
		}
		intact, err := s.restartCount(ctx, current.slots[s])
		if err != nil {
			failure = err
			continue
		}
		r.shards = append(r.shards, s)
		if !intact {
			s.importing = held
		}
		r.covered[s] = slices.Concat(current.slots[s], s.importing)
		r.slots.include(r.covered[s])
		r.MayHaveLostWrites = r.MayHaveLostWrites || !intact
		r.LacksFirstEffects = r.LacksFirstEffects || !intact || !s.owedSince().IsZero()
		s.replaced = s.replaced || before.replicationID == "" || !before.is(*s.server.Load())
		sameServers = sameServers && !s.replaced
	}
	if len(r.shards) == 0 {
		return nil, failure
	}

	found, failures := t.checkpointsIn(ctx, current, t.knownCheckpointSlots())
	r.gather(found, current)
	r.SlotsMoved = r.CheckpointMissing && t.clustered() && t.lastSavedBy.Load() != current && sameServers && len(failures) == 0
	r.CheckpointMissing = r.CheckpointMissing && !r.SlotsMoved
	if r.CheckpointMissing && t.clustered() {
		// Slots that moved while no syncer ran may have taken checkpoint keys with them, so look in every slot.
		found, failures = t.checkpointsIn(ctx, current, allSlots)
		r.gather(found, current)
	}
	for s, err := range failures {
		// A checkpoint that could not be read must not count as lost, which would sweep. So give up if the read failed on a shard
		// under repair, or on one that is reachable, which means that it redirected us.
		if slices.Contains(r.shards, s) || s.reachable() == nil {
			r.abandon(sameServers)
			return nil, err
		}
	}
	return r, nil
}

// restartCount starts the master's write count anew. intact says that the master has not restarted or failed over since its last
// repair, and has lost no write since.
func (s *Shard) restartCount(ctx context.Context, slots Slots) (intact bool, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := s.reachable(); err != nil {
		return false, err
	}
	// One pipeline is one connection, so all replies are of one server.
	pipe, next := s.client.Pipeline(), s.target.counts.Add(1)
	replication, process := pipe.Info(ctx, "replication"), pipe.Info(ctx, "server")
	restarted := pipe.Eval(ctx, restartCountScript, []string{s.target.checkpointKey(slots.checkpointSlot())}, s.target.countField(), next)
	_, _ = pipe.Exec(ctx) // each command has its own error
	found, err := restarted.Int64()
	var server identity
	if err != nil {
		err = s.fail(ctx, err)
	} else {
		server, err = s.identityIn(ctx, replication, process)
	}
	if err != nil {
		s.count = 0 // the script may have run, and overwritten the count that would show lost writes
		return false, err
	}
	intact = s.count != 0 && found >= s.count && server.is(*s.server.Load())
	s.claimed, s.count = slots, next
	s.server.Store(&server)
	return intact, nil
}

func (r *Repair) gather(found []StoredCheckpoint, current *layout) {
	var covered slotSet
	r.Checkpoints = nil
	for _, c := range found {
		c.AfterFailover = !c.writtenOn.is(*c.holder.server.Load()) || c.writtenOn.replicationID == "" && r.MayHaveLostWrites
		// A checkpoint key can move to another master with its slot. If the master that wrote it then loses
		// writes, the key is not rolled back with them, and so claims deletes that were lost. It is ignored
		// once no master is the one that wrote it.
		orphaned := !slices.Equal(c.slots, current.slots[c.holder]) &&
			!slices.ContainsFunc(current.shards, func(s *Shard) bool { return c.writtenOn.is(*s.server.Load()) })
		if !orphaned && slices.ContainsFunc(r.shards, func(s *Shard) bool { return c.slots.overlaps(current.slots[s]) }) {
			r.Checkpoints = append(r.Checkpoints, c)
			covered.include(c.slots)
		}
	}
	r.CheckpointMissing = slices.ContainsFunc(r.shards, func(s *Shard) bool { return !covered.covers(current.slots[s]) })
}

// Covers reports whether a key belongs to the shards under repair. The others are spared the replay.
func (r *Repair) Covers(key string) bool { return r.slots[r.target.slot(key)] }

// Reached notes that the replay has come to changes committed at the given time, so that lag shows its progress.
func (r *Repair) Reached(committed time.Time) {
	r.eachDebt(func(s *Shard) {
		if !s.debt.repairing.IsZero() {
			s.debt.repairing = committed
		}
	})
}

// Shards returns those under repair.
func (r *Repair) Shards() []*Shard { return r.shards }

// Fail notes that an effect of the replay on a key was neither carried out nor queued.
func (r *Repair) Fail(key string) {
	slot := r.target.slot(key)
	for s, covered := range r.covered {
		r.failed[s] = r.failed[s] || covered.overlaps(Slots{{slot, slot}})
	}
}

// FailAll is Fail for an effect that bears on the keys of every master.
func (r *Repair) FailAll() {
	for _, s := range r.shards {
		r.failed[s] = true
	}
}

// Finish saves the checkpoint of each shard whose replay was whole, and ends the debt that it had when the repair began. It
// returns an error unless that is every shard.
func (r *Repair) Finish(ctx context.Context, progress, catalog []byte) error {
	return saveAll(r.shards, func(s *Shard) error {
		if r.failed[s] {
			return ErrNotDelivered
		}
		s.sending.Lock()
		defer s.sending.Unlock()
		if err := s.save(ctx, progress, catalog); err != nil {
			return err
		}
		s.importing, s.replaced = nil, false
		s.debt.mu.Lock()
		defer s.debt.mu.Unlock()
		s.debt.repaired, s.debt.repairing = r.causes[s], time.Time{}
		return nil
	})
}

// Repaired reports whether Finish has succeeded for a shard.
func (r *Repair) Repaired(s *Shard) bool { return s.repairedThrough(r.causes[s]) }

// abandon gives up the repair. restartCount has overwritten the write counts and replication IDs that showed lost writes or a new
// server, so they are cleared, for the next repair to find the same.
func (r *Repair) abandon(sameServers bool) {
	for _, s := range r.shards {
		s.sending.Lock()
		if r.MayHaveLostWrites {
			s.count = 0
		}
		if !sameServers {
			s.server.Store(&identity{})
		}
		s.sending.Unlock()
	}
}

func (r *Repair) eachDebt(change func(*Shard)) {
	for _, s := range r.shards {
		s.debt.mu.Lock()
		change(s)
		s.debt.mu.Unlock()
	}
}
