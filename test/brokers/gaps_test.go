//go:build brokers

package brokers

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func (s *shop) many(table string, first, count int) (messages [][]byte) {
	for id := range count {
		messages = append(messages, s.inserted(table, first+id))
	}
	return messages
}

// remake deletes the topic, or in RabbitMQ the policy's queue.
func (s *shop) remake() {
	if s.broker.Kind == brokerbed.RabbitMQ {
		s.broker.DeleteTopic(s, "unstale."+s.spec.StateID+".changes")
		return
	}
	s.broker.DeleteTopic(s, s.topic)
	s.broker.CreateTopic(s, s.topic, 1)
}

func TestATopicThatIsMadeAnewIsSwept(t *testing.T) {
	onEachBroker(t, brokerbed.Kinds, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		s.run()
		s.pass(1)
		s.fill("item:77", "session:1")
		s.remake()
		s.awaitGone("item:77")
		s.awaitSwept("offer", "partition")
		s.pass(2)

		// The new topic has more messages than the checkpoint has passed, so its offsets alone show nothing.
		s.unstale.Stop(t)
		s.fill("item:78")
		s.remake()
		s.broker.Publish(t, s.topic, 0, s.many("offer", 1000, 50)...)
		s.unstale.Start(t)
		s.awaitGone("item:78")
		s.pass(3)
		s.requireKept("session:1")
	})
}

func TestMessagesThatExpiredUnreadAreSwept(t *testing.T) {
	onEachBroker(t, []brokerbed.Kind{brokerbed.Kafka, brokerbed.Pulsar}, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		withGroup(s.spec.Source.Stream, "ours")
		s.run()
		s.pass(1)
		s.unstale.Stop(t)
		s.fill("item:77")
		s.broker.Publish(t, s.topic, 0, s.inserted("item", 77))
		s.broker.Expire(t, s.topic, "ours", s.inserted("offer", 2))
		s.unstale.Start(t)
		s.awaitSwept("item", "expired")
		s.awaitGone("item:77")
		s.pass(3)
	})
}

func withGroup(stream *v1alpha1.Stream, group string) {
	switch {
	case stream.Kafka != nil:
		stream.Kafka.Group = group
	case stream.Pulsar != nil:
		stream.Pulsar.Group = group
	case stream.RocketMQ != nil:
		stream.RocketMQ.Group = group
	}
}

// Pulsar begins a ledger, and drops those that are acknowledged, every 50 messages here.
func TestAcknowledgementsTrailTheCheckpoint(t *testing.T) {
	onEachBroker(t, []brokerbed.Kind{brokerbed.RocketMQ, brokerbed.Pulsar, brokerbed.Kafka}, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		withGroup(s.spec.Source.Stream, "ours")
		s.run()
		s.pass(1)
		const handled = 120
		for id := range handled - 2 {
			s.broker.Publish(t, s.topic, 0, s.inserted("offer", id))
		}
		testbed.Eventually(t, "the messages are acknowledged", func() bool { return s.broker.Acknowledged(t, s.topic, "ours") >= handled-2 })

		// Redis takes no delete, so the checkpoint stays. A further round of acknowledgements shows in a policy that goes on.
		s.fill("item:77", "item:78")
		s.redis.Freeze(t)
		s.broker.Publish(t, s.topic, 0, s.many("item", 77, 1)...)
		witness := newShop(t, s.broker, 1)
		withGroup(witness.spec.Source.Stream, "witness")
		witness.run()
		witness.pass(1)
		witness.pass(2)
		testbed.Eventually(t, "time has passed", func() bool { return s.broker.Acknowledged(t, witness.topic, "witness") > 0 })
		require.LessOrEqual(t, s.broker.Acknowledged(t, s.topic, "ours"), int64(handled))

		s.unstale.Kill(t)
		s.redis.Thaw(t)
		s.unstale.Start(t)
		s.awaitGone("item:77")
		s.requireKept("item:78")
		require.Empty(t, s.unstale.Status(t).Sweeps)
	})
}

