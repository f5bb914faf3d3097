package rabbitqueue

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/internal/broker/rabbitmq"
	"github.com/unstale/unstale/internal/retry"
)

type session = rabbitmq.Session

var errUnconfirmed = errors.New("a message was not confirmed")

// outgoing is an entry to publish to a queue, where it expires after the delay if that is not zero.
type outgoing struct {
	queue string
	entry retry.Entry
	delay time.Duration
	// mark is the queue's mark (see Intact) at the time when the entry was pushed, if any. It travels as the correlation ID.
	mark string
}

// publishOn returns once the broker has stored every message. It takes at most BatchSize.
func publishOn(ctx context.Context, s *session, messages []outgoing) error {
	return s.Step(ctx, func() error {
		confirmations := make([]*amqp.DeferredConfirmation, len(messages))
		for i, p := range messages {
			message := amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: "application/json", CorrelationId: p.mark, Body: p.entry.Encode()}
			if p.delay > 0 {
				message.Expiration = fmt.Sprint(p.delay.Milliseconds() + 1)
			}
			var err error
			if confirmations[i], err = s.Channel.PublishWithDeferredConfirm("", p.queue, true, false, message); err != nil {
				return err
			}
		}
		for _, confirmation := range confirmations {
			if !confirmation.Wait() {
				return errUnconfirmed
			}
		}
		// A message that no queue took is confirmed too, but returned first.
		if len(s.Returned) > 0 {
			return errors.New("a queue was deleted while in use")
		}
		return nil
	})
}
