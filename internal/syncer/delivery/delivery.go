// Package delivery answers for the effects that it is given. Each is carried out by Redis, or waits in the retry queue, or
// leaves its Redis master in debt: marked as lacking effects, so that its checkpoint stays put until a repair.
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
	// Filters hear of their own effects that Redis refuses.
	Filters existence.Filters
	// Refresher is nil unless values are rewritten. A refresh is then a delete.
	Refresher *refresh.Refresher
	// MustStay says whether a key is a counter or a tag set, which nothing may delete.
	MustStay func(key string) bool
	// OnQueueLoss is called when the retry queue has lost entries, before QueueState says that it is whole again.
	OnQueueLoss func(cause string)
}

// Delivery is safe for concurrent use.
type Delivery struct {
	config Config
	fanout *fanout.Fanout
	queue  *QueueWriter
}

// New returns a Delivery. The Watch of its Queue must run for as long as it is used.
func New(config Config) *Delivery {
	return &Delivery{
		config: config, fanout: fanout.New(config.Rules, config.MustStay),
		queue: &QueueWriter{queue: config.Queue, rules: config.Rules.Rules(), inDebt: config.Target.InDebt, onLoss: config.OnQueueLoss, verifying: wait.NewMutex()},
	}
}

// Queue is the way by which refused effects go to the retry queue.
func (d *Delivery) Queue() *QueueWriter { return d.queue }

// Changes delivers the effects and refreshes of a batch, and fails only when ctx ends. due is since when the pass could
// have been made; for the first pass, that is when the oldest change was committed.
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
		// An early ErrInDebt must not hide that the rest was given up, for which no master is in debt.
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

// deliver sends effects and all that they reach, such as a key's lease and copies.
func (d *Delivery) deliver(ctx context.Context, why Pass, effects []effect.Effect, committed time.Time) error {
	return d.fanout.Run(effects, func(step []effect.Effect) ([]cache.Reply, error) { return d.send(ctx, why, step, committed) })
}

// send deals with each failure as it comes. committed is when the oldest change was, or zero if it has had its first effects.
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
