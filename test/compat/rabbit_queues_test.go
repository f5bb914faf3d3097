package compat

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// rabbitQueue is a durable queue with all that belongs to it.
type rabbitQueue struct {
	Arguments amqp.Table `json:"arguments"`
	// Witnesses are the exchanges that are bound to it, by which unstale learns of its loss.
	Witnesses []string        `json:"witnesses"`
	Messages  []rabbitMessage `json:"messages,omitempty"`
}

type rabbitMessage struct {
	Headers       amqp.Table `json:"headers,omitempty"`
	ContentType   string     `json:"contentType,omitempty"`
	CorrelationID string     `json:"correlationID,omitempty"`
	Expiration    string     `json:"expiration,omitempty"`
	Body          string     `json:"body"`
}

func openChannel(t *testing.T, broker *testbed.RabbitMQ) *amqp.Channel {
	connection, err := amqp.Dial(broker.URL())
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })
	channel, err := connection.Channel()
	require.NoError(t, err)
	require.NoError(t, channel.Confirm(false))
	return channel
}

// loadQueues creates the queues for the length of the test.
func loadQueues(t *testing.T, channel *amqp.Channel, queues map[string]rabbitQueue) {
	for name, queue := range queues {
		for argument, value := range queue.Arguments {
			if number, ok := value.(float64); ok {
				queue.Arguments[argument] = int32(number)
			}
		}
		_, err := channel.QueueDeclare(name, true, false, false, false, queue.Arguments)
		require.NoError(t, err)
		t.Cleanup(func() {
			_, err := channel.QueueDelete(name, false, false, false)
			require.NoError(t, err)
		})
		for _, witness := range queue.Witnesses {
			require.NoError(t, channel.ExchangeDeclare(witness, amqp.ExchangeDirect, true, true, true, false, nil))
			require.NoError(t, channel.QueueBind(name, "", witness, false, nil))
		}
	}
	for name, queue := range queues {
		for _, message := range queue.Messages {
			if message.Expiration != "" {
				message.Expiration = "1" // its wait has passed since it was recorded
			}
			publish(t, channel, name, message)
		}
	}
}

func publish(t *testing.T, channel *amqp.Channel, queue string, m rabbitMessage) {
	confirmation, err := channel.PublishWithDeferredConfirm("", queue, true, false, amqp.Publishing{
		DeliveryMode: amqp.Persistent, Headers: m.Headers, ContentType: m.ContentType, CorrelationId: m.CorrelationID,
		Expiration: m.Expiration, Body: []byte(m.Body),
	})
	require.NoError(t, err)
	require.True(t, confirmation.Wait())
}
