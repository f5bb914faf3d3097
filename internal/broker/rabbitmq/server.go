// Package rabbitmq connects to RabbitMQ, and reads an exchange as a log.
package rabbitmq

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// heartbeat lets each side notice that the other is frozen. The broker then requeues a frozen worker's messages.
const heartbeat = 5 * time.Second

// Server says how to reach RabbitMQ. The password and certificates are read again for every new connection.
type Server struct {
	spec    v1alpha1.RabbitMQ
	store   credentials.Store
	address string
	blame   broker.Blame
}

// NewServer checks the Secrets, and dials nothing.
func NewServer(spec v1alpha1.RabbitMQ, store credentials.Store, blame broker.Blame) (*Server, error) {
	usualPort := "5672"
	if spec.TLS != nil {
		usualPort = "5671"
	}
	address, err := credentials.Address(store, spec.Address, &spec.SecretRef, usualPort)
	if err != nil {
		return nil, err
	}
	b := &Server{spec: spec, store: store, address: address, blame: blame}
	_, _, err = b.secrets()
	return b, err
}

func (b *Server) secrets() (credentials.Account, *tls.Config, error) {
	account, err := credentials.AccountFor(b.store, &b.spec.SecretRef, b.address)
	if err != nil {
		return account, nil, err
	}
	config, err := credentials.TLSFor(b.store, b.spec.TLS, b.address)
	return account, config, err
}

// Dial returns a new session. Its error has yet to be explained.
func (b *Server) Dial(ctx context.Context) (*Session, error) {
	account, tlsConfig, err := b.secrets()
	if err != nil {
		return nil, err
	}
	socket, err := broker.Dial(ctx, b.address, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{socket: socket}
	if tlsConfig != nil {
		socket = tls.Client(socket, tlsConfig)
	}
	err = s.Step(ctx, func() (err error) {
		s.Connection, err = amqp.Open(socket, amqp.Config{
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
		return nil, problem.Stalled(b.blame.Refused, "RabbitMQ at %s refused the account; correct the user name and password in Secret %q.%s",
			b.address, b.spec.SecretRef.Name, account.Hint())
	}
	return nil, err
}

// Explain says what to do about an error of a session.
func (b *Server) Explain(err error) error {
	if _, explained := errors.AsType[*problem.Problem](err); explained || err == nil {
		return err
	}
	if HasCode(err, amqp.NotAllowed) || HasCode(err, amqp.AccessRefused) {
		return problem.Stalled(b.blame.Refused, `RabbitMQ at %s denied access (%w); check that virtual host %q exists, and run `+
			`rabbitmqctl set_permissions there with '^(unstale\.|amq\.default$)' for configure, write and read`, b.address, err, b.spec.VHost)
	}
	if HasCode(err, amqp.PreconditionFailed) {
		return problem.Stalled(b.blame.Refused, "RabbitMQ at %s has one of our queues with other settings (%w); "+
			"delete it, and leave declaring to unstale", b.address, err)
	}
	return b.blame.Failed("RabbitMQ at "+b.address, err)
}

// HasCode says that the error is the broker's, with that code.
func HasCode(err error, code int) bool {
	found, ok := errors.AsType[*amqp.Error](err)
	return ok && found.Code == code
}
