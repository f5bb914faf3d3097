package progress

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/stream"
	"github.com/unstale/unstale/internal/wait"
)

const (
	repairInterval = 250 * time.Millisecond
	repairRetry    = time.Second
	// After a replay that has failed, the source and the cache are left alone for as long as it took, up to this.
	maxRepairRest = 30 * time.Second
	// maxRepairs bounds those that run at once. Each has a stream from the source.
	maxRepairs = 4
)

// attempt is one try at a repair. The last one is kept for each master that is still in debt, so that a repair which keeps
// failing does not sweep each time.
type attempt struct {
	repair *cache.Repair
	// states are those of the checkpoints that it read.
	states []checkpoint.State
	// gapsKnown says that the sweeper has been told of the gaps before the replay. It has been told of all that a replay calls for
	// up to sweepsKnown, unless that is nil.
	gapsKnown   bool
	sweepsKnown source.Position

	// ended is closed once err and restUntil are set. Until then, the fields belong to the attempt's goroutine.
	ended     chan struct{}
	err       error
	restUntil time.Time
	// earlierErr is the failure of the attempt before.
	earlierErr error
}

func (a *attempt) failure() error {
	if a.running() {
		return a.earlierErr
	}
	return a.err
}

func (a *attempt) running() bool { return !wait.Closed(a.ended) }

// KeepRepairing brings masters out of debt until ctx ends. A master is in debt when it may lack effects after its checkpoint. The
// log is then read again from there on a further stream, so that neither the live one nor another master's repair waits.
func (p *Progress) KeepRepairing(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	slots, last := make(chan struct{}, maxRepairs), map[*cache.Shard]*attempt{}
	busy := func(s *cache.Shard) bool {
		return last[s] != nil && (last[s].running() || time.Now().Before(last[s].restUntil))
	}
	for wait.Tick(ctx, repairInterval) {
		problems := p.forgetRepaired(last)
		if len(slots) == maxRepairs {
			p.repairProblems.Set(problems...)
			continue
		}
		// Every second delete up to here is already due, so a replay that begins now serves as both deletes.
		settled := p.positions.Settled()
		repair, err := p.config.Target.BeginRepair(ctx, busy)
		if err != nil {
			// An unreachable master is tried again without a pause: that is cheap, and it may hold stale keys when it returns.
			problems = append(problems, targetProblem(err))
		}
		p.repairProblems.Set(problems...)
		if repair == nil {
			continue
		}
		a := &attempt{repair: repair, ended: make(chan struct{})}
		var earlier []*attempt
		for _, s := range repair.Shards() {
			if last[s] != nil {
				a.earlierErr = last[s].err
			}
			earlier, last[s] = append(earlier, last[s]), a
		}
		slots <- struct{}{}
		running.Go(func() {
			began := time.Now()
			a.err = p.repair(ctx, a, earlier, settled)
			a.restUntil = time.Now().Add(repairRetry + min(time.Since(began), maxRepairRest))
			<-slots
			close(a.ended)
		})
	}
}

// forgetRepaired keeps the attempts that run or have failed, and returns why their masters are still in debt.
func (p *Progress) forgetRepaired(last map[*cache.Shard]*attempt) (problems []*problem.Problem) {
	shards := p.config.Target.Shards()
	maps.DeleteFunc(last, func(s *cache.Shard, a *attempt) bool {
		return !a.running() && (a.repair.Repaired(s) || !slices.Contains(shards, s))
	})
	for _, s := range shards {
		if a := last[s]; a != nil && a.failure() != nil {
			problems = append(problems, targetProblem(a.failure()))
		}
	}
	return problems
}

// repair is given the last attempt at each of its masters, or nil for one that has had none.
func (p *Progress) repair(ctx context.Context, a *attempt, earlier []*attempt, settled source.Bookmark) error {
	repair := a.repair
	checkpoints, damaged, err := checkpoint.Decode(p.config.Log, repair.Checkpoints)
	if err != nil {
		return err
	}
	p.takeOverJobs(a, earlier, checkpoints)
	if repair.SlotsMoved {
		checkpoints = checkpoint.Insert(checkpoints, checkpoint.Checkpoint{Bookmark: *p.positions.saved.Load()})
	}
	if !a.gapsKnown {
		p.sweepGaps(checkpoints, repair.CheckpointMissing || damaged)
		a.gapsKnown = true
	}
	from, err := p.origin(ctx, checkpoints)
	if err != nil {
		return err
	}
	if len(checkpoints) == 0 {
		p.config.Jobs.SweepAll(checkpointGone, nil)
	}
	// The replay can end here: what the live stream sends from now on reaches these masters, or puts them in debt again.
	through := *p.positions.sent.Load()
	if !from.Position.Covers(through) {
		if err := p.replay(ctx, a, from, through); err != nil {
			return err
		}
	}
	a.sweepsKnown = through
	return p.store(ctx, settled, repair.Finish)
}

// takeOverJobs adds the unfinished work of the checkpoints. Another leader may have moved one past a change, such as a TRUNCATE,
// whose sweep it did not finish. It also works out what the attempt need not repeat.
func (p *Progress) takeOverJobs(a *attempt, earlier []*attempt, checkpoints []checkpoint.Checkpoint) {
	lost := a.repair.MayHaveLostWrites
	all := func(holds func(*attempt) bool) bool {
		return !lost && !slices.ContainsFunc(earlier, func(e *attempt) bool { return e == nil || !holds(e) })
	}
	same := true
	for _, saved := range checkpoints {
		if lost {
			p.config.Jobs.RolledBack(saved.State)
		}
		read := slices.ContainsFunc(earlier, func(e *attempt) bool {
			return e != nil && slices.ContainsFunc(e.states, func(state checkpoint.State) bool { return reflect.DeepEqual(state, saved.State) })
		})
		if lost || !read && saved.State.Writer != p.name {
			p.config.Jobs.TakeOver(saved.State)
		}
		a.states, same = append(a.states, saved.State), same && read
	}
	same = same && all(func(e *attempt) bool { return e.repair.CheckpointMissing == a.repair.CheckpointMissing })
	a.gapsKnown = same && all(func(e *attempt) bool { return e.gapsKnown })
	if same && all(func(e *attempt) bool { return e.sweepsKnown != nil }) {
		for _, e := range earlier {
			if all(func(other *attempt) bool { return other.sweepsKnown.Covers(e.sweepsKnown) }) {
				a.sweepsKnown = e.sweepsKnown
			}
		}
	}
}

func (p *Progress) replay(ctx context.Context, a *attempt, from source.Bookmark, through source.Position) error {
	p.config.Replays.Inc()
	lookedUp, err := p.config.Pipeline.Replay(ctx, stream.Replay{
		From: from, Through: through, SweepsKnown: a.sweepsKnown,
		Deliver: func(work effect.Work, began int64) error {
			return p.config.Delivery.Replay(ctx, a.repair, work, p.config.ByOurClock(began))
		},
	})
	if err == nil && lookedUp {
		// A related row that moved before the lookup gets its keys from the live stream.
		return p.config.AwaitRead(ctx)
	}
	return err
}
