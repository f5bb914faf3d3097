// Package sweep removes all of a rule's keys when it is unknown which of them are stale.
package sweep

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/keyscan"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

const (
	// maxFormerTables bounds the past definitions that are kept for finding keys.
	maxFormerTables = 4096
	// maxStoredTables bounds the past definitions that every checkpoint holds. Only sharded tables change in such numbers, and
	// they all have the same columns.
	maxStoredTables = 128
)

// Config is what a Sweeper works with.
type Config struct {
	Rules   *rules.Set
	Target  *cache.Target
	Scanner *keyscan.Scanner
	// Source is asked which rows have outlived a cascade.
	Source source.Reader
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table
	// AwaitReaders returns when a second delete would be due, so that no reader can still cache a row that it
	// read before the call.
	AwaitReaders func(context.Context) error
	// Deliver carries out effects or hands them to the retry queue.
	Deliver func(context.Context, []effect.Effect) error
	// Watermarks gives, by the rules' indexes, a time that is no later than any change which is being handled now.
	Watermarks func() []time.Time
	Log        *slog.Logger
}

// Sweeper runs one policy's sweeps and remembers the rules that it could not sweep. It is safe for concurrent use.
type Sweeper struct {
	config Config
	// rules are by the names of their jobs.
	rules map[string]*rules.Rule

	mu sync.Mutex
	// changed is closed and replaced when there may be work.
	changed chan struct{}
	state   checkpoint.Sweeps
	// former holds the tables' definitions from before the sweeps' causes, to recognise keys of a table that
	// was altered or dropped.
	former, lastRemembered []*row.Table
	// later holds each job's first cause that the pass under way does not cover.
	later map[string]laterCause
	// passes counts the last passes that each job has had.
	passes map[string]int
	paused bool
	// runs are those under way: the one whose last pass is stored, and one beside it.
	runs [2]run
}

type laterCause struct {
	noticed, staleSince time.Time
	scope               rules.Scope
}

// New returns a Sweeper with nothing to do.
func New(config Config) *Sweeper {
	s := &Sweeper{
		config:  config,
		rules:   map[string]*rules.Rule{},
		changed: make(chan struct{}),
		later:   map[string]laterCause{},
		passes:  map[string]int{},
		state:   checkpoint.Sweeps{Jobs: map[string]checkpoint.SweepJob{}, Unswept: map[string]checkpoint.Unswept{}},
	}
	for _, rule := range config.Rules.Rules() {
		s.rules[rule.Name] = rule
		if rule.Has(effect.DeletePrefix) {
			s.rules[rule.Name+prefixJobSuffix] = rule
		}
	}
	return s
}

// Note says that any key of the rules may be stale. tables are the definitions that held before the cause.
func (s *Sweeper) Note(affected []*rules.Rule, cause string, tables []*row.Table) {
	s.noteSince(s.config.Watermarks(), affected, cause, tables)
}

// NoteWithin is Note for the keys of one rule that are within a scope.
func (s *Sweeper) NoteWithin(scope rules.Scope, rule *rules.Rule, cause string, tables []*row.Table) {
	since := s.config.Watermarks()[rule.Index]
	some, all := rule.SweepWithin(scope)
	s.mu.Lock()
	defer s.mu.Unlock()
	if some {
		s.remember(tables)
		s.queue(rule.Name, cause, since, scope)
	}
	if !all {
		s.noteUnswept(rule.Name, cause+"; "+unsweepable(rule), since)
	}
}

// NoteGap is Note for changes of unknown age.
func (s *Sweeper) NoteGap(affected []*rules.Rule, cause string, tables []*row.Table) {
	s.noteSince(make([]time.Time, len(s.config.Rules.Rules())), affected, cause, tables)
}

// NoteRequest is Note for a sweep that a person has asked for. Its staleness counts from now.
func (s *Sweeper) NoteRequest(affected []*rules.Rule, cause string) {
	s.noteSince(slices.Repeat([]time.Time{time.Now()}, len(s.config.Rules.Rules())), affected, cause, nil)
}

func (s *Sweeper) noteSince(since []time.Time, affected []*rules.Rule, cause string, tables []*row.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(tables)
	for _, rule := range affected {
		s.note(rule, cause, since[rule.Index])
	}
}

// Remember gives the unfinished sweeps further definitions by which to recognise keys.
func (s *Sweeper) Remember(tables []*row.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting()) > 0 {
		s.remember(tables)
	}
}

