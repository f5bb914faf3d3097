package syncer

import (
	"cmp"
	"context"

	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

// A batch is closed by whichever comes first: one of these limits, or the end of what the source has sent so far.
const (
	maxBatchEffects      = 4000
	maxBatchBytes        = 256 << 10
	maxBatchTransactions = 8000
)

// batch is a stretch of the binlog. It may begin and end inside a transaction.
type batch struct {
	effects []effect.Effect
	// bytes is the length of their keys and arguments.
	bytes int
	// misses wait for the barrier like effects: a sweep must not begin before its cause can be read.
	misses []miss
	// seen includes the transaction of the last effect.
	seen conn.Position
	// done is the end of the last whole transaction.
	done follower.Bookmark
	// began is the source's time of the first transaction, in milliseconds, or 0.
	began int64
	// parts is the number of the reader's batches that were merged into this one.
	parts int
}

// miss says that any key of a rule may be stale.
type miss struct {
	rule  *rules.Rule
	cause string
	// before holds the definitions by which the keys were spelt.
	before *schema.Catalog
}

func (b *batch) merge(next *batch) {
	b.effects, b.misses = append(b.effects, next.effects...), append(b.misses, next.misses...)
	b.seen, b.done = next.seen, next.done
	b.began = cmp.Or(b.began, next.began)
	b.bytes += next.bytes
	b.parts += next.parts
}

// reader turns changes into batches. It runs in the goroutine that reads the binlog.
type reader struct {
	*rules.Set

	filters existence.Filters
	emit    func(*batch) error
	cursor  *follower.Cursor

	effects      effect.List
	transactions int
	// missed merges the causes of a batch, which can be one for each row.
	missed map[*rules.Rule]string
	// catalog held when the batch began, before any DDL in it.
	catalog *schema.Catalog
	began   int64
	// dirty is set when there is something to tell, if only a new position.
	dirty bool
}

func (t *term) read(ctx context.Context, from follower.Bookmark, emit func(*batch) error) error {
	r := &reader{Set: t.rules, filters: t.filters, emit: emit, missed: map[*rules.Rule]string{}, catalog: from.Catalog, dirty: true}
	return follower.Follow(ctx, t.server, from, r)
}

func (r *reader) Begin(cursor *follower.Cursor) { r.cursor = cursor }

func (r *reader) Bind(table *row.Table) ([]row.Need, func(before, after row.Row) error) {
	binding, miss := r.Set.Bind(table), r.miss
	return binding.Needs(), func(before, after row.Row) error {
		r.touch()
		binding.Map(before, after, &r.effects, miss)
		if r.effects.Len() < maxBatchEffects && r.effects.Size() < maxBatchBytes {
			return nil
		}
		return r.flush()
	}
}

func (r *reader) Missed(m follower.Miss) error {
	r.touch()
	for _, rule := range r.Affected(m.Table, m.Columns) {
		if !m.OnlineSwap || !rule.Sweep.SkipOnlineSchemaChange {
			r.miss(rule, m.Cause)
		}
	}
	return nil
}

func (r *reader) miss(rule *rules.Rule, cause string) { r.missed[rule] = cause }

func (r *reader) Commit() error {
	r.touch()
	if r.transactions++; r.transactions < maxBatchTransactions {
		return nil
	}
	return r.flush()
}

func (r *reader) Idle() error { return r.flush() }

func (r *reader) touch() {
	if r.dirty = true; r.began == 0 {
		r.began = r.cursor.Time()
	}
}

func (r *reader) flush() error {
	if !r.dirty {
		return nil
	}
	b := &batch{bytes: r.effects.Size(), seen: r.cursor.Seen(), done: r.cursor.Done(), began: r.began, parts: 1}
	if b.done.Catalog != r.catalog {
		for _, rule := range r.Widened(r.catalog.Tables(), b.done.Catalog.Tables()) {
			r.miss(rule, "a column was added to a table whose whole rows are stored")
		}
	}
	b.effects = r.effects.Take()
	for _, e := range r.filters.Additions(b.effects) {
		b.effects, b.bytes = append(b.effects, e), b.bytes+len(e.Arg)
	}
	for rule, cause := range r.missed {
		b.misses = append(b.misses, miss{rule, cause, r.catalog})
	}
	clear(r.missed)
	r.catalog, r.transactions, r.began, r.dirty = b.done.Catalog, 0, 0, false
	return r.emit(b)
}
