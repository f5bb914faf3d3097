// Package rabbitqueue keeps the retry queue in RabbitMQ.
package rabbitqueue

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/broker/rabbitmq"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// longestStateID keeps every name within the 255 bytes of AMQP.
	longestStateID = 180
	// lowCountGrace is how long a drop in the count of retrying entries is ignored: AMQP does not count unacknowledged messages.
	lowCountGrace = 3 * time.Second
	// learnInterval is the least time between two reviews that only serve the ledger.
	learnInterval = time.Minute
)

type rabbitQueue struct {
	layout
	server *rabbitmq.Server
	spec   v1alpha1.Retry
	rules  []v1alpha1.Rule
	ledger *ledger
	// consumes says that this is a retry worker's, and unsettled why its verdicts cannot be stored just now.
	consumes  atomic.Bool
	unsettled atomic.Pointer[error]

	// lifetime ends with Close, which waits for background.
	lifetime   context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	// A broker with a memory or disk alarm stops reading from a connection that publishes, so counting has a
	// connection of its own.
	publisher, inspector rabbitmq.SharedSession

	// The fields below are guarded by the inspector's lock: touch them only inside inspector.Use.
	mark                      string
	deadCount                 int64
	deadCounted               bool
	trusted                   retry.Stats
	trustedAt                 time.Time
	listening                 *amqp.Channel
	listeningSince, learnedAt time.Time
}

// Open returns a policy's queue in a broker. It dials nothing yet.
func Open(p *policy.Policy, spec v1alpha1.RabbitMQ) (retry.Queue, error) {
	if len(p.StateID()) > longestStateID {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy,
			"namespace and name are %d characters long, and names of RabbitMQ queues have room for %d; set spec.stateID", len(p.StateID()), longestStateID)
	}
	b, err := rabbitmq.NewServer(spec, p, retry.BlameFor("rabbitMQ"))
	if err != nil {
		return nil, err
	}
	q := &rabbitQueue{
		layout: newLayout(p.StateID()), server: b, spec: p.Spec.Retry, rules: p.Spec.Rules, ledger: newLedger(),
		publisher: rabbitmq.SharedSession{Server: b}, inspector: rabbitmq.SharedSession{Server: b},
	}
	q.lifetime, q.end = context.WithCancel(context.Background())
	return q, nil
}

func (q *rabbitQueue) Close() error {
	q.end()
	q.inspector.Close()
	q.background.Wait()
	q.publisher.Close()
	return nil
}

func (q *rabbitQueue) Warning(context.Context) *problem.Problem { return nil }

func (q *rabbitQueue) Push(ctx context.Context, entries []retry.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var c counts
	var mark string
	err := q.inspector.Use(ctx, func(s *session) (err error) {
		mark = q.mark
		if err = q.listen(ctx, s); err == nil {
			c, err = q.countRetrying(ctx, s)
		}
		return err
	})
	if err != nil {
		return err
	}
	if limit := q.spec.Queue.MaxEntries; c.retrying >= int64(limit) {
		return retry.Full(limit)
	}
	messages := make([]outgoing, len(entries))
	sightings := make([]sighting, len(entries))
	for i, e := range entries {
		messages[i], sightings[i] = outgoing{queue: q.ready, entry: e, mark: mark}, stillThere(e, false)
	}
	// The ledger learns of them first, or a worker's report could overtake this.
	q.ledger.take(report{Sightings: sightings}, time.Now())
	if err = q.publish(ctx, messages); err != nil {
		for i, e := range entries {
			sightings[i] = gone(e)
		}
		q.ledger.take(report{Sightings: sightings}, time.Now())
	}
	return err
}

func (q *rabbitQueue) publish(ctx context.Context, messages []outgoing) error {
	for batch := range slices.Chunk(messages, retry.BatchSize) {
		if err := q.publisher.Use(ctx, func(s *session) error { return publishOn(ctx, s, batch) }); err != nil {
			return err
		}
	}
	return nil
}

func (q *rabbitQueue) Intact(ctx context.Context, mark string) (next string, intact bool, err error) {
	err = q.inspector.Use(ctx, func(s *session) (err error) {
		if mark != "" {
			intact, err = q.hasMarkExchanges(ctx, s, mark)
		}
		if next = mark; !intact && err == nil {
			intact = mark == ""
			next, err = q.renewMarkExchanges(ctx, s, mark)
		}
		q.mark = next
		return err
	})
	return next, intact, err
}

