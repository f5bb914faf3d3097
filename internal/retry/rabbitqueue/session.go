package rabbitqueue

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
)

const (
	// brokerTimeout bounds one step, such as dialling, declaring a queue or publishing a batch.
	brokerTimeout = 5 * time.Second
	// heartbeat lets each side notice that the other is frozen. The broker then requeues a frozen worker's messages.
	heartbeat = 5 * time.Second
)

var (
	errUnconfirmed  = errors.New("a message was not confirmed")
	errBrokerSilent = fmt.Errorf("no answer within %s, as when it is frozen or has a memory or disk alarm", brokerTimeout)
)

// broker says how to reach RabbitMQ. The password and certificates are read again for every new connection.
type broker struct {
	spec    v1alpha1.RabbitMQ
	store   credentials.Store
	address string
}

func newBroker(spec v1alpha1.RabbitMQ, store credentials.Store) (*broker, error) {
	usualPort := "5672"
	if spec.TLS != nil {
		usualPort = "5671"
	}
	address, err := credentials.Address(store, spec.Address, &spec.SecretRef, usualPort)
	if err != nil {
		return nil, err
	}
	b := &broker{spec: spec, store: store, address: address}
	_, _, err = b.secrets()
	return b, err
}

func (b *broker) secrets() (credentials.Account, *tls.Config, error) {
	account, err := credentials.AccountFor(b.store, &b.spec.SecretRef, b.address)
	if err != nil {
		return account, nil, err
	}
	config, err := credentials.TLSFor(b.store, b.spec.TLS, b.address)
	return account, config, err
}

func (b *broker) dial(ctx context.Context) (*session, error) {
	account, tlsConfig, err := b.secrets()
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: brokerTimeout}).DialContext(ctx, "tcp", b.address)
	if err != nil {
		return nil, err
	}
	s := &session{socket: socket}
	if tlsConfig != nil {
		socket = tls.Client(socket, tlsConfig)
	}
	err = s.step(ctx, func() (err error) {
		s.connection, err = amqp.Open(socket, amqp.Config{
			SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: account.Username, Password: account.Password}},
			Vhost: b.spec.VHost, Heartbeat: heartbeat, Locale: "en_US", Properties: amqp.Table{"connection_name": "unstale"},
		})
		if err != nil {
			return err
		}
		return s.openChannel()
	})
	if err == nil {
		return s, nil
	}
	s.socket.Close()
	if errors.Is(err, amqp.ErrCredentials) {
		return nil, problem.Stalled(v1alpha1.ReasonQueueUnavailable, "RabbitMQ at %s refused the account; correct the user name and password in Secret %q.%s",
			b.address, b.spec.SecretRef.Name, account.Hint())
	}
	return nil, err
}

func (b *broker) explain(err error) error {
	if _, explained := errors.AsType[*problem.Problem](err); explained || err == nil {
		return err
	}
	if hasCode(err, amqp.NotAllowed) || hasCode(err, amqp.AccessRefused) {
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable, `RabbitMQ at %s denied access (%w); check that virtual host %q exists, and run `+
			`rabbitmqctl set_permissions there with '^(unstale\.|amq\.default$)' for configure, write and read`, b.address, err, b.spec.VHost)
	}
	if hasCode(err, amqp.PreconditionFailed) {
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable, "RabbitMQ at %s has one of our queues with other settings (%w); "+
			"delete it, and leave declaring to unstale", b.address, err)
	}
	return problem.Passing(v1alpha1.ReasonQueueUnavailable,
		"RabbitMQ at %s failed: %w; check that it runs, can be reached, and agrees with retry.queue.rabbitMQ.tls", b.address, err)
}

func hasCode(err error, code int) bool {
	found, ok := errors.AsType[*amqp.Error](err)
	return ok && found.Code == code
}

// session is a connection with one channel, for one goroutine at a time.
type session struct {
	socket     net.Conn
	connection *amqp.Connection
	channel    *amqp.Channel
	returned   chan amqp.Return

	reportsDeclared bool
}

// step bounds calls of the library, which takes no deadline, by closing the socket under them.
func (s *session) step(ctx context.Context, calls func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, brokerTimeout, errBrokerSilent)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { s.socket.Close() })
	err := calls()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

func (s *session) openChannel() (err error) {
	if s.channel, err = s.connection.Channel(); err != nil {
		return err
	}
	s.returned = s.channel.NotifyReturn(make(chan amqp.Return, retry.BatchSize))
	return s.channel.Confirm(false)
}

// try runs a call that the broker may well refuse with the given code, which closes the channel. It then opens another.
func (s *session) try(ctx context.Context, code int, call func() error) (accepted bool, err error) {
	err = s.step(ctx, call)
	if hasCode(err, code) {
		return false, s.step(ctx, s.openChannel)
	}
	return err == nil, err
}

// outgoing is an entry to publish to a queue, where it expires after the delay if that is not zero.
type outgoing struct {
	queue string
	entry retry.Entry
	delay time.Duration
	// mark is the queue's mark (see Intact) at the time when the entry was pushed, if any. It travels as the correlation ID.
	mark string
}

// publish returns once the broker has stored every message. It takes at most BatchSize.
func (s *session) publish(ctx context.Context, messages []outgoing) error {
	return s.step(ctx, func() error {
		confirmations := make([]*amqp.DeferredConfirmation, len(messages))
		for i, p := range messages {
			message := amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: "application/json", CorrelationId: p.mark, Body: p.entry.Encode()}
			if p.delay > 0 {
				message.Expiration = fmt.Sprint(p.delay.Milliseconds() + 1)
			}
			var err error
			if confirmations[i], err = s.channel.PublishWithDeferredConfirm("", p.queue, true, false, message); err != nil {
				return err
			}
		}
		for _, confirmation := range confirmations {
			if !confirmation.Wait() {
				return errUnconfirmed
			}
		}
		// A message that no queue took is confirmed too, but returned first.
		if len(s.returned) > 0 {
			return errors.New("a queue was deleted while in use")
		}
		return nil
	})
}

// close gives back whatever is not acknowledged.
func (s *session) close() {
	_ = s.step(context.Background(), func() error { return s.connection.CloseDeadline(time.Now().Add(time.Second)) }) // the socket goes anyway
	s.socket.Close()
}

// sharedSession lends one session to one caller at a time, and dials a new one after any failure.
type sharedSession struct {
	broker *broker

	mu      sync.Mutex
	session *session
}

func (l *sharedSession) use(ctx context.Context, work func(*session) error) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil && l.session.channel.IsClosed() {
		l.drop()
	}
	if l.session == nil {
		if l.session, err = l.broker.dial(ctx); err != nil {
			return l.broker.explain(err)
		}
	}
	if err = work(l.session); err != nil {
		l.drop()
	}
	return l.broker.explain(err)
}

func (l *sharedSession) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil {
		l.drop()
	}
}

func (l *sharedSession) drop() {
	l.session.close()
	l.session = nil
}
