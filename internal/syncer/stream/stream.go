// Package stream follows the source's log, and gives each change its first and its second delete.
//
// A change goes through these files in order:
//
//	reader.go    rows become effects and requests, in batches
//	pipeline.go  a batch waits until the source shows its changes, and its sweeps are handed on
//	stream.go    it is delivered for the first time
//	lane.go      beside that, each rule's lookups and refreshes are run
//	second.go    it waits for read replicas and slow readers, and is delivered again
package stream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules"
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
	Watermark   *Watermark
	Sampler     *Sampler
	Definitions *Definitions
	// BeforeFirstPass sees the work of each batch just before it is delivered. It must be safe for concurrent use.
	BeforeFirstPass func(effect.Work)
}

// Stream is the live stream. It only moves forward: what a master has missed is left to a replay.
type Stream struct {
	config Config
	trail  trail
	second *secondPass
	// lanes are by the indexes of their rules.
	lanes map[uint16]*lane
}

// New returns a Stream that has not begun. Both Follow and DeleteAgain must be run, once.
func New(config Config) *Stream {
	s := &Stream{config: config, trail: trail{tracker: config.Tracker, lanes: map[*lane]laneSpan{}}, lanes: map[uint16]*lane{}}
	pendingBytes := new(atomic.Int64)
	newSecondPass := func(of *lane, deliver deliverFunc) *secondPass {
		return &secondPass{
			log: config.Pipeline.Source, deliver: deliver, giveUp: config.Delivery.GiveUp,
			settle: func(b *batch) { s.trail.settle(of, point{b.number, b.done}) },
			wanted: s.deletesTwice(), delay: config.Strategy.SecondDeleteDelay.Duration,
			pendingBytes: pendingBytes, applied: make(chan *batch, channelDepth),
		}
	}
	s.second = newSecondPass(nil, config.Delivery.Changes)
	for _, rule := range config.Pipeline.Rules.Rules() {
		if needsLane(rule, config.Delivery) {
			l := &lane{stream: s, rule: rule, backlog: backlog{changed: wait.NewSignal()}}
			l.second, s.lanes[rule.Index] = newSecondPass(l, config.Delivery.Values), l
		}
	}
	for _, l := range s.lanes {
		l.backlog.limit = maxBacklogBytes / int64(len(s.lanes))
	}
	return s
}

func needsLane(rule *rules.Rule, d *delivery.Delivery) bool {
	return rule.Has(effect.LookUp) || len(rule.Values) > 0 && d.Refreshes()
}

// Follow is the first pass. It reads until ctx ends or the source fails, which it tells onEnd, and goes on delivering what it has
// begun until finishing ends. onRead is called whenever a batch has been read, and told whether the source vouches for every table.
func (s *Stream) Follow(ctx, finishing context.Context, from source.Bookmark, onRead func(vouched bool), onEnd func(error)) {
	var lanes sync.WaitGroup
	defer lanes.Wait()
	defer s.second.close()
	for _, l := range s.lanes {
		defer l.backlog.close()
		lanes.Go(func() { l.run(ctx, finishing) })
	}
	c, last := s.config, point{bookmark: from}
	read := func(b *batch) {
		c.Lag.read(b)
		c.Definitions.Set(b.done.Schema)
		onRead(len(b.pending) == 0)
	}
	onEnd(c.Pipeline.run(ctx, from, read, func(b *batch) error {
		before := last
		last = point{before.number + 1, b.done}
		b.number = last.number
		return s.firstPass(finishing, b, before)
	}))
}

// firstPass delivers a batch, which follows the given point.
func (s *Stream) firstPass(ctx context.Context, b *batch, after point) error {
	c := s.config
	c.Tracker.Sending(b.seen)
	b.age = age{since: c.Watermark.Time(), committed: c.Lag.Oldest()}
	c.Pipeline.handOver(b)
	diverted := s.divert(b)
	c.BeforeFirstPass(b.work)
	if err := c.Delivery.Changes(ctx, delivery.FirstPass, b.work, b.age.committed); err != nil {
		return err
	}
	// Only now, or a delete of this batch could remove a value that a lane has just stored.
	for rule, part := range diverted {
		s.trail.give(s.lanes[rule], after)
		s.lanes[rule].backlog.add(part)
	}
	c.Lag.applied(b)
	c.Watermark.applied(b)
	return s.second.add(ctx, b)
}

// DeleteAgain is the second pass. It returns when Follow has returned and all is done, or when ctx ends.
func (s *Stream) DeleteAgain(ctx context.Context) {
	var passes sync.WaitGroup
	defer passes.Wait()
	for _, l := range s.lanes {
		passes.Go(func() { l.second.run(ctx) })
	}
	s.second.run(ctx)
}

// deletesTwice is true even under the strategy Delete if a reader could still see the old row after the first delete: when the
// source cannot confirm that a change is visible, or has read replicas.
func (s *Stream) deletesTwice() bool {
	traits := s.config.Pipeline.Source.Traits()
	return s.config.Strategy.Type != v1alpha1.StrategyDelete || !traits.ConfirmsVisibility || traits.HasReplicas
}

// Outstanding lists the lookups and refreshes that wait.
func (s *Stream) Outstanding() (found []effect.Outstanding) {
	for rule, l := range s.lanes {
		found = append(found, l.backlog.outstanding(int(rule), s.config.Watermark)...)
	}
	return found
}

// Overdue lists the second deletes that should have been made.
func (s *Stream) Overdue() []effect.Outstanding {
	found := s.second.overdue()
	for _, l := range s.lanes {
		found = append(found, l.second.overdue()...)
	}
	return found
}

// WaitingSince is the commit time, as Lag counts it, of the oldest change that waits in a lane, or zero.
func (s *Stream) WaitingSince() (since time.Time) {
	for _, l := range s.lanes {
		if oldest := l.backlog.oldest(); oldest != nil {
			since = cache.Earliest(since, oldest.committed)
		}
	}
	return since
}
