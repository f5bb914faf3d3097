package syncer

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/ttl"
	"github.com/unstale/unstale/internal/jobs/values/audit"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/jobs/values/refresh"
	"github.com/unstale/unstale/internal/jobs/values/warmup"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

// settleInterval is how often the auditor looks whether the changes that it waits for have had their effects.
const settleInterval = 20 * time.Millisecond

// values are the parts of a term that know what keys hold. One that the policy does not ask for is nil, or has no work.
type values struct {
	refresher *refresh.Refresher
	warmer    *warmup.Warmer
	backstop  *ttl.Backstop
	auditor   *audit.Auditor
}

func (t *term) prepareValues() {
	spec := &t.policy.Spec
	fetcher := &fetch.Fetcher{Server: t.server, Rules: t.rules, Tables: t.tables}
	writer := &refresh.Writer{Fetcher: fetcher, TTL: ttlOf(spec), Apply: t.attemptOnce}
	t.warmer = warmup.New(writer, t.sweeper.Pending, t.log)
	// In a dry run, values are counted like deletes.
	if spec.Strategy.Type == v1alpha1.StrategyRefresh && !spec.DryRun {
		t.refresher = refresh.New(writer, spec.Strategy, t.metrics.refreshes)
	}
	if spec.TTL != nil && !spec.DryRun {
		t.backstop = &ttl.Backstop{
			TTL: writer.TTL, Rules: t.rules, Target: t.target, KeysPerSecond: int(spec.Sweep.KeysPerSecond),
			Tables: t.tables, Apply: t.attemptOnce, Report: t.noteBackstop,
		}
	}
	if spec.Audit != nil {
		t.auditor = audit.New(audit.Config{
			Fetcher: fetcher, Ledger: t.ledger, KeysPerSecond: int(spec.Audit.KeysPerSecond), SecondDeleteDelay: t.secondDeleteDelay(),
			Apply: t.attemptOnce, AwaitSettled: t.awaitSettled, Log: t.log,
			Deliver: func(ctx context.Context, effects []effect.Effect) error {
				return t.deliver(ctx, auditPass, append(effects, t.fanout.Afterwards(effects)...), time.Time{})
			},
		})
	}
}

// tendValues runs what works beside the stream, until ctx ends.
func (t *term) tendValues(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	if !t.policy.Spec.DryRun {
		group.Go(func() { t.warmer.Run(ctx) })
	}
	if t.backstop != nil {
		group.Go(func() { t.backstop.Run(ctx) })
	}
	if t.auditor != nil {
		group.Go(func() { t.auditor.Run(ctx) })
	}
}

func (t *term) noteBackstop(err error) {
	var trouble *problem.Problem
	if err != nil {
		trouble = problem.Passing(v1alpha1.ReasonTTLNotApplied, "some keys could not be given the policy's ttl: %w", err)
	}
	t.troubles.set(fromBackstop, trouble)
}

// awaitSettled returns once everything that the source has logged so far has had its last effect, on every shard.
func (t *term) awaitSettled(ctx context.Context) error {
	head, err := t.server.Head(ctx)
	for err == nil && (!t.settled.Load().Position.Covers(head) || t.target.InDebt()) {
		wait.Sleep(ctx, settleInterval)
		err = ctx.Err()
	}
	return err
}

func (t *term) tables() []*row.Table { return t.catalog.Load().Tables() }

// handle is deliver for the first and the second pass, which under Refresh rewrite values instead of deleting them.
// due is since when the pass could have been made.
func (t *term) handle(ctx context.Context, why pass, effects []effect.Effect, committed, due time.Time) error {
	if t.refresher == nil {
		return t.deliver(ctx, why, effects, committed)
	}
	err := t.refresher.Run(ctx, effects, due,
		func(rest []effect.Effect) error { return t.deliver(ctx, why, rest, committed) },
		func(tallies []cache.Tally) { t.count(why, cache.Outcome{Tallies: tallies}, committed) })
	// An earlier errOwed must not hide that the rest was given up, which nobody owes.
	return cmp.Or(ctx.Err(), err)
}

// attemptOnce is carryOut for effects that must not come late, such as a store. Nothing is retried or owed: where a
// failure matters, the caller delivers a delete. A written key counts against the cap once, with its lease.
func (t *term) attemptOnce(ctx context.Context, effects []effect.Effect) (all cache.Outcome) {
	for chunk := range slices.Chunk(effects, t.pace.Burst()) {
		outcome := cache.Outcome{Undelivered: chunk}
		if chunk[0].Verb != effect.Lease || t.pace.WaitN(ctx, len(chunk)) == nil {
			outcome = t.target.Apply(ctx, chunk)
		}
		all.Replies = append(all.Replies, outcome.Replies...)
		all.Refused = append(all.Refused, outcome.Refused...)
		all.Undelivered = append(all.Undelivered, outcome.Undelivered...)
	}
	return all
}

func (t *term) reportValues(status *v1alpha1.PolicyStatus) (problems []*problem.Problem) {
	status.Audit = t.ledger.Report()
	if t.refresher != nil {
		problems = append(problems, t.refresher.Problem())
	}
	if !t.policy.Spec.DryRun {
		problems = append(problems, t.warmer.Report(status))
	}
	return problems
}
