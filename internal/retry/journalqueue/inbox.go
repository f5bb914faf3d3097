package journalqueue

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/retry"
)

// inbox is the topic to which applications publish. A retry worker moves its messages into the journal.
type inbox struct {
	topic broker.Topic

	mu sync.Mutex
	// clearAt is a time before which every message has been taken, or zero. It moves to askedAt once all up to asked has been.
	clearAt, askedAt time.Time
	asked            broker.Cursors
}

// count adds the messages that no worker has taken yet. They count against all rules.
func (in *inbox) count(stats *retry.Stats, ends broker.Ends, asked time.Time, taken broker.Cursors) {
	waiting := broker.Cursors{}
	for partition, end := range ends {
		if at := taken.Of(partition); !end.Empty && at.Before(end.Last) {
			waiting[partition] = broker.Cursor{Offset: end.Last}
			if in.topic.Dense() {
				stats.Retrying += end.Last.Index - at.Index
			}
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(waiting) == 0 {
		in.clearAt, in.askedAt, in.asked = asked, asked, nil
		return
	}
	if taken.Covers(in.asked) {
		in.clearAt, in.askedAt, in.asked = in.askedAt, asked, waiting
	}
	stats.Uncounted = !in.topic.Dense()
	stats.Note(nil, "", time.Since(in.clearAt), false)
}

// takeIn moves messages into the journal until it fails or ctx ends.
func (q *queue) takeIn(ctx context.Context) error {
	var taken broker.Cursors
	if err := q.journal.current(ctx, func(s *state) { taken = s.inbox }); err != nil {
		return err
	}
	for {
		follower := broker.NewFollower(q.inbox.topic, taken)
		err := follower.Run(ctx, func(b broker.Batch, _ bool) error {
			if len(b.Messages) == 0 {
				return follower.Failure()
			}
			taken = with(taken, b.Partition, b.Messages[len(b.Messages)-1].Cursor())
			return q.admit(ctx, b.Messages, taken)
		})
		gap := broker.AsGap(err)
		if gap == nil {
			return err
		}
		// What the partition has lost cannot be had again. What it has left is all new, unless it went back only a little.
		ends, err := q.inbox.topic.Ends(ctx)
		if err != nil {
			return err
		}
		earliest, err := broker.Earliest(ctx, q.inbox.topic, ends)
		if err != nil {
			return err
		}
		taken = with(taken, gap.Partition, earliest.Of(gap.Partition))
		if err := q.admit(ctx, nil, taken); err != nil {
			return err
		}
	}
}

func with(cursors broker.Cursors, partition string, at broker.Cursor) broker.Cursors {
	next := broker.Cursors{}
	maps.Copy(next, cursors)
	next[partition] = at
	return next
}

// admit turns none away. While the journal is at twice its limit, they wait in the inbox.
func (q *queue) admit(ctx context.Context, messages []broker.Message, through broker.Cursors) error {
	entries := make([]retry.Entry, len(messages))
	for i, m := range messages {
		fields := []string{faileddelete.FieldKey, string(m.Body)}
		if version, ok := m.Properties[faileddelete.FieldVersion]; ok {
			fields = append([]string{faileddelete.FieldVersion, version}, fields...)
		}
		entries[i] = retry.FromApplication(fields)
		entries[i].Waited = max(0, min(time.Since(m.Time), retry.UnknownAge))
	}
	for {
		var changes []change
		room := false
		changed := q.journal.peek(func(s *state) {
			if room = s.itemBytes < 2*maxQueueBytes; room {
				changes = s.arrivals(entries)
			}
		})
		if room {
			return q.journal.write(ctx, changes, func(r *record) { r.Intake, r.Inbox = true, through })
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
