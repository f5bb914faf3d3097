package rabbitqueue

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/retry"
)

func TestVersionHeaderMayBeTextOrANumber(t *testing.T) {
	for _, version := range []any{"1", []byte("1"), int32(1), uint8(1), float64(1)} {
		entry := retry.FromApplication(fieldsOf(amqp.Delivery{Headers: amqp.Table{"v": version, "trace": "x"}, Body: []byte("user:1")}))
		require.Equal(t, "user:1", string(entry.Key), "%T", version)
	}
}

func TestCountBridgesEntriesInAWorkersHands(t *testing.T) {
	var q rabbitQueue
	start := time.Now()
	require.Equal(t, retry.Stats{Retrying: 5}, q.smoothRetrying(retry.Stats{Retrying: 5}, start))
	require.Equal(t, retry.Stats{Retrying: 5}, q.smoothRetrying(retry.Stats{}, start.Add(time.Second)))
	require.Equal(t, retry.Stats{Retrying: 3, DeadLettered: 2}, q.smoothRetrying(retry.Stats{DeadLettered: 2}, start.Add(time.Second)))
	require.Equal(t, retry.Stats{}, q.smoothRetrying(retry.Stats{}, start.Add(lowCountGrace)))
}

func TestRepeatIsMergedOnlyIntoAnEntryThatStillWaits(t *testing.T) {
	now := time.Now()
	with := func(attempts int32, mark string) outgoing {
		return outgoing{entry: retry.Entry{Key: []byte("user:1"), Attempts: attempts}, delay: time.Second, mark: mark}
	}
	var s delayedEntries
	s.add(with(3, "A"), now)
	require.True(t, s.hasDuplicate(with(3, "A"), now))
	require.False(t, s.hasDuplicate(with(3, "A"), now.Add(time.Second)), "it may have woken")
	require.False(t, s.hasDuplicate(with(4, "A"), now), "it is younger")
	require.False(t, s.hasDuplicate(with(3, "B"), now), "its queue may have been deleted")
}
