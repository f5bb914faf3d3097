package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const retentionInterval = 10 * time.Minute

// watchSource samples the source's position for the lag, and warns before the checkpoint falls out of the binlog's
// retention. It returns when the source does not answer.
func (t *term) watchSource(ctx context.Context) error {
	var retention time.Duration
	var retentionKnown bool
	var retentionRead, caughtUp time.Time
	for wait.Beat(ctx, sampleInterval) {
		head, err := t.server.Head(ctx)
		if err != nil {
			return err
		}
		t.lag.sample(head)

		if time.Since(retentionRead) > retentionInterval {
			retention, retentionKnown = t.server.Retention(ctx)
			retentionRead = time.Now()
		}
		saved := t.saved.Load().Position
		if saved.Covers(head) {
			caughtUp = time.Now()
		}
		// On a source that was idle, the checkpoint's last transaction is old, but what follows it is not.
		age := time.Since(caughtUp)
		if saved.Time != 0 || caughtUp.IsZero() {
			age = min(age, time.Since(t.lag.byOurClock(saved.Time)))
		}
		var risk *problem.Problem
		if retentionKnown && retention > 0 && age > retention/2 {
			risk = problem.Passing(v1alpha1.ReasonRetentionAtRisk,
				"the checkpoint is older than half of the %s for which the source keeps binlogs, and once they are purged every rule is swept; "+
					"mend what holds it back, or raise binlog_expire_logs_seconds", retention)
		}
		t.troubles.set(fromRetention, risk)
	}
	return ctx.Err()
}
