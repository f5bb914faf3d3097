package redisqueue

import (
	"context"
	"fmt"

	"github.com/unstale/unstale/internal/retry"
)

// Waiting uses no script, since each of those may write. It reads the ready entries twice, since an entry moves between them
// and the waiting set.
func (q *queue) Waiting(ctx context.Context, visit func(retry.Entry)) error {
	for _, read := range []func() error{
		func() error { return q.visitStream(ctx, q.inbox, visit) },
		func() error { return q.visitStream(ctx, q.ready, visit) },
		func() error { return q.visitWaiting(ctx, visit) },
		func() error { return q.visitStream(ctx, q.ready, visit) },
	} {
		if err := read(); err != nil {
			return q.explain(err)
		}
	}
	return nil
}

// visitStream stops at the message that was the last when it began.
func (q *queue) visitStream(ctx context.Context, stream string, visit func(retry.Entry)) error {
	last, err := q.client().XRevRangeN(ctx, stream, "+", "-", 1).Result()
	for start := "-"; err == nil && len(last) > 0; {
		messages, err := q.client().XRangeN(ctx, stream, start, last[0].ID, retry.BatchSize).Result()
		if err != nil || len(messages) == 0 {
			return err
		}
		for _, message := range messages {
			if entry, ours := message.Values["entry"].(string); ours && stream == q.ready {
				visit(retry.Decode([]byte(entry)))
				continue
			}
			var fields []string
			for name, value := range message.Values {
				fields = append(fields, name, fmt.Sprint(value))
			}
			visit(retry.FromApplication(fields))
		}
		start = "(" + messages[len(messages)-1].ID
	}
	return err
}

func (q *queue) visitWaiting(ctx context.Context, visit func(retry.Entry)) error {
	members := q.client().ZScan(ctx, q.waiting, 0, "", retry.BatchSize).Iterator()
	isScore := true
	for member := range members.Vals(ctx) {
		if isScore = !isScore; !isScore && len(member) > idLength {
			visit(retry.Decode([]byte(member[idLength:])))
		}
	}
	return members.Err()
}
