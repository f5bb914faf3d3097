package rabbitqueue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func agesAt(l *ledger, second int, c counts) map[string]time.Duration {
	var stats retry.Stats
	l.age(&stats, []v1alpha1.Rule{{Name: "user"}}, c, start.Add(time.Duration(second)*time.Second))
	return stats.Oldest
}

func TestAnEntryWhoseReportIsLostIsForgottenOnceTheQueueStaysEmpty(t *testing.T) {
	l := newLedger()
	agesAt(l, 0, counts{})
	l.take(report{Sightings: []sighting{{Token: "a", Rule: "user", Since: start}}}, start)
	require.Contains(t, agesAt(l, 10, counts{workers: 1}), "user", "a silent worker may hold it")
	require.Contains(t, agesAt(l, 20, counts{}), "user", "it may be between two queues")
	require.Empty(t, agesAt(l, 21, counts{}))
}

func TestEntriesThatTheLedgerLacksCountAgainstAllRules(t *testing.T) {
	require.Equal(t, retry.UnknownAge, agesAt(newLedger(), 0, counts{retrying: 1})[""])

	l := newLedger()
	require.Empty(t, agesAt(l, 0, counts{}))
	agesAt(l, 1, counts{inbox: 1, retrying: 1})
	require.Equal(t, map[string]time.Duration{"": time.Minute}, agesAt(l, 60, counts{inbox: 1, retrying: 1}))
	taken := start.Add(time.Minute)
	l.take(report{Sightings: []sighting{{Token: "a", Rule: "user", Since: taken, Published: true}}}, taken)
	require.Equal(t, map[string]time.Duration{"user": 61 * time.Second}, agesAt(l, 61, counts{retrying: 1}))
}

func FuzzReport(f *testing.F) {
	f.Add([]byte(`{"worker":"w","sightings":[{"token":"a","rule":"user","since":"2026-01-01T00:00:00Z","dead":true},{"token":"b","gone":true}]}`))
	f.Add([]byte(`{"sightings":[{"since":"9999-01-01T00:00:00Z"},{},null]}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		l := newLedger()
		l.read(message, start)
		for _, age := range agesAt(l, 1, counts{}) {
			require.True(t, age >= 0 && age <= retry.UnknownAge)
		}
	})
}
