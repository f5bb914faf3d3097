package cli

import (
	"cmp"
	"context"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/broker/kafka"
	"github.com/unstale/unstale/internal/broker/pulsar"
	"github.com/unstale/unstale/internal/broker/rabbitmq"
	"github.com/unstale/unstale/internal/broker/rocketmq"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/retry/journalqueue"
	"github.com/unstale/unstale/internal/retry/rabbitqueue"
	"github.com/unstale/unstale/internal/retry/redisqueue"
	retryworker "github.com/unstale/unstale/internal/retry/worker"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/source/shared"
	"github.com/unstale/unstale/internal/source/stream"
	"github.com/unstale/unstale/internal/syncer"
)

// servers opens the servers of a policy. It is the one place that picks a kind of source or of queue.
type servers struct{ policy *policy.Policy }

func openMySQL(ctx context.Context, spec *v1alpha1.PolicySpec, store credentials.Store) (source.Inspector, error) {
	opened, err := mysql.Connect(ctx, spec.Source.MySQL, store)
	if err != nil {
		return nil, err
	}
	if policy.LooksUp(spec) {
		opened.KeepConnectionForFind(ctx)
	}
	return opened, nil
}

// source is for a command, which leaves nothing behind in a broker.
func (s servers) source(ctx context.Context) (source.Inspector, error) {
	return s.openSource(ctx, true)
}

func (s servers) openSource(ctx context.Context, temporary bool) (source.Inspector, error) {
	if s.policy.Spec.Source.Shared != nil {
		opened, err := shared.Connect(ctx, s.policy)
		if err != nil {
			return nil, err
		}
		return opened, nil
	}
	if s.policy.Spec.Source.Stream == nil {
		return openMySQL(ctx, &s.policy.Spec, s.policy)
	}
	topic, err := s.topic(temporary)
	if err != nil {
		return nil, err
	}
	return stream.Connect(ctx, &s.policy.Spec, s.policy, topic)
}

func (s servers) topic(temporary bool) (broker.Topic, error) {
	settings := func(field string, topics v1alpha1.Topics) broker.Settings {
		return broker.Settings{
			Store: s.policy, Topics: append([]string{topics.Topic}, topics.OtherTopics...),
			Group: cmp.Or(topics.Group, keyspace.InBroker(s.policy.StateID())), Blame: stream.BlameFor(field),
		}
	}
	switch spec := s.policy.Spec.Source.Stream; {
	case spec.RocketMQ != nil:
		return rocketmq.Open(spec.RocketMQ.RocketMQ, settings("rocketMQ", spec.RocketMQ.Topics))
	case spec.Pulsar != nil:
		return pulsar.Open(spec.Pulsar.Pulsar, settings("pulsar", spec.Pulsar.Topics)), nil
	case spec.Kafka != nil:
		return kafka.Open(spec.Kafka.Kafka, settings("kafka", spec.Kafka.Topics))
	default:
		queue := "unstale." + s.policy.StateID() + ".changes"
		return rabbitmq.OpenStream(*spec.RabbitMQ, queue, temporary, settings("rabbitMQ", v1alpha1.Topics{}))
	}
}

func (s servers) codec() source.Codec {
	if spec := s.policy.Spec.Source.Stream; spec != nil {
		return stream.NewCodec(spec)
	}
	return mysql.Codec{}
}

func (s servers) queue() (retry.Queue, error) {
	spec := s.policy.Spec.Retry.Queue
	switch {
	case spec.RabbitMQ != nil:
		return rabbitqueue.Open(s.policy, *spec.RabbitMQ)
	case spec.RocketMQ != nil:
		return journalqueue.Open(s.policy, "rocketMQ", func(settings broker.Settings) (broker.Writable, error) {
			return rocketmq.Open(*spec.RocketMQ, settings)
		})
	case spec.Pulsar != nil:
		return journalqueue.Open(s.policy, "pulsar", func(settings broker.Settings) (broker.Writable, error) {
			return pulsar.Open(*spec.Pulsar, settings), nil
		})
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
		Source: func(ctx context.Context) (source.Source, error) { return s.openSource(ctx, false) },
		Target: s.target, Queue: s.queue,
		Examine: func(ctx context.Context, opened source.Source) (findings []v1alpha1.Finding) {
			for _, found := range check.Connected(ctx, s.policy, opened.(source.Inspector), s.queue) {
				findings = append(findings, found.Finding)
			}
			return findings
		},
	}
}
