package stream

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxBacklogBytes is shared equally among the lanes for the work that waits. One that is moving may also use what the others do not.
	maxBacklogBytes = 32 << 20
	// lookupPatience is how long a lookup waits for a locked table before its rule is swept.
	lookupPatience = time.Minute
)

// lane does the work of one rule that must read the source: its lookups and its refreshes. A locked table or a slow query
// then holds up that rule alone.
type lane struct {
	stream  *Stream
	rule    *rules.Rule
	backlog backlog
	second  *secondPass
}

// divert takes the lanes' work out of a batch, and returns it by rule. A full lane gets none: its refreshes stay, to become
// deletes, and its rule is swept in place of its lookups.
func (s *Stream) divert(b *batch) map[uint16]*batch {
	if len(s.lanes) == 0 || len(b.work.Lookups)+len(b.work.Refreshes) == 0 {
		return nil
	}
	diverted, full := map[uint16]*batch{}, map[uint16]bool{}
	var total int64
	for _, l := range s.lanes {
		total += l.backlog.weighs()
	}
	partFor := func(rule uint16) *batch {
		if l := s.lanes[rule]; diverted[rule] == nil && l != nil && !full[rule] {
			if full[rule] = !l.backlog.hasRoom(total); !full[rule] {
				diverted[rule] = &batch{seen: b.seen, schema: b.schema, done: b.done, number: b.number, age: b.age, diverted: time.Now()}
			}
		}
		return diverted[rule]
	}
	// Unless they are cloned, the strings keep the text of the whole batch in memory.
	move := func(to *batch, texts ...*string) {
		for _, text := range texts {
			*text, to.bytes, b.bytes = strings.Clone(*text), to.bytes+len(*text), b.bytes-len(*text)
		}
	}
	dropped := map[uint16]bool{}
	for _, request := range b.work.Lookups {
		if part := partFor(request.Rule); part != nil {
			move(part, &request.Values)
			part.work.Lookups, part.age.looksUp = append(part.work.Lookups, request), true
		} else {
			dropped[request.Rule] = true
		}
	}
	for rule := range dropped {
		s.config.Pipeline.Sweeper.Note([]*rules.Rule{s.lanes[rule].rule}, "more lookups wait than can be kept", b.done.Schema.Tables())
	}
	b.work.Lookups = nil
	b.work.Refreshes = slices.DeleteFunc(b.work.Refreshes, func(request effect.Refresh) bool {
		if !s.config.Delivery.Refreshes() {
			return false // it is a plain delete, which needs no source
		}
		part := partFor(request.Rule)
		if part != nil {
			move(part, &request.Key, &request.Origin)
			part.work.Refreshes = append(part.work.Refreshes, request)
		}
		return part != nil
	})
	// Counters and messages make readers look again, so they follow their rule's other work. Those of another rule on the same
	// table must not wait for that work, and so are repeated after it.
	b.work.Effects = slices.DeleteFunc(b.work.Effects, func(e effect.Effect) bool {
		if e.Verb != effect.RaiseCounter && e.Verb != effect.Publish {
			return false
		}
		for rule, part := range diverted {
			if rule == e.Rule || s.config.Definitions.shareATable(rule, e.Rule) {
				e.Key, e.Arg = strings.Clone(e.Key), strings.Clone(e.Arg)
				part.work.Effects, part.bytes = append(part.work.Effects, e), part.bytes+len(e.Key)+len(e.Arg)
			}
		}
		if diverted[e.Rule] != nil {
			b.bytes -= len(e.Key) + len(e.Arg)
		}
		return diverted[e.Rule] != nil
	})
	return diverted
}

// run returns when the backlog is closed and done. Lookups stop when ctx ends, and all else when finishing does. What is
// left is not settled, so the next leader reads it again.
func (l *lane) run(ctx, finishing context.Context) {
	defer l.second.close()
	c := l.stream.config
	for b := l.backlog.next(); b != nil; b = l.backlog.next() {
		if len(b.work.Lookups) > 0 && l.lookUp(ctx, b) != nil {
			return
		}
		c.BeforeFirstPass(b.work)
		if c.Delivery.Values(finishing, delivery.FirstPass, b.work, b.age.committed) != nil {
			return
		}
		l.backlog.done(b, l.rule.Rounds(b.schema.Tables()), c.Watermark)
		if b.age.looksUp {
			c.Sampler.SampleAfter(time.Now())
		}
		if l.second.add(finishing, b) != nil {
			return
		}
	}
}

func (l *lane) lookUp(ctx context.Context, b *batch) error {
	pipeline := l.stream.config.Pipeline
	// Such a lookup can need two rows of one transaction, and neither finds the other before the commit shows.
	if plan := l.rule.Plan(b.schema.Tables()); plan != nil && plan.Forks() && !pipeline.Source.Traits().ConfirmsVisibility &&
		!wait.Sleep(ctx, time.Until(b.diverted.Add(pipeline.Cascades.CommitDelay))) {
		return ctx.Err()
	}
	causes, err := pipeline.lookUp(ctx, b, lookupPatience)
	if cause, failed := causes[l.rule]; failed {
		sweep := func() { pipeline.Sweeper.Note([]*rules.Rule{l.rule}, cause, b.done.Schema.Tables()) }
		if l.rule.Complete() {
			l.backlog.dropLookups(sweep)
		} else {
			sweep()
		}
	}
	return err
}
