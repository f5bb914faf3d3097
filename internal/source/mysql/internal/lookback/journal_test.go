package lookback

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

func TestTheJournalLetsGoOfWhatItDrops(t *testing.T) {
	var j Journal
	add := func(count, size int) {
		body := make([]byte, size)
		for range count {
			j.Add(Event{Event: rowimage.Event{Body: body}})
		}
	}
	heap := func() int {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	empty := heap()
	add(40_000, 60)
	for range 10 {
		add(300, 64<<10)
		require.Less(t, heap()-empty, 2*journalBudget)
	}
	add(20, 4<<20)
	j.MissAll()
	require.Less(t, heap()-empty, 1<<20)
	runtime.KeepAlive(&j)
}
