package syncer

import (
	"context"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/follower"
)

// resume takes over from the stored checkpoints, and saves the first one of this term.
func (t *term) resume(ctx context.Context) error {
	adoption, err := t.target.Adopt(ctx)
	if err != nil {
		return targetTrouble(err)
	}
	checkpoints, damaged, err := decodeCheckpoints(adoption.Checkpoints)
	if err != nil {
		return err
	}
	marked, err := t.policy.Started()
	if err != nil {
		return problem.From(err, v1alpha1.ReasonStateUnreadable)
	}

	// Where there is no checkpoint, an acknowledgement that is already there cannot have meant what is missed from now on.
	t.requests.restore(map[string]string{v1alpha1.AnnotationAcknowledgeMisses: t.policy.Requests()[v1alpha1.AnnotationAcknowledgeMisses]})
	var newest checkpoint
	if len(checkpoints) > 0 {
		newest = checkpoints[len(checkpoints)-1]
		var states []sweep.State
		for _, saved := range slices.Backward(checkpoints) {
			states = append(states, saved.Sweeps)
		}
		t.sweeper.Restore(states, newest.Rules == t.fingerprint)
		t.requests.restore(newest.Requests)
		t.warmer.Restore(newest.WarmUps)
		t.handover.mark, t.handover.busy = newest.QueueMark, newest.RetriesOpen
	}
	t.countCopies(newest.Copies)
	t.takeRequests()

	// A first start is no gap: it must not empty a warm cache.
	firstStart := len(checkpoints) == 0 && !damaged && !marked && !t.started.Load()
	from, err := t.origin(ctx, checkpoints, (adoption.Lost || damaged) && !firstStart)
	if err != nil {
		return err
	}
	t.settled.Store(&from)
	t.sent.Store(&from.Position)
	t.saved.Store(&from)
	t.catalog.Store(from.Catalog)
	t.troubles.set(fromRules, t.rules.Check(from.Catalog.Tables())...)

	// The live pass begins at the oldest checkpoint, so it is the replay that the adoption asks for.
	if err := t.store(ctx, from, adoption.Pay); err != nil {
		return targetTrouble(err)
	}
	t.started.Store(true)
	if err := t.policy.MarkStarted(); err != nil {
		t.troubles.set(fromMarker, problem.From(err, v1alpha1.ReasonStateUnreadable))
	}
	return nil
}

// noteStarted remembers that a checkpoint has existed, whoever wrote it, so that its loss is not taken for a first start.
func (s *Syncer) noteStarted() {
	if !s.started.Swap(true) {
		_ = s.policy.MarkStarted() // tried again, and reported, when this syncer comes to lead
	}
}

// origin returns where to read from so that nothing after the checkpoints is missed. What cannot be read is swept.
func (t *term) origin(ctx context.Context, checkpoints []checkpoint, lost bool) (follower.Bookmark, error) {
	if lost {
		t.sweepAll("the checkpoint is gone from Redis")
	}
	if len(checkpoints) == 0 {
		return follower.Start(ctx, t.server, t.rules)
	}
	oldest := checkpoints[0]
	from, gap, err := t.server.Resume(ctx, oldest.Position)
	if err != nil {
		return follower.Bookmark{}, err
	}
	for _, saved := range checkpoints {
		if saved.inherited && saved.RetriesOpen {
			t.sweepAll("Redis restarted or failed over, and may have lost deletes that the retry worker made")
		}
		if gap == "" && !saved.Position.Covers(oldest.Position) {
			gap = "the masters' checkpoints are of different sources"
		}
	}
	if gap != "" {
		t.sweeper.Note(t.rules.Rules(), gap, oldest.catalog.Tables())
		return follower.Start(ctx, t.server, t.rules)
	}
	return follower.Bookmark{Position: from, Catalog: oldest.catalog}, nil
}
