// Package stream follows the source's log, and gives each change its first and its second delete.
//
// A change goes through these files in order:
//
//	reader.go    rows become effects and requests, in batches
//	pipeline.go  a batch waits until the source shows its changes; its lookups are run, and its sweeps handed on
//	stream.go    it is delivered for the first time
//	second.go    it waits for read replicas and slow readers, and is delivered again
package stream

import (
	"context"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/wait"
)

// Tracker hears how far the stream has come.
type Tracker interface {
	// Sending is called before the first effects of all changes up to the position are delivered.
	Sending(source.Position)
	// Settle is called when every change up to the bookmark has had its last effect, or has left a master marked for repair.
	Settle(source.Bookmark)
}

// Config is what a Stream works with.
type Config struct {
	Pipeline    Pipeline
	Strategy    v1alpha1.Strategy
	Delivery    *delivery.Delivery
	Tracker     Tracker
	Lag         *Lag
	Definitions *Definitions
	// BeforeFirstPass sees the work of each batch just before it is delivered.
	BeforeFirstPass func(effect.Work)
}

// Stream is the live stream. It only moves forward: what a master has missed is left to a replay.
type Stream struct {
	config Config
	second *secondPass
	// delivered takes batches from the first pass to the second.
	delivered chan *batch
}

// New returns a Stream that has not begun. Both Follow and DeleteAgain must be run, once.
func New(config Config) *Stream {
	return &Stream{
		config: config, delivered: make(chan *batch, channelDepth),
		second: &secondPass{log: config.Pipeline.Source, delivery: config.Delivery, tracker: config.Tracker, delay: config.Strategy.SecondDeleteDelay.Duration},
	}
}

// Follow is the first pass. It reads until ctx ends or the source fails, and goes on delivering what it has begun until
// finishing ends. onRead is called whenever a batch has been read.
func (s *Stream) Follow(ctx, finishing context.Context, from source.Bookmark, onRead func()) error {
	defer close(s.delivered)
	c, twice := s.config, s.deletesTwice()
	read := func(b *batch) {
		c.Lag.read(b)
		c.Definitions.Set(b.done.Schema)
		onRead()
	}
	return c.Pipeline.run(ctx, from, read, func(b *batch) error {
		c.Tracker.Sending(b.seen)
		committed := c.Lag.oldest()
		c.BeforeFirstPass(b.work)
		if err := c.Delivery.Changes(finishing, delivery.FirstPass, b.work, committed); err != nil {
			return err
		}
		c.Lag.applied(b)
		if twice {
			return wait.Send(finishing, s.delivered, b)
		}
		c.Tracker.Settle(b.done)
		return nil
	})
}

// DeleteAgain is the second pass. It returns when Follow has returned and all is done, or when ctx ends.
func (s *Stream) DeleteAgain(ctx context.Context) { s.second.run(ctx, s.delivered) }

// deletesTwice is true even under the strategy Delete if a reader could still see the old row after the first delete: when the
// source cannot confirm that a change is visible, or has read replicas.
func (s *Stream) deletesTwice() bool {
	traits := s.config.Pipeline.Source.Traits()
	return s.config.Strategy.Type != v1alpha1.StrategyDelete || !traits.ConfirmsVisibility || traits.HasReplicas
}
