package rabbitqueue

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/internal/contract/faileddelete"
)

// A message expires only at the head of its queue, so each waits among others whose delays are alike.
var waitTiers = []time.Duration{
	250 * time.Millisecond, time.Second, 4 * time.Second, 16 * time.Second, time.Minute, 4 * time.Minute, 16 * time.Minute, time.Hour,
}

// layout names a policy's queues in RabbitMQ.
type layout struct {
	prefix, inbox, ready, dead string
	// reports is an exchange.
	reports string
	// waiting has a queue for each of waitTiers, whose messages expire into ready.
	waiting []string
}

func newLayout(stateID string) layout {
	prefix := "unstale." + stateID + "."
	l := layout{prefix: prefix, inbox: faileddelete.Queue(stateID), ready: prefix + "ready", dead: prefix + "dead", reports: prefix + "reports"}
	for _, tier := range waitTiers {
		l.waiting = append(l.waiting, prefix+"wait-"+tier.String())
	}
	return l
}

// retrying lists the queues in the order in which an entry passes them, so that a count seldom misses one that moves.
func (l layout) retrying() []string {
	return slices.Concat([]string{l.inbox}, l.waiting, []string{l.ready})
}

func (l layout) all() []string { return append(l.retrying(), l.dead) }

func (l layout) waitingFor(delay time.Duration) string {
	tier, _ := slices.BinarySearch(waitTiers, delay)
	return l.waiting[min(tier, len(l.waiting)-1)]
}

// inspect returns a queue's counts, and creates it if it is missing.
func (l layout) inspect(ctx context.Context, s *session, name string) (queue amqp.Queue, err error) {
	exists, err := s.Try(ctx, amqp.NotFound, func() (err error) {
		queue, err = s.Channel.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	})
	if exists || err != nil {
		return queue, err
	}
	// By default a quorum queue drops a message that was delivered 20 times, and may lose one that expires. A policy can still
	// set a lower limit, so messages are published anew rather than handed back.
	arguments := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(math.MaxInt32), "x-overflow": "reject-publish"}
	if slices.Contains(l.waiting, name) {
		arguments["x-dead-letter-exchange"] = ""
		arguments["x-dead-letter-routing-key"] = l.ready
		arguments["x-dead-letter-strategy"] = "at-least-once"
	}
	err = s.Step(ctx, func() (err error) {
		queue, err = s.Channel.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
	return queue, err
}

func (l layout) create(ctx context.Context, s *session) error {
	for _, name := range slices.Backward(l.all()) {
		if _, err := l.inspect(ctx, s, name); err != nil {
			return err
		}
	}
	return nil
}

// markExchange names an auto-delete exchange that is bound to one queue and carries no messages. The broker
// deletes it with that queue, so its absence shows that the queue was deleted, even if it has been declared
// again. mark is random, and the caller of Intact keeps it.
func markExchange(queue, mark string) string { return queue + ".witness-" + mark }

func (l layout) hasMarkExchanges(ctx context.Context, s *session, mark string) (bool, error) {
	for _, queue := range l.all() {
		exists, err := s.Try(ctx, amqp.NotFound, func() error {
			return s.Channel.ExchangeDeclarePassive(markExchange(queue, mark), amqp.ExchangeDirect, true, true, true, false, nil)
		})
		if !exists {
			return false, err
		}
	}
	return true, nil
}

// renewMarkExchanges replaces each queue's exchange for the old mark with one for a new mark, which it returns.
func (l layout) renewMarkExchanges(ctx context.Context, s *session, old string) (string, error) {
	if err := l.create(ctx, s); err != nil {
		return "", err
	}
	mark := rand.Text()
	for _, queue := range l.all() {
		err := s.Step(ctx, func() error {
			if err := s.Channel.ExchangeDelete(markExchange(queue, old), false, false); err != nil {
				return err
			}
			if err := s.Channel.ExchangeDeclare(markExchange(queue, mark), amqp.ExchangeDirect, true, true, true, false, nil); err != nil {
				return err
			}
			return s.Channel.QueueBind(queue, "", markExchange(queue, mark), false, nil)
		})
		if err != nil {
			return "", err
		}
	}
	return mark, nil
}
