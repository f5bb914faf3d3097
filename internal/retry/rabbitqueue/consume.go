package rabbitqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

// linger is how long a batch waits for one more delivery.
const linger = 2 * time.Millisecond

var errConsumerEnded = errors.New("the connection was lost, or a queue was deleted")

// rabbitConsumer is one run of Consume.
type rabbitConsumer struct {
	*rabbitQueue
	session              *session
	fromInbox, fromReady <-chan amqp.Delivery
	delayedEntries       delayedEntries
	reporter             *reporter
	// buried says that there are new dead letters, which may repeat old ones.
	buried wait.Signal
}

func (q *rabbitQueue) Consume(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	q.consumes.Store(true)
	defer q.unsettled.Store(nil)
	s, err := q.server.Dial(ctx)
	if err != nil {
		return q.server.Explain(err)
	}
	defer s.Close()
	c := &rabbitConsumer{rabbitQueue: q, session: s, reporter: newReporter(q), buried: wait.NewSignal()}

	ctx, cancel := context.WithCancel(ctx)
	reporting, endReports := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	helpers.Go(func() { c.mergeDeadLetters(ctx) })
	helpers.Go(func() { c.reporter.run(reporting) })
	defer helpers.Wait()
	defer endReports()
	defer cancel()
	return q.server.Explain(c.run(ctx, try))
}

func (c *rabbitConsumer) run(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	if err := c.subscribe(ctx); err != nil {
		return err
	}
	c.reporter.add()
	var held batch
	for {
		if err := c.receive(ctx, &held); err != nil {
			return err
		}
		settling := context.WithoutCancel(ctx)
		verdicts, err := c.finish(settling, &held, try(held.entries))
		if err != nil {
			return err
		}
		if err := c.store(settling, held, verdicts); err != nil {
			// The entries are kept for another try. Handing them back would count as a delivery, and a broker's policy
			// may drop a message after some of those.
			c.unsettled.Store(new(c.server.Explain(err)))
			c.delayedEntries = delayedEntries{}
			wait.Sleep(ctx, reportInterval)
			if err := c.create(ctx, c.session); err != nil {
				return err
			}
			continue
		}
		c.unsettled.Store(nil)
		if err := acknowledge(settling, c.session, held.deliveries); err != nil {
			return err
		}
		held = batch{}
	}
}

// batch is deliveries that are not yet acknowledged, and their entries. The prefetch limit bounds it.
type batch struct {
	deliveries []amqp.Delivery
	entries    []retry.Entry
}

func (b *batch) add(d amqp.Delivery, e retry.Entry) {
	b.deliveries, b.entries = append(b.deliveries, d), append(b.entries, e)
}

func (c *rabbitConsumer) subscribe(ctx context.Context) error {
	if err := c.create(ctx, c.session); err != nil {
		return err
	}
	return c.session.Step(ctx, func() (err error) {
		channel := c.session.Channel
		if err = channel.Qos(retry.BatchSize/2, 0, false); err != nil {
			return err
		}
		if c.fromInbox, err = channel.Consume(c.inbox, "", false, false, false, false, nil); err != nil {
			return err
		}
		c.fromReady, err = channel.Consume(c.ready, "", false, false, false, false, nil)
		return err
	})
}

func (c *rabbitConsumer) receive(ctx context.Context, held *batch) error {
	for {
		patience := linger
		if len(held.entries) == 0 {
			patience = reportInterval
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			if len(held.entries) > 0 {
				return nil
			}
			c.reporter.add()
		case d, open := <-c.fromInbox:
			if !open {
				return errConsumerEnded
			}
			held.add(d, retry.FromApplication(fieldsOf(d)))
		case d, open := <-c.fromReady:
			if !open {
				return errConsumerEnded
			}
			held.add(d, retry.Decode(d.Body))
		}
	}
}

// fieldsOf takes the version as text or as a number, since clients differ.
func fieldsOf(d amqp.Delivery) []string {
	version, ok := d.Headers[faileddelete.FieldVersion]
	if !ok {
		return []string{faileddelete.FieldKey, string(d.Body)}
	}
	if text, ok := version.([]byte); ok {
		version = string(text)
	}
	return []string{faileddelete.FieldVersion, fmt.Sprint(version), faileddelete.FieldKey, string(d.Body)}
}

