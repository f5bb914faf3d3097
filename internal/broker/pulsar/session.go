package pulsar

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

var errSilent = errors.New("no answer within " + broker.Timeout.String())

// session is a client of the library, with what has been opened through it. It is given up at its first failure, so that the next has
// the Secrets' current content, and none of the library's own retries lingers.
type session struct {
	client pulsar.Client
	// probes tell where the partitions end, and ledgers has what they last told.
	probes        map[string]pulsar.Reader
	ledgers       map[string]int64
	subscriptions map[string]pulsar.Consumer
	producer      pulsar.Producer
}

func (t *Topic) connect() (*session, error) {
	store := t.settings.Store
	account, err := credentials.AccountFor(store, t.spec.SecretRef, t.spec.Address)
	if err != nil {
		return nil, err
	}
	options := pulsar.ClientOptions{
		URL: "pulsar://" + t.spec.Address, ConnectionTimeout: broker.Timeout, OperationTimeout: broker.Timeout, KeepAliveInterval: broker.Timeout,
		Logger: log.DefaultNopLogger(), MetricsRegisterer: prometheus.NewRegistry(), MetricsCardinality: pulsar.MetricsCardinalityNone,
	}
	if options.TLSConfig, err = credentials.TLSFor(store, t.spec.TLS, t.spec.Address); err != nil {
		return nil, err
	}
	// The library keeps dialling until its timeout, and then does not say what went wrong.
	socket, err := broker.Dial(context.Background(), t.spec.Address, options.TLSConfig)
	if err != nil {
		return nil, err
	}
	socket.Close()
	if options.TLSConfig != nil {
		// Without a name, each broker that a lookup leads to must have its own in its certificate.
		options.URL, options.TLSConfig.ServerName = "pulsar+ssl://"+t.spec.Address, t.spec.TLS.ServerName
	}
	switch {
	case account.Username != "":
		if options.Authentication, err = pulsar.NewAuthenticationBasic(account.Username, account.Password); err != nil {
			return nil, err
		}
	case account.Password != "":
		options.Authentication = pulsar.NewAuthenticationToken(strings.TrimSpace(account.Password))
	case options.TLSConfig != nil && len(options.TLSConfig.Certificates) > 0:
		certificate := &options.TLSConfig.Certificates[0]
		options.Authentication = pulsar.NewAuthenticationFromTLSCertSupplier(func() (*tls.Certificate, error) { return certificate, nil })
	}
	client, err := pulsar.NewClient(options)
	return &session{client: client, probes: map[string]pulsar.Reader{}, ledgers: map[string]int64{}, subscriptions: map[string]pulsar.Consumer{}}, err
}

// lender lends a session to one caller at a time. Most calls of the library take no context, and some outlast their timeout, so
// they run on a goroutine of the lender's. It keeps its turn until they end, which bounds those that hang to one.
type lender struct {
	topic   *Topic
	turn    wait.Mutex
	session *session
}

func newLender(t *Topic) *lender { return &lender{topic: t, turn: wait.NewMutex()} }

// borrow runs work, which may still be running if the result is an error.
func borrow[T any](ctx context.Context, l *lender, work func(*session) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*broker.Timeout, errSilent)
	defer cancel()
	if wait.Send(ctx, l.turn, struct{}{}) != nil {
		return result, l.topic.explain(context.Cause(ctx))
	}
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer l.turn.Unlock()
		var o outcome
		if l.session == nil {
			l.session, o.err = l.topic.connect()
		}
		if o.err == nil {
			o.result, o.err = work(l.session)
		}
		if done <- o; o.err != nil {
			l.drop()
		}
	}()
	select {
	case o := <-done:
		return o.result, l.topic.explain(o.err)
	case <-ctx.Done():
		return result, l.topic.explain(context.Cause(ctx))
	}
}

func (l *lender) drop() {
	if l.session != nil && l.session.client != nil {
		l.session.client.Close()
	}
	l.session = nil
}

// close does not wait for a broker that is silent. The library's timeouts then end what is left.
func (l *lender) close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		l.turn.Lock()
		defer l.turn.Unlock()
		l.drop()
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

// explain goes by the text, since the library passes a broker's errors on as that.
func (t *Topic) explain(err error) error {
	server := "Pulsar at " + t.spec.Address
	switch _, explained := errors.AsType[*problem.Problem](err); {
	case err == nil || explained:
		return err
	case strings.Contains(err.Error(), "Authentication"), strings.Contains(err.Error(), "Authorization"):
		return t.settings.Denied(server, err)
	case strings.Contains(err.Error(), "connection error") && t.spec.SecretRef != nil:
		return t.settings.Failed(server, fmt.Errorf("it ended the connection, as it does for a wrong account in %s.secretRef", t.settings.Field))
	case strings.Contains(err.Error(), "TopicNotFound"):
		return t.settings.Missing(server, t.spec.Namespace+"/"+strings.Join(t.settings.Topics, ", "))
	}
	return t.settings.Failed(server, err)
}
