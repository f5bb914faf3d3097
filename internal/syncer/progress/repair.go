package progress

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer/delivery"
	"github.com/unstale/unstale/internal/wait"
)

const (
	repairInterval = 250 * time.Millisecond
	repairRetry    = time.Second
	// After a replay that has failed, the source and the cache are left alone for as long as it took, up to this.
	maxRepairRest = 30 * time.Second
)

// KeepRepairing brings masters out of debt until ctx ends. A master is in debt when it may lack effects after its
// checkpoint. The log is then read again from there on a second stream, so that the live one stays current.
func (p *Progress) KeepRepairing(ctx context.Context) {
	for wait.Tick(ctx, repairInterval) {
		// Every second delete up to here is already due, so a replay that begins now serves as both deletes.
		settled := p.positions.Settled()
		repair, err := p.config.Target.BeginRepair(ctx)
		switch began := time.Now(); {
		case err != nil:
			// An unreachable master is tried again without a pause: that is cheap, and it may hold stale keys when it returns.
			p.repairProblems.Set(targetProblem(err))
		case repair == nil:
			p.repairProblems.Set()
		default:
			if err := p.repair(ctx, repair, settled); err != nil {
				p.repairProblems.Set(targetProblem(err))
				wait.Sleep(ctx, repairRetry+min(time.Since(began), maxRepairRest))
			}
		}
	}
}

func (p *Progress) repair(ctx context.Context, repair *cache.Repair, settled source.Bookmark) error {
	checkpoints, damaged, err := checkpoint.Decode(p.config.Log, repair.Checkpoints)
	if err != nil {
		return err
	}
	p.takeOverJobs(checkpoints, repair.MayHaveLostWrites)
	if repair.SlotsMoved {
		checkpoints = checkpoint.Insert(checkpoints, checkpoint.Checkpoint{Bookmark: *p.positions.saved.Load()})
	}
	from, err := p.origin(ctx, checkpoints, repair.CheckpointMissing || damaged)
	if err != nil {
		return err
	}
	// The replay can end here: what the live stream sends from now on reaches these masters, or puts them in debt again.
	if through := *p.positions.sent.Load(); !from.Position.Covers(through) {
		if err := p.replay(ctx, repair, from, through); err != nil {
			return err
		}
	}
	return p.store(ctx, settled, repair.Finish)
}

// takeOverJobs adds the unfinished work of the checkpoints. Another leader may have moved one past a change, such as a TRUNCATE,
// whose sweep it did not finish. A repair that keeps failing reads the same checkpoints again, and must not sweep each time.
func (p *Progress) takeOverJobs(checkpoints []checkpoint.Checkpoint, mayHaveLostWrites bool) {
	before := p.takenOver
	p.takenOver = nil
	for _, saved := range checkpoints {
		if mayHaveLostWrites {
			p.config.Jobs.RolledBack(saved.State)
		}
		known := saved.State.Writer == p.name ||
			slices.ContainsFunc(before, func(state checkpoint.State) bool { return reflect.DeepEqual(state, saved.State) })
		if mayHaveLostWrites || !known {
			p.config.Jobs.TakeOver(saved.State)
		}
		p.takenOver = append(p.takenOver, saved.State)
	}
}

func (p *Progress) replay(ctx context.Context, repair *cache.Repair, from source.Bookmark, through source.Position) error {
	p.config.Replays.Inc()
	var stillInDebt error
	err := p.config.Pipeline.Replay(ctx, from, through, func(work effect.Work, began int64) error {
		err := p.config.Delivery.Replay(ctx, repair, work, p.config.ByOurClock(began))
		if errors.Is(err, delivery.ErrInDebt) {
			stillInDebt = err // the repair has failed, but the rest of the log is still replayed
			return nil
		}
		return err
	})
	return cmp.Or(err, stillInDebt)
}
