package cacheaside_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

var recordName = keyspace.State("shop", contract.FreshnessName)

func setJSON(t *testing.T, client redis.Cmdable, key string, value any) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, client.Set(ctx, key, text, 0).Err())
}

// vouch writes the record that a syncer would, for the rule "item" and a moment that lies age back.
func vouch(t *testing.T, server *testbed.Redis, name string, age time.Duration) {
	setJSON(t, server.Client, name, contract.Freshness{
		Format: 1, ReplicationID: server.Client.InfoMap(ctx, "replication").Item("Replication", "master_replid"),
		Slots: [][2]int{{0, keyspace.Slots - 1}}, Rules: map[string]int64{"item": server.Client.Time(ctx).Val().Add(-age).UnixMilli()},
	})
}

func publish(t *testing.T, client redis.Cmdable, rule contract.Rule, masters ...contract.Master) {
	setJSON(t, client, contract.SettingsKey("shop"), contract.Settings{Format: 1, Rules: map[string]contract.Rule{"item": rule}, Masters: masters})
}

// bounded returns a cache with a bound of an hour, and the last error that it has reported.
func bounded(t *testing.T, client redis.UniversalClient, options cacheaside.Options) (*cacheaside.Cache[string], *error) {
	reported := new(error)
	options.StateID, options.Rule, options.OnError = "shop", "item", func(err error) { *reported = err }
	if options.MaxStaleness == 0 {
		options.MaxStaleness = time.Hour
	}
	return newCache(t, client, options), reported
}

func TestABoundReadsTheRecordOfTheKeysOwnMaster(t *testing.T) {
	for _, kind := range []testbed.RedisKind{testbed.Redis7, testbed.Redis8, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			cluster := testbed.StartClusterKind(t, kind, 3, 0)
			master := cluster.MasterOf(t, "k")
			name := "unstale:{" + keyspace.TagFor(keyspace.Slot("k")+1) + "}:shop:freshness"
			publish(t, cluster.Client, contract.Rule{Leases: true}, contract.Master{Slots: [][2]int{{0, keyspace.Slots - 1}}, Freshness: name})
			cache, reported := bounded(t, cluster.Client, cacheaside.Options{})

			vouch(t, master, name, 0)
			require.Equal(t, "old", get(t, cache, "k", "old"))
			require.Equal(t, "old", get(t, cache, "k", "new"))
			require.NoError(t, *reported)

			const elsewhere = "a"
			require.NotSame(t, master, cluster.MasterOf(t, elsewhere))
			require.NoError(t, cluster.Client.Set(ctx, elsewhere, "old", 0).Err())
			require.Equal(t, "new", get(t, cache, elsewhere, "new"))
			require.ErrorIs(t, *reported, cacheaside.ErrNotFresh)

			vouch(t, master, name, 2*time.Hour)
			require.Equal(t, "new", get(t, cache, "k", "new"))
			require.ErrorContains(t, *reported, "older than the bound")
		})
	}
}

func TestABoundThatCannotBeCheckedTrustsNothing(t *testing.T) {
	for cause, c := range map[string]struct {
		rule   contract.Rule
		denied string
	}{
		"with leases: true": {contract.Rule{}, "-flushall"},
		"grant +info":       {contract.Rule{Leases: true}, "-info"},
		"grant +time":       {contract.Rule{Leases: true}, "-time"},
	} {
		server := testbed.StartRedis(t)
		publish(t, server.Client, c.rule)
		vouch(t, server, recordName, 0)
		server.Do(t, "SET", "k", "old")
		server.Do(t, "ACL", "SETUSER", "default", c.denied)
		cache, reported := bounded(t, server.Client, cacheaside.Options{})
		require.Equal(t, "new", get(t, cache, "k", "new"))
		require.ErrorContains(t, *reported, cause)
	}
}

func TestABoundCoversNotFoundAndTheFilter(t *testing.T) {
	server := testbed.StartRedis(t)
	publish(t, server.Client, contract.Rule{Leases: true})
	cache, _ := bounded(t, server.Client, cacheaside.Options{NotFoundTTL: time.Hour})
	vouch(t, server, recordName, 0)
	for _, load := range []loader{failing(cacheaside.ErrNotFound), returning("unasked")} {
		_, err := cache.Get(ctx, "k", load)
		require.ErrorIs(t, err, cacheaside.ErrNotFound)
	}
	vouch(t, server, recordName, 2*time.Hour)
	require.Equal(t, "new", get(t, cache, "k", "new"))

	publish(t, server.Client, contract.Rule{Leases: true, Filter: true})
	empty := bloom.Step{Build: 1, Number: 1, Bits: 1000, TrustedUntil: time.Now().Add(time.Hour).UnixMilli()}
	require.NoError(t, server.Client.Eval(ctx, bloom.StepScript, []string{bloom.Key("shop", "item")}, empty.String()).Err())
	vouch(t, server, recordName, 0)
	cache, _ = bounded(t, server.Client, cacheaside.Options{})
	_, err := cache.Get(ctx, "inserted", returning("unasked"))
	require.ErrorIs(t, err, cacheaside.ErrNotFound)
	cache, _ = bounded(t, server.Client, cacheaside.Options{MaxStaleness: bloom.Trust - time.Millisecond})
	require.Equal(t, "new", get(t, cache, "inserted", "new"), "the filter may be staler than this bound")
}

func TestABoundLeavesRefreshAheadWorking(t *testing.T) {
	server := testbed.StartRedis(t)
	publish(t, server.Client, contract.Rule{Leases: true})
	vouch(t, server, recordName, 0)
	cache, _ := bounded(t, server.Client, cacheaside.Options{TTL: 10 * time.Hour, RefreshAhead: time.Hour})
	server.Do(t, "SET", "k", "old", "EX", 7200)
	require.Equal(t, "old", get(t, cache, "k", "new"))
	server.Do(t, "EXPIRE", "k", 1800)
	require.Equal(t, "new", get(t, cache, "k", "new"))
	require.Equal(t, "new", server.Do(t, "GET", "k"))
}

func TestUncachedLoadsThatNestShareATurn(t *testing.T) {
	cache, _ := bounded(t, testbed.StartRedis(t).Client, cacheaside.Options{MaxUncachedLoads: 1})
	patient, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	value, err := cache.Get(patient, "outer", func(ctx context.Context) (string, error) { return cache.Get(ctx, "inner", returning("row")) })
	require.NoError(t, err)
	require.Equal(t, "row", value)
}
