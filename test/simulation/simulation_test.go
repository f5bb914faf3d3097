// Package simulation runs the real syncer and retry worker against a simulated source, Redis and network, under faults.
// docs/internals/faults.md describes it.
package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "the seed of the first world; each further world has the next")
	faultsFlag = flag.Int("faults", 3200, "the least number of faults, over all worlds")
)

// faultsPerWorld keeps the story of a failed world short.
const faultsPerWorld = 50

func TestMain(m *testing.M) {
	logging.Disable()
	debug.SetGCPercent(400) // a world is small, and makes much garbage
	os.Exit(m.Run())
}

// tally counts what the worlds did.
type tally struct {
	faults, rounds, writes int
	// sweptRounds are those in which items were swept, which could have hidden a lost delete.
	sweptRounds int
	// sparedRounds are those in which the items had to stay fresh throughout.
	sparedRounds int
	// recorded counts the times that a record in Redis vouched for a stale key, within the bound.
	recorded int
	// twoLeaders counts the rounds in which both machines were seen to lead at once.
	twoLeaders int
	// compared counts the cached values at the rounds' ends, and stored those that unstale wrote.
	compared, stored int
	// longest is the longest that a key had been stale when it was called fresh.
	longest time.Duration
}

func (t *tally) add(other tally) {
	t.faults, t.rounds, t.writes = t.faults+other.faults, t.rounds+other.rounds, t.writes+other.writes
	t.sweptRounds, t.twoLeaders = t.sweptRounds+other.sweptRounds, t.twoLeaders+other.twoLeaders
	t.sparedRounds, t.recorded = t.sparedRounds+other.sparedRounds, t.recorded+other.recorded
	t.compared, t.stored, t.longest = t.compared+other.compared, t.stored+other.stored, max(t.longest, other.longest)
}

func TestSimulation(t *testing.T) {
	worlds := (*faultsFlag + faultsPerWorld - 1) / faultsPerWorld
	tallies := make([]tally, worlds)
	t.Cleanup(func() {
		var total tally
		for _, one := range tallies {
			total.add(one)
		}
		fmt.Printf("%d worlds from seed %d: %+v\n", worlds, *seedFlag, total)
		if worlds >= 16 && !t.Failed() {
			require.Positive(t, total.twoLeaders)
			require.Positive(t, total.stored)
			require.Positive(t, total.sparedRounds)
			require.Positive(t, total.recorded)
			require.Positive(t, total.sweptRounds)
			require.Less(t, total.sweptRounds, total.rounds/2)
		}
	})
	for i := range tallies {
		seed := *seedFlag + uint64(i)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { tallies[i] = runWorld(t, seed) })
		})
	}
}

func runWorld(t *testing.T, seed uint64) (total tally) {
	w := newWorld(t, seed)
	w.settle()
	for rounds := plan(w.config, w.dice); total.faults < faultsPerWorld && w.failure == nil; {
		w.play(rounds(), &total)
	}
	w.log.Info("the end")
	w.close()
	if w.failure != nil {
		t.Errorf("%v\n%+v\n%s\nTo run this world again: go test ./test/simulation -run Simulation -count 20 -faults 1 -seed %d", w.failure, w.config, &w.story.text, seed)
	}
	total.longest, total.stored, total.recorded = w.checker.Longest, int(w.checker.Stored.Load()), w.checker.Recorded
	return total
}
