package stream

import (
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// Watermark is the time, by our own clock, before which every committed change has had the live stream's first pass. It moves when
// the stream has applied a head of the log, to the moment before that head was asked for. So Lag dates a change as late as it
// can have been, and the Watermark as early. It is safe for concurrent use.
type Watermark struct {
	rules *rules.Set
	lag   *Lag
	// bound is spec.maxStaleness.
	bound time.Duration
	// published is that trait of the source.
	published bool

	mu sync.Mutex
	// mark is zero until a head has been applied.
	mark time.Time
	// asked is when the latest applied head was asked for. It is later than mark if the source is itself a replica.
	asked time.Time
	// passed is a time before which the stream has applied all that a query could see.
	passed time.Time
	// heads are those not yet applied, oldest first.
	heads    []head
	upstream source.Upstream
	failure  *problem.Problem
	// position is what has been applied, or nil before the first batch.
	position source.Position
	// pending holds the tables that the source cannot vouch for.
	pending map[row.TableName]effect.Outstanding
}

// head covers every change that was committed before complete.
type head struct {
	position        source.Position
	asked, complete time.Time
}

// NewWatermark returns a Watermark that a Sampler and a Stream must move.
func NewWatermark(set *rules.Set, lag *Lag, bound time.Duration) *Watermark {
	return &Watermark{rules: set, lag: lag, bound: bound, published: lag.log.Traits().Published}
}

// ProofLife is how long an answer of a server counts as proof that nothing has happened there since.
func ProofLife(bound time.Duration) time.Duration { return min(sampleLife, bound) }

// SampleInterval is how often the servers must be asked, so that no proof runs out.
func SampleInterval(bound time.Duration) time.Duration { return min(sampleInterval, bound/2) }

func (w *Watermark) sampled(position source.Position, asked time.Time, upstream source.Upstream) {
	next := head{position: position, asked: asked}
	if !upstream.Unknown {
		next.complete = asked.Add(-upstream.Delay)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.upstream, w.failure = upstream, nil
	if n := len(w.heads); n > 0 && w.heads[n-1].position.Covers(position) {
		w.heads = w.heads[:n-1]
	}
	w.heads = append(thinned(w.heads), next)
	w.advance()
}

func (w *Watermark) failed(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = problem.From(err, v1alpha1.ReasonSourceUnreachable)
}

func (w *Watermark) applied(b *batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.pending
	if w.pending = nil; len(b.pending) > 0 {
		w.pending = make(map[row.TableName]effect.Outstanding, len(b.pending))
	}
	for _, table := range b.pending {
		since := w.mark
		if known, ok := before[table.Table]; ok {
			since = known.Since
		}
		w.pending[table.Table] = effect.Outstanding{Since: since, Reason: v1alpha1.ReasonDefinitionPending, Cause: table.Cause}
	}
	w.position = b.done.Position
	w.advance()
}

func (w *Watermark) advance() {
	for len(w.heads) > 0 && w.position != nil && w.position.Covers(w.heads[0].position) {
		if w.heads[0].complete.After(w.mark) {
			w.mark = w.heads[0].complete
		}
		// Without a word from the publisher freshness is unknown anyway, and nothing should wait for one.
		if w.passed = w.heads[0].asked; w.published && !w.heads[0].complete.IsZero() {
			w.passed = w.heads[0].complete
		}
		w.asked, w.heads = w.heads[0].asked, w.heads[1:]
	}
}

// Time is the watermark itself.
func (w *Watermark) Time() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.mark
}

// Passed reports whether the stream has applied all that a query could see at the given time.
func (w *Watermark) Passed(t time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.passed.After(t)
}

// Quiet says that the publisher has sent nothing for a while, so that an empty log is no sign of an idle database.
func (w *Watermark) Quiet() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.upstream.Quiet
}

// behindPublisher is the cause of a delay that is known from the times in a publisher's messages.
const behindPublisher = "the latest change that has come from the broker is old: the publisher is behind, or the syncer if status.lag is high"

// Outstanding gives the watermark with its cause, and then the rules whose tables the source cannot vouch for.
// idle says that nothing is known to have been committed since the watermark, which is then recent.
func (w *Watermark) Outstanding() (all effect.Outstanding, idle bool, tables []effect.Outstanding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for table, pending := range w.pending {
		for _, rule := range w.rules.Affected(table, nil) {
			pending.Rule = int(rule.Index)
			tables = append(tables, pending)
		}
	}
	all = effect.Outstanding{Rule: effect.EveryRule, Since: w.mark, Reason: v1alpha1.ReasonBehind, Cause: "changes wait in the binlog; see status.lag"}
	if w.upstream.Delay > time.Since(w.asked) || w.upstream.Delay > 0 && len(w.heads) == 0 {
		all.Reason, all.Cause = v1alpha1.ReasonSourceBehind, "the source is a replica, and is behind its primary; run SHOW REPLICA STATUS on it"
	}
	if w.published {
		all.Reason, all.Cause = v1alpha1.ReasonSourceBehind, behindPublisher
	}
	return all, len(w.heads) == 0 && w.upstream.Delay == 0 && !w.mark.IsZero(), tables
}

// Unknown says why the age of the oldest change cannot be told from the watermark, or is nil.
func (w *Watermark) Unknown() *effect.Outstanding {
	oldest := w.lag.Oldest()
	w.mu.Lock()
	defer w.mu.Unlock()
	unknown := &effect.Outstanding{Rule: effect.EveryRule}
	switch {
	case w.upstream.Unknown:
		unknown.Reason, unknown.Cause = v1alpha1.ReasonReplicationUnknown, "the source is a replica whose delay is unknown"
		if why := w.upstream.Problem; why != nil {
			unknown.Reason, unknown.Cause = why.Reason, why.Error()
		}
	case w.mark.IsZero():
		unknown.Reason, unknown.Cause = v1alpha1.ReasonBehind, "the syncer has yet to catch up with the binlog; see status.lag"
		// Only the source's clock dates these changes, and a session can set that. It may show staleness, but never freshness.
		if time.Since(oldest) > w.bound {
			unknown.Since = oldest
		}
	case len(w.heads) == 0 && time.Since(w.asked) > ProofLife(w.bound):
		unknown.Reason, unknown.Cause = v1alpha1.ReasonSourceUnreachable, "the source does not say where its log ends"
		if w.failure != nil {
			unknown.Reason, unknown.Cause = w.failure.Reason, unknown.Cause+": "+w.failure.Error()
		}
	default:
		return nil
	}
	return unknown
}

// Problems returns why the source's head or its delay cannot be read. Some may be nil.
func (w *Watermark) Problems() []*problem.Problem {
	w.mu.Lock()
	defer w.mu.Unlock()
	var problems []*problem.Problem
	if !w.upstream.Quiet {
		problems = append(problems, w.upstream.Problem)
	}
	if time.Since(w.asked) > sampleLife {
		problems = append(problems, w.failure)
	}
	// A publisher's delay cannot be told from the syncer's own, which has its condition.
	if w.upstream.Delay > max(w.bound, sampleLife) && !w.published {
		problems = append(problems, problem.Passing(v1alpha1.ReasonSourceBehind,
			"the source is a replica that is over %s behind its primary; run SHOW REPLICA STATUS on it, or give the primary's address", w.bound))
	}
	return problems
}