func (q *rabbitQueue) Stats(ctx context.Context) (stats retry.Stats, err error) {
	if err := q.unsettled.Load(); err != nil {
		return stats, *err
	}
	err = q.inspector.Use(ctx, func(s *session) error {
		if err := q.listen(ctx, s); err != nil {
			return err
		}
		c, err := q.count(ctx, s)
		if err == nil && q.ledger.lacks(c) {
			c, err = q.count(ctx, s) // an entry that moves on can be counted twice
		}
		if err != nil {
			return err
		}
		// A new listener has yet to hear from the workers.
		for !q.ledger.hears(c.workers, time.Now()) && time.Since(q.listeningSince) < 2*reportInterval && ctx.Err() == nil {
			wait.Sleep(ctx, reviewPoll)
		}
		stats = q.smoothRetrying(retry.Stats{Retrying: c.retrying, DeadLettered: c.dead}, time.Now())
		if q.ledger.age(&stats, q.rules, c, time.Now()) > 0 && q.ledger.lacks(c) {
			q.learnDeadLetters()
		}
		return nil
	})
	return stats, err
}

func (q *rabbitQueue) count(ctx context.Context, s *session) (c counts, err error) {
	if c, err = q.countRetrying(ctx, s); err == nil {
		c.dead, err = q.countDead(ctx, s)
	}
	return c, err
}

// learnDeadLetters starts a review, whose reports tell the ledger of the dead letters from before its time.
func (q *rabbitQueue) learnDeadLetters() {
	if q.consumes.Load() || time.Since(q.learnedAt) < learnInterval {
		return
	}
	q.learnedAt = time.Now()
	q.background.Go(func() {
		_ = q.reviewOnce(q.lifetime, false, keepAll) // until one succeeds, they count against all rules
	})
}

// smoothRetrying hides a drop in the count for up to lowCountGrace, since a worker may only be holding the entries. A drop that
// new dead letters account for shows at once.
func (q *rabbitQueue) smoothRetrying(seen retry.Stats, now time.Time) retry.Stats {
	expected := q.trusted.Retrying - max(0, seen.DeadLettered-q.trusted.DeadLettered)
	if seen.Retrying < expected && now.Sub(q.trustedAt) < lowCountGrace {
		return retry.Stats{Retrying: expected, DeadLettered: seen.DeadLettered}
	}
	q.trusted, q.trustedAt = seen, now
	return seen
}

func (q *rabbitQueue) countRetrying(ctx context.Context, s *session) (c counts, err error) {
	for _, name := range q.retrying() {
		queue, err := q.inspect(ctx, s, name)
		if err != nil {
			return c, err
		}
		c.retrying += int64(queue.Messages)
		if name == q.inbox {
			c.inbox, c.workers = int64(queue.Messages), queue.Consumers
		}
	}
	return c, nil
}

// countDead repeats its last count while a Review is consuming the dead letters, which the broker then does not count.
func (q *rabbitQueue) countDead(ctx context.Context, s *session) (int64, error) {
	for giveUp := time.Now().Add(broker.Timeout); time.Now().Before(giveUp); wait.Sleep(ctx, reviewPoll) {
		queue, err := q.inspect(ctx, s, q.dead)
		if err != nil {
			return 0, err
		}
		if queue.Consumers == 0 {
			q.deadCount, q.deadCounted = int64(queue.Messages), true
		}
		if q.deadCounted {
			return q.deadCount, nil
		}
	}
	return 0, q.reviewBusy()
}

// reserveDead returns how many of the wanted dead letters there is room for.
func (q *rabbitQueue) reserveDead(ctx context.Context, wanted int64) (granted int64, err error) {
	if wanted == 0 {
		return 0, nil
	}
	err = q.inspector.Use(ctx, func(s *session) error {
		count, err := q.countDead(ctx, s)
		if err != nil {
			return err
		}
		granted = min(wanted, max(0, int64(q.spec.DeadLetters.MaxEntries)-count))
		q.deadCount += granted
		return nil
	})
	return granted, err
}
