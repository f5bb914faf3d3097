package syncer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
	"github.com/unstale/unstale/internal/wait"
)

const (
	repairInterval = 250 * time.Millisecond
	repairRetry    = time.Second
	// After a replay that has failed, the source and the cache are left alone for as long as it took, up to this.
	maxRepairRest = 30 * time.Second
)

var errReplayed = errors.New("the replay has reached its end")

// repair pays the shards' debts on a stream of its own, so that the live pass stays current.
func (t *term) repair(ctx context.Context) {
	for wait.Beat(ctx, repairInterval) {
		// Every second delete up to here is due, so a replay that begins now stands for both.
		settled := *t.settled.Load()
		adoption, err := t.target.Adopt(ctx)
		if adoption == nil && err == nil {
			t.troubles.set(fromRepair)
			continue
		}
		if err != nil {
			// A shard that is away is asked again soon: that costs nothing, and it may hold stale keys when it returns.
			t.troubles.set(fromRepair, targetTrouble(err))
			continue
		}
		began := time.Now()
		if err := t.pay(ctx, adoption, settled); err != nil {
			t.troubles.set(fromRepair, targetTrouble(err))
			wait.Sleep(ctx, repairRetry+min(time.Since(began), maxRepairRest))
		}
	}
}

func (t *term) pay(ctx context.Context, adoption *cache.Adoption, settled follower.Bookmark) error {
	checkpoints, damaged, err := decodeCheckpoints(adoption.Checkpoints)
	if err != nil {
		return err
	}
	if adoption.Broken {
		for _, saved := range checkpoints {
			t.sweeper.RolledBack(saved.Sweeps)
		}
	}
	if adoption.Shuffled {
		saved := t.saved.Load()
		checkpoints = insertInOrder(checkpoints, checkpoint{Position: saved.Position, catalog: saved.Catalog})
	}
	from, err := t.origin(ctx, checkpoints, adoption.Lost || damaged)
	if err != nil {
		return err
	}
	// The live pass has sent these shards all that it began after they were adopted.
	if through := *t.sent.Load(); !from.Position.Covers(through) {
		if err := t.replay(ctx, adoption, from, through); err != nil {
			return err
		}
	}
	return t.store(ctx, settled, adoption.Pay)
}

func (t *term) replay(ctx context.Context, adoption *cache.Adoption, from follower.Bookmark, through conn.Position) error {
	t.metrics.replays.Inc()
	spared := func(e effect.Effect) bool { return !adoption.Wants(e.Key) && !t.fanout.CrossesMasters(e) }
	var owed error
	err := t.flow(ctx, from, func(*batch) {}, func(b *batch) error {
		err := t.fanout.Run(b.effects, func(step []effect.Effect) ([]cache.Reply, error) {
			effects := slices.DeleteFunc(slices.Clone(step), spared)
			var committed time.Time
			if adoption.Urgent && len(effects) > 0 {
				committed = t.lag.byOurClock(b.began)
				adoption.Reached(committed)
			}
			return t.carryOut(ctx, replayPass, effects, committed)
		})
		if errors.Is(err, errOwed) {
			owed = err // the debt stays, but holds up no later key
		} else if err != nil {
			return err
		}
		if b.done.Position.Covers(through) {
			return errReplayed
		}
		return nil
	})
	if errors.Is(err, errReplayed) {
		return owed
	}
	return err
}
