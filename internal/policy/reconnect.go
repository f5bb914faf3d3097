package policy

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const secretsInterval = time.Second

var errSecretChanged = problem.Passing(v1alpha1.ReasonStarting, "a Secret has changed the way to a server; connecting again")

// UntilReconnect runs work, and ends its context when a Secret changes what clients are given only once: a server's address, or
// the sentinels' account. The old server may well go on answering, so no failure would show that it is the wrong one.
func (p *Policy) UntilReconnect(ctx context.Context, work func(context.Context) error) error {
	return untilChanged(ctx, p.connectionSettings, work)
}

// UntilReconnect is that of a Policy.
func (s *Shared) UntilReconnect(ctx context.Context, work func(context.Context) error) error {
	return untilChanged(ctx, func() map[*v1alpha1.SecretRef]connectionSetting {
		server := &s.Spec.MySQL
		address, err := credentials.Address(s, server.Address, &server.SecretRef, "")
		if err != nil {
			return nil
		}
		return map[*v1alpha1.SecretRef]connectionSetting{&server.SecretRef: {address: address}}
	}, work)
}

func untilChanged(ctx context.Context, settings func() map[*v1alpha1.SecretRef]connectionSetting, work func(context.Context) error) error {
	before := settings()
	working, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	watcher.Go(func() {
		for wait.Tick(working, secretsInterval) {
			for ref, setting := range settings() {
				if setting != before[ref] {
					end(errSecretChanged)
				}
			}
		}
	})
	err := work(working)
	if working.Err() != nil {
		return context.Cause(working)
	}
	return err
}

// connectionSetting is what a client reads from one Secret when it is made, and never reads again.
type connectionSetting struct {
	address string
	account credentials.Account
}

// connectionSettings leaves out what cannot be read just now: a Secret that is being replaced is no reason to stop.
func (p *Policy) connectionSettings() map[*v1alpha1.SecretRef]connectionSetting {
	settings := map[*v1alpha1.SecretRef]connectionSetting{}
	addressIn := func(ref *v1alpha1.SecretRef, given bool) {
		if ref != nil && !given {
			if address, err := credentials.Address(p, "", ref, ""); err == nil {
				settings[ref] = connectionSetting{address: address}
			}
		}
	}
	source, queue := &p.Spec.Source.MySQL, p.Spec.Retry.Queue
	addressIn(&source.SecretRef, source.Address != "" || !HasMySQL(&p.Spec))
	if stream := p.Spec.Source.Stream; stream != nil && stream.RabbitMQ != nil {
		addressIn(&stream.RabbitMQ.SecretRef, stream.RabbitMQ.Address != "")
	}
	if queue.RabbitMQ != nil {
		addressIn(&queue.RabbitMQ.SecretRef, queue.RabbitMQ.Address != "")
	}
	for _, redis := range []*v1alpha1.Redis{&p.Spec.Target.Redis.Redis, queue.Redis} {
		if redis == nil {
			continue
		}
		addressIn(redis.SecretRef, len(redis.Addresses) > 0)
		if redis.Sentinel != nil && redis.Sentinel.SecretRef != nil {
			if account, err := credentials.AccountFor(unrestricted{p}, redis.Sentinel.SecretRef); err == nil {
				settings[redis.Sentinel.SecretRef] = connectionSetting{account: account}
			}
		}
	}
	return settings
}

// unrestricted reads an account that is only compared, and sent nowhere.
type unrestricted struct{ credentials.Store }

func (unrestricted) RestrictsSecrets() bool { return false }
