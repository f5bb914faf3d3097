// Package brokerbed starts real brokers, and the real Canal and Debezium that publish to them. All listen on loopback only.
package brokerbed

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/broker/kafka"
	"github.com/unstale/unstale/internal/broker/pulsar"
	"github.com/unstale/unstale/internal/broker/rabbitmq"
	"github.com/unstale/unstale/internal/broker/rocketmq"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/test/testbed"
)

// Kind is a kind of broker, and the name of its toolset.
type Kind string

// The kinds.
const (
	RocketMQ Kind = "rocketmq"
	Pulsar   Kind = "pulsar"
	Kafka    Kind = "kafka"
	RabbitMQ Kind = "rabbitmq"
)

// Kinds lists them all.
var Kinds = []Kind{RocketMQ, Pulsar, Kafka, RabbitMQ}

// Options say how a broker differs from the plainest.
type Options struct {
	// Proxied makes every client go through Broker.Proxy.
	Proxied bool
	// Host makes RocketMQ reachable, through proxies, at another address of a network namespace that the test has to itself.
	Host string
	// Certificates make it demand TLS, and the account testbed.User. RabbitMQ has its own tests of that.
	Certificates *testbed.Certificates
	// Fast gives its JVM the optimizing compiler, and lets it write without flushing, for a benchmark.
	Fast bool
}

func (o Options) jvm() []string {
	if o.Fast {
		return []string{"-XX:+UseSerialGC", "-Xmx1g", "-XX:MaxDirectMemorySize=1g"}
	}
	return frugal
}

// Broker is one server.
type Broker struct {
	*testbed.Process
	Kind Kind
	// Address is what a policy names.
	Address string
	Proxy   *testbed.Proxy

	driver driver
}

// driver is what differs between the kinds.
type driver interface {
	createTopic(t testbed.T, topic string, partitions int)
	deleteTopic(t testbed.T, topic string)
	// publish gives properties only to the messages of RocketMQ and Pulsar.
	publish(ctx context.Context, topic string, partition int, bodies [][]byte, with map[string]string) error
	stream(topic string) v1alpha1.Stream
	canalSettings(topic string) properties
	// acknowledged is the number of messages that the group has acknowledged in the topic's first partition.
	acknowledged(t testbed.T, topic, group string) int64
}

// Shared returns the test binary's one broker of a kind. Do not stop it.
func Shared(t testbed.T, kind Kind) *Broker {
	t.Helper()
	if kind == RabbitMQ {
		return onRabbitMQ(t, testbed.SharedRabbitMQ(t), Options{})
	}
	return testbed.Share(t, "broker "+string(kind), func(t testbed.T) *Broker { return Start(t, kind, Options{}) })
}

// Start starts a broker of the test's own.
func Start(t testbed.T, kind Kind, options Options) *Broker {
	t.Helper()
	switch kind {
	case RocketMQ:
		return startRocketMQ(t, options)
	case Pulsar:
		return startPulsar(t, options)
	case Kafka:
		return startKafka(t, options)
	}
	return onRabbitMQ(t, testbed.StartRabbitMQ(t), options)
}

// NewTopic creates a topic with a name of its own. In RabbitMQ that is an exchange, which has no partitions.
func (b *Broker) NewTopic(t testbed.T, partitions int) string {
	t.Helper()
	topic := "changes_" + strings.ToLower(rand.Text()[:10])
	b.driver.createTopic(t, topic, partitions)
	return topic
}

// CreateTopic makes a topic again after Wipe.
func (b *Broker) CreateTopic(t testbed.T, topic string, partitions int) {
	t.Helper()
	b.driver.createTopic(t, topic, partitions)
}

// Publish returns once the broker has stored the messages.
func (b *Broker) Publish(t testbed.T, topic string, partition int, bodies ...[]byte) {
	t.Helper()
	require.NoError(t, b.driver.publish(context.Background(), topic, partition, bodies, nil))
}

// PublishWith is Publish for one message with properties.
func (b *Broker) PublishWith(t testbed.T, topic string, body []byte, properties map[string]string) {
	t.Helper()
	require.NoError(t, b.driver.publish(context.Background(), topic, 0, [][]byte{body}, properties))
}

// DeleteTopic deletes a topic of one partition, though it is in use.
func (b *Broker) DeleteTopic(t testbed.T, topic string) {
	t.Helper()
	b.driver.deleteTopic(t, topic)
}

// Stream describes a topic to a policy. The account is in the Secret "mysql" of testbed.Secrets.
func (b *Broker) Stream(format v1alpha1.StreamFormat, database, topic string) *v1alpha1.Stream {
	stream := b.driver.stream(topic)
	stream.Format, stream.Database = format, database
	return &stream
}

// Open reads a topic with the product's own client. In RabbitMQ it sees only what is published after its first use.
func (b *Broker) Open(t testbed.T, name string) (topic broker.Topic) {
	t.Helper()
	var err error
	switch stream, settings := b.driver.stream(name), Settings(testbed.Secrets(), name); b.Kind {
	case RocketMQ:
		topic, err = rocketmq.Open(stream.RocketMQ.RocketMQ, settings)
	case Pulsar:
		topic = pulsar.Open(stream.Pulsar.Pulsar, settings)
	case Kafka:
		topic, err = kafka.Open(stream.Kafka.Kafka, settings)
	case RabbitMQ:
		topic, err = rabbitmq.OpenStream(*stream.RabbitMQ, name, true, settings)
	}
	require.NoError(t, err)
	return topic
}

// Queue describes the broker to a policy as its retry queue.
func (b *Broker) Queue() (queue v1alpha1.RetryQueue) {
	switch stream := b.driver.stream(""); {
	case stream.RocketMQ != nil:
		queue.RocketMQ = &stream.RocketMQ.RocketMQ
	case stream.Pulsar != nil:
		queue.Pulsar = &stream.Pulsar.Pulsar
	default:
		queue.RabbitMQ = &stream.RabbitMQ.RabbitMQ
	}
	return queue
}

// Acknowledged is the number of messages that a group has acknowledged in the topic's first partition, by the broker's own count.
func (b *Broker) Acknowledged(t testbed.T, topic, group string) int64 {
	t.Helper()
	return b.driver.acknowledged(t, topic, group)
}

// Expire makes Kafka or Pulsar drop all that a topic's first partition holds now, though the group has not read it. Pulsar does so only
// once later messages have filled the ledger, so it is sent the filler.
func (b *Broker) Expire(t testbed.T, topic, group string, filler []byte) {
	t.Helper()
	b.driver.(interface {
		expire(t testbed.T, topic, group string, filler []byte)
	}).expire(t, topic, group, filler)
}

// Wipe kills the broker, and starts it without any of its data.
func (b *Broker) Wipe(t testbed.T) {
	t.Helper()
	b.Kill(t)
	require.NoError(t, os.RemoveAll(filepath.Join(b.Dir, "data")))
	if b.Kind == Kafka {
		formatKafka(t, b.Process)
	}
	b.Start(t)
}

func account() *v1alpha1.SecretRef { return &v1alpha1.SecretRef{Name: "mysql"} }

// Settings are for opening a topic with the product's own clients.
func Settings(store credentials.Store, topics ...string) broker.Settings {
	return broker.Settings{Store: store, Topics: topics, Group: "testbed", Blame: broker.Blame{Field: "broker", Unreachable: "Unreachable", Refused: "Refused"}}
}
