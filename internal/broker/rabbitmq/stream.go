package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// The broker drops a stream's oldest segment past either limit. A policy of the broker's can set lower ones.
	streamAge, streamBytes, segmentBytes = "1D", int64(2 << 30), int64(32 << 20)
	// linger is how long a batch is gathered. The library hands over one message at a time, however many wait.
	linger = time.Millisecond
	// markerType is that of the messages by which Ends learns the last offset, which AMQP cannot ask for.
	markerType = "unstale.marker"
)

var errStreamEnded = errors.New("the connection was lost, or the stream queue was deleted")

// Stream is a broker.Topic of one partition: a stream queue, bound to an exchange. Unlike another queue, it can be read again.
type Stream struct {
	spec  v1alpha1.RabbitMQStream
	queue string
	// temporary says that Close deletes the queue.
	temporary bool
	server    *Server
	inspector SharedSession
}

// OpenStream dials nothing yet. With temporary, the queue is one of its own, which holds only what is published from its first use.
func OpenStream(spec v1alpha1.RabbitMQStream, queue string, temporary bool, settings broker.Settings) (*Stream, error) {
	server, err := NewServer(spec.RabbitMQ, settings.Store, settings.Blame)
	if temporary {
		queue += "-" + rand.Text()
	}
	return &Stream{spec: spec, queue: queue, temporary: temporary, server: server, inspector: SharedSession{Server: server}}, err
}

// Close ends the connection.
func (t *Stream) Close() {
	if t.temporary {
		_ = t.inspector.Use(context.Background(), func(s *Session) error { // the queue's limits bound what is left behind
			return s.Step(context.Background(), func() error {
				_, err := s.Channel.QueueDelete(t.queue, false, false, false)
				return err
			})
		})
	}
	t.inspector.Close()
}

// Dense is false, since the broker's own notes at the start of each segment take offsets too.
func (*Stream) Dense() bool { return false }

// Acknowledge does nothing: the broker drops a stream's messages by their age and size alone.
func (*Stream) Acknowledge(context.Context, broker.Cursors) error { return nil }

// declare is repeated, so that a binding which went with a deleted exchange comes back.
func (t *Stream) declare(ctx context.Context, s *Session) error {
	exists, err := s.Try(ctx, amqp.NotFound, func() error {
		limits := amqp.Table{"x-queue-type": "stream", "x-max-age": streamAge, "x-max-length-bytes": streamBytes, "x-stream-max-segment-size-bytes": segmentBytes}
		if _, err := s.Channel.QueueDeclare(t.queue, true, false, false, false, limits); err != nil {
			return err
		}
		for _, key := range t.spec.RoutingKeys {
			if err := s.Channel.QueueBind(t.queue, key, t.spec.Exchange, false, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && !exists {
		return problem.Passing(t.server.blame.Unreachable, "RabbitMQ at %s has no exchange %q in virtual host %q, or cannot reach the queue %s; "+
			"start the publisher, or correct %s.exchange", t.server.address, t.spec.Exchange, t.spec.VHost, t.queue, t.server.blame.Field)
	}
	return err
}

// Ends publishes a marker, and takes the offset of the next message that the stream gets.
func (t *Stream) Ends(ctx context.Context) (ends broker.Ends, err error) {
	err = t.inspector.Use(ctx, func(s *Session) error {
		if err := t.declare(ctx, s); err != nil {
			return err
		}
		return s.Step(ctx, func() error {
			name := rand.Text()
			deliveries, err := t.consume(s, name, "next", 1)
			if err != nil {
				return err
			}
			marker := amqp.Publishing{DeliveryMode: amqp.Persistent, Type: markerType, Timestamp: time.Now()}
			if err := s.Channel.Publish("", t.queue, false, false, marker); err != nil {
				return err
			}
			next, open := <-deliveries
			if !open {
				return errStreamEnded
			}
			ends = broker.Ends{t.queue: {Last: messageOf(&next).Offset}}
			if err := errors.Join(next.Ack(false), s.Channel.Cancel(name, false)); err != nil {
				return err
			}
			for later := range deliveries {
				_ = later.Ack(false) // the next call fails too
			}
			return nil
		})
	})
	return ends, err
}

func (t *Stream) consume(s *Session, name string, from any, prefetch int) (<-chan amqp.Delivery, error) {
	if err := s.Channel.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return s.Channel.Consume(t.queue, name, false, false, false, false, amqp.Table{"x-stream-offset": from})
}

func messageOf(d *amqp.Delivery) broker.Message {
	index, _ := d.Headers["x-stream-offset"].(int64) // the broker sets it on every message of a stream
	m := broker.Message{Offset: broker.Offset{Index: index}, Body: d.Body}
	if d.Type == markerType {
		m.Time = d.Timestamp // which tells it from the marker of another stream of that name
	}
	m.LimitBody()
	return m
}

// NewReader has a connection for each Read.
func (t *Stream) NewReader() broker.Reader { return &streamReader{stream: t} }

type streamReader struct {
	stream *Stream
	window broker.Window
}

func (*streamReader) Close() {}

func (r *streamReader) Read(ctx context.Context, _ string, from broker.Offset, each func([]broker.Message) error) error {
	server := r.stream.server
	s, err := server.Dial(ctx)
	if err != nil {
		return server.Explain(err)
	}
	defer s.Close()
	var deliveries <-chan amqp.Delivery
	err = s.Step(ctx, func() (err error) {
		deliveries, err = r.stream.consume(s, "", max(from.Index, 0), r.window.Size())
		return err
	})
	for err == nil {
		var messages []broker.Message
		if messages, err = receive(ctx, deliveries, r.window.Size()/4); err == nil {
			if err := cmp.Or(each(messages), r.window.Note(messages)); err != nil {
				return err
			}
		}
	}
	return server.Explain(err)
}

// receive acknowledges at once, which in a stream only asks for more.
func receive(ctx context.Context, deliveries <-chan amqp.Delivery, most int) (messages []broker.Message, err error) {
	var last amqp.Delivery
	var gathered <-chan time.Time
	for len(messages) < most {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-gathered:
			return messages, last.Ack(true)
		case d, open := <-deliveries:
			if !open {
				return nil, errStreamEnded
			}
			if last, messages = d, append(messages, messageOf(&d)); gathered == nil {
				gathered = time.After(linger)
			}
		}
	}
	return messages, last.Ack(true)
}