func TestARedisThatGoesBackIsRepairedFromTheBroker(t *testing.T) {
	onEachBroker(t, brokerbed.Kinds, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 2)
		s.run()
		s.pass(1)
		s.fill("item:5", "item:6", "item:77")
		s.redis.Do(t, "SAVE")
		before := s.unstale.Status(t).Checkpoint
		// The same change comes twice, and a later one before it on another partition.
		s.broker.Publish(t, s.topic, 1, s.inserted("item", 6), s.inserted("item", 5))
		s.broker.Publish(t, s.topic, 0, s.inserted("item", 5))
		s.awaitGone("item:5", "item:6")
		s.unstale.Await(t, "the checkpoint moves", func(status v1alpha1.PolicyStatus) bool { return status.Checkpoint != before })

		s.redis.Kill(t)
		s.redis.Start(t)
		s.awaitGone("item:5", "item:6")
		s.pass(2)
		s.requireKept("item:77")
		require.Empty(t, s.unstale.Status(t).Sweeps)
	})
}

func TestAnUnreadableMessageSweepsIsCountedAndStopsNothing(t *testing.T) {
	onEachBroker(t, brokerbed.Kinds, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		s.run()
		s.pass(1)
		s.fill("item:77", "offer:77")
		s.broker.Publish(t, s.topic, 0, bytes.Replace(s.inserted("item", 2), []byte(`"id":"2"`), []byte(`"id":["s3cret"]`), 1))
		s.awaitSwept("item", "could not be read")
		s.awaitGone("item:77")
		s.requireKept("offer:77")

		bad := [][]byte{[]byte("s3cret"), s.inserted("item", 2)[:40], []byte(`{"s3cret": 1}`)}
		if kind == brokerbed.Kafka {
			bad = append(bad, append(s.inserted("item", 3), bytes.Repeat([]byte(" "), broker.MaxMessageBytes)...))
		}
		s.broker.Publish(t, s.topic, 0, bad...)
		s.pass(4)
		s.awaitGone("offer:77")
		status := s.unstale.Status(t)
		require.EqualValues(t, 1+len(bad), status.UnreadableMessages)
		_, metrics := s.unstale.Get(t, "/metrics")
		require.Regexp(t, fmt.Sprintf(`unstale_unreadable_messages_total.* %d\n`, 1+len(bad)), metrics)
		require.NotContains(t, fmt.Sprint(status, s.unstale.Logs()), "s3cret")
	})
}

func TestKafkasTransactionsAndNewPartitionsAreNoGap(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 1)
	other := s.broker.NewTopic(t, 1)
	s.spec.Source.Stream.Kafka.OtherTopics = []string{other}
	s.run()
	s.pass(1)
	s.fill("item:5", "item:6", "item:77")
	client := s.broker.KafkaClient(t, kgo.TransactionalID(s.topic))
	require.NoError(t, client.BeginTransaction())
	require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: other, Value: s.inserted("item", 5)}, &kgo.Record{Topic: other}).FirstErr())
	require.NoError(t, client.EndTransaction(ctx, kgo.TryCommit))
	_, err := kadm.NewClient(client).UpdatePartitions(ctx, 2, s.topic)
	require.NoError(t, err)
	testbed.Eventually(t, "the partition is there", func() bool {
		ends, _ := kadm.NewClient(client).ListEndOffsets(ctx, s.topic)
		return ends.Error() == nil && len(ends[s.topic]) == 2
	})
	s.broker.Publish(t, s.topic, 1, s.inserted("item", 6))
	s.awaitGone("item:5", "item:6")
	s.unstale.Await(t, "the marker of the transaction is passed", func(status v1alpha1.PolicyStatus) bool {
		return bytes.Contains([]byte(status.Checkpoint), []byte(other+"/0@2"))
	})
	s.requireKept("item:77")
}

func TestMovingBetweenTheBinlogAndAStreamIsAGap(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 1).withDatabase(sharedMySQL(t))
	streamed := s.spec.Source
	direct := v1alpha1.Source{MySQL: s.mysql.Spec(s.database)}
	s.spec.Source = direct
	s.run()
	for _, next := range []v1alpha1.Source{streamed, direct} {
		s.unstale.Stop(t)
		s.fill("item:77")
		s.spec.Source = next
		s.run()
		s.awaitGone("item:77")
		s.awaitSwept("item", "")
	}
}

func TestANewSegmentOfRabbitMQsStreamIsNoGap(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokerbed.Shared(t, brokerbed.RabbitMQ), 1)
	s.run()
	s.pass(1)
	s.fill("item:77")
	for id := range 40 {
		s.broker.Publish(t, s.topic, 0, append(s.inserted("offer", id), bytes.Repeat([]byte(" "), 1<<20)...))
	}
	s.pass(2)
	s.requireKept("item:77")
	require.Empty(t, s.unstale.Status(t).Sweeps)
}
