package syncer

import (
	"cmp"
	"context"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

// connection is a policy's servers, and its rules as compiled for that source.
type connection struct {
	source      source.Source
	target      *cache.Target
	queue       retry.Queue
	rules       *rules.Set
	fingerprint policy.Fingerprint
	// tables are the watched ones, as checkRules found them.
	tables []*row.Table
}

func connect(ctx context.Context, p *policy.Policy, servers Servers) (_ *connection, err error) {
	c := &connection{fingerprint: policy.FingerprintOf(&p.Spec)}
	if c.source, err = servers.Source(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if c.rules, err = rules.Compile(&p.Spec, c.source.Traits().FoldsNames); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonInvalidRule)
	}
	if c.target, err = servers.Target(ctx); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonTargetUnreachable)
	}
	if c.queue, err = servers.Queue(); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonQueueUnavailable)
	}
	return c, nil
}

// checkRules refuses an edit that breaks a rule, so that it never replaces a working syncer. If a checkpoint shows that the same
// rules have run before, a schema change has broken some of them, and the others must go on. So they must beside a new rule
// whose table is yet to come.
func (c *connection) checkRules(ctx context.Context, p *policy.Policy, marker *startMarker) error {
	// The traces are looked for first: a syncer that starts at the same moment leaves them only after its checkpoint.
	hasTraces, err := c.target.HasTraces(ctx, existence.Keys(p.StateID(), c.rules.Rules())...)
	if err != nil {
		return err
	}
	checkpoints, err := checkpoint.Read(ctx, c.source, c.target)
	if err != nil {
		return err
	}
	var before *checkpoint.State
	if len(checkpoints) > 0 {
		before = &checkpoints[len(checkpoints)-1].State
	}
	if before != nil || hasTraces {
		marker.sawCheckpoint()
	}
	ranBefore := slices.ContainsFunc(checkpoints, func(saved checkpoint.Checkpoint) bool { return saved.State.Fingerprint == c.fingerprint })
	var missingDatabase error
	if !ranBefore {
		if missingDatabase, err = c.checkReadable(ctx); err != nil {
			return err
		}
	}
	head, err := c.source.Start(ctx, c.rules)
	if err != nil {
		return err
	}
	if c.tables = head.Schema.Tables(); !ranBefore {
		if err := c.checkFit(recordsOf(&p.Spec), before, missingDatabase); err != nil {
			return err
		}
	}
	return c.source.CheckLogged(ctx, c.rules, head.Schema)
}

// checkReadable tells a database that does not exist, which may be yet to come, from other failures.
func (c *connection) checkReadable(ctx context.Context) (missing, failure error) {
	for _, database := range c.rules.Databases() {
		err := c.source.CheckReadable(ctx, oneDatabase{c.rules, database})
		if err != nil && problem.From(err, "").Reason != v1alpha1.ReasonTableMissing {
			return nil, err
		}
		missing = cmp.Or(missing, err)
	}
	return missing, nil
}

type oneDatabase struct {
	source.Scope
	name string
}

func (d oneDatabase) Databases() []string { return []string{d.name} }

func (c *connection) checkFit(records ruleRecords, before *checkpoint.State, missingDatabase error) error {
	var first error
	works := false
	for _, rule := range c.rules.Rules() {
		switch misfit := rule.Check(c.tables); {
		case misfit == nil:
			works = true
		case !misfit.Stalled && missingDatabase == nil:
			works = true // a pattern that has no match yet
		case !records.tolerates(rule.Name, misfit, before):
			return cmp.Or(missingDatabase, error(misfit))
		case first == nil:
			first = misfit
		}
	}
	// A first start follows the binlog even with no table, so that it misses none of a new table's first changes.
	if works || before == nil && missingDatabase == nil {
		return nil
	}
	return cmp.Or(missingDatabase, first)
}

func (c *connection) close() {
	if c.queue != nil {
		_ = c.queue.Close()
	}
	if c.target != nil {
		c.target.Close()
	}
	c.source.Close()
}
