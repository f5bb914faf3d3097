package pipeline

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// statistic reads a number of INFO, which is 0 if it is absent.
func statistic(server *testbed.Redis, section, prefix string) int {
	found := regexp.MustCompile(`(?m)^` + prefix + `(\d+)`).FindStringSubmatch(server.Client.Info(ctx, section).Val())
	if found == nil {
		return 0
	}
	number, _ := strconv.Atoi(found[1])
	return number
}

func (s *shop) fillStrangers(count int) {
	require.NoError(s.T, s.cache.Eval(ctx, "for i = 1, ARGV[1] do redis.call('SET', 'a-key-of-some-other-application:' .. i, '') end return 1", nil, count).Err())
}

func TestOnePassServesAllRulesAndRedisDoesTheMatching(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "sku", Table: "item", Keys: []string{"sku:#{sku}"}, Copies: 2})
	s.run()
	const strangers = 300_000
	s.fillStrangers(strangers)
	s.fill("item:1", "sku:s1")
	scans, sent := statistic(server, "commandstats", "cmdstat_scan:calls="), statistic(server, "stats", "total_net_output_bytes:")
	s.sql("TRUNCATE item")
	s.awaitGone("item:1", "sku:s1")
	s.settle()
	require.InDelta(t, strangers/2000, statistic(server, "commandstats", "cmdstat_scan:calls=")-scans, 20)
	require.Less(t, statistic(server, "stats", "total_net_output_bytes:")-sent, strangers*10, "the strangers' names were sent")
}

func TestALongSweepHoldsUpNoOtherRule(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.sql("CREATE TABLE other(id INT PRIMARY KEY)")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{
		Name: "other", Table: "other", Effects: []v1alpha1.Effect{{DeleteField: &v1alpha1.DeleteField{Key: "others", Field: "#{id}"}}},
	})
	s.spec.Sweep.KeysPerSecond = 100
	s.run()
	require.NoError(t, s.cache.Eval(ctx, "for i = 1, 100000 do redis.call('HSET', 'others', i, '') end return 1", nil).Err())
	s.sql("TRUNCATE other")
	s.awaitSweep("it is under way", func(v1alpha1.SweepStatus) bool { return s.cache.HLen(ctx, "others").Val() < 100_000 })
	s.fill("item:1")
	s.sql("TRUNCATE item")
	status := s.Await(t, "the items' sweep ends", func(status v1alpha1.PolicyStatus) bool {
		return len(status.Sweeps) == 2 && status.Sweeps[0].State == v1alpha1.SweepFinished
	})
	require.Equal(t, v1alpha1.SweepRunning, status.Sweeps[1].State)
	s.awaitGone("item:1")
}

func TestHashesShareRoundTrips(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Rules[0].Effects = []v1alpha1.Effect{{DeleteField: &v1alpha1.DeleteField{Key: "stock:#{id}", Field: "#{qty}"}}}
	s.run()
	const hashes = 1000
	pipe := s.cache.Pipeline()
	for id := range hashes {
		pipe.HSet(ctx, fmt.Sprint("stock:", id), "7", "", "theirs", "")
	}
	for qty := range 3000 {
		pipe.HSet(ctx, "stock:0", qty, "")
	}
	_, err := pipe.Exec(ctx)
	require.NoError(t, err)
	// Each read of a master is followed by one HGET, which checks its write count.
	reads := statistic(server, "commandstats", "cmdstat_hget:calls=")
	s.sql("TRUNCATE item")
	require.EqualValues(t, hashes+2999, s.settle().Sweeps[0].Deleted)
	require.Less(t, statistic(server, "commandstats", "cmdstat_hget:calls=")-reads, hashes/2)
	require.Equal(t, []string{"theirs"}, s.cache.HKeys(ctx, "stock:0").Val())
}
