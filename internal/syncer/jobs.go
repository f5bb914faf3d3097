package syncer

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/jobs/keyscan"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/jobs/ttl"
	"github.com/unstale/unstale/internal/jobs/values/audit"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/jobs/values/refresh"
	"github.com/unstale/unstale/internal/jobs/values/warmup"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// jobsConfig is what the jobs work with, for as long as this syncer leads.
type jobsConfig struct {
	policy      *policy.Policy
	fingerprint policy.Fingerprint
	rules       *rules.Set
	source      source.Source
	target      *cache.Target
	sender      *cache.Sender
	// tables returns the watched tables as they are now.
	tables func() []*row.Table
	// misfits says, by the rules' indexes, why each does not fit them.
	misfits func() []*problem.Problem
	// watermarks and waitsFor are those of freshness.Tracker.
	watermarks func() []time.Time
	waitsFor   func(committed time.Time) []string
	waits      waits
	counters   counters
	log        *slog.Logger

	deliverSwept, deliverAudited func(context.Context, []effect.Effect) error
}

// jobs is the work beside the stream. A job that the policy does not ask for is nil, or has nothing to do.
type jobs struct {
	rules       *rules.Set
	fingerprint policy.Fingerprint
	dryRun      bool
	sweep       v1alpha1.Sweep
	records     ruleRecords
	misfits     func() []*problem.Problem

	sweeper      *sweep.Sweeper
	filters      existence.Filters
	refresher    *refresh.Refresher
	warmer       *warmup.Warmer
	backstop     *ttl.Backstop
	auditor      *audit.Auditor
	auditResults *audit.Results
	requests     *requests
	// copies is set by Restore, and not changed afterwards.
	copies map[string]checkpoint.Copies

	backstopProblems problem.Latest
}

func newJobs(c jobsConfig) *jobs {
	spec := &c.policy.Spec
	j := &jobs{
		rules: c.rules, fingerprint: c.fingerprint, dryRun: spec.DryRun, sweep: spec.Sweep,
		records: recordsOf(spec), misfits: c.misfits, auditResults: c.counters.audit,
	}
	if !spec.DryRun {
		j.filters = existence.New(c.rules.Rules(), existence.Config{
			StateID: c.policy.StateID(), Source: c.source, Sender: c.sender, Target: c.target, Log: c.log,
			Tables: c.tables, AwaitReaders: c.waits.readersDone, AwaitApplied: c.waits.applied,
		})
	}
	scanner := keyscan.New(int(spec.Sweep.KeysPerSecond))
	j.sweeper = sweep.New(sweep.Config{
		Rules: c.rules, Target: c.target, Scanner: scanner, Source: c.source, Log: c.log,
		Tables: c.tables, AwaitReaders: c.waits.readersDone, Watermarks: c.watermarks, Deliver: c.deliverSwept,
	})
	fetcher := fetch.New(c.source, c.rules, c.tables)
	writer := &refresh.Writer{Fetcher: fetcher, TTL: ttlOf(spec), Sender: c.sender}
	j.warmer = warmup.New(writer, j.sweeper.Pending, c.log)
	// In a dry run, values are counted like deletes.
	if spec.Strategy.Type == v1alpha1.StrategyRefresh && !spec.DryRun {
		j.refresher = refresh.New(writer, spec.Strategy, c.counters.refreshes)
	}
	if spec.TTL != nil && !spec.DryRun {
		j.backstop = &ttl.Backstop{
			TTL: writer.TTL, Rules: c.rules, Target: c.target, Scanner: scanner.Yielding(),
			Tables: c.tables, Sender: c.sender, Report: j.noteBackstop,
		}
	}
	if spec.Audit != nil {
		j.auditor = audit.New(audit.Config{
			Fetcher: fetcher, Results: j.auditResults, KeysPerSecond: int(spec.Audit.KeysPerSecond), SecondDeleteDelay: c.waits.secondDeleteDelay,
			Sender: c.sender, AwaitSettled: c.waits.settled, Deliver: c.deliverAudited, Log: c.log,
		})
	}
	j.requests = &requests{
		annotations: c.policy.Requests, rules: c.rules.Rules(), sweeper: j.sweeper, filters: j.filters, warmer: j.warmer, waitsFor: c.waitsFor,
	}
	return j
}

