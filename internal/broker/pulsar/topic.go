// Package pulsar reads and writes topics of Pulsar. It needs no admin API.
package pulsar

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Topic is a broker.Writable. A partition's name is Pulsar's own, less the namespace.
type Topic struct {
	spec     v1alpha1.Pulsar
	settings broker.Settings
	// A broker that blocks producers, as for a quota, must still be counted.
	probing, writing, acknowledging *lender
}

// Open dials nothing yet.
func Open(spec v1alpha1.Pulsar, settings broker.Settings) *Topic {
	usualPort := "6650"
	if spec.TLS != nil {
		usualPort = "6651"
	}
	spec.Address, spec.Namespace = credentials.WithPorts([]string{spec.Address}, usualPort)[0], cmp.Or(spec.Namespace, "public/default")
	t := &Topic{spec: spec, settings: settings}
	t.probing, t.writing, t.acknowledging = newLender(t), newLender(t), newLender(t)
	return t
}

// Close ends the connections.
func (t *Topic) Close() {
	for _, l := range []*lender{t.probing, t.writing, t.acknowledging} {
		l.close()
	}
}

// Dense is false, since the numbers of ledgers skip.
func (*Topic) Dense() bool { return false }

func (t *Topic) fullName(name string) string { return "persistent://" + t.spec.Namespace + "/" + name }

func (t *Topic) partitions(s *session) (names []string, err error) {
	for _, topic := range t.settings.Topics {
		found, err := s.client.TopicPartitions(t.fullName(topic))
		if err != nil {
			return nil, err
		}
		for _, full := range found {
			names = append(names, full[len(t.fullName("")):])
		}
	}
	return names, nil
}

// Ends keeps a reader on each partition, since only a reader may ask.
func (t *Topic) Ends(ctx context.Context) (broker.Ends, error) {
	return borrow(ctx, t.probing, func(s *session) (broker.Ends, error) {
		partitions, err := t.partitions(s)
		if err != nil {
			return nil, err
		}
		ends := broker.Ends{}
		for _, partition := range partitions {
			if s.probes[partition] == nil {
				options := pulsar.ReaderOptions{Topic: t.fullName(partition), StartMessageID: pulsar.LatestMessageID(), ReceiverQueueSize: 1}
				if s.probes[partition], err = s.client.CreateReader(options); err != nil {
					return ends, err
				}
			}
			last, err := s.probes[partition].GetLastMessageID()
			if err != nil {
				return ends, err
			}
			ends[partition] = broker.End{Last: offsetOf(last), Empty: last.EntryID() < 0}
			s.renewProbe(partition, last.LedgerID())
		}
		return ends, nil
	})
}

// renewProbe gives up a probe once its partition has begun a new ledger. The broker keeps every ledger that a reader has yet to read.
func (s *session) renewProbe(partition string, ledger int64) {
	if before, known := s.ledgers[partition]; known && before != ledger {
		s.probes[partition].Close()
		delete(s.probes, partition)
	}
	s.ledgers[partition] = ledger
}

func offsetOf(id pulsar.MessageID) broker.Offset {
	if id.EntryID() < 0 {
		return broker.None
	}
	return broker.Offset{Ledger: id.LedgerID(), Index: id.EntryID(), Part: max(id.BatchIdx(), 0)}
}

// Acknowledge leaves the cursors' own messages unacknowledged. While the broker keeps those, a reader can tell that it has lost none.
func (t *Topic) Acknowledge(ctx context.Context, cursors broker.Cursors) error {
	_, err := borrow(ctx, t.acknowledging, func(s *session) (done struct{}, err error) {
		partitions, err := t.partitions(s)
		if err != nil {
			return done, err
		}
		for _, partition := range partitions {
			if s.subscriptions[partition] == nil {
				s.subscriptions[partition], err = s.client.Subscribe(pulsar.ConsumerOptions{
					Topic: t.fullName(partition), SubscriptionName: t.settings.Group, Type: pulsar.Failover,
					SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, ReceiverQueueSize: 1, AckWithResponse: true,
				})
			}
			if at := cursors.Of(partition); err == nil && at.Index > 0 {
				err = s.subscriptions[partition].AckIDCumulative(pulsar.NewMessageID(at.Ledger, at.Index-1, -1, partitionIndex))
			}
			if err != nil {
				return done, err
			}
		}
		return done, nil
	})
	return err
}

// partitionIndex is that of every message, since each partition is opened by its own name.
const partitionIndex = 0

// Reach looks the topics up.
func (t *Topic) Reach(ctx context.Context) error {
	_, err := borrow(ctx, t.probing, t.partitions)
	return err
}

// Append writes to the first topic.
func (t *Topic) Append(ctx context.Context, body []byte) (string, broker.Offset, error) {
	type place struct {
		partition string
		at        broker.Offset
	}
	sent, err := borrow(ctx, t.writing, func(s *session) (place, error) {
		if s.producer == nil {
			partitions, err := t.partitions(s)
			if err != nil || len(partitions) == 0 {
				return place{}, cmp.Or(err, errors.New("the topic has no partition"))
			}
			options := pulsar.ProducerOptions{Topic: t.fullName(slices.Min(partitions)), DisableBatching: true, SendTimeout: broker.Timeout}
			if s.producer, err = s.client.CreateProducer(options); err != nil {
				return place{}, err
			}
		}
		id, err := s.producer.Send(ctx, &pulsar.ProducerMessage{Payload: body})
		if err != nil {
			return place{}, err
		}
		return place{s.producer.Topic()[len(t.fullName("")):], offsetOf(id)}, nil
	})
	return sent.partition, sent.at, err
}
