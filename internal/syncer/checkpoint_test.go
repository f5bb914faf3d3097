package syncer

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/cache"
)

// The samples are what format 1 stored. They must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	progress, err := os.ReadFile("testdata/progress-1.json")
	require.NoError(t, err)
	catalog, err := os.ReadFile("testdata/catalog-1.json")
	require.NoError(t, err)

	checkpoints, damaged, err := decodeCheckpoints([]cache.Checkpoint{{Progress: progress, Catalog: catalog}})
	require.NoError(t, err)
	require.False(t, damaged)
	require.Len(t, checkpoints, 1)
	for stored, opened := range map[string]any{string(progress): checkpoints[0], string(catalog): checkpoints[0].catalog} {
		again, err := json.Marshal(opened)
		require.NoError(t, err)
		require.JSONEq(t, stored, string(again))
	}
}

func TestLaterFormatIsRefusedAndRubbishIsAGap(t *testing.T) {
	_, _, err := decodeCheckpoints([]cache.Checkpoint{{Progress: []byte(`{"position": 7, "format": 2}`)}})
	require.ErrorContains(t, err, "format 2")

	checkpoints, damaged, err := decodeCheckpoints([]cache.Checkpoint{{Progress: []byte(`{"format": 1, "posi`)}})
	require.NoError(t, err)
	require.True(t, damaged)
	require.Empty(t, checkpoints)
}
