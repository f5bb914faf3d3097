package cache

import (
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
func (t *Target) OwedSince() (since time.Time) {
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
