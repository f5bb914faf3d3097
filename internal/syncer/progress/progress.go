// Package progress keeps the checkpoint on each Redis master behind the work that is done there. It finds where a new
// leader goes on (resume.go), saves as the stream moves (progress.go), and replays what a master has missed (repair.go).
package progress

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
)

const saveInterval = 250 * time.Millisecond

// Jobs is the work beside the stream, such as sweeps, whose state is a part of the checkpoint.
type Jobs interface {
	// Restore takes over from the checkpoints of an earlier leader, oldest first. There may be none.
	Restore(checkpoints []checkpoint.Checkpoint, firstStart bool)
	// RolledBack says that a master may have lost writes, and now holds this state.
	RolledBack(checkpoint.State)
	// TakeOver adds the unfinished work in a stored state, which may be another leader's.
	TakeOver(checkpoint.State)
	// Save fills in the jobs' part of a state.
	Save(*checkpoint.State)
	// SweepAll sweeps every rule after a gap, in which any change may have gone unseen. before holds the tables' definitions from
	// before the gap, if they are known.
	SweepAll(cause string, before []*row.Table)
	// TakeRequests acts on the policy's annotations.
	TakeRequests()
}

// Config is what a Progress works with.
type Config struct {
	Log       source.Log
	Scope     source.Scope
	Target    *cache.Target
	Positions *Positions
	Jobs      Jobs
	// Policy is the policy's full name, and Fingerprint is the policy's.
	Policy      string
	Fingerprint policy.Fingerprint
	// QueueRollsBackWithKeys says that a master which loses a retried delete also gets back the entry that asked for it.
	QueueRollsBackWithKeys bool

	// IdleInterval is how often an unchanged checkpoint is written, which is how an idle syncer notices lost writes.
	IdleInterval time.Duration

	// Pipeline and Delivery make a replay, and Replays counts them.
	Pipeline stream.Pipeline
	Delivery *delivery.Delivery
	Replays  prometheus.Counter
	// AwaitRead returns once the live stream has applied all that the source had logged before the call.
	AwaitRead func(context.Context) error
	// ByOurClock converts a time by the source's clock, in Unix milliseconds, to this process's clock.
	ByOurClock func(sourceTime int64) time.Time
}

// Progress keeps the checkpoints for as long as one syncer leads. Call Resume first, and then run KeepSaving and KeepRepairing.
type Progress struct {
	config    Config
	positions *Positions
	encoder   *checkpoint.Encoder
	// name tells the checkpoints of this leader from those of others.
	name string

	hurried atomic.Bool
	// flushed and flushing belong to the caller of Save.
	flushed  source.Bookmark
	flushing *flush

	repairProblems, retentionProblems, acknowledgeProblems problem.Latest
	// caughtUp is when the checkpoint was last seen at the source's head. It belongs to the caller of CheckRetention.
	caughtUp time.Time
}

// New returns a Progress that has read nothing yet.
func New(config Config) *Progress {
	return &Progress{config: config, positions: config.Positions, encoder: checkpoint.NewEncoder(config.Log), name: rand.Text()}
}

// KeepSaving saves until ctx ends. It acts on the policy's annotations just before each save, which records them as handled.
func (p *Progress) KeepSaving(ctx context.Context) {
	var last *source.Bookmark
	var lastAt time.Time
	for wait.Tick(ctx, saveInterval) {
		settled, hurried := p.positions.settled.Load(), p.hurried.Swap(false)
		if settled != last || hurried || time.Since(lastAt) > p.config.IdleInterval-saveInterval {
			p.config.Jobs.TakeRequests()
			p.Save(ctx)
			last, lastAt = settled, time.Now()
		}
	}
}

// SaveSoon makes KeepSaving save at its next turn, which shows whether a master has lost writes.
func (p *Progress) SaveSoon() { p.hurried.Store(true) }

// Save writes the checkpoint of every master that is not in debt. One that is in debt may lack effects, and
// keeps its old checkpoint.
func (p *Progress) Save(ctx context.Context) {
	settled := p.positions.Settled()
	settled = p.behindOutbox(settled)
	// The error is dropped: a master that cannot save is unreachable or in debt, and both are reported elsewhere.
	if p.store(ctx, settled, p.config.Target.Save) == nil {
		p.positions.saved.Store(&settled)
	}
}

// behindOutbox gives the latest bookmark up to which no refused effect is still on its way to the retry queue. It does not wait
// for the queue, since saving is also how lost writes are noticed.
func (p *Progress) behindOutbox(settled source.Bookmark) source.Bookmark {
	if p.flushing != nil && wait.Closed(p.flushing.done) {
		p.flushed, p.flushing = p.flushing.through, nil
	}
	if done := p.config.Delivery.Flushed(); wait.Closed(done) {
		p.flushed, p.flushing = settled, nil
	} else if p.flushing == nil {
		p.flushing = &flush{settled, done}
	}
	return p.flushed
}

type flush struct {
	through source.Bookmark
	done    <-chan struct{}
}

// store reads the retry queue's mark before the jobs' state. When the queue loses entries, a sweep is started and then the mark
// is renewed, so in this order the new mark is never stored without that sweep.
func (p *Progress) store(ctx context.Context, at source.Bookmark, save func(ctx context.Context, progress, catalog []byte) error) error {
	mark, open := p.config.Delivery.Queue().State()
	state := checkpoint.State{
		Fingerprint: p.config.Fingerprint, Policy: p.config.Policy, Writer: p.name,
		QueueMark: mark, RetriesOpen: open && !p.config.QueueRollsBackWithKeys,
	}
	// Empty before, or a loss may have started a sweep that the state lacks; and after, or the state may count on a later push.
	empty := p.config.Delivery.Queue().Empty()
	p.config.Jobs.Save(&state)
	state.QueueEmpty = empty && p.config.Delivery.Queue().Empty()
	progress, catalog, err := p.encoder.Encode(at, state)
	if err != nil {
		return err
	}
	return save(ctx, progress, catalog)
}

// CheckRetention asks the source whether the checkpoint is about to fall out of its log, given the head of that log.
func (p *Progress) CheckRetention(ctx context.Context, head source.Position) {
	saved := p.positions.Saved()
	if saved.Covers(head) {
		p.caughtUp = time.Now()
	}
	// After an idle spell the checkpoint's last transaction is old, though the unread log is not. So take the
	// lesser of the two ages.
	age := time.Since(p.caughtUp)
	if saved.CommitTime() != 0 || p.caughtUp.IsZero() {
		age = min(age, time.Since(p.config.ByOurClock(saved.CommitTime())))
	}
	p.retentionProblems.Set(p.config.Log.RetentionProblem(ctx, age))
}

// Problems returns what keeps a master from being repaired, and what puts the source's log at risk.
func (p *Progress) Problems() (repair, retention []*problem.Problem) {
	return p.repairProblems.Get(), slices.Concat(p.retentionProblems.Get(), p.acknowledgeProblems.Get())
}

func targetProblem(err error) *problem.Problem {
	return problem.From(err, v1alpha1.ReasonTargetUnreachable)
}