// run works until ctx ends.
func (j *jobs) run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { j.sweeper.Run(ctx) })
	group.Go(func() { j.filters.Run(ctx) })
	if !j.dryRun {
		group.Go(func() { j.warmer.Run(ctx) })
	}
	if j.backstop != nil {
		group.Go(func() { j.backstop.Run(ctx) })
	}
	if j.auditor != nil {
		group.Go(func() { j.auditor.Run(ctx) })
	}
}

func (j *jobs) Restore(checkpoints []checkpoint.Checkpoint, firstStart bool) {
	if firstStart && j.sweep.OnFirstStart {
		j.sweeper.NoteGap(j.rules.Rules(), "this is the first start, and sweep.onFirstStart is set", nil)
	}
	if len(checkpoints) == 0 {
		j.requests.beginAfresh()
		j.copies = countCopies(j.rules, nil, j.sweeper)
		return
	}
	newest := checkpoints[len(checkpoints)-1].State
	var sweeps []checkpoint.Sweeps
	for _, saved := range slices.Backward(checkpoints) {
		sweeps = append(sweeps, saved.State.Sweeps)
	}
	j.sweeper.Restore(sweeps, newest.Rules == j.fingerprint.Rules)
	j.requests.restore(newest.Requests)
	j.warmer.Restore(newest.WarmUps)
	j.copies = countCopies(j.rules, newest.Copies, j.sweeper)
	for _, saved := range checkpoints {
		if j.sweep.OnRuleChange {
			changed := j.records.changedSince(saved.State, j.rules, j.fingerprint)
			j.sweeper.NoteGap(changed, "the rule was added or edited, and sweep.onRuleChange is set", nil)
		}
	}
}

func (j *jobs) RolledBack(to checkpoint.State) { j.sweeper.RolledBack(to.Sweeps) }

func (j *jobs) TakeOver(from checkpoint.State) { j.sweeper.TakeOver(from.Sweeps) }

// Save reads the sweeps last, so that a request is never stored as handled without the sweep that it asked for.
func (j *jobs) Save(state *checkpoint.State) {
	state.RuleRecords = maps.Clone(j.records)
	for i, misfit := range j.misfits() {
		if name := j.rules.Rules()[i].Name; misfit != nil {
			record := state.RuleRecords[name]
			record.Broken = true
			state.RuleRecords[name] = record
		}
	}
	state.Copies = j.copies
	state.Requests = j.requests.handled()
	state.WarmUps = j.warmer.State()
	state.Sweeps = j.sweeper.State()
}

// SweepAll also has the filters and the warm values made anew.
func (j *jobs) SweepAll(cause string, before []*row.Table) {
	for _, rule := range j.rules.Rules() {
		j.filters.Invalidate(rule.Index)
	}
	j.sweeper.NoteGap(j.rules.Rules(), cause, before)
	j.warmer.Start(j.rules.Rules(), cause)
}

func (j *jobs) TakeRequests() { j.requests.takeAll() }

// noteChanges tells the auditor which keys have a change in flight. Call it before each batch is delivered.
func (j *jobs) noteChanges(work effect.Work) {
	if j.auditor != nil {
		j.auditor.Note(work)
	}
}

func (j *jobs) noteBackstop(err error) {
	var trouble *problem.Problem
	if err != nil {
		trouble = problem.Passing(v1alpha1.ReasonTTLNotApplied, "some keys could not be given the policy's ttl: %w", err)
	}
	j.backstopProblems.Set(trouble)
}

// report fills in the jobs' part of a status, and returns their problems, some of which may be nil.
func (j *jobs) report(status *v1alpha1.PolicyStatus) (sweeps, requests, others []*problem.Problem) {
	status.HandledRequests = j.requests.handled()
	status.Audit = j.auditResults.Report()
	others = slices.Concat(j.backstopProblems.Get(), j.filters.Problems())
	if j.refresher != nil {
		others = append(others, j.refresher.Problem())
	}
	if !j.dryRun {
		others = append(others, j.warmer.Report(status))
	}
	return j.sweeper.Report(status), j.requests.problems.Get(), others
}
