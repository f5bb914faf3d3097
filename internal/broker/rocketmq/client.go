package rocketmq

import (
	"context"
	"errors"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// client makes short calls to name servers and brokers, and keeps one idle connection to each.
type client struct {
	spec     v1alpha1.RocketMQ
	settings broker.Settings

	mu sync.Mutex
	// idle is nil once the client is closed.
	idle map[string]*conn
	// preferred is the index of the name server that last answered.
	preferred int
}

// dial may send the account to any broker that the listed name servers name.
func (c *client) dial(ctx context.Context, address string) (*conn, error) {
	account, err := credentials.AccountFor(c.settings.Store, c.spec.SecretRef, c.spec.NameServers...)
	if err != nil {
		return nil, err
	}
	config, err := credentials.TLSFor(c.settings.Store, c.spec.TLS, address, c.spec.NameServers...)
	if err != nil {
		return nil, err
	}
	return dial(ctx, address, config, account)
}

// call returns an error for any answer but success.
func (c *client) call(ctx context.Context, address string, request command) (answer command, err error) {
	c.mu.Lock()
	link := c.idle[address]
	delete(c.idle, address)
	c.mu.Unlock()
	if link == nil {
		if link, err = c.dial(ctx, address); err != nil {
			return answer, c.explain(address, err)
		}
	}
	answers, err := link.call(ctx, 0, request)
	if err == nil {
		if answer = answers[0]; answer.Code != success {
			err = &refusal{answer.Code, answer.Remark}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && ctx.Err() == nil && c.idle != nil && c.idle[address] == nil {
		c.idle[address] = link
	} else {
		link.socket.Close()
	}
	return answer, c.explain(address, err)
}

// ask tries each name server in turn, since one that has just started knows nothing yet.
func (c *client) ask(ctx context.Context, request command) (answer command, err error) {
	c.mu.Lock()
	first := c.preferred
	c.mu.Unlock()
	var unknown error
	for i := range c.spec.NameServers {
		next := (first + i) % len(c.spec.NameServers)
		if answer, err = c.call(ctx, c.spec.NameServers[next], request); err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.preferred = next
			return answer, nil
		} else if refused(err, noSuchTopic) {
			unknown = err
		}
	}
	if unknown != nil {
		return answer, unknown
	}
	return answer, err
}

func (c *client) explain(address string, err error) error {
	server := "RocketMQ at " + address
	switch _, explained := errors.AsType[*problem.Problem](err); {
	case err == nil || explained:
		return err
	case refused(err, noPermission):
		return c.settings.Denied(server, err)
	case refused(err, noSuchGroup):
		return problem.Stalled(c.settings.Refused, "%s has no consumer group %q, and does not create it; run mqadmin updateSubGroup -g for it",
			server, c.settings.Group)
	}
	return c.settings.Failed(server, err)
}

func refused(err error, code int) bool {
	found, ok := errors.AsType[*refusal](err)
	return ok && found.code == code
}

// Close ends the idle connections. Those in use end with their calls.
func (c *client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, link := range c.idle {
		link.socket.Close()
	}
	c.idle = nil
}
