package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

// grow adds the items from 101 to 10,000.
func (s *shop) grow() {
	s.sql("INSERT INTO item SELECT a.id*100 + b.id, CONCAT('s', a.id*100 + b.id), 0 FROM item a, item b WHERE a.id < 100")
}

func (s *shop) awaitWarmUp(what string, done func(v1alpha1.WarmUpStatus) bool) v1alpha1.WarmUpStatus {
	s.Helper()
	return s.Await(s.T, what, func(status v1alpha1.PolicyStatus) bool { return len(status.WarmUps) == 1 && done(status.WarmUps[0]) }).WarmUps[0]
}

func warmed(w v1alpha1.WarmUpStatus) bool { return w.State == v1alpha1.WarmUpFinished }

// lifetimes are negative for a key that has none, or is not there.
func (s *shop) lifetimes(keys ...string) (left []time.Duration) {
	s.Helper()
	pipe, replies := s.cache.Pipeline(), []*redis.DurationCmd(nil)
	for _, key := range keys {
		replies = append(replies, pipe.PTTL(ctx, key))
	}
	_, err := pipe.Exec(ctx)
	require.NoError(s.T, err)
	for _, reply := range replies {
		left = append(left, reply.Val())
	}
	return left
}

func TestKeysWrittenTogetherExpireSpreadOut(t *testing.T) {
	s, _ := plainShop(t)
	s.grow()
	s.holdValues()
	s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: 100 * time.Hour}, JitterPercent: 10}
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{RowsPerSecond: 1_000_000}
	s.spec.Rules[0].Sweep.Disabled = true // so that the lifetimes are the writer's, not the backstop's
	s.run()
	require.EqualValues(t, 10_000, s.awaitWarmUp("the warm-up ends", warmed).Stored)

	var tenths [10]int
	for _, left := range s.lifetimes(items(1, 10_000)...) {
		require.InDelta(t, 100, left.Hours(), 10.1)
		tenths[max(left-90*time.Hour, 0)/(2*time.Hour+time.Second)]++
	}
	for _, count := range tenths {
		require.InDelta(t, 1000, count, 200, "%v", tenths) // over six standard deviations
	}
}

func TestTTLReachesARulesKeysAndNoOthers(t *testing.T) {
	s, _ := plainShop(t)
	s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: 100 * time.Hour}, JitterPercent: 10}
	s.spec.Target.Redis.Protect = []string{"item:9"}
	rule := &s.spec.Rules[0]
	rule.Keys, rule.Copies = append(rule.Keys, "sku:#{sku}"), 1
	rule.Effects = []v1alpha1.Effect{{RaiseCounter: &v1alpha1.RaiseCounter{Key: "sku:generation"}}}
	bystanders := []string{"item:9", "item:cart", "sku:a:b", "sku:generation", "login:1"}
	s.fill(bystanders...)
	s.run()

	ours := []string{"item:1", "sku:s1", keyspace.Copy("item:1", 1), "item:2"}
	require.NoError(t, s.cache.Set(ctx, "item:3", "cached", time.Hour).Err())
	require.NoError(t, s.cache.Set(ctx, "item:2", "cached", 200*time.Hour).Err())
	s.fill(ours[:3]...)
	testbed.Eventually(t, "the keys expire within the range", func() bool {
		return !slices.ContainsFunc(s.lifetimes(ours...), func(left time.Duration) bool { return left < 89*time.Hour || left > 110*time.Hour })
	})
	require.LessOrEqual(t, s.lifetimes("item:3")[0], time.Hour)
	for _, key := range append(bystanders, s.cache.Keys(ctx, "unstale:*checkpoint").Val()[0]) {
		require.Equal(t, []time.Duration{-1}, s.lifetimes(key), key)
	}
}

func TestWarmUpResumesAndRunsAgainOnlyWhenAsked(t *testing.T) {
	s, _ := plainShop(t)
	s.holdValues()
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{Where: "id <= 90 -- the popular ones", RowsPerSecond: 10}
	s.run()
	s.awaitWarmUp("some rows are read", func(w v1alpha1.WarmUpStatus) bool { return w.Rows >= 3 })
	s.Stop(t)
	s.requireValue("item:1", itemJSON(1, 0))
	require.NoError(t, s.cache.Del(ctx, "item:1").Err())

	s.spec.Rules[0].WarmUp.RowsPerSecond = 1000
	s.Rewrite(t, s.policy())
	s.Start(t)
	require.EqualValues(t, 90, s.awaitWarmUp("the warm-up ends", warmed).Rows)
	s.requireKept(items(2, 90)...)
	s.requireAbsent("item:1", "item:91")

	s.annotate(v1alpha1.AnnotationWarmUp, "1")
	s.awaitValue("item:1", itemJSON(1, 0))
	require.Equal(t, "1", s.Status(t).HandledRequests[v1alpha1.AnnotationWarmUp])
}

func TestWarmUpWalksShardsAndOddKeysOnASchedule(t *testing.T) {
	s, _ := plainShop(t)
	var keys []string
	for shard := range 2 {
		s.sql(fmt.Sprintf(`CREATE TABLE part_%d(size ENUM('s', 'm', 'l'), raw VARBINARY(4), id DECIMAL(30), PRIMARY KEY (size, raw, id));
			INSERT INTO part_%[1]d SELECT id %% 3 + 1, CHAR(250 + id %% 2), 1%[1]d000000000000000000000 + id FROM item WHERE id BETWEEN 10 AND 21`, shard))
		for id := 10; id <= 21; id++ {
			keys = append(keys, fmt.Sprintf("part:1%d0000000000000000000%d", shard, id))
		}
	}
	s.spec.Rules[0] = v1alpha1.Rule{
		Name: "part", TablePattern: "part_[0-9]", Values: []v1alpha1.Value{{Key: "part:#{id}", Format: v1alpha1.FormatHash}},
		WarmUp: &v1alpha1.WarmUp{RowsPerSecond: 50, Schedule: "@every 1s"},
	}
	s.run()
	for range 2 {
		testbed.Eventually(t, "every key is filled", func() bool { return s.cache.Exists(ctx, keys...).Val() == int64(len(keys)) })
		require.NoError(t, s.cache.Del(ctx, keys...).Err())
	}
}

func TestWarmUpNeverOverwritesWhatTheBinlogDidMeanwhile(t *testing.T) {
	s, _ := plainShop(t)
	s.holdValues(s.gated())
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{Where: "id <= 2"}
	awaitHeld, release := s.holdReads()
	s.launch()
	awaitHeld()
	s.update(1, 1)
	s.awaitGone(keyspace.Lease("item:1"))
	release()
	s.awaitWarmUp("the warm-up ends", warmed)
	s.requireValue("item:2", "0")
	require.NotEqual(t, "0", s.cache.Get(ctx, "item:1").Val())
}
