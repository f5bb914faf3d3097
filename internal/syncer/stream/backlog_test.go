package stream

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/wait"
)

func TestALookupIsOutstandingUntilTheLookupsThatFollowFromItAreDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, watermark, began := &backlog{changed: wait.NewSignal()}, &Watermark{}, time.Now()
		add := func(number uint64) { q.add(&batch{number: number, age: age{since: time.Now(), looksUp: true}}) }
		finish := func() { q.done(q.next(), 2, watermark) }
		readToTheHead := func() {
			time.Sleep(time.Second)
			watermark.passed = time.Now()
		}
		oldest := func() time.Time {
			found := q.outstanding(0, watermark)
			require.NotEmpty(t, found)
			return found[len(found)-1].Since
		}

		add(1)
		finish()
		time.Sleep(time.Second)
		add(2) // It may hold a row that the first lookup missed.
		readToTheHead()
		require.Equal(t, began, oldest())
		finish()
		require.Equal(t, began, oldest(), "the second lookup may have missed a row too")

		add(3)
		readToTheHead()
		require.Equal(t, began.Add(time.Second), oldest(), "a path of two steps has no third round")
		finish()
		readToTheHead()
		require.Empty(t, q.outstanding(0, watermark))
	})
}

func TestOnlyALaneThatMovesUsesTheRoomOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &backlog{limit: 10, changed: wait.NewSignal()}
		q.add(&batch{})
		q.done(q.next(), 1, &Watermark{})
		q.add(&batch{bytes: 10})
		require.True(t, q.hasRoom(10))
		require.False(t, q.hasRoom(maxBacklogBytes))
		time.Sleep(movingFor)
		require.False(t, q.hasRoom(10))
	})
}
