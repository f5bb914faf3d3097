package stream

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
)

// replicated is a log whose replica applies each change a fixed time after its commit.
type replicated struct {
	source.Log

	lag, roundTrip time.Duration
	published      bool
}

func (r replicated) Traits() source.Traits {
	return source.Traits{HasReplicas: true, Published: r.published}
}

func (r replicated) AwaitReplicas(_ context.Context, p source.Position) error {
	awaited := time.UnixMilli(p.CommitTime())
	if r.published {
		awaited = time.Now()
	}
	time.Sleep(max(r.roundTrip, time.Until(awaited.Add(r.lag))))
	return nil
}

// The clock is synctest's, so the times are exact.
func TestSecondDeletesKeepUpWithSteadyChanges(t *testing.T) {
	const delay, every, changes, ms = time.Second, 4 * time.Millisecond, 10_000, time.Millisecond
	for name, c := range map[string]struct {
		log      replicated
		delivery time.Duration
		// late is the most by which a delete may follow the replica's lag and the delay.
		late time.Duration
	}{
		"nothing is slow":                      {late: minGroupSpan},
		"a slow delivery":                      {delivery: 60 * ms, late: 70 * ms},
		"a distant replica":                    {log: replicated{roundTrip: 50 * ms}, late: 600 * ms},
		"a lagging replica":                    {log: replicated{lag: 2 * time.Second}, late: 300 * ms},
		"a lagging replica of a published log": {log: replicated{lag: 500 * ms, published: true}, late: 520 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				var delivered int
				var settled uint64
				var late time.Duration
				s := &secondPass{log: c.log, wanted: true, delay: delay, pendingBytes: new(atomic.Int64), applied: make(chan *batch, channelDepth)}
				s.deliver = func(_ context.Context, _ delivery.Pass, work effect.Work, _ time.Time) error {
					for _, e := range work.Effects {
						assert.Equal(t, strconv.Itoa(delivered), e.Key)
						past := time.Since(began.Add(time.Duration(delivered)*every + c.log.lag + delay))
						assert.GreaterOrEqual(t, past, time.Duration(0), "a second delete came early")
						late, delivered = max(late, past), delivered+1
					}
					time.Sleep(c.delivery)
					return nil
				}
				s.settle = func(b *batch) {
					assert.EqualValues(t, delivered, b.number)
					settled = b.number
				}
				var running sync.WaitGroup
				running.Go(func() { s.run(t.Context()) })
				for i := range changes {
					b := deleting(strconv.Itoa(i))
					b.number = uint64(i + 1)
					require.NoError(t, s.add(t.Context(), b))
					time.Sleep(every)
				}
				s.close()
				running.Wait()

				require.LessOrEqual(t, late, c.late)
				require.EqualValues(t, changes, settled)
				require.Empty(t, s.overdue())
				require.Zero(t, s.pendingBytes.Load())
			})
		})
	}
}

func TestAGroupKeepsWhatThoseItAbsorbsOwe(t *testing.T) {
	due := time.Now().Add(-time.Second)
	queued := make(chan *group, 2)
	queued <- &group{merged: *deleting("a"), due: due, dropped: true}
	queued <- &group{merged: *deleting("b"), due: due.Add(time.Millisecond)}
	empty := &group{}
	require.Nil(t, empty.absorbDue(queued))
	require.Equal(t, 2, empty.merged.items())
	require.True(t, empty.dropped)
	require.Equal(t, due, empty.due)
}

func deleting(key string) *batch {
	return &batch{work: effect.Work{Effects: []effect.Effect{{Key: key}}}, bytes: len(key), seen: position{time: time.Now().UnixMilli()}}
}
