package rabbitqueue

import (
	"context"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// reviewLockTimeout is how long a review waits for another to end, and reviewPoll how often it looks.
	reviewLockTimeout = 30 * time.Second
	reviewPoll        = 100 * time.Millisecond
)

// Review takes delivery of all dead letters, acknowledges those to remove, and requeues the rest by closing the connection.
func (q *rabbitQueue) Review(ctx context.Context, decide func([]retry.Entry) []retry.Decision) error {
	s, err := q.broker.dial(ctx)
	if err != nil {
		return q.broker.explain(err)
	}
	defer s.close()
	return q.broker.explain(q.review(ctx, s, decide))
}

func (q *rabbitQueue) review(ctx context.Context, s *session, decide func([]retry.Entry) []retry.Decision) error {
	left, err := q.awaitTurn(ctx, s)
	if err != nil || left == 0 {
		return err
	}
	var deliveries <-chan amqp.Delivery
	err = s.step(ctx, func() (err error) {
		if err = s.channel.Qos(math.MaxUint16, 0, false); err != nil {
			return err
		}
		deliveries, err = s.channel.Consume(q.dead, "", false, false, false, false, nil)
		return err
	})
	seen := map[string]bool{}
	for left = min(left, math.MaxUint16); left > 0 && err == nil; left -= retry.BatchSize {
		var page []amqp.Delivery
		if page, err = s.receive(ctx, deliveries, min(left, retry.BatchSize)); err == nil {
			err = q.reviewPage(ctx, s, page, seen, decide)
		}
	}
	if err != nil {
		return err
	}
	return s.flushAcknowledgements(ctx, q.dead)
}

// flushAcknowledgements makes sure that the acknowledgements are stored. The broker holds some back while a quorum queue is busy,
// and would drop those when the connection closes. A basic.get is answered only after what was sent before it: the first makes
// the broker pass them on, and the second returns once they are stored.
func (s *session) flushAcknowledgements(ctx context.Context, queue string) error {
	return s.step(ctx, func() error {
		for range 2 {
			if _, _, err := s.channel.Get(queue, false); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitTurn takes a lock that lasts as long as the session, and then counts the dead letters.
func (q *rabbitQueue) awaitTurn(ctx context.Context, s *session) (int, error) {
	for giveUp := time.Now().Add(reviewLockTimeout); time.Now().Before(giveUp); wait.Sleep(ctx, reviewPoll) {
		locked, err := s.try(ctx, amqp.ResourceLocked, func() error {
			_, err := s.channel.QueueDeclare(q.prefix+"review-lock", false, false, true, false, nil)
			return err
		})
		if err != nil {
			return 0, err
		}
		if locked {
			// The last review's messages may still be on their way back.
			if queue, err := q.inspect(ctx, s, q.dead); err != nil || queue.Consumers == 0 {
				return queue.Messages, err
			}
		}
	}
	return 0, q.reviewBusy()
}

func (q *rabbitQueue) reviewBusy() error {
	return problem.Passing(v1alpha1.ReasonQueueUnavailable,
		"another client keeps reading the RabbitMQ queue %s; try again, and stop any consumer of it that is not unstale", q.dead)
}

func (s *session) receive(ctx context.Context, deliveries <-chan amqp.Delivery, count int) (page []amqp.Delivery, err error) {
	err = s.step(ctx, func() error {
		for d := range deliveries {
			if page = append(page, d); len(page) == count {
				return nil
			}
		}
		return errConsumerEnded
	})
	return page, err
}

// reviewPage also removes duplicates. All were there before the review began, so the decision on the first holds for the others.
func (q *rabbitQueue) reviewPage(ctx context.Context, s *session, page []amqp.Delivery, seen map[string]bool, decide func([]retry.Entry) []retry.Decision) error {
	var letters []retry.Entry
	var firsts, going []amqp.Delivery
	for _, d := range page {
		letter := retry.Decode(d.Body)
		if id := letter.ID(); seen[id] {
			going = append(going, d)
		} else {
			seen[id] = true
			letters, firsts = append(letters, letter), append(firsts, d)
		}
	}
	var replays []outgoing
	for i, decision := range decide(letters) {
		if decision == retry.Replay {
			replays = append(replays, outgoing{queue: q.ready, entry: letters[i].Revived()})
		}
		if decision != retry.Keep {
			going = append(going, firsts[i])
		}
	}
	if err := s.publish(ctx, replays); err != nil {
		return err
	}
	return s.acknowledge(ctx, going)
}
