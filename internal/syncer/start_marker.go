package syncer

import (
	"sync/atomic"

	"github.com/unstale/unstale/internal/policy"
)

// startMarker remembers that a checkpoint has existed, so that its loss is not taken for a first start.
type startMarker struct {
	policy *policy.Policy
	// seen backs up the policy's own marker, which may be slow to reach a pod, or fail to be written.
	seen atomic.Bool
}

func (m *startMarker) isSet() (bool, error) {
	marked, err := m.policy.Started()
	return marked || m.seen.Load(), err
}

// set records that a checkpoint exists. The leader calls it, and reports a failure.
func (m *startMarker) set() error {
	m.seen.Store(true)
	return m.policy.MarkStarted()
}

// sawCheckpoint is set for a syncer that does not lead yet. It ignores a failure, since set is called again on taking the lead.
func (m *startMarker) sawCheckpoint() {
	if !m.seen.Load() {
		_ = m.set()
	}
}
