package worker

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/test/testbed"
)

func (f *fixture) addRule(name string) {
	f.policy.Spec.Rules = append(f.policy.Spec.Rules, v1alpha1.Rule{Name: name, Table: name, Keys: []string{name + ":#{id}"}})
}

func waited(rule string, age time.Duration, keys ...string) []retry.Entry {
	entries := entriesFor(keys...)
	for i := range entries {
		entries[i].Rule, entries[i].Waited = rule, age
	}
	return entries
}

func (f *fixture) stats(q retry.Queue) retry.Stats {
	f.Helper()
	stats, err := q.Stats(f.Context())
	require.NoError(f, err)
	return stats
}

// awaitRules waits until just these rules have entries.
func (f *fixture) awaitRules(q retry.Queue, rules ...string) (stats retry.Stats) {
	f.Helper()
	testbed.Eventually(f, "the expected rules have entries", func() bool {
		stats = f.stats(q)
		return slices.Equal(slices.Sorted(maps.Keys(stats.Oldest)), rules)
	})
	return stats
}

func requireAge(t *testing.T, want, got time.Duration) {
	t.Helper()
	require.GreaterOrEqual(t, got, want)
	require.Less(t, got, want+2*testbed.Patience)
}

func TestAnEntryCountsAgainstItsRuleUntilItIsDone(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.addRule("order")
		f.spec.DeadLetters.DisableRetry = false
		q, _ := f.start()
		require.NoError(f, q.Push(f.Context(), slices.Concat(waited("user", time.Hour, "user:locked"), waited("order", 0, "order:1"))))
		require.NoError(f, q.Push(f.Context(), waited("user", 0, "user:locked", "user:locked:2")))
		f.awaitRules(q, "order", "user")

		f.startWorker()
		testbed.Eventually(f, "it is a dead letter", func() bool {
			stats := f.stats(q)
			requireAge(f.T, time.Hour, stats.Oldest["user"])
			return stats.DeadRules["user"]
		})
		f.awaitStats(q, retry.Stats{DeadLettered: 2})
		requireAge(f.T, time.Hour, f.awaitRules(q, "user").Oldest["user"])

		successor := f.open()
		stats := f.stats(successor)
		require.GreaterOrEqual(f, max(stats.Oldest[""], stats.Oldest["user"]), time.Hour)
		require.True(f, f.awaitRules(successor, "user").DeadRules["user"])

		f.cache.mend()
		testbed.Eventually(f, "the queue is empty", func() bool { return new(f.stats(q)).Empty() })
	})
}

func TestWhatAWorkerHoldsStillCounts(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		holding, release := make(chan struct{}), make(chan struct{})
		hold := sync.OnceFunc(func() { close(holding) })
		w := f.newWorker()
		w.apply = func(ctx context.Context, _ []effect.Effect) ([]effect.Refusal, []effect.Effect) {
			hold()
			select {
			case <-release:
			case <-ctx.Done():
			}
			return nil, nil
		}
		f.run(w)
		f.publish("1", "user:1")
		<-holding
		f.awaitRules(q, "")
		require.NoError(f, q.Push(f.Context(), waited("user", time.Hour, "user:2")))
		testbed.Eventually(f, "the application's entry grows old", func() bool {
			stats := f.stats(q)
			requireAge(f.T, time.Hour, stats.Oldest["user"])
			return stats.Oldest[""] > 4*time.Second
		})
		close(release)
		f.awaitRules(q)
	})
}

func TestAQueueThatIsNeverEmptyDoesNotGrowOld(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.addRule("order")
		f.spec.MaxAttempts = 1000
		q, _ := f.start()
		require.NoError(f, q.Push(f.Context(), slices.Concat(waited("order", time.Hour, "order:1"), waited("order", 0, "order:locked"))))
		require.GreaterOrEqual(f, f.stats(q).Oldest["order"], time.Hour)
		f.startWorker()
		f.push(q, "user:1")
		f.awaitDeleted("order:1", "user:1")
		testbed.Eventually(f, "only the waiting entry counts", func() bool { return f.awaitRules(q, "order").Oldest["order"] < time.Hour })
	})
}

func TestEntriesOfAnUnknownRuleCountAgainstAll(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		require.NoError(f, q.Push(f.Context(), waited("removed", time.Hour, "user:1")))
		requireAge(f.T, time.Hour, f.awaitRules(q, "").Oldest[""])
	})
}

// An earlier release writes and removes entries without the index.
func TestEntriesThatTheIndexLacksAreFound(t *testing.T) {
	t.Parallel()
	f := onRedis(t, testbed.StartRedis(t))
	f.addRule("order")
	f.addRule("cart")
	q, _ := f.start()
	pipe, ctx := f.redis.Client.Pipeline(), t.Context()
	for i, e := range waited("user", 0, numbered("user:%d", 20_000)...) {
		if i == 12_345 {
			e.Waited = time.Hour
		}
		pipe.HSet(ctx, f.key("retry:live"), e.ID(), 0)
		pipe.ZAdd(ctx, f.key("retry:waiting"), redis.Z{Score: float64(i), Member: e.ID() + string(e.Encode())})
	}
	for _, e := range waited("cart", 3*time.Hour, numbered("cart:%d", 2*retry.BatchSize)...) {
		pipe.HSet(ctx, f.key("retry:live"), e.ID(), 0)
		pipe.XAdd(ctx, &redis.XAddArgs{Stream: f.key("retry:ready"), Values: []string{"id", e.ID(), "entry", string(e.Encode())}})
	}
	letter := waited("order", 2*time.Hour, "order:1")[0]
	pipe.HSet(ctx, f.key("retry:dead"), letter.ID(), letter.Encode())
	_, err := pipe.Exec(ctx)
	require.NoError(t, err)

	require.Equal(t, retry.UnknownAge, f.stats(q).Oldest[""])
	stats := f.awaitRules(q, "cart", "order", "user")
	for i, rule := range []string{"user", "order", "cart"} {
		requireAge(t, time.Duration(i+1)*time.Hour, stats.Oldest[rule])
	}
	require.Equal(t, map[string]bool{"order": true}, stats.DeadRules)

	commands := func() int {
		count, _ := strconv.Atoi(f.redis.Client.InfoMap(ctx, "stats").Item("Stats", "total_commands_processed"))
		return count
	}
	before := commands()
	f.stats(q)
	require.Less(t, commands()-before, 50, "the cost does not depend on the length of the queue")

	f.redis.Do(t, "HDEL", f.key("retry:dead"), letter.ID())
	f.awaitRules(q, "cart", "user")
}
