package redisqueue

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/retry"
)

const (
	// The states of an entry in the index of ages.
	stateRetrying, stateDead = "r", "d"
	// idLength is that of an Entry's ID, and sinceDigits that of a label's time.
	idLength, sinceDigits = 32, 13
	// indexPages bounds how much of the index one call of Stats rebuilds.
	indexPages = 40
)

// labelOf is what the index of ages holds of an entry: its rule, a space, and the time in milliseconds since which its key is stale.
func labelOf(e retry.Entry) string {
	const latest = 1e13 - 1
	return fmt.Sprintf("%s %0*d", url.QueryEscape(e.Rule), sinceDigits, min(max(e.StaleSince().UnixMilli(), 0), latest))
}

// parseMember reads a state, a label and an ID. What it cannot read is of no rule, and as old as can be.
func parseMember(member string) (rule string, since time.Time, dead bool) {
	head, tail, _ := strings.Cut(member, " ")
	milliseconds, err := strconv.ParseInt(tail[:min(len(tail), sinceDigits)], 10, 64)
	if head == "" || err != nil {
		return "", time.Time{}, false
	}
	rule, _ = url.QueryUnescape(head[1:])
	return rule, time.UnixMilli(milliseconds), head[:1] == stateDead
}

// Stats reads one member of the index for each rule, however long the queue is. An earlier release keeps no index, so
// entries that it lacks are added here, some thousands at a time.
func (q *queue) Stats(ctx context.Context) (retry.Stats, error) {
	if err := q.followAddress(ctx); err != nil {
		return retry.Stats{}, q.explain(err)
	}
	stats, complete, err := q.readStats(ctx)
	if err == nil && !complete {
		if err = q.rebuildIndex(ctx); err == nil {
			stats, _, err = q.readStats(ctx)
		}
	}
	return stats, q.explain(err)
}

func (q *queue) readStats(ctx context.Context) (stats retry.Stats, complete bool, err error) {
	rows, err := q.run(ctx, q.client(), statsScript).Slice()
	if err != nil {
		return stats, false, err
	}
	stats.Retrying, stats.DeadLettered = rows[0].(int64), rows[1].(int64)
	unindexed, inboxAge := rows[2].(int64), rows[3].(int64)
	if unindexed > 0 {
		stats.Note(q.rules, "", retry.UnknownAge, false)
	}
	if inboxAge >= 0 {
		stats.Note(q.rules, "", time.Duration(inboxAge)*time.Millisecond, false)
	}
	for _, member := range texts(rows[4]) {
		rule, since, dead := parseMember(member)
		stats.Note(q.rules, rule, time.Since(since), dead)
	}
	return stats, unindexed == 0, nil
}

// indexScan is how far the rebuilding of the index has come.
type indexScan struct {
	part   int
	cursor string
}

// rebuildIndex reads the parts of the queue in the order in which an entry passes them without being indexed on the way.
func (q *queue) rebuildIndex(ctx context.Context) error {
	q.indexing.Lock()
	defer q.indexing.Unlock()
	parts := []func(ctx context.Context, cursor string) (args []any, next string, err error){q.scanDead, q.scanWaiting, q.scanReady}
	for range indexPages {
		args, next, err := parts[q.scan.part](ctx, q.scan.cursor)
		if err == nil && len(args) > 0 {
			err = q.run(ctx, q.client(), indexScript, args...).Err()
		}
		if err != nil {
			return err
		}
		if q.scan.cursor = next; next == "" {
			if q.scan.part = (q.scan.part + 1) % len(parts); q.scan.part == 0 {
				break
			}
		}
	}
	return nil
}

func (q *queue) scanDead(ctx context.Context, cursor string) (args []any, next string, err error) {
	page, next, err := scanPage(ctx, q.client().HScan, q.dead, cursor)
	for pair := range slices.Chunk(page, 2) {
		if pair[0] != anchor {
			args = append(args, stateDead, pair[0], labelOf(retry.Decode([]byte(pair[1]))))
		}
	}
	return args, next, err
}

func (q *queue) scanWaiting(ctx context.Context, cursor string) (args []any, next string, err error) {
	page, next, err := scanPage(ctx, q.client().ZScan, q.waiting, cursor)
	for pair := range slices.Chunk(page, 2) {
		if member := pair[0]; len(member) > idLength {
			args = append(args, stateRetrying, member[:idLength], labelOf(retry.Decode([]byte(member[idLength:]))))
		}
	}
	return args, next, err
}

func (q *queue) scanReady(ctx context.Context, cursor string) (args []any, next string, err error) {
	start := "-"
	if cursor != "" {
		start = "(" + cursor
	}
	page, err := q.client().XRangeN(ctx, q.ready, start, "+", retry.BatchSize).Result()
	for _, message := range page {
		if record, ok := message.Values["entry"].(string); ok {
			args = append(args, stateRetrying, fmt.Sprint(message.Values["id"]), labelOf(retry.Decode([]byte(record))))
		}
	}
	if len(page) == retry.BatchSize {
		next = page[len(page)-1].ID
	}
	return args, next, err
}

// scanPage is HSCAN or ZSCAN, with a cursor that is empty at the start and at the end.
func scanPage(ctx context.Context, scan func(context.Context, string, uint64, string, int64) *redis.ScanCmd, key, cursor string) ([]string, string, error) {
	from, _ := strconv.ParseUint(cursor, 10, 64)
	page, next, err := scan(ctx, key, from, "", retry.BatchSize).Result()
	if next == 0 {
		return page, "", err
	}
	return page, strconv.FormatUint(next, 10), err
}
