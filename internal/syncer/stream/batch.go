package stream

import (
	"cmp"
	"time"

	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// A batch is closed by whichever comes first: one of these limits, or the end of what the source has sent so far.
const (
	maxBatchItems        = 4000
	maxBatchBytes        = 256 << 10
	maxBatchTransactions = 8000
)

// itemBytes is the size of an effect or a request without its key, with room for the slack of a growing slice.
const itemBytes = 56

// batch is a stretch of the source's log. It may begin and end inside a transaction.
type batch struct {
	work effect.Work
	// bytes is the length of the keys and arguments in work.
	bytes int
	// sweeps start only once the batch's changes are visible. A key that is swept before then could be cached
	// again from the old row.
	sweeps []sweepRequest
	// seen is the position that includes the last change's transaction, even if that has not ended yet.
	seen source.Position
	// schema holds at seen. That of done may lack a table or a column that a lookup needs.
	schema source.Schema
	// done is the end of the last whole transaction.
	done source.Bookmark
	// began is the source's time of the first transaction, in milliseconds, or 0.
	began int64
	// parts is the number of batches, as they were read, that were merged into this one.
	parts int
	// pending holds the tables that the source cannot vouch for at done.
	pending []source.Pending

	// number counts the batches of the live stream, and age dates this one. Both are set by the first pass.
	number uint64
	age    age
	// diverted is when the last of the batch came to a lane.
	diverted time.Time
}

// sweepRequest says that any key of a rule, within a scope, may be stale.
type sweepRequest struct {
	rule  *rules.Rule
	cause string
	scope rules.Scope
	// before holds the tables' definitions from before the cause, from which the cached keys were built.
	before source.Schema
	// addsKeys says that rows may now give keys which they did not give before.
	addsKeys bool
	// forLookBack is set in a replay. It covers the latest of the causes that the live stream may have looked back for.
	forLookBack source.Position
}

func (b *batch) items() int { return b.work.Len() + len(b.sweeps) }

func (b *batch) hasRoom() bool { return b.items() < maxBatchItems && b.bytes < maxBatchBytes }

func (b *batch) weight() int64 { return int64(b.bytes + itemBytes*b.work.Len()) }

func (b *batch) merge(next *batch) {
	b.work.Append(next.work)
	b.sweeps = append(b.sweeps, next.sweeps...)
	b.seen, b.schema, b.done, b.pending, b.number = next.seen, next.schema, next.done, next.pending, next.number
	b.diverted = next.diverted
	b.began = cmp.Or(b.began, next.began)
	b.bytes += next.bytes
	b.parts += next.parts
}
