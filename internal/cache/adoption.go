package cache

import (
	"context"
	"slices"
	"time"
)

// adoptScript starts a new chain of counts, and returns the count that it found. Each process has a field of its own, so
// that two leaders do not disturb each other; those of past processes are cleared now and then.
const adoptScript = scriptHeader + `
local found = tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or 0
if redis.call('HLEN', KEYS[1]) > 32 then
  for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    if string.sub(field, 1, 6) == 'count:' then redis.call('HDEL', KEYS[1], field) end
  end
end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return found`

// Adoption is an attempt to bring shards out of debt: read the binlog again from the oldest of Checkpoints, carry out
// the effects that the adoption Wants, and Pay.
type Adoption struct {
	// Checkpoints are all that speak for any of their slots.
	Checkpoints []Checkpoint
	// Lost is set when some of their slots have no checkpoint.
	Lost bool
	// Shuffled is set instead when slots fell between checkpoints while they moved, among servers that have lost nothing.
	// The last position that every shard saved then speaks for them.
	Shuffled bool
	// Broken is set when some may have lost writes, not just been sent too few.
	Broken bool
	// Urgent is set when some lack first effects, not just second deletes.
	Urgent bool

	target *Target
	// shards are those in debt that answered.
	shards []*Shard
	slots  slotSet
	raised map[*Shard]uint64
}

// Adopt takes up the shards that are in debt. It returns nil if there are none, and an error if none of them answers.
// Only one adoption may be under way.
func (t *Target) Adopt(ctx context.Context) (*Adoption, error) {
	if !t.InDebt() {
		return nil, nil
	}
	a := &Adoption{target: t, raised: map[*Shard]uint64{}}
	// Under the lock, the debts are exactly those of this layout.
	t.mu.Lock()
	current := t.layout.Load()
	for _, s := range current.shards {
		s.debt.mu.Lock()
		if s.debt.raised != s.debt.paid {
			a.raised[s] = s.debt.raised
			s.debt.paying, s.debt.since = Earliest(s.debt.paying, s.debt.since), time.Time{}
		}
		s.debt.mu.Unlock()
	}
	t.mu.Unlock()

	var failure error
	sameServers := true
	for s := range a.raised {
		lineage := s.lineage // only adoptions write it
		// A master that goes back also loses the deletes that ASK sent it, in slots that it does not own yet.
		held, err := s.heldSlots(ctx)
		if err != nil {
			failure = err
			continue
		}
		unbroken, err := s.adopt(ctx, current.slots[s])
		if err != nil {
			failure = err
			continue
		}
		a.shards = append(a.shards, s)
		a.slots.include(current.slots[s])
		if !unbroken {
			a.slots.include(held)
		}
		a.Broken = a.Broken || !unbroken
		a.Urgent = a.Urgent || !unbroken || !s.owedSince().IsZero()
		sameServers = sameServers && lineage != "" && lineage == s.lineage
	}
	if len(a.shards) == 0 {
		return nil, failure
	}

	found, failures := t.checkpointsIn(ctx, current, t.knownHomes())
	a.gather(found, current)
	a.Shuffled = a.Lost && t.clustered() && t.lastSavedBy.Load() != current && sameServers && len(failures) == 0
	a.Lost = a.Lost && !a.Shuffled
	if a.Lost && t.clustered() {
		// Slots that moved while nobody watched have taken checkpoints with them.
		found, failures = t.checkpointsIn(ctx, current, allSlots)
		a.gather(found, current)
	}
	for s, err := range failures {
		// A checkpoint that could not be read is not a lost one. A master that fails and is not away has redirected us.
		if slices.Contains(a.shards, s) || s.reachable() == nil {
			a.abandon(sameServers)
			return nil, err
		}
	}
	return a, nil
}

func (s *Shard) adopt(ctx context.Context, slots Slots) (unbroken bool, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := s.reachable(); err != nil {
		return false, err
	}
	lineage, err := s.askLineage(ctx, s.client)
	if err != nil {
		return false, err
	}
	next := s.target.counts.Add(1)
	found, err := s.client.Eval(ctx, adoptScript, []string{s.target.checkpointKey(slots.home())}, s.target.countField(), next).Int64()
	if err != nil {
		s.count = 0 // the script may have run, and covered up a rollback
		return false, s.fail(ctx, err)
	}
	unbroken = s.count != 0 && found >= s.count && lineage == s.lineage
	s.claimed, s.lineage, s.count = slots, lineage, next
	return unbroken, nil
}

func (a *Adoption) gather(found []Checkpoint, current *layout) {
	var covered slotSet
	a.Checkpoints = nil
	for _, c := range found {
		// Only Adopt writes a shard's lineage, so it may read it without the lock.
		c.Inherited = c.lineage != c.holder.lineage || c.lineage == "" && a.Broken
		// One that moved with its slot did not go back when the master that wrote it did.
		orphaned := !slices.Equal(c.slots, current.slots[c.holder]) &&
			!slices.ContainsFunc(current.shards, func(s *Shard) bool { return s.lineage == c.lineage })
		if !orphaned && slices.ContainsFunc(a.shards, func(s *Shard) bool { return c.slots.overlaps(current.slots[s]) }) {
			a.Checkpoints = append(a.Checkpoints, c)
			covered.include(c.slots)
		}
	}
	a.Lost = slices.ContainsFunc(a.shards, func(s *Shard) bool { return !covered.covers(current.slots[s]) })
}

// Wants reports whether a key belongs to the adopted shards. The others are spared the replay.
func (a *Adoption) Wants(key string) bool { return a.slots[a.target.slot(key)] }

// Reached notes that the replay has come to changes committed at the given time, so that lag shows its progress.
func (a *Adoption) Reached(committed time.Time) {
	a.eachDebt(func(s *Shard) {
		if !s.debt.paying.IsZero() {
			s.debt.paying = committed
		}
	})
}

// Pay saves the shards' checkpoints and ends their debts, as they were when the shards were adopted.
func (a *Adoption) Pay(ctx context.Context, progress, catalog []byte) error {
	err := saveAll(a.shards, func(s *Shard) error {
		s.sending.Lock()
		defer s.sending.Unlock()
		return s.save(ctx, progress, catalog)
	})
	if err != nil {
		return err
	}
	a.eachDebt(func(s *Shard) { s.debt.paid, s.debt.paying = a.raised[s], time.Time{} })
	return nil
}

// abandon gives up, and leaves to the next adoption the doubts that this one had.
func (a *Adoption) abandon(sameServers bool) {
	for _, s := range a.shards {
		s.sending.Lock()
		if a.Broken {
			s.count = 0
		}
		if !sameServers {
			s.lineage = ""
		}
		s.sending.Unlock()
	}
}

func (a *Adoption) eachDebt(change func(*Shard)) {
	for _, s := range a.shards {
		s.debt.mu.Lock()
		change(s)
		s.debt.mu.Unlock()
	}
}
