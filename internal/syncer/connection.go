package syncer

import (
	"context"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
)

// connection is a syncer that has reached its servers and passed the start-up checks.
type connection struct {
	*Syncer

	server *conn.Server
	target *cache.Target
	queue  retry.Queue
	rules  *rules.Set
	// fingerprint changes with whatever decides which rows give which keys.
	fingerprint string
	// account changes with the source's secretRef, which decides which tables can be seen.
	account string
}

func (s *Syncer) connect(ctx context.Context) (_ *connection, err error) {
	c, spec := &connection{Syncer: s}, &s.policy.Spec
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	c.fingerprint, c.account = policy.FingerprintOf(spec).Rules, policy.FingerprintOf(spec).Account
	if c.server, err = conn.Connect(ctx, spec.Source.MySQL, s.policy); err != nil {
		return nil, err
	}
	if c.rules, err = rules.Compile(spec, c.server.Info().LowerCaseTableNames != 0); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonInvalidRule)
	}
	if c.target, err = cache.ConnectWorker(ctx, s.policy); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonTargetUnreachable)
	}
	if c.queue, err = retry.Open(ctx, s.policy); err != nil {
		return nil, problem.From(err, v1alpha1.ReasonQueueUnavailable)
	}
	return c, c.checkRules(ctx)
}

// checkRules refuses rules that do not fit the tables, so that a bad edit never replaces a working syncer. Rules that
// have run before were broken by a schema change, and then the others must go on.
func (c *connection) checkRules(ctx context.Context) error {
	stored, err := c.target.Checkpoints(ctx)
	if err != nil {
		return err
	}
	checkpoints, _, err := decodeCheckpoints(stored)
	if err != nil {
		return err
	}
	if len(checkpoints) > 0 {
		c.noteStarted()
	}
	ranBefore := slices.ContainsFunc(checkpoints, func(saved checkpoint) bool { return saved.Rules == c.fingerprint && saved.Account == c.account })
	if !ranBefore {
		if err := c.server.CheckReadable(ctx, c.rules.Databases()); err != nil {
			return err
		}
	}
	head, err := follower.Start(ctx, c.server, c.rules)
	if err != nil {
		return err
	}
	for _, misfit := range c.rules.Check(head.Catalog.Tables()) {
		if misfit.Stalled && !ranBefore {
			return misfit
		}
	}
	return follower.CheckLogged(ctx, c.server, c.rules, head.Catalog)
}

func (c *connection) close() {
	if c.queue != nil {
		_ = c.queue.Close()
	}
	if c.target != nil {
		c.target.Close()
	}
	if c.server != nil {
		c.server.Close()
	}
}
