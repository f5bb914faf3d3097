package brokerbed

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

type rabbitMQDriver struct {
	server  *testbed.RabbitMQ
	address string
}

// onRabbitMQ puts only the policy behind the proxy, since RabbitMQ advertises no address.
func onRabbitMQ(t testbed.T, server *testbed.RabbitMQ, options Options) *Broker {
	b := &Broker{Kind: RabbitMQ, Process: server.Process, Address: server.Address}
	if options.Proxied {
		b.Proxy = testbed.StartProxy(t, server.Address)
		b.Address = b.Proxy.Address
	}
	b.driver = &rabbitMQDriver{server, b.Address}
	return b
}

func (d *rabbitMQDriver) use(work func(*amqp.Channel) error) error {
	connection, err := amqp.Dial(d.server.URL())
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return work(channel)
}

func (d *rabbitMQDriver) createTopic(t testbed.T, topic string, _ int) {
	t.Helper()
	require.NoError(t, d.use(func(c *amqp.Channel) error {
		return c.ExchangeDeclare(topic, amqp.ExchangeDirect, true, false, false, false, nil)
	}))
}

// deleteTopic deletes the queue of that name.
func (d *rabbitMQDriver) deleteTopic(t testbed.T, queue string) {
	t.Helper()
	require.NoError(t, d.use(func(c *amqp.Channel) error {
		_, err := c.QueueDelete(queue, false, false, false)
		return err
	}))
}

func (d *rabbitMQDriver) publish(ctx context.Context, topic string, _ int, bodies [][]byte, _ map[string]string) error {
	return d.use(func(c *amqp.Channel) error {
		if err := c.Confirm(false); err != nil {
			return err
		}
		confirmations := make([]*amqp.DeferredConfirmation, len(bodies))
		for i, body := range bodies {
			var err error
			confirmations[i], err = c.PublishWithDeferredConfirmWithContext(ctx, topic, topic, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
			if err != nil {
				return err
			}
		}
		for _, confirmation := range confirmations {
			if !confirmation.Wait() {
				return errors.New("a message was not confirmed")
			}
		}
		return nil
	})
}

func (d *rabbitMQDriver) stream(topic string) v1alpha1.Stream {
	return v1alpha1.Stream{RabbitMQ: &v1alpha1.RabbitMQStream{
		RabbitMQ: v1alpha1.RabbitMQ{Address: d.address, VHost: "/", SecretRef: *account()}, Exchange: topic, RoutingKeys: []string{topic},
	}}
}

func (d *rabbitMQDriver) canalSettings(topic string) properties {
	return properties{
		"producer":      "com.alibaba.otter.canal.connector.rabbitmq.producer.CanalRabbitMQProducer",
		"rabbitmq.host": d.server.Address, "rabbitmq.virtual.host": "/", "rabbitmq.username": d.server.User, "rabbitmq.password": d.server.Password,
		"rabbitmq.exchange": topic, "rabbitmq.queue": topic, "rabbitmq.routingKey": "unused", "rabbitmq.deliveryMode": amqp.ExchangeDirect,
	}
}

func (d *rabbitMQDriver) acknowledged(t testbed.T, _, _ string) int64 {
	t.Fatalf("a stream queue has no groups")
	return 0
}
