package journalqueue

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/internal/retry"
)

// idleLook is how often a worker with nothing due looks whether the journal needs upkeep.
const idleLook = time.Second

// Consume takes no lock. While two workers run, both may try an entry, which does no harm.
func (q *queue) Consume(ctx context.Context, try func([]retry.Entry) []retry.Verdict) error {
	if err := q.journal.current(ctx, func(*state) {}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return q.takeIn(ctx) })
	group.Go(func() error { return q.keepAcknowledging(ctx) })
	group.Go(func() error { return (&consumer{queue: q, try: try}).run(ctx) })
	return group.Wait()
}

// consumer is one run of Consume.
type consumer struct {
	*queue
	try func([]retry.Entry) []retry.Verdict
	// postponed has, by token, when to try an item again whose attempt changed nothing. An outage then writes nothing.
	postponed map[string]time.Time
}

func (c *consumer) run(ctx context.Context) error {
	for {
		var due []string
		next := time.Now().Add(idleLook)
		changed := c.journal.peek(func(s *state) { due, next = c.schedule(s, next) })
		for ids := range slices.Chunk(due, retry.BatchSize) {
			if err := c.attempt(ctx, ids); err != nil {
				return err
			}
		}
		// In this goroutine, so that no item is replaced while it is being tried.
		if err := c.compact(ctx); err != nil {
			return err
		}
		if len(due) > 0 {
			next = time.Now()
		}
		select {
		case <-changed:
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// schedule gives the IDs that are due, and when the next is if that is before the given time.
func (c *consumer) schedule(s *state, next time.Time) (due []string, _ time.Time) {
	now, postponed := time.Now(), map[string]time.Time{}
	for id, g := range s.groups {
		if g.dead() {
			continue
		}
		at := g.due()
		if later, ok := c.postponed[g[0].Token]; ok {
			at, postponed[g[0].Token] = later, later
		}
		if !at.After(now) {
			due = append(due, id)
		} else if at.Before(next) {
			next = at
		}
	}
	c.postponed = postponed
	return due, next
}

func (c *consumer) attempt(ctx context.Context, ids []string) error {
	groups, entries, err := c.journal.entries(ctx, ids, func(g group) bool { return !g.dead() && !g.due().After(time.Now()) })
	if err != nil || len(entries) == 0 {
		return err
	}
	attempts := make([]int32, len(entries))
	for i, e := range entries {
		attempts[i] = e.Attempts
	}
	verdicts := c.try(entries)
	room := 0
	c.journal.peek(func(s *state) { room = int(c.spec.DeadLetters.MaxEntries) - s.dead })
	var changes []change
	for i, v := range verdicts {
		switch g, due := groups[i], time.Now().Add(v.Delay); {
		case v.Fate == retry.Done:
			changes = append(changes, change{remove: g})
		case v.Fate == retry.Bury && room > 0:
			room--
			changes = append(changes, change{g, newItem(v.Entry, time.Time{}, true)})
		case v.Entry.Attempts == attempts[i] && v.Entry.Rule == g[0].rule:
			c.postponed[g[0].Token] = due
		default:
			changes = append(changes, change{g, newItem(v.Entry, due, false)})
		}
	}
	if len(changes) == 0 {
		return ctx.Err()
	}
	return c.journal.write(ctx, changes, nil)
}
