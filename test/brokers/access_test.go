//go:build brokers

package brokers

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func TestCertificatesAreVerifiedAndAccountsAreSent(t *testing.T) {
	onEachBroker(t, []brokerbed.Kind{brokerbed.RocketMQ, brokerbed.Pulsar, brokerbed.Kafka}, func(t *testing.T, kind brokerbed.Kind) {
		certificates := testbed.NewCertificates(t)
		s := newShop(t, brokerbed.Start(t, kind, brokerbed.Options{Certificates: certificates}), 1)
		use := func(tls *v1alpha1.TLS) {
			switch stream := s.spec.Source.Stream; kind {
			case brokerbed.RocketMQ:
				stream.RocketMQ.TLS, s.spec.Retry.Queue.RocketMQ = tls, &stream.RocketMQ.RocketMQ
			case brokerbed.Pulsar:
				stream.Pulsar.TLS, s.spec.Retry.Queue.Pulsar = tls, &stream.Pulsar.Pulsar
			default:
				stream.Kafka.TLS = tls
			}
		}
		use(testbed.NewCertificates(t).Spec(t, s.secrets))
		require.Contains(t, s.output(2, "check"), "certificate signed by unknown authority")

		trusted := certificates.Spec(t, s.secrets)
		trusted.ServerName = "another.example"
		use(trusted)
		require.Contains(t, s.output(2, "check"), "not another.example")

		trusted.ServerName = ""
		s.secrets.Secrets["mysql"]["password"] = []byte("wr0ng-one")
		refusal := s.output(2, "check")
		require.Contains(t, refusal, "secretRef")
		require.NotContains(t, refusal, "wr0ng-one")
		require.Equal(t, kind != brokerbed.Kafka, strings.Contains(refusal, "Warning QueueUnavailable"), refusal)

		s.secrets.Secrets["mysql"]["password"] = []byte(testbed.Password)
		require.NotContains(t, s.output(0, "check"), "QueueUnavailable")
		s.run().Await(t, "the queue is counted", func(status v1alpha1.PolicyStatus) bool { return status.FailedDeletes != nil })
		s.pass(1)
	})
}

func TestAMissingTopicIsNamed(t *testing.T) {
	onEachBroker(t, []brokerbed.Kind{brokerbed.RocketMQ, brokerbed.Kafka, brokerbed.RabbitMQ}, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		s.spec.Source.Stream = s.broker.Stream(v1alpha1.StreamCanal, s.database, "mistyped")
		require.Regexp(t, `has no (topic|exchange) "mistyped"`, s.output(2, "check"))
	})
}
