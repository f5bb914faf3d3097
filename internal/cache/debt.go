package cache

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/rules/effect"
)

// debt says that a shard may lack effects after its checkpoint. The checkpoint then stays where it is until a repair has read the
// source's log again from there. Its causes are an unreachable master, lost writes, moved slots and dropped second deletes.
type debt struct {
	mu sync.Mutex
	// causes counts the times that the shard was put in debt. repaired is what causes was when the last successful repair began.
	causes, repaired uint64
	// since is the commit time of the oldest change that lacks even its first effect, else zero. A repair moves it to
	// repairing when it begins, and clears that when it succeeds.
	since, repairing time.Time
}

func (s *Shard) owe(since time.Time) {
	s.debt.mu.Lock()
	defer s.debt.mu.Unlock()
	s.debt.causes++
	s.debt.since = Earliest(s.debt.since, since)
}

func (s *Shard) owedSince() time.Time {
	s.debt.mu.Lock()
	defer s.debt.mu.Unlock()
	return Earliest(s.debt.since, s.debt.repairing)
}

func (s *Shard) inDebt() bool {
	s.debt.mu.Lock()
	defer s.debt.mu.Unlock()
	return s.debt.causes != s.debt.repaired
}

func (s *Shard) debtCauses() uint64 {
	s.debt.mu.Lock()
	defer s.debt.mu.Unlock()
	return s.debt.causes
}

// clearShards returns those that are not in debt, each with its count of causes.
func (t *Target) clearShards() map[*Shard]uint64 {
	causes := map[*Shard]uint64{}
	for _, s := range t.Shards() {
		s.debt.mu.Lock()
		if s.debt.causes == s.debt.repaired {
			causes[s] = s.debt.causes
		}
		s.debt.mu.Unlock()
	}
	return causes
}

// Debts are those that the shards had at one moment.
type Debts struct {
	target *Target
	layout *layout
	causes map[*Shard]uint64
}

// Debts returns those of now.
func (t *Target) Debts() Debts {
	d := Debts{target: t, layout: t.layout.Load(), causes: map[*Shard]uint64{}}
	for _, s := range d.layout.shards {
		d.causes[s] = s.debtCauses()
	}
	return d
}

// Moved reports whether slots have moved since, which passes debts on to other shards.
func (d Debts) Moved() bool { return d.target.layout.Load() != d.layout }

// Repaired reports whether all of them are over. The shards may be in debt again, for later causes.
func (d Debts) Repaired() bool {
	for s, causes := range d.causes {
		if !s.repairedThrough(causes) {
			return false
		}
	}
	return !d.Moved()
}

func (s *Shard) repairedThrough(causes uint64) bool {
	s.debt.mu.Lock()
	defer s.debt.mu.Unlock()
	return s.debt.repaired >= causes
}

// VerifiedAt is a time at which every master was found to have all writes that it had acknowledged. It is zero if there is none.
func (t *Target) VerifiedAt() time.Time {
	oldest := time.Now()
	for _, s := range t.Shards() {
		oldest = effect.Earlier(oldest, *cmp.Or(s.verified.Load(), new(time.Time)))
	}
	return oldest
}

// InDebt reports whether any shard may lack effects.
func (t *Target) InDebt() bool { return slices.ContainsFunc(t.Shards(), (*Shard).inDebt) }

// Owes reports whether the key's shard is in debt.
func (t *Target) Owes(key string) bool { return t.shardOf(key).inDebt() }

// Owe puts the shards of effects that were not carried out in debt. since is when their change was committed,
// or zero unless they were its first effects.
func (t *Target) Owe(effects []effect.Effect, since time.Time) {
	var last *Shard
	for _, e := range effects {
		if s := t.shardOf(e.Key); s != last {
			s.owe(since)
			last = s
		}
	}
}

// OweAll puts every shard in debt, for when the effects that were missed are no longer known.
func (t *Target) OweAll(since time.Time) {
	for _, s := range t.Shards() {
		s.owe(since)
	}
}

// OwedSince is the commit time of the oldest change whose first effect some shard may lack, or zero.
func (t *Target) OwedSince() time.Time {
	since := t.unaccountedSince()
	for _, s := range t.Shards() {
		since = Earliest(since, s.owedSince())
	}
	return since
}

// Earliest returns the earlier of two times, where zero stands for none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
