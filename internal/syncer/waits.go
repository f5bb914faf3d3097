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

// headRetry is the pause after the source has failed to give its head.
const headRetry = time.Second

// waits let a job wait for all changes that the source has logged at the time of the call. They fail only when ctx ends.
type waits struct {
	log               source.Log
	target            *cache.Target
	watermark         *stream.Watermark
	positions         *progress.Positions
	secondDeleteDelay time.Duration
}

// readersDone waits until the read replicas have those changes, and then for the second-delete delay. After that, no reader
// should still be about to cache a row that it read before the changes.
func (w waits) readersDone(ctx context.Context) error {
	if w.log.Traits().HasReplicas {
		head, err := w.head(ctx)
		if err != nil {
			return err
		}
		if err := w.log.AwaitReplicas(ctx, head); err != nil {
			return err
		}
	}
	wait.Sleep(ctx, w.secondDeleteDelay)
	return ctx.Err()
}

// read returns when those changes have had the live stream's first pass.
func (w waits) read(ctx context.Context) error {
	called := time.Now()
	return until(ctx, func() bool { return w.watermark.Passed(called) })
}

// applied is read, and also covers what the source's primary has committed. A master that missed some of it is then marked for repair.
func (w waits) applied(ctx context.Context) error {
	called := time.Now()
	return until(ctx, func() bool { return w.watermark.Time().After(called) })
}

// settled returns when those changes have had their last effect, and no master awaits a repair.
func (w waits) settled(ctx context.Context) error {
	if w.log.Traits().Published {
		if err := w.read(ctx); err != nil {
			return err
		}
	}
	head, err := w.head(ctx)
	if err != nil {
		return err
	}
	return until(ctx, func() bool { return w.positions.Settled().Position.Covers(head) && !w.target.InDebt() })
}

func (w waits) head(ctx context.Context) (source.Position, error) {
	for {
		if head, err := w.log.Head(ctx); err == nil {
			return head, nil
		} else if !wait.Sleep(ctx, headRetry) {
			return nil, ctx.Err()
		}
	}
}

func until(ctx context.Context, reached func() bool) error {
	for ctx.Err() == nil && !reached() {
		wait.Sleep(ctx, pollInterval)
	}
	return ctx.Err()
}