// finish acknowledges the entries that are done, takes them out of the batch, and returns the verdicts on the rest. It comes before
// anything is published, so that the queue drains while the broker blocks publishers.
func (c *rabbitConsumer) finish(ctx context.Context, held *batch, verdicts []retry.Verdict) (others []retry.Verdict, err error) {
	var done, rest batch
	var sightings []sighting
	for i, v := range verdicts {
		if v.Fate == retry.Done {
			done.add(held.deliveries[i], v.Entry)
			sightings = append(sightings, gone(v.Entry))
		} else {
			rest.add(held.deliveries[i], held.entries[i])
			others = append(others, v)
		}
	}
	if len(sightings) > 0 {
		c.reporter.add(sightings...)
	}
	*held = rest
	return others, acknowledge(ctx, c.session, done.deliveries)
}

// store publishes what replaces the batch's deliveries.
func (c *rabbitConsumer) store(ctx context.Context, held batch, verdicts []retry.Verdict) error {
	var toBury int64
	for _, v := range verdicts {
		if v.Fate == retry.Bury {
			toBury++
		}
	}
	room, err := c.reserveDead(ctx, toBury)
	if err != nil {
		return err
	}
	messages, sightings := c.route(held, verdicts, room)
	c.reporter.add(sightings...)
	if err := c.publish(ctx, messages); err != nil {
		return err
	}
	if room > 0 {
		c.buried.Raise()
	}
	return nil
}

func (c *rabbitConsumer) route(held batch, verdicts []retry.Verdict, deadRoom int64) (messages []outgoing, sightings []sighting) {
	now := time.Now()
	for i, v := range verdicts {
		p := outgoing{queue: c.waitingFor(v.Delay), entry: v.Entry, delay: v.Delay}
		if !v.Entry.Published {
			p.mark = held.deliveries[i].CorrelationId
		}
		switch {
		case v.Fate == retry.Bury && deadRoom > 0:
			deadRoom--
			messages, sightings = append(messages, outgoing{queue: c.dead, entry: v.Entry}), append(sightings, stillThere(v.Entry, true))
		case v.Entry.Attempts > held.entries[i].Attempts && c.delayedEntries.hasDuplicate(p, now):
			sightings = append(sightings, mergedInto(c.delayedEntries.byID[v.Entry.ID()].token, v.Entry, false)...)
		default:
			c.delayedEntries.add(p, now)
			messages, sightings = append(messages, p), append(sightings, stillThere(v.Entry, false))
		}
	}
	return messages, sightings
}

func acknowledge(ctx context.Context, s *session, deliveries []amqp.Delivery) error {
	return s.Step(ctx, func() error {
		for _, d := range deliveries {
			if err := d.Ack(false); err != nil {
				return err
			}
		}
		return nil
	})
}

// mergeDeadLetters runs a Review after new dead letters, since a Review removes duplicates. It takes a tenth of the time at most.
func (c *rabbitConsumer) mergeDeadLetters(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-c.buried:
			began := time.Now()
			if err := c.Review(ctx, keepAll); err != nil {
				c.buried.Raise() // only the count suffers meanwhile
			}
			wait.Sleep(ctx, time.Second+10*time.Since(began))
		}
	}
}

// delayedEntries remembers the entries that a consumer has published with a delay. While one still waits, a duplicate can be
// dropped, since the waiting entry will be tried later anyway. A consumer that fails to publish forgets them.
type delayedEntries struct {
	byID    map[string]delayedEntry
	pruneAt int
}

type delayedEntry struct {
	due         time.Time
	attempts    int32
	mark, token string
}

// hasDuplicate says whether an equal entry still waits, so that p can be dropped. That entry must have as many attempts, so that
// a key which keeps being pushed still becomes a dead letter. It must also have p's mark: one from before the mark changed may
// have been lost with a deleted queue.
func (s *delayedEntries) hasDuplicate(p outgoing, now time.Time) bool {
	other := s.byID[p.entry.ID()]
	return now.Before(other.due) && other.attempts >= p.entry.Attempts && p.mark != "" && other.mark == p.mark
}

func (s *delayedEntries) add(p outgoing, now time.Time) {
	if s.byID == nil {
		s.byID = map[string]delayedEntry{}
	}
	if len(s.byID) >= s.pruneAt {
		maps.DeleteFunc(s.byID, func(_ string, other delayedEntry) bool { return other.due.Before(now) })
		s.pruneAt = 2*len(s.byID) + retry.BatchSize
	}
	s.byID[p.entry.ID()] = delayedEntry{due: now.Add(p.delay), attempts: p.entry.Attempts, mark: p.mark, token: tokenOf(p.entry)}
}
