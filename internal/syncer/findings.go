package syncer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxFindings bounds status.findings.
	maxFindings = 32
	// findingsLife is the time between checks, and so how long status may show a finding whose cause is gone.
	findingsLife = 5 * time.Minute
)

// findings are those of `unstale check`, shown in status for people who cannot reach the servers.
type findings struct {
	latest atomic.Pointer[[]v1alpha1.Finding]
}

// keep repeats the checks until they find nothing, or ctx ends.
func (f *findings) keep(ctx context.Context, examine func(context.Context) []v1alpha1.Finding) {
	for {
		found := examine(ctx)
		f.latest.Store(new(found[:min(len(found), maxFindings)]))
		if len(found) == 0 || !wait.Sleep(ctx, findingsLife) {
			return
		}
	}
}

func (f *findings) get() []v1alpha1.Finding {
	if latest := f.latest.Load(); latest != nil {
		return *latest
	}
	return nil
}
