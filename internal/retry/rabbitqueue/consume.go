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
	// buried says that there are new dead letters, which may repeat old ones.
	buried chan struct{}
}

func (q *rabbitQueue) Consume(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	s, err := q.broker.dial(ctx)
	if err != nil {
		return q.broker.explain(err)
	}
	defer s.close()
	c := &rabbitConsumer{rabbitQueue: q, session: s, buried: make(chan struct{}, 1)}

	ctx, cancel := context.WithCancel(ctx)
	var merging sync.WaitGroup
	merging.Go(func() { c.mergeDeadLetters(ctx) })
	defer merging.Wait()
	defer cancel()
	return q.broker.explain(c.run(ctx, try))
}

func (c *rabbitConsumer) run(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	if err := c.subscribe(ctx); err != nil {
		return err
	}
	for {
		deliveries, entries, err := c.receive(ctx)
		if err != nil {
			return err
		}
		if err := c.settle(context.WithoutCancel(ctx), deliveries, entries, try(entries)); err != nil {
			return err
		}
	}
}

func (c *rabbitConsumer) subscribe(ctx context.Context) error {
	if err := c.create(ctx, c.session); err != nil {
		return err
	}
	return c.session.step(ctx, func() (err error) {
		channel := c.session.channel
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

func (c *rabbitConsumer) receive(ctx context.Context) (deliveries []amqp.Delivery, entries []retry.Entry, err error) {
	var enough <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-enough:
			return deliveries, entries, nil
		case d, open := <-c.fromInbox:
			if !open {
				return nil, nil, errConsumerEnded
			}
			deliveries, entries = append(deliveries, d), append(entries, retry.FromApplication(fieldsOf(d)))
		case d, open := <-c.fromReady:
			if !open {
				return nil, nil, errConsumerEnded
			}
			deliveries, entries = append(deliveries, d), append(entries, retry.Decode(d.Body))
		}
		enough = time.After(linger)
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

// settle acknowledges a delivery only once whatever replaces it is stored.
func (c *rabbitConsumer) settle(ctx context.Context, deliveries []amqp.Delivery, tried []retry.Entry, verdicts []retry.Verdict) error {
	var done, moved []amqp.Delivery
	var toBury int64
	for i, v := range verdicts {
		if v.Fate == retry.Done {
			done = append(done, deliveries[i])
		} else {
			moved = append(moved, deliveries[i])
		}
		if v.Fate == retry.Bury {
			toBury++
		}
	}
	// Finished entries are acknowledged before anything is published, so that the queue drains while the broker
	// blocks publishers.
	if err := c.session.acknowledge(ctx, done); err != nil {
		return err
	}
	room, err := c.reserveDead(ctx, toBury)
	if err != nil {
		return err
	}
	if err := c.publish(ctx, c.route(deliveries, tried, verdicts, room)); err != nil {
		return err
	}
	if room > 0 {
		c.noteBuried()
	}
	return c.session.acknowledge(ctx, moved)
}

func (c *rabbitConsumer) route(deliveries []amqp.Delivery, tried []retry.Entry, verdicts []retry.Verdict, deadRoom int64) (messages []outgoing) {
	now := time.Now()
	for i, v := range verdicts {
		p := outgoing{queue: c.waitingFor(v.Delay), entry: v.Entry, delay: v.Delay}
		if !v.Entry.Published {
			p.mark = deliveries[i].CorrelationId
		}
		switch {
		case v.Fate == retry.Done:
		case v.Fate == retry.Bury && deadRoom > 0:
			deadRoom--
			messages = append(messages, outgoing{queue: c.dead, entry: v.Entry})
		case v.Entry.Attempts > tried[i].Attempts && c.delayedEntries.hasDuplicate(p, now):
		default:
			c.delayedEntries.add(p, now)
			messages = append(messages, p)
		}
	}
	return messages
}

func (s *session) acknowledge(ctx context.Context, deliveries []amqp.Delivery) error {
	return s.step(ctx, func() error {
		for _, d := range deliveries {
			if err := d.Ack(false); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *rabbitConsumer) noteBuried() {
	select {
	case c.buried <- struct{}{}:
	default:
	}
}

// mergeDeadLetters runs a Review after new dead letters, since a Review removes duplicates. It takes a tenth of the time at most.
func (c *rabbitConsumer) mergeDeadLetters(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-c.buried:
			began := time.Now()
			if _, err := retry.Decide(ctx, c.rabbitQueue, retry.Keep, func(retry.Entry) bool { return true }); err != nil {
				c.noteBuried() // only the count suffers meanwhile
			}
			wait.Sleep(ctx, time.Second+10*time.Since(began))
		}
	}
}

// delayedEntries remembers the entries that a consumer has published with a delay. While one still waits, a duplicate can be
// dropped, since the waiting entry will be tried later anyway. A consumer that fails to publish ends, and so forgets them.
type delayedEntries struct {
	byID    map[string]delayedEntry
	pruneAt int
}

type delayedEntry struct {
	due      time.Time
	attempts int32
	mark     string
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
	s.byID[p.entry.ID()] = delayedEntry{due: now.Add(p.delay), attempts: p.entry.Attempts, mark: p.mark}
}
