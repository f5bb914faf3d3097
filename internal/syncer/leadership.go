package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	contendInterval = 150 * time.Millisecond
	renewInterval   = 500 * time.Millisecond
	// standbyCheckInterval is how often a standby makes sure that it could still read the source.
	standbyCheckInterval = 10 * time.Second
	// rivalMemory outlasts the pause between a rival's attempts.
	rivalMemory = 5 * time.Second
)

var (
	errStandby  = problem.Passing(v1alpha1.ReasonStandby, "another syncer leads; this one is ready to take over")
	errLockHeld = problem.Passing(v1alpha1.ReasonStarting, "waiting for the last leader's lock to be renewed or to expire")
)

// standBy returns once this syncer holds the lock, or nobody can have it: then every syncer deletes.
func (c *connection) standBy(ctx context.Context) error {
	answered, checked, beat := time.Now(), time.Now(), ""
	for {
		lock, err := c.target.TryLock(ctx, c.policy.FullName(), c.fingerprint)
		switch {
		case err != nil:
			if time.Since(answered) > cache.LockTTL {
				return ctx.Err()
			}
		case lock.Mine:
			return nil
		case lock.Rival != "":
			c.wait(ctx, c.conflict(lock.Rival))
		case beat == "":
			c.wait(ctx, errLockHeld)
		case beat != lock.Beat:
			// Only a leader that is seen alive makes this a standby, so a lone syncer is not ready before it streams.
			c.wait(ctx, errStandby)
			c.noteStarted() // a leader renews its lock only once it has saved a checkpoint
		}
		if err == nil {
			answered, beat = time.Now(), lock.Beat
		}
		if time.Since(checked) > standbyCheckInterval {
			if _, err := c.server.Head(ctx); err != nil {
				return err
			}
			checked = time.Now()
		}
		if !wait.Sleep(ctx, contendInterval) {
			return ctx.Err()
		}
	}
}

// holdLock renews the lock, and returns when another syncer has it.
func (t *term) holdLock(ctx context.Context) error {
	var rivalSeen time.Time
	for wait.Beat(ctx, renewInterval) {
		lock, err := t.target.TryLock(ctx, t.policy.FullName(), t.fingerprint)
		switch {
		case err != nil:
		case !lock.Mine:
			return errStandby
		case lock.Rival != "":
			rivalSeen = time.Now()
			t.troubles.set(fromLock, t.conflict(lock.Rival))
		case time.Since(rivalSeen) > rivalMemory:
			t.troubles.set(fromLock)
		}
	}
	return ctx.Err()
}

func (c *connection) conflict(rival string) *problem.Problem {
	return problem.Stalled(v1alpha1.ReasonStateIDConflict,
		"policy %q has the same state ID, %q, but other rules, and only one of the two can run; give each its own spec.stateID",
		rival, c.policy.StateID())
}
