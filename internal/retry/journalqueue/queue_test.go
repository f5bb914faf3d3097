package journalqueue

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

// expiring is a topic whose messages go when the test says. A RocketMQ broker drops only whole files, and only after hours.
type expiring struct {
	mu       sync.Mutex
	messages []broker.Message
	first    int
}

func (*expiring) Dense() bool                                       { return true }
func (e *expiring) NewReader() broker.Reader                        { return e }
func (*expiring) Acknowledge(context.Context, broker.Cursors) error { return nil }
func (*expiring) Reach(context.Context) error                       { return nil }
func (*expiring) Close()                                            {}

func (e *expiring) Ends(context.Context) (broker.Ends, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return broker.Ends{"p": {Last: broker.Offset{Index: int64(len(e.messages) - 1)}, Empty: e.first == len(e.messages)}}, nil
}

func (e *expiring) Append(_ context.Context, body []byte) (string, broker.Offset, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	at := broker.Offset{Index: int64(len(e.messages))}
	e.messages = append(e.messages, broker.Message{Offset: at, Body: body, Time: time.Now()})
	return "p", at, nil
}

func (e *expiring) Read(ctx context.Context, _ string, from broker.Offset, each func([]broker.Message) error) (err error) {
	for next := int(from.Index); err == nil && wait.Sleep(ctx, time.Millisecond); {
		e.mu.Lock()
		messages := slices.Clone(e.messages[max(next, e.first):])
		next = len(e.messages)
		e.mu.Unlock()
		if len(messages) > 0 {
			err = each(messages)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func TestEntriesThatExpireUnderARunningSyncerAreALoss(t *testing.T) {
	topic := new(expiring)
	q := &queue{journal: openJournal(topic), inbox: &inbox{topic: new(expiring)}}
	defer q.Close()
	q.spec.Queue.MaxEntries = 100
	mark := ""
	intact := func() (intact bool) {
		var err error
		mark, intact, err = q.Intact(t.Context(), mark)
		require.NoError(t, err)
		return intact
	}
	require.True(t, intact())
	require.NoError(t, q.Push(t.Context(), []retry.Entry{retry.FromApplication([]string{"v", "1", "key", "user:1"})}))
	require.True(t, intact())

	topic.mu.Lock()
	topic.first = len(topic.messages)
	topic.mu.Unlock()
	require.False(t, intact())
	require.True(t, intact())
	stats, err := q.Stats(t.Context())
	require.NoError(t, err)
	require.True(t, stats.Empty())
}