func (s *Sweeper) remember(tables []*row.Table) {
	if slices.Equal(tables, s.lastRemembered) {
		return // causes come often, and mostly with the same definitions
	}
	s.lastRemembered = tables
	for _, table := range tables {
		if len(s.former) < maxFormerTables && !includes(s.former, table) {
			s.former = append(s.former, table)
		}
	}
}

func includes(tables []*row.Table, table *row.Table) bool {
	return slices.ContainsFunc(tables, func(known *row.Table) bool {
		return known == table || known.TableName == table.TableName && reflect.DeepEqual(known, table)
	})
}

func (s *Sweeper) note(rule *rules.Rule, cause string, since time.Time) {
	if rule.Sweepable() {
		s.queue(rule.Name, cause, since, nil)
	}
	if !rule.Complete() {
		s.noteUnswept(rule.Name, cause+"; "+unsweepable(rule), since)
	}
}

func unsweepable(rule *rules.Rule) string {
	if rule.Sweep.Disabled {
		return "the rule's sweep is disabled"
	}
	if rule.Has(effect.Publish) {
		return "a message of the rule has no sweepMessage, or a key has no literal text to find it by"
	}
	return "a key of the rule has no literal text to find it by"
}

func (s *Sweeper) queue(name, cause string, since time.Time, scope rules.Scope) {
	job, known := s.state.Jobs[name]
	if !known || job.Finished {
		job = checkpoint.SweepJob{Serial: job.Serial, StartedAt: time.Now(), StaleSince: since, Scope: scope}
		if !isPrefixJob(name) {
			s.config.Log.Info("sweeping", "rule", name, "cause", cause)
		}
	}
	job.Serial++
	job.Cause, job.StaleSince, job.Scope = cause, effect.Earlier(job.StaleSince, since), job.Scope.With(scope)
	s.state.Jobs[name] = job
	s.noteLater(name, since, scope)
	s.announce()
}

func (s *Sweeper) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Sweeper) noteLater(name string, since time.Time, scope rules.Scope) {
	later, known := s.later[name]
	if !known {
		later = laterCause{time.Now(), since, scope}
	}
	s.later[name] = laterCause{later.noticed, effect.Earlier(later.staleSince, since), later.scope.With(scope)}
}

func (s *Sweeper) noteUnswept(name, cause string, since time.Time) {
	unswept, known := s.state.Unswept[name]
	if !known {
		unswept.Since, unswept.StaleSince = time.Now(), since
		s.config.Log.Warn("keys may be stale", "rule", name, "cause", cause)
	}
	unswept.Cause, unswept.StaleSince = cause, effect.Earlier(unswept.StaleSince, since)
	s.state.Unswept[name] = unswept
}

// Acknowledge forgets what could not be swept: a person has dealt with it.
func (s *Sweeper) Acknowledge() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.state.Unswept)
}

// SetPaused holds or releases all sweeps.
func (s *Sweeper) SetPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paused != paused {
		s.paused = paused
		s.announce()
	}
}

// waiting returns the serial of each unfinished job.
func (s *Sweeper) waiting() map[string]uint64 {
	serials := map[string]uint64{}
	for name, job := range s.state.Jobs {
		if !job.Finished {
			serials[name] = job.Serial
		}
	}
	return serials
}

// finish ends the jobs that have had no new cause since the pass began. The others go on as if they began with that cause.
func (s *Sweeper) finish(pass *checkpoint.SweepPass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, serial := range pass.Serials {
		job, known := s.state.Jobs[name]
		if !known {
			continue
		}
		s.passes[name]++
		swept, whole := job.StaleSince, job.Scope == nil
		if later, goesOn := s.later[name]; goesOn {
			job.StartedAt, job.StaleSince, job.Scope = later.noticed, later.staleSince, later.scope
		}
		if isPrefixJob(name) {
			s.state.Jobs[name] = withoutSwept(job, serial)
			continue
		}
		job.Ambiguous, job.Finished = pass.Ambiguous[name], job.Serial == serial
		s.state.Jobs[name] = job
		if job.Ambiguous > 0 {
			s.noteUnswept(name, fmt.Sprintf("%s; the sweep left %d keys that may be somebody else's: if they are the rule's, set its "+
				"sweep.ownsPattern and ask for a sweep, and if not, list them in target.redis.protect", job.Cause, job.Ambiguous), swept)
		} else if job.Finished && whole && s.rules[name].Complete() {
			delete(s.state.Unswept, name)
		}
		if job.Finished {
			s.config.Log.Info("swept", "rule", name, "deleted", job.Deleted, "ambiguous", job.Ambiguous)
		}
	}
	if len(s.waiting()) == 0 {
		s.former, s.lastRemembered = nil, nil
	}
}
