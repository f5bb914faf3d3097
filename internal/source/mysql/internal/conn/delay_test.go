package conn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALongDelayIsNeverUnderstated(t *testing.T) {
	const behind = 3000
	var meter delayMeter
	start := time.Now()
	for second := range uint64(3 * behind) {
		f := feed{received: Position{File: "f", Offset: behind + second}, applied: Position{File: "f", Offset: max(second, behind)}}
		delay := meter.measure(f, start.Add(time.Duration(second)*time.Second))
		require.GreaterOrEqual(t, delay, time.Duration(min(second, behind))*time.Second)
		require.LessOrEqual(t, len(meter.waiting), maxReceipts)
	}
}

func TestSilenceCountsOnceASlowHeartbeatIsOverdue(t *testing.T) {
	var meter delayMeter
	start, idle := time.Now(), Position{File: "f", Offset: 4}
	at := func(second int, heartbeats string) time.Duration {
		return meter.measure(feed{received: idle, applied: idle, heartbeats: heartbeats, heartbeatPeriod: 30 * time.Second}, start.Add(time.Duration(second)*time.Second))
	}
	require.Zero(t, at(0, "0"))
	require.Zero(t, at(29, "0"))
	require.Zero(t, at(30, "1"))
	require.Zero(t, at(60, "1"))
	require.Equal(t, 33*time.Second, at(62, "1"))
}
