package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// patch replaces text that occurs once in a file of the product.
type patch struct{ file, old, new string }

func TestCheckerCatchesAnEarlyCheckpoint(t *testing.T) {
	t.Parallel()
	requireCaught(t, killLeader, patch{
		"internal/syncer/progress/progress.go",
		"settled := p.positions.Settled()",
		"settled := p.positions.Settled(); settled.Position = *p.positions.sent.Load()",
	})
}

func TestCheckerCatchesAnUnnoticedRollback(t *testing.T) {
	t.Parallel()
	requireCaught(t, rollBack,
		patch{"internal/cache/shard.go", "< tonumber(ARGV[2]) then return 0 end", "< 0 then return 0 end"},
		patch{"internal/cache/checkpoint.go", "if replicationID != s.replicationID {", "if false {"},
	)
}

// requireCaught repeats a fault until the checker finds stale keys. Once is enough, unless the machine stalls.
func requireCaught(t *testing.T, f fault, patches ...patch) {
	t.Helper()
	rounds := make([]round, 10)
	for i := range rounds {
		rounds[i] = round{faults: []fault{f}, hold: 2 * time.Second, seed: uint64(i)}
	}
	w := newWorld(t, config{redis: v1alpha1.RedisStandalone, mysql: testbed.AnyMySQL, workload: plain, binary: buildMutant(t, patches)})
	err := w.run(rounds, new(tally))
	require.ErrorIs(t, err, errStale)
	t.Log(err)
}

// buildMutant builds the program with the patches laid over its source, which stays as it is.
func buildMutant(t *testing.T, patches []patch) (binary string) {
	t.Helper()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	replace := map[string]string{}
	for _, p := range patches {
		original, patched := filepath.Join(root, p.file), filepath.Join(t.TempDir(), "patched.go")
		text, err := os.ReadFile(original)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), p.old), "%s must hold %q once; bring the patch up to date", p.file, p.old)
		require.NoError(t, os.WriteFile(patched, []byte(strings.Replace(string(text), p.old, p.new, 1)), 0o600))
		replace[original] = patched
	}
	overlay, binary := filepath.Join(t.TempDir(), "overlay.json"), filepath.Join(t.TempDir(), "unstale")
	text, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	output, err := exec.Command("go", "build", "-overlay", overlay, "-ldflags=-s", "-o", binary, filepath.Join(root, "cmd/unstale")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}
