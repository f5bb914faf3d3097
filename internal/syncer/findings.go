package syncer

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/check"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxFindings bounds status.findings. Errors come first.
	maxFindings = 32
	// findingsLife is how long a finding may outlast its cause.
	findingsLife = 5 * time.Minute
)

// examine makes the checks of `unstale check` beside the stream, for people who cannot reach the servers, until they find nothing.
func (t *term) examine(ctx context.Context) {
	for {
		var findings []v1alpha1.Finding
		for _, found := range check.Connected(ctx, t.policy, t.server) {
			if len(findings) < maxFindings {
				findings = append(findings, found.Finding)
			}
		}
		t.findings.Store(&findings)
		if len(findings) == 0 || !wait.Sleep(ctx, findingsLife) {
			return
		}
	}
}
