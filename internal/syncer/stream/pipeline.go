package stream

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/jobs/lookup"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

// channelDepth bounds the batches that wait between two stages.
const channelDepth = 16

// Pipeline turns the source's log into batches of changes that are visible.
// It has no state, so the live stream and a replay can use it at once.
type Pipeline struct {
	Source  source.Source
	Rules   *rules.Set
	Filters existence.Filters
	// Sweeper takes the changes whose rows are unknown, such as a TRUNCATE, and the key prefixes to delete.
	Sweeper *sweep.Sweeper
	// Cascades is nil for a replay: no snapshot is as old as its changes, and they have been counted.
	Cascades *Cascades
	// Unreadable counts the messages that could not be read. It is nil for a replay too.
	Unreadable *atomic.Int64
}

// run passes each batch to deliver, in order. Reading, waiting and delivering go on side by side. onRead sees each batch as
// soon as it is read.
func (p Pipeline) run(ctx context.Context, from source.Bookmark, onRead func(*batch), deliver func(*batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	read, ready := make(chan *batch, channelDepth), make(chan *batch)
	group.Go(func() error {
		defer close(read)
		emit := func(b *batch) error {
			onRead(b)
			return wait.Send(ctx, read, b)
		}
		return p.Source.Follow(ctx, from, &reader{
			rules: p.Rules, filters: p.Filters, cascades: p.Cascades, unreadable: p.Unreadable, emit: emit, causes: map[*rules.Rule]*sweepRequest{},
			schema: from.Schema, planned: from.Schema, dirty: true,
		})
	})
	group.Go(func() error {
		defer close(ready)
		return p.prepare(ctx, read, ready)
	})
	group.Go(func() error {
		for b := range ready {
			if err := deliver(b); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// prepare is the barrier: it holds each batch until readers of the source can see its changes. The log can show a change before
// that, and a key deleted in between would be cached again from the old row. Batches that are already read share one wait.
func (p Pipeline) prepare(ctx context.Context, read <-chan *batch, ready chan<- *batch) error {
	for b := range read {
		// In a backlog the batches are alike, and growing by one at a time would copy each several times.
		if size := len(b.work.Effects); size < maxBatchItems {
			b.work.Effects = slices.Grow(b.work.Effects, min(len(read)*size, maxBatchItems+size))
		}
		for len(read) > 0 && b.hasRoom() {
			b.merge(<-read)
		}
		if b.items() > 0 {
			if err := p.Source.AwaitVisible(ctx, b.seen); err != nil {
				return err
			}
		}
		if err := wait.Send(ctx, ready, b); err != nil {
			return err
		}
	}
	return nil
}

// handOver passes a batch's sweeps and prefixes to the sweeper. That comes before the batch moves on, so a checkpoint that has
// passed the batch also holds what the sweeper has yet to do for it.
func (p Pipeline) handOver(b *batch) {
	for _, request := range b.sweeps {
		if request.addsKeys {
			p.Filters.Invalidate(request.rule.Index)
		}
		p.Sweeper.NoteWithin(request.scope, request.rule, request.cause, request.before.Tables())
	}
	p.Sweeper.NotePrefixes(b.work.Prefixes)
	for _, prefix := range b.work.Prefixes {
		b.bytes -= len(prefix.Text)
	}
	for _, request := range b.work.Sweeps {
		p.Sweeper.NoteWithin(rules.ScopeOf(request), p.Rules.Rules()[request.Rule], strings.Clone(request.Cause), b.done.Schema.Tables())
		b.bytes -= len(request.Parameters) + len(request.Cause)
	}
	b.sweeps, b.work.Prefixes, b.work.Sweeps = nil, nil, nil
}

// lookUp replaces a batch's lookups by the work that they give. It returns why some rules must be swept instead.
func (p Pipeline) lookUp(ctx context.Context, b *batch, patience time.Duration) (causes map[*rules.Rule]string, err error) {
	causes = map[*rules.Rule]string{}
	resolver := lookup.Resolver{
		Rules: p.Rules, Source: p.Source, Tables: b.schema.Tables(), Patience: patience,
		Unknown: func(rule *rules.Rule, cause string) { causes[rule] = cause },
	}
	found := resolver.Resolve(ctx, b.work.Lookups)
	if ctx.Err() != nil {
		return nil, ctx.Err() // the next leader reads the batch again, and needs no sweep
	}
	for _, request := range b.work.Lookups {
		b.bytes -= len(request.Values)
	}
	b.bytes, b.work.Lookups = b.bytes+found.Size(), nil
	b.work.Append(found.Take())
	p.handOver(b)
	return causes, nil
}
