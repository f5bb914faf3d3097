package progress

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

// acknowledgeInterval is also how far acknowledgements trail the checkpoint, which goes back when Redis loses its latest writes.
const acknowledgeInterval = 10 * time.Second

// KeepAcknowledging tells a source that wants to know what every master's checkpoint has passed, until ctx ends. A dry run tells nothing,
// so that no broker keeps messages for it after it has ended.
func (p *Progress) KeepAcknowledging(ctx context.Context, dryRun bool) {
	log, wanted := p.config.Log.(source.Acknowledger)
	if !wanted || dryRun {
		return
	}
	// Until the first save, a master that has not answered may hold an older checkpoint.
	began := p.positions.saved.Load()
	var next source.Position
	for {
		var trouble *problem.Problem
		if err := log.Acknowledge(ctx, next); err != nil && ctx.Err() == nil {
			trouble = problem.Passing(v1alpha1.ReasonRetentionAtRisk, "messages cannot be acknowledged: %w", err)
		}
		p.acknowledgeProblems.Set(trouble)
		if saved := p.positions.saved.Load(); saved != began {
			next = saved.Position
		}
		if !wait.Sleep(ctx, acknowledgeInterval) {
			return
		}
	}
}
