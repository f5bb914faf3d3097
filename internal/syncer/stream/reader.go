package stream

import (
	"sync/atomic"

	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// reader is the source.Watcher that turns changes into batches. It runs in the goroutine that reads the source's log, so
// while emit blocks, nothing more is read.
type reader struct {
	rules      *rules.Set
	filters    existence.Filters
	cascades   *Cascades
	unreadable *atomic.Int64
	emit       func(*batch) error
	cursor     source.Cursor

	work         effect.List
	transactions int
	// causes holds why each rule must be swept. Every row may give a cause, and only the last is kept.
	causes map[*rules.Rule]*sweepRequest
	// schema is the one at the start of the batch, before any DDL in it.
	schema source.Schema
	// among holds the definitions for the next Bind, and planned is the schema at the last Commit.
	among   []*row.Table
	planned source.Schema
	began   int64
	// dirty is set when there is a batch to emit, even one that holds only a new position.
	dirty bool
}

func (r *reader) Databases() []string              { return r.rules.Databases() }
func (r *reader) Watches(table row.TableName) bool { return r.rules.Watches(table) }
func (r *reader) Coverage() string                 { return r.rules.Coverage() }
func (r *reader) Begin(cursor source.Cursor)       { r.cursor = cursor }

var _ source.Joiner = (*reader)(nil)

func (r *reader) Joins(table row.TableName) bool { return r.rules.Joins(table) }
func (r *reader) Among(tables []*row.Table)      { r.among = tables }

func (r *reader) Bind(table *row.Table) ([]row.Need, func(before, after row.Row) error) {
	binding, sweep := r.rules.Bind(table, r.among...), r.sweep
	return binding.Needs(), func(before, after row.Row) error {
		r.touch()
		binding.Map(before, after, &r.work, sweep)
		return r.flushIfFull()
	}
}

func (r *reader) flushIfFull() error {
	if !r.work.Reaches(maxBatchItems, maxBatchBytes) {
		return nil
	}
	return r.flush()
}

func (r *reader) Unknown(change source.UnknownRows) error {
	if r.touch(); change.Unreadable && r.unreadable != nil {
		r.unreadable.Add(1)
	}
	for _, rule := range r.rules.Affected(change.Table, change.Columns) {
		if change.OnlineSwap && rule.Sweep.SkipOnlineSchemaChange || rule.Spared(r.planned.Tables(), change.Table, change.Columns, change.Known) {
			continue
		}
		r.request(rule, change.Cause, scopeOf(change), r.filters.MayGainKeys(rule, change, r.schema.Tables()))
		if change.Cascade {
			r.inPlaceOfLookBack(rule)
		}
	}
	return nil
}

// scopeOf narrows only the sweeps of cascades, which ordinary writes cause.
func scopeOf(change source.UnknownRows) rules.Scope {
	if !change.Cascade {
		return nil
	}
	return rules.Scope{{Table: change.Table, OnlyDeletes: change.OnlyDeletes, Known: change.Known}}
}

func (r *reader) sweep(rule *rules.Rule, cause string) { r.request(rule, cause, nil, true) }

func (r *reader) request(rule *rules.Rule, cause string, scope rules.Scope, addsKeys bool) {
	if earlier := r.causes[rule]; earlier != nil {
		earlier.cause, earlier.scope, earlier.addsKeys = cause, earlier.scope.With(scope), earlier.addsKeys || addsKeys
		return
	}
	r.causes[rule] = &sweepRequest{rule: rule, cause: cause, scope: scope, before: r.schema, addsKeys: addsKeys}
}

func (r *reader) Commit() error {
	r.touch()
	if now := r.cursor.Schema(); now != r.planned {
		for _, rule := range r.rules.Replanned(r.planned.Tables(), now.Tables()) {
			r.sweep(rule, "the definition of a table has changed what the query reads")
		}
		r.planned = now
	}
	if r.transactions++; r.transactions < maxBatchTransactions {
		return nil
	}
	return r.flush()
}

func (r *reader) Idle() error { return r.flush() }

func (r *reader) touch() {
	if r.dirty = true; r.began == 0 {
		r.began = r.cursor.CommitTime()
	}
}

func (r *reader) flush() error {
	if !r.dirty {
		return nil
	}
	b := &batch{
		bytes: r.work.Size(), seen: r.cursor.Seen(), schema: r.cursor.Schema(), done: r.cursor.Done(),
		began: r.began, parts: 1, pending: r.cursor.Pending(),
	}
	if b.done.Schema != r.schema {
		for _, rule := range r.rules.Widened(r.schema.Tables(), b.done.Schema.Tables()) {
			r.sweep(rule, "a column was added to a table whose whole rows are stored")
		}
	}
	b.work = r.work.Take()
	for _, e := range r.filters.Additions(b.work) {
		b.work.Effects, b.bytes = append(b.work.Effects, e), b.bytes+len(e.Arg)
	}
	for _, request := range r.causes {
		b.sweeps = append(b.sweeps, *request)
	}
	clear(r.causes)
	r.schema, r.transactions, r.began, r.dirty = b.done.Schema, 0, 0, false
	return r.emit(b)
}
