package rabbitqueue

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker/rabbitmq"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// reviewLockTimeout is how long a review waits for another to end, and reviewPoll how often it looks.
	reviewLockTimeout = 30 * time.Second
	reviewPoll        = 100 * time.Millisecond
	// reviewTries bounds the connections that a review makes before it has decided anything.
	reviewTries = 3
)

// Review takes delivery of all dead letters, and publishes anew those that stay. Handing them back would count as a delivery, and
// a broker's policy may drop a message after some of those.
func (q *rabbitQueue) Review(ctx context.Context, decide func([]retry.Entry) []retry.Decision) error {
	return q.reviewOnce(ctx, !q.consumes.Load(), decide)
}

// reviewOnce leaves the dead letters alone while the broker blocks publishers, unless mayHandBack: a person must then still be able
// to list and drop them.
func (q *rabbitQueue) reviewOnce(ctx context.Context, mayHandBack bool, decide func([]retry.Entry) []retry.Decision) error {
	blocked := q.publisher.Use(ctx, func(s *session) error { return sendReport(ctx, s, q.reports, report{}) })
	if blocked != nil && (!mayHandBack || !errors.Is(blocked, rabbitmq.ErrSilent)) {
		return blocked
	}
	r := &review{rabbitQueue: q, decide: decide, handBack: blocked != nil, firsts: map[string]decided{}}
	for try := 1; ; try++ {
		// The broker can crash on declaring the lock while it deletes that of the last review, and then closes the connection.
		if err := r.run(ctx); !rabbitmq.HasCode(err, amqp.InternalError) || len(r.firsts) > 0 || try == reviewTries || !wait.Sleep(ctx, reviewPoll) {
			return q.server.Explain(err)
		}
	}
}

func keepAll(letters []retry.Entry) []retry.Decision {
	return slices.Repeat([]retry.Decision{retry.Keep}, len(letters))
}

// review is one pass over the dead letters.
type review struct {
	*rabbitQueue
	session  *session
	decide   func([]retry.Entry) []retry.Decision
	handBack bool
	// firsts has the first letter of each ID.
	firsts map[string]decided
}

type decided struct {
	token    string
	decision retry.Decision
}

func (r *review) run(ctx context.Context) error {
	s, err := r.server.Dial(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	r.session = s
	left, err := r.awaitTurn(ctx, s)
	if err != nil || left == 0 {
		return err
	}
	var deliveries <-chan amqp.Delivery
	err = s.Step(ctx, func() (err error) {
		if err = s.Channel.Qos(math.MaxUint16, 0, false); err != nil {
			return err
		}
		deliveries, err = s.Channel.Consume(r.dead, "", false, false, false, false, nil)
		return err
	})
	for left = min(left, math.MaxUint16); left > 0 && err == nil; left -= retry.BatchSize {
		var page []amqp.Delivery
		if page, err = receive(ctx, s, deliveries, min(left, retry.BatchSize)); err == nil {
			err = r.page(ctx, page)
		}
	}
	if err != nil {
		return err
	}
	return flushAcknowledgements(ctx, s, r.dead)
}

// flushAcknowledgements makes sure that the acknowledgements are stored. The broker holds some back while a quorum queue is busy,
// and would drop those when the connection closes. A basic.get is answered only after what was sent before it: the first makes
// the broker pass them on, and the second returns once they are stored.
func flushAcknowledgements(ctx context.Context, s *session, queue string) error {
	return s.Step(ctx, func() error {
		for range 2 {
			if _, _, err := s.Channel.Get(queue, false); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitTurn takes a lock that lasts as long as the session, and then counts the dead letters.
func (q *rabbitQueue) awaitTurn(ctx context.Context, s *session) (int, error) {
	for giveUp := time.Now().Add(reviewLockTimeout); time.Now().Before(giveUp); wait.Sleep(ctx, reviewPoll) {
		locked, err := s.Try(ctx, amqp.ResourceLocked, func() error {
			_, err := s.Channel.QueueDeclare(q.prefix+"review-lock", false, false, true, false, nil)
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

func receive(ctx context.Context, s *session, deliveries <-chan amqp.Delivery, count int) (page []amqp.Delivery, err error) {
	err = s.Step(ctx, func() error {
		for d := range deliveries {
			if page = append(page, d); len(page) == count {
				return nil
			}
		}
		return errConsumerEnded
	})
	return page, err
}

// page also removes duplicates. All were there before the review began, so the decision on the first holds for the others.
func (r *review) page(ctx context.Context, page []amqp.Delivery) error {
	var letters, duplicates []retry.Entry
	var firsts, going []amqp.Delivery
	for _, d := range page {
		letter := retry.Decode(d.Body)
		if _, seen := r.firsts[letter.ID()]; seen {
			duplicates, going = append(duplicates, letter), append(going, d)
		} else {
			r.firsts[letter.ID()] = decided{}
			letters, firsts = append(letters, letter), append(firsts, d)
		}
	}
	var messages []outgoing
	var sightings []sighting
	for i, decision := range r.decide(letters) {
		letter := letters[i]
		r.firsts[letter.ID()] = decided{tokenOf(letter), decision}
		switch {
		case decision == retry.Remove:
			sightings = append(sightings, gone(letter))
		case decision == retry.Replay:
			messages, sightings = append(messages, outgoing{queue: r.ready, entry: letter.Revived()}), append(sightings, stillThere(letter, false))
		case r.handBack:
			continue
		default:
			messages, sightings = append(messages, outgoing{queue: r.dead, entry: letter}), append(sightings, stillThere(letter, true))
		}
		going = append(going, firsts[i])
	}
	for _, duplicate := range duplicates {
		// A letter that was replayed on an earlier page may be done by now, and must not be reported again.
		if first := r.firsts[duplicate.ID()]; first.decision == retry.Keep {
			sightings = append(sightings, mergedInto(first.token, duplicate, true)...)
		} else if first.token != tokenOf(duplicate) {
			sightings = append(sightings, gone(duplicate))
		}
	}
	if !r.handBack {
		if err := sendReport(ctx, r.session, r.reports, report{Sightings: sightings}); err != nil {
			return err
		}
	}
	if err := publishOn(ctx, r.session, messages); err != nil {
		return err
	}
	return acknowledge(ctx, r.session, going)
}
