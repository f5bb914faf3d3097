//go:build brokers

package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func (f *fixture) journalTopic() string { return "unstale_" + f.policy.StateID() + "_retry" }

// An old dead letter must not make the broker keep, or a new process read, all that has come since.
func TestTheJournalIsCompactedPastAnOldDeadLetter(t *testing.T) {
	t.Parallel()
	for _, kind := range journalKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			f := onBroker(t, brokerbed.Shared(t, kind))
			q, mark := f.start()
			f.push(q, "user:locked")
			f.startWorker()
			f.awaitStats(q, retry.Stats{DeadLettered: 1})
			const pushes = 60
			for range pushes {
				f.push(q, numbered("user:%d", 200)...)
			}
			f.awaitStats(q, retry.Stats{DeadLettered: 1})
			testbed.Eventually(t, "the journal's beginning is acknowledged", func() bool {
				return f.broker.Acknowledged(t, f.journalTopic(), f.journalTopic()) > pushes/2
			})
			successor := f.open()
			require.Equal(t, "user:locked", string(f.deadLetters(successor)[0].Key))
			f.requireIntact(successor, mark, true)
		})
	}
}

func TestEntriesThatExpireFromTheJournalAreALoss(t *testing.T) {
	t.Parallel()
	f := onBroker(t, brokerbed.Shared(t, brokerbed.Pulsar))
	q, _ := f.start()
	f.push(q, "user:1")
	mark := f.requireIntact(q, "", true)
	require.NoError(t, q.Close())
	f.broker.Expire(t, f.journalTopic(), f.journalTopic(), []byte("no record"))
	successor := f.open()
	mark = f.requireIntact(successor, mark, false)
	f.requireIntact(successor, mark, true)
}

func TestWhatPulsarCannotCountIsAbsent(t *testing.T) {
	t.Parallel()
	for kind, counted := range map[brokerbed.Kind]bool{brokerbed.RocketMQ: true, brokerbed.Pulsar: false} {
		f := onBroker(t, brokerbed.Shared(t, kind))
		q, _ := f.start()
		require.True(t, new(f.stats(q)).Empty())
		f.publish("1", "user:1")
		f.publish("1", "user:2")
		stats := f.awaitRules(q, "")
		require.Less(t, stats.Oldest[""], time.Hour)
		if counted {
			f.awaitStats(q, retry.Stats{Retrying: 2})
		} else {
			require.Nil(t, stats.FailedDeletes())
		}
		f.startWorker()
		f.awaitDeleted("user:1", "user:2")
		f.awaitStats(q, retry.Stats{})
	}
}
