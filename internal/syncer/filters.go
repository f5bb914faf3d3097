package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/wait"
)

const appliedInterval = 20 * time.Millisecond

func (t *term) newFilters() existence.Filters {
	if t.policy.Spec.DryRun {
		return nil
	}
	return existence.New(t.rules.Rules(), existence.Config{
		StateID: t.policy.StateID(), Server: t.server, Target: t.target, Log: t.log,
		Tables: t.tables, AwaitQuiet: t.awaitQuiet, AwaitApplied: t.awaitApplied,
	})
}

// awaitApplied returns when all that the source has logged so far has had its first effects, or has left a shard in debt.
func (t *term) awaitApplied(ctx context.Context) error {
	head, err := t.server.Head(ctx)
	if err != nil {
		return err
	}
	for !t.lag.covers(head) {
		if !wait.Sleep(ctx, appliedInterval) {
			break
		}
	}
	return ctx.Err()
}
