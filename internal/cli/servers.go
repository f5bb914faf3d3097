package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/retry/rabbitqueue"
	"github.com/unstale/unstale/internal/retry/redisqueue"
	retryworker "github.com/unstale/unstale/internal/retry/worker"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/syncer"
)

// servers opens the servers of a policy. It is the one place that picks a kind of source or of queue.
type servers struct{ policy *policy.Policy }

func openSource(ctx context.Context, spec *v1alpha1.PolicySpec, store credentials.Store) (source.Inspector, error) {
	opened, err := mysql.Connect(ctx, spec.Source.MySQL, store)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(spec.Rules, func(rule v1alpha1.Rule) bool { return len(rule.Lookups) > 0 || rule.Query != "" }) {
		opened.KeepConnectionForFind(ctx)
	}
	return opened, nil
}

func (s servers) source(ctx context.Context) (source.Inspector, error) {
	return openSource(ctx, &s.policy.Spec, s.policy)
}

func (servers) codec() source.Codec { return mysql.Codec{} }

func (s servers) queue() (retry.Queue, error) {
	spec := s.policy.Spec.Retry.Queue
	if spec.RabbitMQ != nil {
		return rabbitqueue.Open(s.policy, *spec.RabbitMQ)
	}
	connector, err := redisclient.NewConnector(*cmp.Or(spec.Redis, &s.policy.Spec.Target.Redis.Redis), s.policy)
	if err != nil {
		return nil, err
	}
	return redisqueue.Open(s.policy, connector)
}

func (s servers) target(ctx context.Context) (*cache.Target, error) {
	connector, err := redisclient.NewConnector(s.policy.Spec.Target.Redis.Redis, s.policy)
	if err != nil {
		return nil, err
	}
	return cache.Connect(ctx, connector, s.policy.StateID(), s.policy.Spec.DryRun)
}

func (s servers) forCheck() check.Servers { return check.Servers{Source: s.source, Queue: s.queue} }

func (s servers) forRetryWorker() retryworker.Servers {
	return retryworker.Servers{Target: s.target, Queue: s.queue, Codec: s.codec()}
}

func (s servers) forSyncer() syncer.Servers {
	return syncer.Servers{
		Source: func(ctx context.Context) (source.Source, error) { return s.source(ctx) },
		Target: s.target, Queue: s.queue,
		Examine: func(ctx context.Context, opened source.Source) (findings []v1alpha1.Finding) {
			for _, found := range check.Connected(ctx, s.policy, opened.(source.Inspector), s.queue) {
				findings = append(findings, found.Finding)
			}
			return findings
		},
	}
}
