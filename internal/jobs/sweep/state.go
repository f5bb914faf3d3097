package sweep

import (
	"maps"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/row"
)

// State is what survives a restart. It is stored inside the checkpoint, and so goes back with the deletes it speaks of.
type State struct {
	// Jobs holds each rule's running sweep or its last one, by the rule's name.
	Jobs map[string]Job `json:"jobs,omitempty"`
	// Misses holds what could not be swept, by the rule's name.
	Misses map[string]Miss `json:"misses,omitempty"`
	// Pass is the scan under way, if it is one that can finish sweeps.
	Pass *Pass `json:"pass,omitempty"`
	// Rules names all rules while any has work left, so that one that was renamed can be told from one that was removed.
	Rules []string `json:"rules,omitempty"`
	// Former holds definitions by which the keys of unfinished sweeps were spelt, and which no longer hold.
	Former []*row.Table `json:"former,omitempty"`
}

// Job is one rule's sweep. All causes that arrive before it finishes merge into it.
type Job struct {
	// Serial rises with every cause.
	Serial    uint64    `json:"serial"`
	Cause     string    `json:"cause"`
	StartedAt time.Time `json:"startedAt"`
	Finished  bool      `json:"finished,omitempty"`
	Deleted   int64     `json:"deleted,omitempty"`
	Ambiguous int64     `json:"ambiguous,omitempty"`
	// Prefixes are what a job for a rule's prefixes has yet to delete: in base64, each with the Serial that last asked for it.
	// The map is replaced, never changed.
	Prefixes map[string]uint64 `json:"prefixes,omitempty"`
}

// Miss says that keys of a rule may be stale, and that no sweep will remove them.
type Miss struct {
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
}

// Pass is one scan of every master, for all rules that waited when it began.
type Pass struct {
	// Serials are the jobs' when it began. A later cause needs another pass.
	Serials map[string]uint64 `json:"serials"`
	// Placement is the target's when it began.
	Placement string                  `json:"placement"`
	Cursors   map[string]cache.Cursor `json:"cursors"`
	Scanned   int64                   `json:"scanned"`
	Ambiguous map[string]int64        `json:"ambiguous"`
}

func (p *Pass) restart(placement string) {
	*p = Pass{Serials: p.Serials, Placement: placement, Cursors: map[string]cache.Cursor{}, Ambiguous: map[string]int64{}}
}

// State returns a copy of the state.
func (s *Sweeper) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{Jobs: maps.Clone(s.state.Jobs), Misses: maps.Clone(s.state.Misses)}
	if len(s.waiting())+len(state.Misses) > 0 {
		for _, rule := range s.config.Rules.Rules() {
			state.Rules = append(state.Rules, rule.Name)
		}
	}
	if len(s.former) > 0 {
		current := s.config.Tables()
		state.Former = slices.DeleteFunc(slices.Clone(s.former), func(table *row.Table) bool { return includes(current, table) })
		state.Former = state.Former[:min(len(state.Former), maxStoredTables)]
	}
	if s.state.Pass != nil {
		pass := *s.state.Pass
		pass.Cursors, pass.Ambiguous = maps.Clone(pass.Cursors), maps.Clone(pass.Ambiguous)
		state.Pass = &pass
	}
	return state
}

// Restore takes over from an earlier leader, given the state that each master holds. Call it before Run.
// sameRules says that the rules have not been edited since, so that the pass under way can go on where it was.
func (s *Sweeper) Restore(states []State, sameRules bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, state := range states {
		for name, job := range state.Jobs {
			if s.rules[name] != nil && job.Serial > s.state.Jobs[name].Serial {
				s.state.Jobs[name] = job
			}
		}
		for name, miss := range state.Misses {
			if s.rules[name] != nil {
				s.state.Misses[name] = miss
			}
		}
	}
	if sameRules && len(states) > 0 {
		s.state.Pass = states[0].Pass
	}
	for name, job := range s.state.Jobs {
		for _, state := range states {
			job.Finished = job.Finished && state.hasFinished(name, job)
		}
		s.state.Jobs[name] = job
		if !job.Finished && !isPrefixJob(name) && !s.rules[name].Sweepable() {
			s.miss(name, job.Cause+"; "+unsweepable(s.rules[name]))
			delete(s.state.Jobs, name)
		}
	}
	for _, state := range states {
		s.remember(state.Former)
		s.restorePrefixes(state)
		s.inherit(state)
	}
}

// inherit sweeps the rules that are new since a state in which a rule that is now gone had work left.
func (s *Sweeper) inherit(from State) {
	orphaned := false
	for name, job := range from.Jobs {
		orphaned = orphaned || s.rules[name] == nil && !job.Finished
	}
	for name := range from.Misses {
		orphaned = orphaned || s.rules[name] == nil
	}
	for _, rule := range s.config.Rules.Rules() {
		if orphaned && !slices.Contains(from.Rules, rule.Name) {
			s.note(rule, "the rule may stand for one that was removed while its keys could be stale")
		}
	}
}

// RolledBack starts again each sweep that had not finished in the state that a master has gone back to. That state
// may be from an overlapping leader, which alone saw the cause and is about to be overwritten, so its work is taken over.
func (s *Sweeper) RolledBack(to State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, job := range s.state.Jobs {
		if isPrefixJob(name) {
			// Those that came after the master's checkpoint come again with the replay.
			s.queuePrefixes(name, slices.Collect(maps.Keys(to.Jobs[name].Prefixes)))
		} else if !to.hasFinished(name, job) {
			s.queue(name, job.Cause)
		}
	}
	for name, job := range to.Jobs {
		if rule := s.rules[name]; rule != nil && rule.Sweepable() && !job.Finished {
			s.queue(name, job.Cause)
		}
	}
	for name, miss := range to.Misses {
		if _, known := s.state.Misses[name]; s.rules[name] != nil && !known {
			s.state.Misses[name] = miss
		}
	}
}

func (s State) hasFinished(name string, job Job) bool {
	return s.Jobs[name].Finished && s.Jobs[name].Serial == job.Serial
}
