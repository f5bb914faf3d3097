package rabbitqueue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// reportInterval is how often a worker reports when it has nothing to do.
	reportInterval = 500 * time.Millisecond
	// sightingsPerReport and unreadReports bound a message, and the queue of each listener.
	sightingsPerReport = 4 * retry.BatchSize
	unreadReports      = 1000
)

// report tells all who count the queue what has become of some entries. AMQP can neither look into a queue nor count what a
// worker holds. Reports are not stored, and name no key.
type report struct {
	// Worker names the run of Consume that sent it, if one did.
	Worker    string     `json:"worker,omitempty"`
	Sightings []sighting `json:"sightings,omitempty"`
}

// sighting is the state of one entry.
type sighting struct {
	Token     string    `json:"token"`
	Rule      string    `json:"rule,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	Published bool      `json:"published,omitempty"`
	Dead      bool      `json:"dead,omitempty"`
	Gone      bool      `json:"gone,omitempty"`
}

// tokenOf tells an entry from others for the same key, and stays the same through its attempts.
func tokenOf(e retry.Entry) string {
	return e.ID()[:16] + strconv.FormatInt(e.FirstFailedAt.UnixNano(), 36)
}

func stillThere(e retry.Entry, dead bool) sighting {
	return sighting{Token: tokenOf(e), Rule: e.Rule, Since: e.StaleSince(), Published: e.Published, Dead: dead}
}

func gone(e retry.Entry) sighting { return sighting{Token: tokenOf(e), Gone: true} }

// mergedInto passes the age of a duplicate that is dropped to the entry that stays.
func mergedInto(token string, duplicate retry.Entry, dead bool) []sighting {
	if token == tokenOf(duplicate) {
		return nil
	}
	heir := stillThere(duplicate, dead)
	heir.Token = token
	return []sighting{heir, gone(duplicate)}
}

func declareReports(s *session, channel *amqp.Channel, exchange string) error {
	if s.Declared {
		return nil
	}
	err := channel.ExchangeDeclare(exchange, amqp.ExchangeFanout, true, false, false, false, nil)
	s.Declared = err == nil
	return err
}

// sendReport returns once the broker has taken the message, and so fails while the broker blocks publishers.
func sendReport(ctx context.Context, s *session, exchange string, r report) error {
	body, _ := json.Marshal(r) // every value of these types can be marshalled
	return s.Step(ctx, func() error {
		if err := declareReports(s, s.Channel, exchange); err != nil {
			return err
		}
		confirmation, err := s.Channel.PublishWithDeferredConfirm(exchange, "", false, false, amqp.Publishing{ContentType: "application/json", Body: body})
		// On an open channel, a refusal only says that some listener's queue has just gone.
		if err == nil && !confirmation.Wait() && s.Channel.IsClosed() {
			return errUnconfirmed
		}
		return err
	})
}

// reporter sends a worker's reports beside its work, which goes on while the broker blocks publishers.
type reporter struct {
	queue *rabbitQueue
	name  string
	due   wait.Signal

	mu      sync.Mutex
	pending []sighting
}

func newReporter(q *rabbitQueue) *reporter {
	return &reporter{queue: q, name: rand.Text(), due: wait.NewSignal()}
}

// add asks for a report. Even an empty one says that the worker holds nothing unreported.
func (r *reporter) add(sightings ...sighting) {
	r.mu.Lock()
	r.pending = append(r.pending, sightings[:min(len(sightings), ledgerLimit-len(r.pending))]...)
	r.mu.Unlock()
	r.due.Raise()
}

func (r *reporter) run(ctx context.Context) {
	for {
		select {
		case <-r.due:
			if r.send(context.WithoutCancel(ctx), r.name) != nil {
				wait.Sleep(ctx, reportInterval)
			}
		case <-ctx.Done():
			if len(r.page()) > 0 {
				_ = r.send(context.WithoutCancel(ctx), "") // a ledger forgets an entry anyway, once the queue is empty
			}
			return
		}
	}
}

func (r *reporter) page() []sighting {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pending[:min(len(r.pending), sightingsPerReport)])
}

func (r *reporter) send(ctx context.Context, worker string) error {
	for {
		page := r.page()
		err := r.queue.publisher.Use(ctx, func(s *session) error { return sendReport(ctx, s, r.queue.reports, report{worker, page}) })
		if err != nil {
			return err
		}
		r.mu.Lock()
		r.pending = r.pending[len(page):]
		r.mu.Unlock()
		if len(page) < sightingsPerReport {
			return nil
		}
	}
}

// listen passes reports to the ledger for as long as the inspector's session lasts.
func (q *rabbitQueue) listen(ctx context.Context, s *session) error {
	if q.listening != nil && !q.listening.IsClosed() {
		return nil
	}
	return s.Step(ctx, func() error {
		channel, err := s.Connection.Channel()
		if err != nil {
			return err
		}
		if err := declareReports(s, channel, q.reports); err != nil {
			return err
		}
		name := q.reports + "-" + rand.Text()
		if _, err := channel.QueueDeclare(name, false, true, true, false, amqp.Table{"x-queue-type": "classic", "x-max-length": unreadReports}); err != nil {
			return err
		}
		if err := channel.QueueBind(name, "", q.reports, false, nil); err != nil {
			return err
		}
		deliveries, err := channel.Consume(name, "", true, false, false, false, nil)
		if err != nil {
			return err
		}
		q.listening, q.listeningSince = channel, time.Now()
		q.background.Go(func() {
			defer channel.Close()
			for d := range deliveries {
				q.ledger.read(d.Body, time.Now())
			}
		})
		return nil
	})
}
