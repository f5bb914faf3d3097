package simsource

import (
	"cmp"
	"context"
	"errors"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

// cursor is the source.Cursor of one call of Follow.
type cursor struct {
	done source.Bookmark
	seen Position
}

func (c *cursor) Done() source.Bookmark { return c.done }
func (c *cursor) Seen() source.Position { return c.seen }
func (c *cursor) Schema() source.Schema { return c.done.Schema }
func (c *cursor) CommitTime() int64     { return c.seen.Time }

// Pending is always empty, since the model's definitions need no check.
func (c *cursor) Pending() []source.Pending { return nil }

// Follow tells of each transaction as soon as it is logged.
func (s *Source) Follow(ctx context.Context, from source.Bookmark, w source.Watcher) error {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > 1 && s.db.Full.Load() {
		return errFull
	}
	c := &cursor{done: from, seen: from.Position.(Position)}
	w.Begin(c)
	bound := map[string]func(before, after row.Row) error{}
	for _, table := range from.Schema.Tables() {
		_, bound[table.Name] = w.Bind(table)
	}
	for {
		var logged []transaction
		var purged bool
		err := s.await(ctx, func(d *Database) bool {
			logged, purged = d.log[c.seen.Offset:max(c.seen.Offset, d.replicated(len(d.log)))], c.seen.Offset < d.purged
			return len(logged) > 0
		}, w.Idle)
		if err == nil && purged {
			err = errors.New("the log was purged")
		}
		for i := 0; i < len(logged) && err == nil; i++ {
			err = s.tell(ctx, logged[i], c, w, bound)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := w.Idle(); err != nil {
			return err
		}
	}
}

// tell makes a round trip between the rows of a transaction, so that a batch or a connection can end inside it.
func (s *Source) tell(ctx context.Context, t transaction, c *cursor, w source.Watcher, bound map[string]func(before, after row.Row) error) error {
	c.seen.Offset, c.seen.Time = c.seen.Offset+1, bySourceClock(t.at).UnixMilli()
	if t.truncated != "" {
		t.changes = nil
		if err := w.Unknown(source.UnknownRows{Table: row.TableName{Database: Name, Name: t.truncated}, Cause: "a table was truncated"}); err != nil {
			return err
		}
	}
	for i, change := range t.changes {
		if i > 0 {
			if err := cmp.Or(w.Idle(), s.ask(ctx, func(*Database) {})); err != nil {
				return err
			}
		}
		if err := bound[change.Table](image(change.ID, change.before), image(change.ID, change.after)); err != nil {
			return err
		}
	}
	c.done.Position = c.seen
	return w.Commit()
}
