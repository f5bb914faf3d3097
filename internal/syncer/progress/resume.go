package progress

import (
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/source"
)

// Resume takes over from the stored checkpoints, sets the positions, and saves this leader's first checkpoint.
// ranBefore tells a lost checkpoint from a first start. begin is given the tables' definitions at the starting
// position, before the jobs' state is saved.
func (p *Progress) Resume(ctx context.Context, ranBefore bool, begin func(source.Schema)) error {
	// On connecting, every master counts as in debt (it may lack effects), so this repair reads the checkpoints
	// of all that answer.
	repair, err := p.config.Target.BeginRepair(ctx, nil)
	if err != nil {
		return targetProblem(err)
	}
	checkpoints, damaged, err := checkpoint.Decode(p.config.Log, repair.Checkpoints)
	if err != nil {
		return err
	}
	// A first start is no gap: it must not empty a warm cache.
	firstStart := len(checkpoints) == 0 && !damaged && !ranBefore
	p.config.Jobs.Restore(checkpoints, firstStart)
	if len(checkpoints) > 0 {
		newest := checkpoints[len(checkpoints)-1].State
		empty := !slices.ContainsFunc(checkpoints, func(c checkpoint.Checkpoint) bool { return !c.State.QueueEmpty })
		p.config.Delivery.Queue().Restore(newest.QueueMark, newest.RetriesOpen, empty)
	}
	p.config.Jobs.TakeRequests()

	p.sweepGaps(checkpoints, (repair.CheckpointMissing || damaged) && !firstStart)
	from, err := p.origin(ctx, checkpoints)
	if err != nil {
		return err
	}
	if len(checkpoints) == 0 && !firstStart {
		p.config.Jobs.SweepAll(checkpointGone, nil)
	}
	p.positions.sent.Store(&from.Position)
	p.positions.settled.Store(&from)
	p.positions.saved.Store(&from)
	p.flushed = from
	begin(from.Schema)

	// The live stream begins at the oldest checkpoint, so it is the replay that this repair needs.
	if err := p.store(ctx, from, repair.Finish); err != nil {
		return targetProblem(err)
	}
	return nil
}

const checkpointGone = "the checkpoint is gone from Redis"

// sweepGaps sweeps for the changes from before the checkpoints that may lack their effects. lost says that a further checkpoint
// is missing.
func (p *Progress) sweepGaps(checkpoints []checkpoint.Checkpoint, lost bool) {
	var cause string
	for _, saved := range checkpoints {
		switch state := saved.State; {
		case lost:
			cause = checkpointGone
		case state.Policy != "" && state.Policy != p.config.Policy && state.Rules != p.config.Fingerprint.Rules:
			cause = fmt.Sprintf("policy %.320q, which has other rules, has moved the checkpoint of this state ID", state.Policy)
		case saved.AfterFailover && state.RetriesOpen:
			cause = "Redis restarted or failed over, and may have lost deletes that the retry worker made"
		}
	}
	if cause != "" {
		p.config.Jobs.SweepAll(cause, nil)
	}
}

// origin returns where to read from so that nothing after the checkpoints is missed. If the source's log no longer reaches back
// to them, every rule is swept. Without checkpoints it is the head.
func (p *Progress) origin(ctx context.Context, checkpoints []checkpoint.Checkpoint) (source.Bookmark, error) {
	log := p.config.Log
	if len(checkpoints) == 0 {
		return log.Start(ctx, p.config.Scope)
	}
	oldest := checkpoints[0].Bookmark
	from, gap, err := log.Resume(ctx, oldest.Position)
	if err != nil {
		return source.Bookmark{}, err
	}
	for _, saved := range checkpoints {
		if gap == "" && !saved.Bookmark.Position.Covers(oldest.Position) {
			gap = "the masters' checkpoints are of different sources"
		}
	}
	if gap == "" {
		return source.Bookmark{Position: from, Schema: oldest.Schema}, nil
	}
	head, err := log.Start(ctx, p.config.Scope)
	if err != nil {
		return head, err
	}
	p.config.Jobs.SweepAll(gap, oldest.Schema.Tables())
	if log.Traits().Published {
		head.Schema = oldest.Schema // it holds what only messages can tell, and the source brings it up to date as it reads
	}
	return head, nil
}
