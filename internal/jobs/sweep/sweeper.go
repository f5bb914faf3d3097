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
	Rules         *rules.Set
	Target        *cache.Target
	KeysPerSecond int
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table
	// AwaitReaders returns when a second delete would be due, so that no reader can still cache a row that it
	// read before the call.
	AwaitReaders func(context.Context) error
	// Deliver carries out effects or hands them to the retry queue.
	Deliver func(context.Context, []effect.Effect) error
	// OnNote is called for each rule that is passed to Note. It must not block.
	OnNote func(rule uint16)
	Log    *slog.Logger
}

// Sweeper runs one policy's sweeps and remembers the rules that it could not sweep. It is safe for concurrent use.
type Sweeper struct {
	config Config
	// rules are by the names of their jobs.
	rules   map[string]*rules.Rule
	scanner *keyscan.Scanner
	// wake is signalled when there may be work.
	wake chan struct{}

	mu    sync.Mutex
	state checkpoint.Sweeps
	// former holds the tables' definitions from before the sweeps' causes, to recognise keys of a table that
	// was altered or dropped.
	former  []*row.Table
	paused  bool
	percent int32
	trouble error
}

// New returns a Sweeper with nothing to do.
func New(config Config) *Sweeper {
	s := &Sweeper{
		config:  config,
		rules:   map[string]*rules.Rule{},
		scanner: keyscan.New(config.KeysPerSecond),
		wake:    make(chan struct{}, 1),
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(tables)
	for _, rule := range affected {
		s.config.OnNote(rule.Index)
		s.note(rule, cause)
	}
}

func (s *Sweeper) remember(tables []*row.Table) {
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

func (s *Sweeper) note(rule *rules.Rule, cause string) {
	if rule.Sweepable() {
		s.queue(rule.Name, cause)
	}
	if !rule.Complete() {
		s.noteUnswept(rule.Name, cause+"; "+unsweepable(rule))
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

func (s *Sweeper) queue(name, cause string) {
	job, known := s.state.Jobs[name]
	if !known || job.Finished {
		job = checkpoint.SweepJob{Serial: job.Serial, StartedAt: time.Now()}
		if !isPrefixJob(name) {
			s.config.Log.Info("sweeping", "rule", name, "cause", cause)
		}
	}
	job.Serial++
	job.Cause = cause
	s.state.Jobs[name] = job
	s.signal()
}

func (s *Sweeper) noteUnswept(name, cause string) {
	unswept, known := s.state.Unswept[name]
	if !known {
		unswept.Since = time.Now()
		s.config.Log.Warn("keys may be stale", "rule", name, "cause", cause)
	}
	unswept.Cause = cause
	s.state.Unswept[name] = unswept
}

func (s *Sweeper) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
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
		s.signal()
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

// finish ends the jobs that have had no new cause since the pass began.
func (s *Sweeper) finish(pass *checkpoint.SweepPass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, serial := range pass.Serials {
		job, known := s.state.Jobs[name]
		if !known {
			continue
		}
		if isPrefixJob(name) {
			s.state.Jobs[name] = withoutSwept(job, serial)
			continue
		}
		job.Ambiguous, job.Finished = pass.Ambiguous[name], job.Serial == serial
		s.state.Jobs[name] = job
		if job.Ambiguous > 0 {
			s.noteUnswept(name, fmt.Sprintf("%s; the sweep left %d keys that may be somebody else's: if they are the rule's, set its "+
				"sweep.ownsPattern and ask for a sweep, and if not, list them in target.redis.protect", job.Cause, job.Ambiguous))
		} else if job.Finished && s.rules[name].Complete() {
			delete(s.state.Unswept, name)
		}
		if job.Finished {
			s.config.Log.Info("swept", "rule", name, "deleted", job.Deleted, "ambiguous", job.Ambiguous)
		}
	}
	if len(s.waiting()) == 0 {
		s.former = nil
	}
}
