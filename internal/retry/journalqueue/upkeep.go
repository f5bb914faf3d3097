package journalqueue

import (
	"context"
	"maps"
	"time"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// slackBytes is how much more than four times its items' size a new reader may have to read.
	slackBytes = 1 << 20
	// renewAfter is the age at which an item is written again, before the broker's retention can reach it.
	renewAfter          = 30 * time.Minute
	acknowledgeInterval = 5 * time.Second
)

// compact moves the journal's Start, by writing its oldest items again.
func (q *queue) compact(ctx context.Context) error {
	var changes []change
	wanted := false
	q.journal.peek(func(s *state) {
		long := s.spanBytes() > 4*s.itemBytes+slackBytes
		// The syncer learns from the next record that this process has found a loss.
		wanted = long || s.epoch != "" && s.epoch == q.journal.void
		size := 0
		for _, old := range s.segments {
			if size >= 4*maxRecordBytes || !long && time.Since(old.written) < renewAfter {
				break
			}
			for _, token := range old.tokens {
				if i := s.items[token]; i != nil {
					changes, size, wanted = append(changes, change{group{i}, i.renewed()}), size+len(i.Entry), true
				}
			}
		}
	})
	if !wanted {
		return nil
	}
	if err := q.journal.write(ctx, changes, nil); err != nil || len(changes) == 0 {
		return err
	}
	return q.journal.write(ctx, nil, nil) // only this one's Start is past the items that were replaced
}

// keepAcknowledging trails the journal by one interval, so that a reader who has just found the Start can still begin there.
func (q *queue) keepAcknowledging(ctx context.Context) error {
	var next, done header
	for wait.Sleep(ctx, acknowledgeInterval) {
		for _, step := range []struct {
			topic      broker.Topic
			next, done broker.Cursors
		}{{q.journal.topic, next.Start, done.Start}, {q.inbox.topic, next.Inbox, done.Inbox}} {
			if !maps.Equal(step.next, step.done) {
				if err := step.topic.Acknowledge(ctx, step.next); err != nil {
					return err
				}
			}
		}
		done = next
		q.journal.peek(func(s *state) { next = header{Start: s.started, Inbox: s.inbox} })
	}
	return ctx.Err()
}
