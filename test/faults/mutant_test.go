package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/mutant"
)

func TestCheckerCatchesAnEarlyCheckpoint(t *testing.T) {
	t.Parallel()
	requireCaught(t, killLeader, mutant.EarlyCheckpoint)
}

func TestCheckerCatchesAnUnnoticedRollback(t *testing.T) {
	t.Parallel()
	requireCaught(t, rollBack, mutant.UnnoticedRollback)
}

func TestCheckerCatchesAnUncountedSweep(t *testing.T) {
	t.Parallel()
	requireCaught(t, truncateAmongStrangers, mutant.UncountedSweeps)
}

// requireCaught repeats a fault until the checker finds stale keys. Once is enough, unless the machine stalls.
func requireCaught(t *testing.T, f fault, m mutant.Mutant) {
	t.Helper()
	binary := testbed.Build(t, m.Overlay(t, "../.."))
	rounds := make([]round, 10)
	for i := range rounds {
		rounds[i] = round{faults: []fault{f}, hold: 2 * time.Second, seed: uint64(i)}
	}
	w := newWorld(t, config{redis: v1alpha1.RedisStandalone, mysql: testbed.AnyMySQL, workload: plain, binary: binary})
	err := w.run(rounds, new(tally))
	require.ErrorIs(t, err, errStale)
	t.Log(err)
}
