package pipeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestStatusCountsEachRulesFirstEffects(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Rules = append(s.spec.Rules,
		v1alpha1.Rule{Name: "hot", Table: "item", Keys: []string{"hot:#{id}"}, Leases: true, Copies: 1},
		v1alpha1.Rule{Name: "quiet", Table: "item", Keys: []string{"quiet:#{id}"}, Columns: []string{"sku"}})
	s.run()
	s.fill(items(1, 25)...)
	s.fill("hot:1", keyspace.Copy("hot:2", 1), keyspace.Lease("hot:3"))
	s.update(1, 100)
	want := []v1alpha1.RuleStatus{
		{Name: "item", Effects: 100, EffectsPerMinute: 100, Deletes: 100, Found: 25, FoundPercent: new(int32(25))},
		{Name: "hot", Effects: 200, EffectsPerMinute: 200, Deletes: 200, Found: 3, FoundPercent: new(int32(2))},
		{Name: "quiet"},
	}
	counted := s.settle().Rules
	for i := range counted {
		counted[i].Staleness, counted[i].Reason, counted[i].Message = nil, "", ""
	}
	require.Equal(t, want, counted)
	require.InDelta(t, 300, s.metric("unstale_commit_to_effect_seconds_count"), 0)

	s.fill(items(1, 100)...)
	s.sql("TRUNCATE item")
	require.EqualValues(t, 25, s.settle().Rules[0].Found, "a sweep is not counted")
}

func TestBusyRuleThatFindsNothingIsWarnedOf(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "typo", Table: "item", Keys: []string{"itme:#{id}"}})
	s.run()
	s.sql("INSERT INTO item SELECT a.id * 100 + b.id, '', 0 FROM item a, item b WHERE a.id < 10")
	require.Empty(t, s.settle().Rules[1].Warning)

	s.update(1, 100)
	require.Contains(t, s.settle().Rules[1].Warning, "a database other than 0")
	require.Contains(t, s.Logs(), "a rule finds no keys")

	s.fill("item:1")
	s.update(1, 1)
	status := s.settle()
	require.Empty(t, status.Rules[0].Warning)
	require.Contains(t, status.Rules[1].Warning, "spell this rule's keys differently")
}

func TestDelayIncludesTheWaitForRedis(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.run()
	server.Do(t, "CONFIG", "SET", "min-replicas-to-write", "1")
	s.update(1, 10)
	s.awaitLag(2100 * time.Millisecond)
	require.Zero(t, s.metric("unstale_commit_to_effect_seconds_count"), "nothing has had its effect yet")

	server.Do(t, "CONFIG", "SET", "min-replicas-to-write", "0")
	s.settle()
	require.GreaterOrEqual(t, s.metric("unstale_commit_to_effect_seconds_count"), 10.0)
	require.Zero(t, s.metric("unstale_commit_to_effect_seconds_bucket", `le="0.512"`))
}

// restartDry stops the process, and starts it again with spec.dryRun set so.
func (s *shop) restartDry(dryRun bool) {
	s.Helper()
	s.Stop(s.T)
	s.spec.DryRun = dryRun
	s.Rewrite(s.T, s.policy())
	s.Start(s.T)
}

func TestDryRunCountsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.DryRun = true
	s.spec.Rules[0].Leases, s.spec.Rules[0].Copies = true, 1
	keys := append(items(1, 30), keyspace.Lease("item:1"), keyspace.Copy("item:2", 1))
	s.fill(keys...)
	s.run()

	s.update(1, 50)
	status := s.settle()
	require.True(t, status.DryRun)
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	require.Equal(t, v1alpha1.ReasonDryRun, ready.Reason)
	require.Contains(t, ready.Message, "nothing is being deleted")
	require.EqualValues(t, 100, status.Rules[0].Deletes)
	require.EqualValues(t, 31, status.Rules[0].Found)

	s.sql("TRUNCATE item")
	require.GreaterOrEqual(t, s.settle().Sweeps[0].Deleted, int64(30))
	s.requireKept(keys...)
	for _, key := range server.Client.Keys(ctx, "*").Val() {
		if _, isLease := keyspace.LeasedKey(key); !isLease && keyspace.Original(key) == key {
			require.Regexp(t, `^item:|:dry-run}`, key)
		}
	}

	s.restartDry(false)
	status = s.settle()
	require.False(t, status.DryRun)
	require.Empty(t, status.Sweeps, "the first real start is no gap")
	s.requireKept(keys...)
}

func TestDryRunHoldsForEveryVerb(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.DryRun = true
	s.spec.Rules[0].Effects = []v1alpha1.Effect{
		{DeleteField: &v1alpha1.DeleteField{Key: "items", Field: "#{id}"}},
		{DeleteTagged: &v1alpha1.DeleteTagged{Key: "tag:#{id}", Members: "page:*"}},
		{DeletePrefix: &v1alpha1.DeletePrefix{Prefix: "list:#{id}:"}},
		{RaiseCounter: &v1alpha1.RaiseCounter{Key: "generation"}},
		{Publish: &v1alpha1.Publish{Channel: "changed", Message: "#{id}", SweepMessage: "all"}},
	}
	s.fill("item:1", "page:a", "list:1:a")
	server.Do(t, "HSET", "items", "1", "cached")
	server.Do(t, "SADD", "tag:1", "page:a")
	s.run()

	s.update(1, 2)
	rule := s.settle().Rules[0]
	require.EqualValues(t, 5, rule.Deletes, "two keys, two fields and a member")
	require.EqualValues(t, 3, rule.Found)
	s.sql("TRUNCATE item")
	s.settle()
	s.requireKept("item:1", "page:a", "list:1:a", "items", "tag:1")
	require.Zero(t, server.Client.Exists(ctx, "generation").Val())
	require.NotContains(t, server.Client.Info(ctx, "commandstats").Val(), "cmdstat_publish")
}

func TestRefreshIsCountedAndHeldBackByADryRun(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.DryRun, s.spec.Strategy.Type = true, v1alpha1.StrategyRefresh
	s.spec.Rules[0].Keys, s.spec.Rules[0].Values = nil, []v1alpha1.Value{{Key: "item:#{id}", Format: v1alpha1.FormatJSON}}
	s.fill("item:1")
	s.run()
	s.update(1, 2)
	require.EqualValues(t, 1, s.settle().Rules[0].Found)
	require.Equal(t, "cached", s.cache.Get(ctx, "item:1").Val())

	s.restartDry(false)
	s.settle()
	s.update(1, 2)
	require.EqualValues(t, 2, s.settle().Rules[0].Effects)
}

func TestRealRunMakesUpForADryRunInBetween(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.run()
	s.fill(items(1, 3)...)
	s.restartDry(true)
	require.Empty(t, s.settle().Sweeps)
	require.NoError(t, faileddelete.Publish(ctx, server.Client, "default.shop", "item:2"))
	s.update(1, 1)
	require.EqualValues(t, 1, s.settle().Rules[0].Found)
	s.requireKept(items(1, 3)...)

	s.restartDry(false)
	s.awaitGone("item:1", "item:2")
	s.settle()
	s.requireKept("item:3")
}

func TestDryRunLeavesARealRunItsLock(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.DryRun = true
	dry := testbed.StartUnstale(t, s.policy())
	dry.AwaitReady(t)
	s.spec.DryRun = false
	s.run()

	s.fill("item:1")
	s.update(1, 1)
	s.awaitGone("item:1")
	require.EqualValues(t, 1, dry.AwaitSettled(t, s.mysql).Rules[0].Deletes)
}
