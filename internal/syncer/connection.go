package syncer

import (
	"context"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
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

// checkRules refuses rules that do not fit the tables, so that a bad edit never replaces a working syncer. If a checkpoint shows
// that the same rules have run before, a schema change has broken some of them, and the others must go on.
func (c *connection) checkRules(ctx context.Context, marker *startMarker) error {
	checkpoints, err := checkpoint.Read(ctx, c.source, c.target)
	if err != nil {
		return err
	}
	if len(checkpoints) > 0 {
		marker.sawCheckpoint()
	}
	ranBefore := slices.ContainsFunc(checkpoints, func(saved checkpoint.Checkpoint) bool { return saved.State.Fingerprint == c.fingerprint })
	if !ranBefore {
		if err := c.source.CheckReadable(ctx, c.rules); err != nil {
			return err
		}
	}
	head, err := c.source.Start(ctx, c.rules)
	if err != nil {
		return err
	}
	for _, misfit := range c.rules.Check(head.Schema.Tables()) {
		if misfit.Stalled && !ranBefore {
			return misfit
		}
	}
	return c.source.CheckLogged(ctx, c.rules, head.Schema)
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
