package sweep_test

import (
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

func TestPrefixesOfEveryMasterAreRestoredFromFormat1(t *testing.T) {
	set, err := rules.Compile(&v1alpha1.PolicySpec{Rules: []v1alpha1.Rule{{
		Name: "item", Database: "shop", Table: "item", Sweep: v1alpha1.RuleSweep{Disabled: true},
		Effects: []v1alpha1.Effect{{DeletePrefix: &v1alpha1.DeletePrefix{Prefix: "v:#{id}:"}}},
	}}}, false)
	require.NoError(t, err)
	var states []checkpoint.Sweeps
	require.NoError(t, json.Unmarshal([]byte(`[
		{"jobs": {"item/prefixes": {"serial": 5, "prefixes": {"djoyOg==": 5}}}},
		{"jobs": {"item/prefixes": {"serial": 4, "prefixes": {"djoxOg==": 4}}}}]`), &states))

	sweeper := sweep.New(sweep.Config{Rules: set, Log: slog.New(slog.DiscardHandler), Watermarks: func() []time.Time { return []time.Time{time.Now()} }})
	sweeper.Restore(states, true)
	sweeper.NotePrefixes([]effect.Prefix{{Text: "v:3:"}})
	require.Equal(t, map[string]uint64{"djoxOg==": 6, "djoyOg==": 5, "djozOg==": 7}, sweeper.State().Jobs["item/prefixes"].Prefixes)
	require.Empty(t, sweeper.State().Unswept)
}
