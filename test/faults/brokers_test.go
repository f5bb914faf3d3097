//go:build brokers

package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// TestEachBrokerFault gives each broker each of its faults, while its queue is in use.
func TestEachBrokerFault(t *testing.T) {
	for _, c := range brokerConfigs[2:] {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			var rounds []round
			for i, f := range logFaults {
				rounds = append(rounds, round{faults: []fault{f}, hold: truthBound + 2*time.Second, seed: *seedFlag + uint64(i)})
				if c.journal != "" {
					rounds[i].faults = slices.Insert(rounds[i].faults, 0, refuseKeys)
				}
			}
			var total tally
			require.NoError(t, newWorld(t, c).run(rounds, &total))
			require.Positive(t, total.compared)
			require.Less(t, total.sweptRounds, len(rounds), "only an emptied broker calls for a sweep")
		})
	}
}
