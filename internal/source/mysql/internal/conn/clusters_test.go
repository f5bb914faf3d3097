package conn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAClustersBacklogKeepsItsAgeWhenAppliersTakeFromTheQueue(t *testing.T) {
	var meter delayMeter
	start := time.Now()
	at := func(second int, applied, queued string) time.Duration {
		return meter.measure(clusterFeed(applied, queued), start.Add(time.Duration(second)*time.Second))
	}
	require.Zero(t, at(0, "100", "0"))
	require.Equal(t, 5*time.Second, at(5, "100", "9"))
	require.Equal(t, 6*time.Second, at(6, "100", "5"))
	require.Equal(t, 7*time.Second, at(7, "101", "4"))
	require.Zero(t, at(8, "108", "0"), "one of the nine was no write set")
	require.Zero(t, at(9, "108", "0"))
	require.Equal(t, time.Second, at(20, "3", "1"), "the count has begun again")
}
