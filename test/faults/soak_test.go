//go:build soak

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

var faultsFlag = flag.Int("faults", 1000, "the least number of faults, over all configurations")

func TestSoak(t *testing.T) {
	configs := []config{
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MySQL84, failover: lossy, workload: plain},
		{redis: v1alpha1.RedisStandalone, rabbit: true, mysql: testbed.MySQL80, workload: leased},
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MariaDB, failover: lossless, workload: refreshed},
		{redis: v1alpha1.RedisSentinel, mysql: testbed.MySQL84, failover: lossless, workload: plain},
		{redis: v1alpha1.RedisSentinel, mysql: testbed.MariaDB, workload: leased},
		{redis: v1alpha1.RedisSentinel, rabbit: true, mysql: testbed.MySQL96, workload: refreshed},
		{redis: v1alpha1.RedisCluster, rabbit: true, mysql: testbed.MariaDB, workload: plain},
		{redis: v1alpha1.RedisCluster, mysql: testbed.MySQL96, workload: leased},
		{redis: v1alpha1.RedisCluster, mysql: testbed.MySQL84, workload: refreshed},
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MySQL84, viaReplica: true, workload: plain},
	}
	// These come afterwards, with fewer faults, since a small machine cannot keep up their pace beside the others.
	busy := []config{
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MariaDB, workload: plain, busy: true},
		{redis: v1alpha1.RedisSentinel, mysql: testbed.MariaDB, workload: refreshed, busy: true},
		{redis: v1alpha1.RedisCluster, mysql: testbed.MySQL84, workload: leased, busy: true},
	}
	relayed := []config{
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MySQL84, viaRelay: true, failover: lossy, workload: plain},
		{redis: v1alpha1.RedisStandalone, mysql: testbed.MariaDB, viaRelay: true, failover: lossless, workload: refreshed},
		{redis: v1alpha1.RedisCluster, mysql: testbed.MySQL80, viaRelay: true, workload: leased},
	}
	seed := cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	t.Logf("seed %d", seed)
	rerun := fmt.Sprintf(`make soak-servers ARGS="-faults %d -run %%s -seed %%d"`, *faultsFlag)
	tallies := slices.Concat(
		runSideBySide(t, seed, *faultsFlag*9/10/len(configs)+1, rerun, configs...),
		runSideBySide(t, seed, *faultsFlag/10/len(busy)+1, rerun, busy...),
		runSideBySide(t, seed, *faultsFlag/10, rerun, relayed...),
		runSideBySide(t, seed, *faultsFlag/20+1, rerun, brokerConfigs...),
	)

	fmt.Println("| Configuration | Source | Faults | Rounds | Swept | Spared | Writes a second | Values compared | Values stored | Longest stale |")
	for i, c := range slices.Concat(configs, busy, relayed, brokerConfigs) {
		sum := tallies[i]
		if len(sum.rates) == 0 {
			continue // -run has left it out
		}
		median := slices.Sorted(slices.Values(sum.rates))[len(sum.rates)/2]
		fmt.Printf("| %s | %s | %d | %d | %d | %d | %d | %d | %d | %.1f s |\n",
			c, c.mysql, sum.faults, sum.rounds, sum.sweptRounds, sum.sparedRounds, median, sum.compared, sum.stores, sum.longest.Seconds())
		if c.busy && median < 500 {
			t.Errorf("%s made only %d writes a second, so the run does not count as a busy one; use an idle machine", c, median)
		}
	}
}
