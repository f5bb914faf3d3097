package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// Redis has no checkpoint here. Each case runs without the marker too, which shows that nothing else causes the sweep.
func TestAMarkerTellsALostCheckpointFromAFirstStart(t *testing.T) {
	t.Parallel()
	starts := map[string]func(t *testing.T, s *site, marked bool) *testbed.Unstale{
		"the state file": func(t *testing.T, s *site, marked bool) *testbed.Unstale {
			state := s.stateFile(t)
			if !marked {
				require.NoError(t, os.Remove(state))
			}
			return testbed.StartUnstale(t, s.policyFile(t, unpaused(t, s.recorded(t, "policy.yaml"))), "--state-file", state)
		},
		"the operator's": func(t *testing.T, s *site, marked bool) *testbed.Unstale {
			dir := s.mount(t)
			require.NoError(t, os.Remove(filepath.Join(dir, "live/pause-sweeps")))
			if !marked {
				require.NoError(t, os.Remove(filepath.Join(dir, "live/_started")))
			}
			return startPod(t, testbed.Binary(t), "syncer", dir)
		},
	}
	eachRelease(t, func(t *testing.T, r release) {
		for name, start := range starts {
			for state, marked := range map[string]bool{"is there": true, "is missing": false} {
				t.Run(name+" "+state, func(t *testing.T) {
					s := newSite(t, r, standalone)
					s.takeSource(t, "schema.sql")
					fill(t, s.cache, "order:1")
					start(t, s, marked).AwaitSettled(t, s.source)
					assert.Equal(t, marked, len(cached(t, s.cache, "order:1")) == 0, "whether the key was swept")
				})
			}
		}
	})
}

// stateFile returns a copy of the release's.
func (s *site) stateFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "state")
	write(t, path, s.recorded(t, "state.json"))
	return path
}
