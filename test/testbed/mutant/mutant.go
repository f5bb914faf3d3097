// Package mutant puts known faults into the product, to show that a checker can fail. It lays patches over the source
// with the -overlay flag of the go command, so the files stay as they are.
package mutant

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Mutant is a fault, as patches.
type Mutant []patch

// patch replaces text that occurs once in a file of the product.
type patch struct{ file, old, new string }

var (
	// EarlyCheckpoint saves the checkpoint before the second delete.
	EarlyCheckpoint = Mutant{{
		"internal/syncer/progress/progress.go",
		"settled := p.positions.Settled()",
		"settled := p.positions.Settled(); settled.Position = *p.positions.sent.Load()",
	}}
	// UnnoticedRollback checks neither the count of writes nor the replication ID.
	UnnoticedRollback = Mutant{
		{"internal/cache/shard.go", "< tonumber(ARGV[2]) then return 0 end", "< 0 then return 0 end"},
		{"internal/cache/checkpoint.go", "if server.is(*s.server.Load()) {", "if true {"},
	}
	// UncountedSweeps calls a rule fresh while its sweep runs.
	UncountedSweeps = Mutant{{"internal/jobs/sweep/status.go", "if !job.Finished {", "if false {"}}
)

// Overlay returns the flag that builds the mutant from the checkout.
func (m Mutant) Overlay(t *testing.T, checkout string) (flag string) {
	t.Helper()
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	replace := map[string]string{}
	for _, p := range m {
		original, patched := filepath.Join(root, p.file), filepath.Join(t.TempDir(), "patched.go")
		text, err := os.ReadFile(original)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), p.old), "%s must hold %q once; bring the patch up to date", p.file, p.old)
		require.NoError(t, os.WriteFile(patched, []byte(strings.Replace(string(text), p.old, p.new, 1)), 0o600))
		replace[original] = patched
	}
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	text, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	return "-overlay=" + overlay
}
