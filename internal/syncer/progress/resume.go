package progress

import (
	"context"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/source"
)

// Resume takes over from the stored checkpoints, sets the positions, and saves this leader's first checkpoint.
// ranBefore tells a lost checkpoint from a first start. begin is given the tables' definitions at the starting
// position, before the jobs' state is saved.
func (p *Progress) Resume(ctx context.Context, ranBefore bool, begin func(source.Schema)) error {
	// On connecting, every master counts as in debt (it may lack effects), so this repair reads the checkpoints
	// of all that answer.
	repair, err := p.config.Target.BeginRepair(ctx)
	if err != nil {
		return targetProblem(err)
	}
	checkpoints, damaged, err := checkpoint.Decode(p.config.Log, repair.Checkpoints)
	if err != nil {
		return err
	}
	p.config.Jobs.Restore(checkpoints)
	if len(checkpoints) > 0 {
		newest := checkpoints[len(checkpoints)-1].State
		p.config.Delivery.Queue().Restore(newest.QueueMark, newest.RetriesOpen)
	}
	p.config.Jobs.TakeRequests()

	// A first start is no gap: it must not empty a warm cache.
	firstStart := len(checkpoints) == 0 && !damaged && !ranBefore
	from, err := p.origin(ctx, checkpoints, (repair.CheckpointMissing || damaged) && !firstStart)
	if err != nil {
		return err
	}
	p.positions.sent.Store(&from.Position)
	p.positions.settled.Store(&from)
	p.positions.saved.Store(&from)
	begin(from.Schema)

	// The live stream begins at the oldest checkpoint, so it is the replay that this repair needs.
	if err := p.store(ctx, from, repair.Finish); err != nil {
		return targetProblem(err)
	}
	return nil
}

// origin returns where to read from so that nothing after the checkpoints is missed. If a checkpoint is lost, or the source's log
// no longer reaches back to it, every rule is swept.
func (p *Progress) origin(ctx context.Context, checkpoints []checkpoint.Checkpoint, lost bool) (source.Bookmark, error) {
	log, jobs := p.config.Log, p.config.Jobs
	if lost {
		jobs.SweepAll("the checkpoint is gone from Redis", nil)
	}
	if len(checkpoints) == 0 {
		return log.Start(ctx, p.config.Scope)
	}
	oldest := checkpoints[0].Bookmark
	from, gap, err := log.Resume(ctx, oldest.Position)
	if err != nil {
		return source.Bookmark{}, err
	}
	for _, saved := range checkpoints {
		if saved.AfterFailover && saved.State.RetriesOpen {
			jobs.SweepAll("Redis restarted or failed over, and may have lost deletes that the retry worker made", nil)
		}
		if gap == "" && !saved.Bookmark.Position.Covers(oldest.Position) {
			gap = "the masters' checkpoints are of different sources"
		}
	}
	if gap != "" {
		jobs.SweepAll(gap, oldest.Schema.Tables())
		return log.Start(ctx, p.config.Scope)
	}
	return source.Bookmark{Position: from, Schema: oldest.Schema}, nil
}
