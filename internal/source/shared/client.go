package shared

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// dialTimeout is short, since a Service goes on leading to the pod of a dead node for a while.
	dialTimeout = time.Second
	// answerTimeout is how long one relay may take before another is tried, and slowTimeout that for a slow question.
	answerTimeout = 2 * time.Second
	slowTimeout   = 2 * time.Minute
	// patience covers the time in which a standby takes over from a relay that is frozen.
	patience              = 6 * time.Second
	firstPause, lastPause = 5 * time.Millisecond, 100 * time.Millisecond
)

// client is a mysql.Relay. It stays with the relay that last answered.
type client struct {
	route

	transport *http.Transport
	current   atomic.Uint32
}

// readAhead spares TLS a system call for each record.
type readAhead struct {
	net.Conn

	buffered *bufio.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.buffered.Read(p) }

func newClient(to route) *client {
	dialer := &net.Dialer{Timeout: dialTimeout}
	c := &client{route: to}
	c.transport = &http.Transport{
		DialContext: dialer.DialContext, DisableCompression: true, IdleConnTimeout: 30 * time.Second,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			config, err := to.tls(address)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(ctx, answerTimeout)
			defer cancel()
			socket, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			secured := tls.Client(readAhead{socket, bufio.NewReaderSize(socket, 128<<10)}, config)
			if err := secured.HandshakeContext(ctx); err != nil {
				_ = socket.Close()
				return nil, err
			}
			return secured, nil
		},
	}
	return c
}

func (c *client) close() { c.transport.CloseIdleConnections() }

func (c *client) Ask(ctx context.Context, q mysql.Question) (answer mysql.Answer, err error) {
	timeout := answerTimeout
	if q.Topic.IsSlow() {
		timeout = slowTimeout
	}
	err = c.retry(ctx, func(address string) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		body, err := c.post(ctx, address, AskRoute, q)
		if err != nil {
			return err
		}
		defer body.Close()
		return decode(body, &answer)
	})
	return answer, err
}

func (c *client) Open(ctx context.Context, s mysql.Subscription) (body io.ReadCloser, err error) {
	err = c.retry(ctx, func(address string) error {
		stream, giveUp := context.WithCancelCause(ctx)
		defer time.AfterFunc(answerTimeout, func() { giveUp(context.DeadlineExceeded) }).Stop()
		if body, err = c.post(stream, address, FollowRoute, s); err != nil {
			giveUp(err)
		}
		return err
	})
	return body, err
}

// elsewhere marks the refusal of a relay that does not lead.
type elsewhere struct{ *Refusal }

func (c *client) retry(ctx context.Context, call func(address string) error) error {
	began := time.Now()
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		current := c.current.Load()
		address := c.addresses[int(current)%len(c.addresses)]
		err := call(address)
		_, notLeading := errors.AsType[elsewhere](err)
		if _, final := errors.AsType[*problem.Problem](err); err == nil || final && !notLeading {
			return err
		}
		if c.current.CompareAndSwap(current, current+1) {
			c.transport.CloseIdleConnections()
		}
		if time.Since(began) > patience || isUntrusted(err) || !wait.Sleep(ctx, pause) {
			return explain(err, address)
		}
	}
}

func (c *client) post(ctx context.Context, address, path string, message any) (io.ReadCloser, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	target := url.URL{Scheme: "https", Host: address, Path: path}
	if c.tls == nil {
		target.Scheme = "http"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := c.transport.RoundTrip(request) // It follows no redirect, and uses no proxy.
	if err != nil {
		return nil, err
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	refusal := new(Refusal)
	if decode(reply.Body, refusal) != nil || refusal.Problem == nil {
		return nil, fmt.Errorf("the answer has HTTP status %d, and is not a relay's; is plainText set on one side only?", reply.StatusCode)
	}
	if reply.StatusCode == http.StatusServiceUnavailable {
		return nil, elsewhere{refusal}
	}
	return nil, refusal
}

func decode(body io.Reader, into any) error {
	text, err := io.ReadAll(io.LimitReader(body, MaxMessageBytes))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func isUntrusted(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	return unverified
}

func explain(err error, address string) *problem.Problem {
	if isUntrusted(err) {
		return problem.Stalled(v1alpha1.ReasonRelayAuthFailed, "cannot trust the relay at %s (%w); set source.shared.tls.ca to the authority of its "+
			"certificate, and tls.serverName to a name in it", address, err)
	}
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		err = socket.Err // The whole names our own port, which would make each message differ from the last.
	}
	return problem.Passing(v1alpha1.ReasonRelayUnreachable, "no relay serves at %s: %v; see the SharedSource's status, and whether a NetworkPolicy "+
		"lets this pod reach the relay", address, err)
}
