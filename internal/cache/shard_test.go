package cache_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// Just after a move of the address, some connections lead to the old server and some to the new one. Here the reads stay behind.
func TestWhatAnotherServerSaysIsNotBelieved(t *testing.T) {
	ctx := t.Context()
	old := testbed.StartRedis(t)
	next := old.StartReplica(t)
	var reads, writes atomic.Pointer[testbed.Redis]
	reads.Store(old)
	writes.Store(old)
	address := testbed.StartRedisFront(t, func(command []string, ask testbed.Ask) string {
		if slices.Contains([]string{"HGET", "HMGET", "SCAN", "HSCAN"}, command[0]) {
			return ask(reads.Load(), command...)
		}
		return ask(writes.Load(), command...)
	})
	connector, err := redisclient.NewConnector(v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: []string{address}}, nil)
	require.NoError(t, err)
	target, err := cache.Connect(ctx, connector, "shop", false)
	require.NoError(t, err)
	defer target.Close()
	repair := func(progress string) *cache.Repair {
		r, err := target.BeginRepair(ctx, nil)
		require.NoError(t, err)
		require.NoError(t, r.Finish(ctx, []byte(progress), nil))
		return r
	}

	repair("copied")
	testbed.Eventually(t, "the copy has the checkpoint", func() bool {
		return next.Client.HGet(ctx, "unstale:{shop}:checkpoint", "progress").Val() == "copied"
	})
	next.Do(t, "REPLICAOF", "NO", "ONE")
	require.NoError(t, target.Save(ctx, []byte("only on the old server"), nil))

	writes.Store(next)
	require.Error(t, target.Save(ctx, []byte("later"), nil))
	_, err = target.BeginRepair(ctx, nil)
	require.ErrorContains(t, err, "lacks writes")

	reads.Store(next)
	r := repair("repaired")
	require.True(t, r.MayHaveLostWrites)
	require.Equal(t, "copied", string(r.Checkpoints[0].Progress))

	shard := target.Shards()[0]
	for name, scan := range map[string]func() error{
		"keys": func() error {
			scan, err := shard.BeginScan(ctx, cache.Cursor{})
			if err == nil {
				scan.Close()
			}
			return err
		},
		"fields": func() error { return shard.ScanFields(ctx, []cache.HashPage{{Key: "hash"}}, 10) },
	} {
		require.NoError(t, scan(), name)
		reads.Store(old)
		require.ErrorContains(t, scan(), "lacks writes", name)
		reads.Store(next)
		repair("repaired")
	}
}
