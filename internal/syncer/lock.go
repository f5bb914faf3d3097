package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	contendInterval = 150 * time.Millisecond
	renewInterval   = 500 * time.Millisecond
	// standbyCheckInterval is how often a standby makes sure that it could still read the source.
	standbyCheckInterval = 10 * time.Second
	// rivalMemory is how long another policy with our state ID is still reported after it last tried to take the lock. It is
	// longer than that policy's pause between attempts.
	rivalMemory = 5 * time.Second
)

var (
	errStandby  = problem.Passing(v1alpha1.ReasonStandby, "another syncer leads; this one is ready to take over")
	errLockHeld = problem.Passing(v1alpha1.ReasonStarting, "waiting for the last leader's lock to be renewed or to expire")
)

// lock decides which of a policy's syncers leads. It only saves work: two leaders do no harm.
type lock struct {
	target *cache.Target
	policy *policy.Policy
	// fingerprint is that of the rules. It tells a pod of this policy from another policy with the same state ID.
	fingerprint string
	problems    problem.Latest
}

func (l *lock) try(ctx context.Context) (cache.Lock, error) {
	return l.target.TryLock(ctx, l.policy.FullName(), l.fingerprint)
}

func (l *lock) release(ctx context.Context) { l.target.Unlock(ctx) }

// await returns once this syncer holds the lock. It also returns when Redis has been unreachable for longer than a lock lasts,
// and then every syncer leads. Meanwhile it passes showWaiting the reason for the wait.
func (l *lock) await(ctx context.Context, log source.Log, marker *startMarker, showWaiting func(error)) error {
	answered, checked, beat := time.Now(), time.Now(), ""
	for {
		found, err := l.try(ctx)
		switch {
		case err != nil:
			if time.Since(answered) > cache.LockTTL {
				return ctx.Err()
			}
		case found.Mine:
			return nil
		case found.Rival != "":
			showWaiting(l.conflict(found.Rival))
		case beat == "":
			showWaiting(errLockHeld)
		case beat != found.Beat:
			// A standby counts as ready, so this needs a renewal as proof of a live leader: the lock may be a dead one's.
			showWaiting(errStandby)
			marker.sawCheckpoint() // a leader renews its lock only once it has saved a checkpoint
		}
		if err == nil {
			answered, beat = time.Now(), found.Beat
		}
		if time.Since(checked) > standbyCheckInterval {
			if _, err := log.Head(ctx); err != nil {
				return err
			}
			checked = time.Now()
		}
		if !wait.Sleep(ctx, contendInterval) {
			return ctx.Err()
		}
	}
}

// hold renews the lock, and returns when another syncer has it.
func (l *lock) hold(ctx context.Context) error {
	var rivalSeen time.Time
	for wait.Tick(ctx, renewInterval) {
		found, err := l.try(ctx)
		switch {
		case err != nil:
		case !found.Mine:
			return errStandby
		case found.Rival != "":
			rivalSeen = time.Now()
			l.problems.Set(l.conflict(found.Rival))
		case time.Since(rivalSeen) > rivalMemory:
			l.problems.Set()
		}
	}
	return ctx.Err()
}

func (l *lock) conflict(rival string) *problem.Problem {
	return problem.Stalled(v1alpha1.ReasonStateIDConflict,
		"policy %q has the same state ID, %q, but other rules, and only one of the two can run; give each its own spec.stateID",
		rival, l.policy.StateID())
}
