package worker

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/test/testbed"
)

func TestABrokersDeliveryLimitDropsNothing(t *testing.T) {
	server := testbed.StartRabbitMQ(t, "default_policies.operator.limit.vhost_pattern = .*", "default_policies.operator.limit.delivery_limit = 1")
	const tries = 5

	t.Run("dead letters", func(t *testing.T) {
		f := onRabbit(t, server)
		f.spec.MaxAttempts, f.spec.DeadLetters.DisableRetry = 1, false
		q, _ := f.start()
		f.push(q, "user:locked")
		f.startWorker()
		f.awaitTries("user:locked", tries)
		require.Len(t, f.deadLetters(q), 1)
	})
	t.Run("entries that cannot be published again", func(t *testing.T) {
		f := onRabbit(t, server)
		channel, full := f.channel(), "unstale."+f.policy.StateID()+".wait-250ms"
		_, err := channel.QueueDeclare(full, true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		require.NoError(t, err)
		q, _ := f.start()
		f.push(q, "user:locked")
		f.startWorker()
		f.awaitTries("user:locked", tries)
		require.Contains(t, f.stats(q).Oldest, "user")

		_, err = channel.QueueDelete(full, false, false, false)
		require.NoError(t, err)
		f.awaitStats(q, retry.Stats{DeadLettered: 1})
	})
}
