package follower

import (
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// cursor is the source.Cursor of a stream.
type cursor struct {
	stream *binlog.Cursor
	// catalog holds at the end of the last whole transaction.
	catalog *schema.Catalog
	// trailing, unless nil, is where Done stays while the stream goes on.
	trailing *savepoint
	pending  []source.Pending
	// outdated says that trailing and pending must be worked out again.
	outdated bool
	// savepoints counts those that were taken.
	savepoints uint64
}

// savepoint is the bookmark before a change whose handling waits for an answer. A restart from there meets the change again.
type savepoint struct {
	source.Bookmark
	number uint64
	taken  time.Time
}

func (c *cursor) Done() source.Bookmark {
	if c.trailing != nil {
		return c.trailing.Bookmark
	}
	return source.Bookmark{Position: c.stream.Done(), Schema: c.catalog}
}

func (c *cursor) Seen() source.Position { return c.stream.Seen() }

func (c *cursor) Schema() source.Schema { return c.catalog }

func (c *cursor) CommitTime() int64 { return c.stream.Time() }

func (c *cursor) Pending() []source.Pending { return c.pending }

func (c *cursor) savepoint() *savepoint {
	c.savepoints++
	c.outdated = true
	return &savepoint{source.Bookmark{Position: c.stream.Done(), Schema: c.catalog}, c.savepoints, time.Now()}
}

// older takes nil for no savepoint.
func older(a, b *savepoint) *savepoint {
	if a == nil || b != nil && b.number < a.number {
		return b
	}
	return a
}

// updateCursor says whether the cursor has changed.
func (f *follower) updateCursor() bool {
	c := &f.cursor
	if !c.outdated {
		return false
	}
	trailing, pending := older(older(f.checks.oldest(), f.held.oldest()), older(f.inquiries.oldest(), f.questions.oldest())), f.listPending()
	changed := trailing != c.trailing || !slices.Equal(pending, c.pending)
	c.trailing, c.pending, c.outdated = trailing, pending, false
	return changed
}

func (f *follower) listPending() []source.Pending {
	causes := map[row.TableName]string{}
	for _, name := range f.awaitingFirstSnapshot() {
		causes[name] = "the first snapshot in which to look back at " + name.String() + " is about to be taken"
	}
	for _, name := range f.exposedToInquiries() {
		causes[name] = "a write was logged as a statement, and unstale is asking the source what else it can reach"
	}
	for name, d := range f.doubts {
		if t := f.catalog.Table(name); t != nil && t.Unsure {
			for _, child := range cascade(f.catalog, name, true, []string{statement.AnyColumn}) {
				causes[child.Table] = d.describe(name)
			}
		}
	}
	for name, d := range f.doubts {
		if f.scope.Watches(name) {
			causes[name] = d.describe(name)
		}
	}
	var pending []source.Pending
	for name, cause := range causes {
		pending = append(pending, source.Pending{Table: name, Cause: cause})
	}
	slices.SortFunc(pending, func(a, b source.Pending) int { return schema.CompareNames(a.Table, b.Table) })
	return pending
}
