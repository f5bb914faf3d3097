// Package delivery makes sure that no effect is lost. Each is carried out by Redis, or waits in the retry queue, or leaves its
// Redis master in debt: marked as lacking effects, so that its checkpoint stays put until a repair.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/fanout"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/jobs/values/refresh"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

// Pass says why effects are delivered. It is a label of the metrics.
type Pass string

const (
	// FirstPass is as soon as a change is visible.
	FirstPass Pass = "first"
	// SecondPass is when slow readers have stored what they read before the change.
	SecondPass Pass = "second"

	replayPass Pass = "replay"
	sweepPass  Pass = "sweep"
	auditPass  Pass = "audit"
)

// Config is what a Delivery works with.
type Config struct {
	Rules  *rules.Set
	Target *cache.Target
	Sender *cache.Sender
	Queue  retry.Queue
	Meter  *Meter
	// Filters take the additions to an existence filter that Redis refuses, which do not go to the retry queue.
	Filters existence.Filters
	// Refresher rewrites values. If it is nil, each refresh becomes a delete.
	Refresher *refresh.Refresher
	// MustStay says whether a key is a counter or a tag set, which nothing may delete.
	MustStay func(key string) bool
	// OnQueueLoss is called when the retry queue has lost entries, before the QueueWriter's State gives a mark
	// from after the loss.
	OnQueueLoss func(cause string)
	// Watermarks gives, by the rules' indexes, a time that is no later than any change which is being delivered now.
	Watermarks func() []time.Time
}

// Delivery is safe for concurrent use.
type Delivery struct {
	config Config
	fanout *fanout.Fanout
	queue  *QueueWriter
	outbox *outbox
}

// New returns a Delivery. The caller must run Queue().Watch and KeepPushing for as long as it uses the Delivery.
func New(config Config) *Delivery {
	queue := &QueueWriter{queue: config.Queue, rules: config.Rules.Rules(), inDebt: config.Target.InDebt, onLoss: config.OnQueueLoss, verifying: wait.NewMutex()}
	return &Delivery{
		config: config, fanout: fanout.New(config.Rules, config.MustStay),
		queue: queue, outbox: &outbox{queue: queue, target: config.Target, added: wait.NewSignal()},
	}
}

// Queue returns the writer that passes refused effects to the retry queue.
func (d *Delivery) Queue() *QueueWriter { return d.queue }

// KeepPushing takes the effects that Redis refuses in Changes and Values to the retry queue, until ctx ends.
func (d *Delivery) KeepPushing(ctx context.Context) { d.outbox.run(ctx) }

// Flushed is closed once those that were refused before the call are in the queue, or their masters in debt.
func (d *Delivery) Flushed() <-chan struct{} { return d.outbox.flushed() }

// Outstanding lists the refused effects that are not yet done.
func (d *Delivery) Outstanding() []effect.Outstanding {
	found, _ := d.outbox.outstanding()
	return append(found, d.queue.ages.outstanding()...)
}

// UnqueuedSince is the commit time of the oldest change with a first effect on its way to the queue, or zero.
func (d *Delivery) UnqueuedSince() time.Time {
	_, committed := d.outbox.outstanding()
	return committed
}

// Refreshes says whether Values rewrites values.
func (d *Delivery) Refreshes() bool { return d.config.Refresher != nil }

// Changes delivers the effects of a batch, and a delete for each refresh. It waits for nothing but Redis, and fails only when ctx
// ends. due is when the pass became due: for the first pass, when the oldest change was committed.
func (d *Delivery) Changes(ctx context.Context, why Pass, work effect.Work, due time.Time) error {
	if d.Refreshes() {
		d.config.Refresher.Forgo(work.Refreshes)
	}
	return withoutDebt(d.deliver(ctx, why, effect.WithDeletes(work.Effects, work.Refreshes), committedAt(why, due)))
}

// Values is Changes for the work of one rule, and reads the source to carry out its refreshes.
func (d *Delivery) Values(ctx context.Context, why Pass, work effect.Work, due time.Time) error {
	if !d.Refreshes() {
		return d.Changes(ctx, why, work, due)
	}
	committed := committedAt(why, due)
	deliver := func(effects []effect.Effect) error { return d.deliver(ctx, why, effects, committed) }
	stored := func(tallies []cache.Tally) { d.config.Meter.count(why, cache.Outcome{Tallies: tallies}, committed) }
	err := d.config.Refresher.Run(ctx, work, due, deliver, stored)
	// Cancellation must win over an earlier cache.ErrNotDelivered: the rest of the batch was not sent, and no master is in debt for it.
	return withoutDebt(cmp.Or(ctx.Err(), err))
}

