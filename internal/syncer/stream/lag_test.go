package stream

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source"
)

type position struct{ offset, time int64 }

func (p position) Covers(other source.Position) bool { return p.offset >= other.(position).offset }
func (p position) CommitTime() int64                 { return p.time }
func (p position) String() string                    { return fmt.Sprint(p.offset) }

func atOffset(offset int64) position { return position{offset: offset} }

// restarted is a meter that starts with a backlog, on a source whose clock is a day ahead.
func restarted() *Lag {
	start := time.Now()
	m := &Lag{
		start: start, sourceStart: start.Add(24 * time.Hour).Truncate(time.Millisecond), backlogEnd: atOffset(1000), inBacklog: true,
	}
	m.sample(m.backlogEnd)
	return m
}

// opening is the batch without a transaction that a stream can begin with.
func opening() *batch { return &batch{done: source.Bookmark{Position: atOffset(4)}, parts: 1} }

func committedBeforeStart(m *Lag, age time.Duration, end int64) *batch {
	at := position{end, m.sourceStart.Add(-age).UnixMilli()}
	return &batch{seen: at, done: source.Bookmark{Position: at}, began: at.time, parts: 1}
}

func TestLagIsThatOfTheOldestBatchWhereverItWaits(t *testing.T) {
	m := restarted()
	m.read(opening())
	m.read(committedBeforeStart(m, time.Minute, 100))
	m.read(committedBeforeStart(m, time.Hour, 200))
	require.Equal(t, time.Hour, m.start.Sub(m.Oldest()))
}

func TestMergedBatchesKeepTheirFirstCommitTime(t *testing.T) {
	m := restarted()
	merged, first := opening(), committedBeforeStart(m, time.Hour, 100)
	m.read(merged)
	for _, next := range []*batch{first, committedBeforeStart(m, time.Minute, 200)} {
		m.read(next)
		merged.merge(next)
	}
	require.Equal(t, first.began, merged.began)

	m.applied(merged)
	require.Equal(t, time.Minute, m.start.Sub(m.Oldest()), "the rest of the backlog is timed from the last commit applied")
}
