package checkpoint_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/cache/checkpoint"
)

// The sample is what checkpoint format 1 stores. It must never be edited.
func TestWarmUpsOfFormat1OpenWhole(t *testing.T) {
	const stored = `{"a": {"cause": "the schedule", "startedAt": "2026-01-02T03:04:05Z", "finished": true},
		"b": {"cause": "the first start", "startedAt": "2026-01-02T03:04:05Z", "place": {"table": "item", "after": ["NDI="]},
			"estimate": 100, "rows": 42, "stored": 41}}`
	var state map[string]checkpoint.WarmUp
	require.NoError(t, json.Unmarshal([]byte(stored), &state))
	require.Equal(t, [][]byte{[]byte("42")}, state["b"].Place.After)
	again, err := json.Marshal(state)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(again))
}
