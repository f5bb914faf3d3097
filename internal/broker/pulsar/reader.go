package pulsar

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/wait"
)

// batchBytes ends a batch, as does the lack of a further message.
const batchBytes = 1 << 20

var errReconnected = errors.New("the connection was lost")

// NewReader has a session of its own.
func (t *Topic) NewReader() broker.Reader { return &reader{topic: t, lender: newLender(t)} }

type reader struct {
	topic  *Topic
	lender *lender
	// windows has a *broker.Window for each partition.
	windows sync.Map
}

func (r *reader) Close() { r.lender.close() }

// alarm is a backoff.Policy that ends a Read when the library reconnects. The library would go on after its last message, even in a
// topic that was made anew.
type alarm func()

func (a alarm) Next() time.Duration     { a(); return time.Second }
func (a alarm) Reset()                  { a() }
func (alarm) IsMaxBackoffReached() bool { return false }

func (r *reader) Read(ctx context.Context, partition string, from broker.Offset, each func([]broker.Message) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	start := pulsar.EarliestMessageID()
	if from != broker.None {
		start = pulsar.NewMessageID(from.Ledger, from.Index, -1, partitionIndex)
	}
	known, _ := r.windows.LoadOrStore(partition, new(broker.Window))
	window := known.(*broker.Window)
	size := window.Size()
	source, err := borrow(ctx, r.lender, func(s *session) (pulsar.Reader, error) {
		return s.client.CreateReader(pulsar.ReaderOptions{
			Topic: r.topic.fullName(partition), StartMessageID: start, StartMessageIDInclusive: true, ReceiverQueueSize: size,
			BackoffPolicyFunc: func() backoff.Policy { return alarm(func() { end(errReconnected) }) },
		})
	})
	if err != nil {
		return err
	}
	messages := make(chan broker.Message, size)
	var failure error
	go func() {
		defer source.Close()
		defer close(messages)
		failure = receive(ctx, source, from, messages)
	}()
	for first := range messages {
		batch := []broker.Message{first}
		for bytes := len(first.Body); len(messages) > 0 && len(batch) < size && bytes < batchBytes; {
			batch = append(batch, <-messages)
			bytes += len(batch[len(batch)-1].Body)
		}
		if err := cmp.Or(each(batch), window.Note(batch)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	return r.topic.explain(failure)
}

// receive passes over the parts of an entry that come before the offset.
func receive(ctx context.Context, source pulsar.Reader, from broker.Offset, messages chan<- broker.Message) error {
	for {
		next, err := source.Next(ctx)
		if err != nil {
			return err
		}
		m := broker.Message{Offset: offsetOf(next.ID()), Time: next.PublishTime(), Body: next.Payload(), Properties: next.Properties()}
		if m.Offset.Ledger == from.Ledger && m.Offset.Index == from.Index && m.Offset.Part < from.Part {
			continue
		}
		m.LimitBody()
		if err := wait.Send(ctx, messages, m); err != nil {
			return err
		}
	}
}
