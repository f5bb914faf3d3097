package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/progress"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
)

// pollInterval is how often a job looks whether the stream has come far enough.
const pollInterval = 20 * time.Millisecond

// waits let a job wait for all changes that the source has logged at the time of the call.
type waits struct {
	log               source.Log
	target            *cache.Target
	lag               *stream.Lag
	positions         *progress.Positions
	secondDeleteDelay time.Duration
}

// readersDone waits until the read replicas have those changes, and then for the second-delete delay. After that, no reader
// should still be about to cache a row that it read before the changes.
func (w waits) readersDone(ctx context.Context) error {
	head, err := w.log.Head(ctx)
	if err != nil {
		return err
	}
	if err := w.log.AwaitReplicas(ctx, head); err != nil {
		return err
	}
	wait.Sleep(ctx, w.secondDeleteDelay)
	return ctx.Err()
}

// applied returns when those changes have had their first pass. A master that missed some of it is then marked for repair.
func (w waits) applied(ctx context.Context) error { return w.until(ctx, w.lag.Applied) }

// settled returns when those changes have had their last effect, and no master awaits a repair.
func (w waits) settled(ctx context.Context) error {
	return w.until(ctx, func(head source.Position) bool {
		return w.positions.Settled().Position.Covers(head) && !w.target.InDebt()
	})
}

func (w waits) until(ctx context.Context, reached func(head source.Position) bool) error {
	head, err := w.log.Head(ctx)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && !reached(head) {
		wait.Sleep(ctx, pollInterval)
	}
	return ctx.Err()
}
