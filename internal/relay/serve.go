package relay

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/source/shared"
	"github.com/unstale/unstale/internal/wait"
)

const (
	requestTimeout = 5 * time.Second
	// writeTimeout is how long a member may take nothing, as while its Redis is away. It then subscribes again.
	writeTimeout = 10 * time.Minute
	// maxConnections leaves room for the idle ones of each member.
	maxConnections = 4 * maxCalls
)

var errNotLeading = problem.Passing(v1alpha1.ReasonRelayUnreachable, "none of the relays reads the binlog just now")

func (r *Relay) serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle("POST "+shared.AskRoute, admitting(r, r.answer))
	routes.Handle("POST "+shared.FollowRoute, admitting(r, r.follow))
	server := &http.Server{
		Handler: routes, BaseContext: func(net.Listener) context.Context { return ctx }, ConnContext: withSocket,
		ReadHeaderTimeout: requestTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // It has a line for each failed handshake, and members report those themselves.
	}
	if listener = (sockets{netutil.LimitListener(listener, maxConnections)}); !r.source.Spec.PlainText {
		listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: r.certificate, DynamicRecordSizingDisabled: true})
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// certificate reads the Secret anew, so that a renewed certificate is used.
func (r *Relay) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	switch spec := r.source.Spec; {
	case spec.PlainText:
		return nil, nil
	case spec.CertSecretRef == nil:
		return nil, problem.Stalled(v1alpha1.ReasonSecretMissing, "the relay has no certificate; name a Secret with tls.crt and tls.key "+
			"in spec.certSecretRef, or set spec.plainText on a network that you trust")
	default:
		return credentials.Certificate(r.source, spec.CertSecretRef.Name)
	}
}

// call is a request of a member that has been admitted.
type call struct {
	// ctx also ends with the relay's term.
	ctx    context.Context
	hub    *mysql.Hub
	token  string
	who    tenant
	asking chan struct{}
	reply  http.ResponseWriter
}

func admitting[Message any](r *Relay, handle func(call, Message) error) http.HandlerFunc {
	return func(reply http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(reply).SetReadDeadline(time.Now().Add(requestTimeout))
		t, _ := r.leading()
		if t == nil {
			reply.Header().Set("Connection", "close") // The next connection may lead to the one that does.
			refuse(reply, http.StatusServiceUnavailable, shared.Refusal{Problem: errNotLeading})
			return
		}
		c := call{hub: t.hub, token: strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), reply: reply}
		var refusal *problem.Problem
		var leave func()
		if c.who, refusal = r.access.Load().admit(c.token, time.Now()); refusal == nil {
			c.asking, leave, refusal = r.tenants.enter(c.who)
		}
		if refusal != nil {
			r.metrics.refusals.WithLabelValues(refusal.Reason).Inc()
			refuse(reply, http.StatusForbidden, shared.Refusal{Problem: refusal})
			return
		}
		defer leave()
		var message Message
		if body, err := io.ReadAll(http.MaxBytesReader(reply, request.Body, shared.MaxMessageBytes)); err != nil || json.Unmarshal(body, &message) != nil {
			refuse(reply, http.StatusBadRequest, shared.Refusal{Problem: problem.Passing(v1alpha1.ReasonRelayUnreachable,
				"the relay cannot read the request, which must be JSON of at most %d bytes; run the same version on both sides", shared.MaxMessageBytes)})
			return
		}
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithCancel(request.Context())
		defer cancel()
		defer context.AfterFunc(t.ctx, cancel)()
		switch err := handle(c, message); {
		case err == nil:
		case c.ctx.Err() != nil:
			refuse(reply, http.StatusServiceUnavailable, shared.Refusal{Problem: errNotLeading})
		default:
			r.noteFailure(c.who, err)
			refuse(reply, http.StatusConflict, shared.Refusal{Problem: mysql.Shown(err), Moved: errors.Is(err, source.ErrMoved)})
		}
	}
}

func refuse(reply http.ResponseWriter, status int, refusal shared.Refusal) {
	reply.WriteHeader(status)
	_ = json.NewEncoder(reply).Encode(refusal)
}

func (r *Relay) answer(c call, q mysql.Question) error {
	if !q.Topic.IsSlow() {
		if err := wait.Send(c.ctx, c.asking, struct{}{}); err != nil {
			return err
		}
	}
	answer, err := c.hub.Answer(c.ctx, c.who.databases, q)
	if !q.Topic.IsSlow() {
		<-c.asking
	}
	if err == nil {
		_ = http.NewResponseController(c.reply).SetWriteDeadline(time.Now().Add(requestTimeout))
		_ = json.NewEncoder(c.reply).Encode(answer) // A member that has gone needs no answer.
	}
	return err
}

// follow ends a stream without a word once its token or its grant no longer holds. The member subscribes again, and is told why.
func (r *Relay) follow(c call, s mysql.Subscription) error {
	if err := c.hub.CheckTerms(s.Terms, c.who.databases); err != nil {
		return err
	}
	control := http.NewResponseController(c.reply)
	c.reply.Header().Set("Connection", "close")
	ctx, end := context.WithCancel(c.ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end()
	watching.Go(func() {
		for wait.Tick(ctx, accessInterval) {
			if who, refusal := r.access.Load().admit(c.token, time.Now()); refusal != nil || c.hub.CheckTerms(s.Terms, who.databases) != nil {
				end()
			}
		}
		_ = control.SetWriteDeadline(time.Now()) // A write to a frozen member would not end otherwise.
	})
	err := c.hub.Feed(ctx, c.who.databases, s, func(chunk []byte) error {
		if _ = control.SetWriteDeadline(time.Now().Add(writeTimeout)); ctx.Err() != nil {
			return ctx.Err()
		}
		r.metrics.sent.Add(float64(len(chunk)))
		return socketOf(ctx).gather(func() error {
			_, err := c.reply.Write(chunk)
			return errors.Join(err, control.Flush())
		})
	})
	if err != nil && ctx.Err() == nil {
		r.noteFailure(c.who, err)
	}
	return nil
}
