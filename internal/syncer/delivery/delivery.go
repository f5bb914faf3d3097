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

// ErrInDebt says that the other effects were delivered, and that a master is now in debt for those that were not.
var ErrInDebt = errors.New("some keys reached neither Redis nor the retry queue")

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
}

// Delivery is safe for concurrent use.
type Delivery struct {
	config Config
	fanout *fanout.Fanout
	queue  *QueueWriter
}

// New returns a Delivery. The caller must run Queue().Watch for as long as it uses the Delivery.
func New(config Config) *Delivery {
	return &Delivery{
		config: config, fanout: fanout.New(config.Rules, config.MustStay),
		queue: &QueueWriter{queue: config.Queue, rules: config.Rules.Rules(), inDebt: config.Target.InDebt, onLoss: config.OnQueueLoss, verifying: wait.NewMutex()},
	}
}

// Queue returns the writer that passes refused effects to the retry queue.
func (d *Delivery) Queue() *QueueWriter { return d.queue }

// Changes delivers the effects and refreshes of a batch, and fails only when ctx ends. due is when the pass became due: for the
// first pass, when the oldest change was committed.
func (d *Delivery) Changes(ctx context.Context, why Pass, work effect.Work, due time.Time) (err error) {
	var committed time.Time
	if why == FirstPass {
		committed = due
	}
	deliver := func(effects []effect.Effect) error { return d.deliver(ctx, why, effects, committed) }
	if d.config.Refresher == nil {
		err = deliver(effect.WithDeletes(work.Effects, work.Refreshes))
	} else {
		stored := func(tallies []cache.Tally) { d.config.Meter.count(why, cache.Outcome{Tallies: tallies}, committed) }
		err = d.config.Refresher.Run(ctx, work, due, deliver, stored)
		// Cancellation must win over an earlier ErrInDebt: the rest of the batch was not sent, and no master is in debt for it.
		err = cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, ErrInDebt) {
		return nil // the other masters go on
	}
	return err
}

// GiveUp puts every master in debt, for second deletes that the caller has had to forget.
func (d *Delivery) GiveUp() { d.config.Target.OweAll(time.Time{}) }

// Replay delivers what the masters under repair may lack of a batch. It rewrites no values. committed is when the batch began.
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
		return d.send(ctx, replayPass, effects, committed)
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
	return d.fanout.Run(effects, func(step []effect.Effect) ([]cache.Reply, error) { return d.send(ctx, why, step, committed) })
}

// send passes refused effects to the retry queue, and puts a master in debt for those that neither Redis nor the queue took.
// committed is the commit time of the oldest change, or zero unless these are the change's first effects.
func (d *Delivery) send(ctx context.Context, why Pass, effects []effect.Effect, committed time.Time) (replies []cache.Reply, failure error) {
	_, err := d.config.Sender.Send(ctx, effects, func(outcome cache.Outcome) {
		d.config.Meter.count(why, outcome, committed)
		replies = append(replies, outcome.Replies...)
		owed := outcome.Undelivered
		if refused := d.config.Filters.TakeRefusals(outcome.Refused); len(refused) > 0 && d.queue.push(ctx, refused) != nil {
			for _, refusal := range refused {
				owed = append(owed, refusal.Effect)
			}
		}
		if len(owed) > 0 {
			d.config.Target.Owe(owed, committed)
			failure = ErrInDebt
		}
	})
	if err != nil {
		return nil, err
	}
	return replies, failure
}
