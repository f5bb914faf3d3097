package simulation

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/simulation/checker"
	"github.com/unstale/unstale/test/testbed/mutant"
)

// Each mutant gets the usual schedule, which is not fitted to it.
func TestMutantsLeaveStaleKeys(t *testing.T) {
	for name, m := range map[string]mutant.Mutant{
		"early checkpoint": mutant.EarlyCheckpoint, "unnoticed rollback": mutant.UnnoticedRollback, "uncounted sweeps": mutant.UncountedSweeps,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "go", "test", m.Overlay(t, "../.."), "-vet=off", "-count=1", "-run", "^TestSimulation$", ".", "-faults=800").CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), checker.ErrStale.Error())
			t.Logf("%d of 16 worlds failed", strings.Count(string(output), "--- FAIL: TestSimulation/"))
		})
	}
}
