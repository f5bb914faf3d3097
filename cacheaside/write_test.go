package cacheaside_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/test/testbed"
)

func TestUpdateInvalidatesWhateverBecomesOfTheWrite(t *testing.T) {
	cache := newCache(t, testbed.StartRedis(t).Client, cacheaside.Options{})
	get(t, cache, "k", "old")
	leaving, leave := context.WithCancel(ctx)
	err := cache.Update(leaving, "k", func(ctx context.Context) error { leave(); return ctx.Err() })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "new", get(t, cache, "k", "new"))
}

func TestCrossedWritesThroughLeaveNoValue(t *testing.T) {
	cache := newCache(t, testbed.StartRedis(t).Client, cacheaside.Options{LeaseTTL: time.Hour})
	require.NoError(t, cache.WriteThrough(ctx, "k", func(ctx context.Context) (string, error) {
		require.NoError(t, cache.WriteThrough(ctx, "k", returning("inner")))
		require.Equal(t, "inner", get(t, cache, "k", "unasked"))
		return "outer", nil
	}))
	require.Equal(t, "row", get(t, cache, "k", "row"))
}

func TestAFullRedisStillLosesItsOldValue(t *testing.T) {
	server := testbed.StartRedis(t)
	cache := newCache(t, server.Client, cacheaside.Options{})
	get(t, cache, "k", "old")
	server.Do(t, "CONFIG", "SET", "maxmemory", 1)
	require.NoError(t, cache.WriteThrough(ctx, "k", returning("new")))
	require.Equal(t, "row", get(t, cache, "k", "row"))
}

func TestAFailedDeleteSaysWhereItWent(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "MSET", contract.SettingsKey("shop"), `{"format":1,"rules":{"item":{}}}`,
		contract.SettingsKey("far"), `{"format":1,"queueElsewhere":true,"rules":{"item":{}}}`)
	server.Do(t, "ACL", "SETUSER", "default", "-unlink")
	var enqueued string
	enqueue := func(_ context.Context, key string) error { enqueued = key; return nil }
	for _, c := range []struct {
		options cacheaside.Options
		says    string
	}{
		{cacheaside.Options{}, "set StateID"},
		{cacheaside.Options{StateID: "shop", Rule: "item"}, "waits in the retry queue"},
		{cacheaside.Options{StateID: "far", Rule: "item"}, "set Enqueue"},
		{cacheaside.Options{StateID: "far", Rule: "item", Enqueue: enqueue}, "waits in the retry queue"},
	} {
		err := newCache(t, server.Client, c.options).Invalidate(ctx, "k")
		require.ErrorIs(t, err, cacheaside.ErrNotInvalidated)
		require.ErrorContains(t, err, c.says)
	}
	require.Equal(t, "k", enqueued)
	require.EqualValues(t, 1, server.Client.XLen(ctx, faileddelete.Stream("shop")).Val())
	require.Zero(t, server.Client.XLen(ctx, faileddelete.Stream("far")).Val())
}

type writes = []cacheaside.Write[string]

func flushed(t *testing.T, backlog *cacheaside.WriteBehind[string]) (pairs []string) {
	t.Helper()
	require.NoError(t, backlog.Flush(ctx, func(_ context.Context, batch writes) error {
		for _, write := range batch {
			pairs = append(pairs, write.Key+"="+write.Value)
		}
		return nil
	}))
	return pairs
}

func TestWriteBehindMergesKeepsOrderAndSurvivesACrash(t *testing.T) {
	server := testbed.StartRedis(t, "--appendonly", "yes")
	backlog := newCache(t, server.Client, cacheaside.Options{}).WriteBehind("items")
	var want []string
	for i := 250; i > 0; i-- {
		require.NoError(t, backlog.Put(ctx, strconv.Itoa(i), "first"))
		want = append(want, strconv.Itoa(i)+"=first")
	}
	require.Equal(t, "first", get(t, backlog, "250", "row"))
	require.NoError(t, backlog.Put(ctx, "250", "a:second"))
	want[0] = "250=a:second"
	require.Equal(t, "a:second", get(t, backlog, "250", "row"))

	failure := errors.New("no database")
	require.ErrorIs(t, backlog.Flush(ctx, func(context.Context, writes) error { return failure }), failure)
	server.Kill(t)
	server.Start(t)
	require.Equal(t, want, flushed(t, backlog))
	require.Empty(t, flushed(t, backlog))
	require.Equal(t, "row", get(t, backlog, "1", "row"))
}

func TestAWriteDuringAFlushWaitsForTheNext(t *testing.T) {
	backlog := newCache(t, testbed.StartRedis(t).Client, cacheaside.Options{LeaseTTL: time.Hour}).WriteBehind("items")
	require.NoError(t, backlog.Put(ctx, "k", "1"))
	var first cacheaside.Write[string]
	require.NoError(t, backlog.Flush(ctx, func(ctx context.Context, batch writes) error {
		first = batch[0]
		require.Empty(t, flushed(t, backlog), "one flusher runs at a time")
		return backlog.Put(ctx, "k", "2")
	}))
	var second writes
	require.NoError(t, backlog.Flush(ctx, func(_ context.Context, batch writes) error { second = batch; return nil }))
	require.Len(t, second, 1)
	require.Equal(t, "2", second[0].Value)
	require.Greater(t, second[0].Sequence, first.Sequence)
}

func TestAFullBacklogOfFormat1TakesOnlyKeysThatWait(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "EVAL", `for i = 1, 100000 do redis.call('ZADD', KEYS[1], i, i) end return redis.call('HSET', KEYS[2], 1, '1:stored')`,
		2, "unstale:{write-behind:items}:v1:order", "unstale:{write-behind:items}:v1:entries")
	backlog := newCache(t, server.Client, cacheaside.Options{}).WriteBehind("items")
	require.ErrorIs(t, backlog.Put(ctx, "new", "v"), cacheaside.ErrBacklogFull)
	require.NoError(t, backlog.Put(ctx, "2", "merged"))
	require.Equal(t, []string{"1=stored", "2=merged"}, flushed(t, backlog))
}

func TestWriteBehindWorksWhereScriptsMayNotAskTheTime(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "ACL", "SETUSER", "default", "-time")
	backlog := newCache(t, server.Client, cacheaside.Options{}).WriteBehind("items")
	before := time.Now().UnixMicro()
	require.NoError(t, backlog.Put(ctx, "k", "1"))
	var batch writes
	require.NoError(t, backlog.Flush(ctx, func(_ context.Context, taken writes) error { batch = taken; return nil }))
	require.GreaterOrEqual(t, batch[0].Sequence, before)
}
