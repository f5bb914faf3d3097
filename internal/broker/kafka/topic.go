// Package kafka reads topics of Kafka.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// Topic is a broker.Topic.
type Topic struct {
	spec     v1alpha1.Kafka
	settings broker.Settings
	admin    *kadm.Client
}

// Open dials nothing yet.
func Open(spec v1alpha1.Kafka, settings broker.Settings) (*Topic, error) {
	spec.Brokers = credentials.WithPorts(spec.Brokers, "9092")
	t := &Topic{spec: spec, settings: settings}
	client, err := kgo.NewClient(t.options()...)
	if err != nil {
		return nil, t.explain(err)
	}
	t.admin = kadm.NewClient(client)
	return t, nil
}

func (t *Topic) options() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(t.spec.Brokers...), kgo.ClientID("unstale"), kgo.Dialer(t.dial), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(broker.Timeout), kgo.RequestRetries(1), kgo.MetadataMinAge(broker.Timeout / 5),
	}
	if t.spec.SecretRef != nil {
		options = append(options, kgo.SASL(t.mechanism()))
	}
	return options
}

// dial may send a client certificate to any broker that the listed ones name.
func (t *Topic) dial(ctx context.Context, _, address string) (net.Conn, error) {
	config, err := credentials.TLSFor(t.settings.Store, t.spec.TLS, address, t.spec.Brokers...)
	if err != nil {
		return nil, err
	}
	return broker.Dial(ctx, address, config)
}

func (t *Topic) mechanism() sasl.Mechanism {
	account := func() (credentials.Account, error) {
		return credentials.AccountFor(t.settings.Store, t.spec.SecretRef, t.spec.Brokers...)
	}
	forScram := func(context.Context) (scram.Auth, error) {
		a, err := account()
		return scram.Auth{User: a.Username, Pass: a.Password}, err
	}
	switch t.spec.Mechanism {
	case v1alpha1.SASLPlain:
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			a, err := account()
			return plain.Auth{User: a.Username, Pass: a.Password}, err
		})
	case v1alpha1.SASLScramSHA256:
		return scram.Sha256(forScram)
	}
	return scram.Sha512(forScram)
}

func (t *Topic) server() string { return "Kafka at " + strings.Join(t.spec.Brokers, ", ") }

func (t *Topic) explain(err error) error {
	if known, ok := errors.AsType[*problem.Problem](err); ok {
		return known
	}
	for _, denial := range []error{kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed} {
		if errors.Is(err, denial) {
			return t.settings.Denied(t.server(), err)
		}
	}
	if err != nil {
		return t.settings.Failed(t.server(), err)
	}
	return nil
}

// Close ends the connections.
func (t *Topic) Close() { t.admin.Close() }

// Dense is true, since the markers of transactions are read too. A compacted topic has holes, which count: the messages
// that went held old values of which keys were made.
func (*Topic) Dense() bool { return true }

// Ends asks the leader of each partition.
func (t *Topic) Ends(ctx context.Context) (broker.Ends, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*broker.Timeout)
	defer cancel()
	firsts, startErr := t.admin.ListStartOffsets(ctx, t.settings.Topics...)
	nexts, endErr := t.admin.ListEndOffsets(ctx, t.settings.Topics...)
	ends, failure := broker.Ends{}, t.explain(cmp.Or(startErr, endErr))
	for _, topic := range t.settings.Topics {
		if len(nexts[topic]) == 0 {
			failure = cmp.Or(failure, t.settings.Missing(t.server(), topic))
		}
		for number, next := range nexts[topic] {
			first, listed := firsts.Lookup(topic, number)
			switch err := cmp.Or(next.Err, first.Err); {
			case errors.Is(err, kerr.UnknownTopicOrPartition), err == nil && !listed:
				failure = cmp.Or(failure, t.settings.Missing(t.server(), topic))
			case err != nil:
				failure = cmp.Or(failure, t.explain(err))
			default:
				ends[broker.PartitionName(topic, int(number))] = broker.End{Last: broker.Offset{Index: next.Offset - 1}, Empty: first.Offset >= next.Offset}
			}
		}
	}
	return ends, failure
}

// Acknowledge sets the group's offsets, which only Kafka's own tools read. The broker drops messages by their age and size alone.
func (t *Topic) Acknowledge(ctx context.Context, cursors broker.Cursors) error {
	ctx, cancel := context.WithTimeout(ctx, 2*broker.Timeout)
	defer cancel()
	if len(cursors) == 0 {
		return nil
	}
	var offsets kadm.Offsets
	for partition, at := range cursors {
		topic, number := broker.SplitPartition(partition)
		offsets.AddOffset(topic, int32(number), at.Index+1, -1)
	}
	return t.explain(t.admin.CommitAllOffsets(ctx, t.settings.Group, offsets))
}