func committedAt(why Pass, due time.Time) time.Time {
	if why == FirstPass {
		return due
	}
	return time.Time{}
}

// withoutDebt lets the other masters go on.
func withoutDebt(err error) error {
	if errors.Is(err, cache.ErrNotDelivered) {
		return nil
	}
	return err
}

// GiveUp puts every master in debt, for second deletes that the caller has had to forget.
func (d *Delivery) GiveUp() { d.config.Target.OweAll(time.Time{}) }

// Replay delivers what the masters under repair may lack of a batch, and tells the repair what it could not deliver. It rewrites no
// values, and fails only when ctx ends. committed is when the batch began.
func (d *Delivery) Replay(ctx context.Context, repair *cache.Repair, work effect.Work, committed time.Time) error {
	if !repair.LacksFirstEffects {
		committed = time.Time{}
	}
	spared := func(e effect.Effect) bool { return !repair.Covers(e.Key) && !d.fanout.CrossesMasters(e) }
	return d.fanout.Run(effect.WithDeletes(work.Effects, work.Refreshes), func(step []effect.Effect) ([]cache.Reply, error) {
		effects := slices.DeleteFunc(slices.Clone(step), spared)
		if repair.LacksFirstEffects && len(effects) > 0 {
			repair.Reached(committed)
		}
		replies, owed, err := d.send(ctx, replayPass, effects, committed)
		for _, e := range owed {
			if d.fanout.CrossesMasters(e) {
				repair.FailAll()
			} else {
				repair.Fail(e.Key)
			}
		}
		return replies, err
	})
}

// Swept delivers the effects of a sweep.
func (d *Delivery) Swept(ctx context.Context, effects []effect.Effect) error {
	return d.deliver(ctx, sweepPass, effects, time.Time{})
}

// Audited delivers the deletes of keys that the auditor found stale.
func (d *Delivery) Audited(ctx context.Context, effects []effect.Effect) error {
	return d.deliver(ctx, auditPass, append(effects, d.fanout.CountersAfter(effects)...), time.Time{})
}

// deliver sends effects along with those that follow from them, such as the deletes of a key's lease and copies.
func (d *Delivery) deliver(ctx context.Context, why Pass, effects []effect.Effect, committed time.Time) error {
	return d.fanout.Run(effects, func(step []effect.Effect) ([]cache.Reply, error) {
		replies, owed, err := d.send(ctx, why, step, committed)
		if err == nil && len(owed) > 0 {
			err = cache.ErrNotDelivered
		}
		return replies, err
	})
}

// send passes refused effects on to the retry queue. It returns those that neither Redis nor the queue took, and puts their masters
// in debt. committed is the commit time of the oldest change, or zero unless these are the change's first effects.
func (d *Delivery) send(ctx context.Context, why Pass, effects []effect.Effect, committed time.Time) (replies []cache.Reply, owed []effect.Effect, err error) {
	_, err = d.config.Sender.Send(ctx, effects, func(outcome cache.Outcome) {
		d.config.Meter.count(why, outcome, committed)
		replies = append(replies, outcome.Replies...)
		failed := slices.Concat(outcome.Undelivered, d.enqueue(ctx, why, d.config.Filters.TakeRefusals(outcome.Refused), committed))
		d.config.Target.Owe(failed, committed)
		owed = append(owed, failed...)
	})
	if err != nil {
		return nil, nil, err
	}
	return replies, owed, nil
}

// enqueue returns the effects that were not taken. Only the passes of the live stream do not wait for the queue.
func (d *Delivery) enqueue(ctx context.Context, why Pass, refusals []effect.Refusal, committed time.Time) []effect.Effect {
	if len(refusals) == 0 {
		return nil
	}
	watermarks, refused := d.config.Watermarks(), make([]refusal, len(refusals))
	for i, r := range refusals {
		refused[i] = refusal{r, watermarks[r.Rule]}
	}
	if why == FirstPass || why == SecondPass {
		if d.outbox.add(refused, committed) {
			return nil
		}
	} else if d.queue.push(ctx, refused) == nil {
		return nil
	}
	return effectsOf(refused)
}
