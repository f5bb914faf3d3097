package redisqueue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
)

const (
	// abandonedAfter is how long a worker may hold a message before another takes it over. Overlap is harmless.
	abandonedAfter = 8 * time.Second
	// longestWait bounds a blocking read, after which an idle worker looks for what a dead one left.
	longestWait = 2 * time.Second
	// anchor is a placeholder field that keeps the dead letters' hash from being empty. It is no dead letter.
	anchor = "anchor"
)

// receipt says where an entry came from.
type receipt struct{ stream, message, id string }

// taken is a batch of entries, or else how to wait for one.
type taken struct {
	entries  []retry.Entry
	receipts []receipt

	nextDue    time.Duration
	streamEnds []string
}

func (q *queue) Consume(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	// Only closing its client interrupts a blocking read.
	waiter, err := q.connector.Client()
	if err != nil {
		return err
	}
	defer waiter.Close()
	defer context.AfterFunc(ctx, func() { waiter.Close() })()

	for client := q.client(); client == q.client(); {
		conn, release := q.hold()
		batch, err := q.take(ctx, conn)
		switch {
		case err != nil:
		case len(batch.entries) == 0:
			err = q.await(ctx, waiter, batch)
		default:
			err = q.settle(context.WithoutCancel(ctx), conn, batch.receipts, try(batch.entries))
		}
		release()
		if err != nil {
			return q.explain(err)
		}
	}
	return q.explain(errMoved)
}

// hold pins one connection from the reading of entries until their verdicts are stored. A restart of Redis in between may undo
// the deletes, but it also breaks the connection, so the entries stay queued. That does not hold under Sentinel or in a Cluster,
// where the syncer sweeps after a failover instead.
func (q *queue) hold() (conn redis.Cmdable, release func()) {
	if q.connector.Spec.Mode != v1alpha1.RedisStandalone {
		return q.client(), func() {}
	}
	held := q.client().(*redis.Client).Conn()
	return held, func() { _ = held.Close() }
}

func (q *queue) take(ctx context.Context, conn redis.Cmdable) (taken, error) {
	rows, err := q.run(ctx, conn, takeScript, retry.BatchSize/2, abandonedAfter.Milliseconds(), longestWait.Milliseconds()).Slice()
	if err != nil {
		return taken{}, err
	}
	head := texts(rows[0])
	milliseconds, err := strconv.Atoi(head[0])
	batch := taken{nextDue: time.Duration(max(milliseconds, 1)) * time.Millisecond, streamEnds: head[1:]}
	for _, row := range rows[1:] {
		row := texts(row)
		id, entry := q.read(row[0], row[2], row[3:])
		batch.entries = append(batch.entries, entry)
		batch.receipts = append(batch.receipts, receipt{stream: row[0], message: row[1], id: id})
	}
	return batch, err
}

// read decodes a message. One that the queue's scripts did not write is taken for an application's.
func (q *queue) read(stream, age string, fields []string) (id string, e retry.Entry) {
	if stream == q.ready && len(fields) == 4 && fields[0] == "id" && fields[2] == "entry" {
		return fields[1], retry.Decode([]byte(fields[3]))
	}
	e = retry.FromApplication(fields)
	milliseconds, _ := strconv.Atoi(age) // the script wrote it
	e.Waited = time.Duration(milliseconds) * time.Millisecond
	return e.ID(), e
}

func texts(row any) []string {
	var all []string
	for _, value := range row.([]any) {
		all = append(all, fmt.Sprint(value))
	}
	return all
}

func (q *queue) await(ctx context.Context, waiter redis.UniversalClient, idle taken) error {
	streams := append([]string{q.inbox, q.ready}, idle.streamEnds...)
	err := waiter.XRead(ctx, &redis.XReadArgs{Streams: streams, Count: 1, Block: idle.nextDue}).Err()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

func (q *queue) settle(ctx context.Context, conn redis.Cmdable, receipts []receipt, verdicts []retry.Verdict) error {
	args := []any{q.spec.DeadLetters.MaxEntries}
	for i, v := range verdicts {
		r := receipts[i]
		args = append(args, r.stream, r.message, r.id, string(v.Fate), v.Entry.Encode(), v.Delay.Milliseconds(), labelOf(v.Entry))
	}
	return q.run(ctx, conn, settleScript, args...).Err()
}

func (q *queue) Review(ctx context.Context, decide func([]retry.Entry) []retry.Decision) error {
	conn, release := q.hold()
	defer release()
	seen := map[string]bool{anchor: true} // HSCAN may repeat a field
	for cursor := uint64(0); ; {
		page, next, err := conn.HScan(ctx, q.dead, cursor, "", retry.BatchSize).Result()
		if err != nil {
			return q.explain(err)
		}
		var ids, records []string
		for i := 0; i < len(page); i += 2 {
			if id := page[i]; !seen[id] {
				seen[id] = true
				ids, records = append(ids, id), append(records, page[i+1])
			}
		}
		if err := q.review(ctx, conn, ids, records, decide); err != nil || next == 0 {
			return q.explain(err)
		}
		cursor = next
	}
}

func (q *queue) review(ctx context.Context, conn redis.Cmdable, ids, records []string, decide func([]retry.Entry) []retry.Decision) error {
	letters := make([]retry.Entry, len(records))
	for i, record := range records {
		letters[i] = retry.Decode([]byte(record))
	}
	var args []any
	for i, decision := range decide(letters) {
		if decision != retry.Keep {
			args = append(args, ids[i], string(decision), records[i], letters[i].Revived().Encode(), labelOf(letters[i]))
		}
	}
	if len(args) == 0 {
		return nil
	}
	return q.run(ctx, conn, decideScript, args...).Err()
}
