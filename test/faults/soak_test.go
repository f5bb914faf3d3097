//go:build soak

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

var faultsFlag = flag.Int("faults", 504, "the least number of faults, over all configurations")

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
	}
	seed := cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	t.Logf("seed %d", seed)
	rerun := fmt.Sprintf(`make soak-servers ARGS="-faults %d -run %%s -seed %%d"`, *faultsFlag)
	tallies := runSideBySide(t, seed, (*faultsFlag+len(configs)-1)/len(configs), rerun, configs...)

	fmt.Println("| Configuration | Source | Faults | Rounds | Rounds swept | Writes | Values compared | Values stored | Longest calm |")
	for i, sum := range tallies {
		fmt.Printf("| %s | %s | %d | %d | %d | %d | %d | %d | %.1f s |\n",
			configs[i], configs[i].mysql, sum.faults, sum.rounds, sum.sweptRounds, sum.writes, sum.compared, sum.stores, sum.longest.Seconds())
	}
}
