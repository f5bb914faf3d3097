package syncer

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/follower"
)

// channelDepth bounds the batches that wait between two stages.
const channelDepth = 16

// flow reads the binlog and passes each batch to apply, in order, once a SELECT on the source can see its changes.
// Reading, waiting and applying run side by side. onRead sees each batch as soon as it is read.
func (t *term) flow(ctx context.Context, from follower.Bookmark, onRead func(*batch), apply func(*batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	read, visible := make(chan *batch, channelDepth), make(chan *batch)
	group.Go(func() error {
		defer close(read)
		return t.read(ctx, from, func(b *batch) error {
			onRead(b)
			return send(ctx, read, b)
		})
	})
	group.Go(func() error {
		defer close(visible)
		return t.awaitVisible(ctx, read, visible)
	})
	group.Go(func() error {
		for b := range visible {
			if err := apply(b); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// awaitVisible is the barrier. MySQL sends an event before it commits it, and a key deleted in between is filled with the
// old row. One wait covers all batches that are ready, and none waits for more to come.
func (t *term) awaitVisible(ctx context.Context, read <-chan *batch, visible chan<- *batch) error {
	resolves := t.rules.Has(effect.LookUp) || t.rules.Has(effect.DeletePrefix)
	for b := range read {
		for len(read) > 0 && len(b.effects)+len(b.misses) < maxBatchEffects && b.bytes < maxBatchBytes {
			b.merge(<-read)
		}
		if len(b.effects)+len(b.misses) > 0 {
			if err := t.server.AwaitVisible(ctx, b.seen); err != nil {
				return err
			}
		}
		// Sweeps are noted before the batch moves on, so no checkpoint can pass their cause without holding them.
		for _, m := range b.misses {
			t.sweeper.Note([]*rules.Rule{m.rule}, m.cause, m.before.Tables())
		}
		b.misses = nil
		if resolves {
			if err := t.resolve(ctx, b); err != nil {
				return err
			}
		}
		if err := send(ctx, visible, b); err != nil {
			return err
		}
	}
	return nil
}
