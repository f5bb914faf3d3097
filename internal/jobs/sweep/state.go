package sweep

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
)

// State returns a copy of the state.
func (s *Sweeper) State() checkpoint.Sweeps {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := checkpoint.Sweeps{Jobs: maps.Clone(s.state.Jobs), Unswept: maps.Clone(s.state.Unswept)}
	if len(s.waiting())+len(state.Unswept) > 0 {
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
func (s *Sweeper) Restore(states []checkpoint.Sweeps, sameRules bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, state := range states {
		for name, job := range state.Jobs {
			if s.rules[name] != nil && job.Serial > s.state.Jobs[name].Serial {
				s.state.Jobs[name] = job
			}
		}
		for name, unswept := range state.Unswept {
			if s.rules[name] != nil {
				s.state.Unswept[name] = unswept
			}
		}
	}
	if sameRules && len(states) > 0 {
		s.state.Pass = states[0].Pass
	}
	for name, job := range s.state.Jobs {
		for _, state := range states {
			job.Finished = job.Finished && hasFinished(state, name, job)
			if !hasFinished(state, name, job) {
				job.StaleSince = effect.Earlier(job.StaleSince, state.Jobs[name].StaleSince)
			}
			// That master may lack an earlier and wider sweep, of which the pass under way knows nothing.
			if other := state.Jobs[name]; job.Scope != nil && (other.Serial != job.Serial || !reflect.DeepEqual(other.Scope, job.Scope)) {
				job.Scope, s.state.Pass = nil, nil
			}
		}
		s.state.Jobs[name] = job
		if pass := s.state.Pass; pass != nil && pass.Serials[name] != job.Serial {
			s.noteLater(name, job.StaleSince, job.Scope)
		}
		if !job.Finished && !isPrefixJob(name) && !s.rules[name].Sweepable() {
			s.noteUnswept(name, job.Cause+"; "+unsweepable(s.rules[name]), job.StaleSince)
			delete(s.state.Jobs, name)
		}
	}
	for _, state := range states {
		s.remember(state.Former)
		s.restorePrefixes(state)
		s.sweepRenamed(state)
	}
}

// sweepRenamed allows for a renamed rule. If a rule that is now gone had work left in the stored state, it
// sweeps every rule that has been added since.
func (s *Sweeper) sweepRenamed(from checkpoint.Sweeps) {
	orphaned := false
	for name, job := range from.Jobs {
		orphaned = orphaned || s.rules[name] == nil && !job.Finished
	}
	for name := range from.Unswept {
		orphaned = orphaned || s.rules[name] == nil
	}
	for _, rule := range s.config.Rules.Rules() {
		if orphaned && !slices.Contains(from.Rules, rule.Name) {
			s.note(rule, "the rule may stand for one that was removed while its keys could be stale", time.Time{})
		}
	}
}

// RolledBack is for a master that has lost writes, and now holds the given state. It restarts each sweep that
// had not finished there.
func (s *Sweeper) RolledBack(to checkpoint.Sweeps) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, job := range s.state.Jobs {
		if isPrefixJob(name) {
			// Prefixes from after the master's checkpoint are queued again by the replay of the source's log.
			s.queuePrefixes(name, slices.Collect(maps.Keys(to.Jobs[name].Prefixes)), to.Jobs[name].StaleSince)
		} else if !hasFinished(to, name, job) {
			s.queue(name, job.Cause, time.Time{}, nil)
		}
	}
}

// TakeOver adds the unfinished work in a stored state. While two syncers lead at once, only the other may have
// seen a sweep's cause.
func (s *Sweeper) TakeOver(from checkpoint.Sweeps) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(from.Former)
	for name, job := range from.Jobs {
		switch rule := s.rules[name]; {
		case rule == nil || job.Finished:
		case isPrefixJob(name):
			s.queuePrefixes(name, slices.Collect(maps.Keys(job.Prefixes)), job.StaleSince)
		case rule.Sweepable():
			s.queue(name, job.Cause, job.StaleSince, job.Scope)
		}
	}
	for name, unswept := range from.Unswept {
		if _, known := s.state.Unswept[name]; s.rules[name] != nil && !known {
			s.state.Unswept[name] = unswept
		}
	}
}

func hasFinished(s checkpoint.Sweeps, name string, job checkpoint.SweepJob) bool {
	return s.Jobs[name].Finished && s.Jobs[name].Serial == job.Serial
}
