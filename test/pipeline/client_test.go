package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/test/testbed"
)

// application reads a shop's items through cacheaside.
type application struct {
	*shop

	items *cacheaside.Cache[string]
}

// runWithClient returns once the syncer has published its settings.
func (s *shop) runWithClient(client redis.UniversalClient) application {
	s.spec.StateID = "shop"
	s.run()
	testbed.Eventually(s.T, "the settings are published", func() bool { return s.cache.Exists(ctx, contract.SettingsKey("shop")).Val() == 1 })
	items, err := cacheaside.New[string](client, cacheaside.Options{StateID: "shop", Rule: "item", NotFoundTTL: time.Hour})
	require.NoError(s.T, err)
	return application{s, items}
}

var errLoaded = errors.New("the database was asked")

// passes reports whether a Get of an uncached key reaches the database. It leaves the key uncached.
func (a application) passes(key string) bool {
	_, err := a.items.Get(ctx, key, func(context.Context) (string, error) { return "", errLoaded })
	return errors.Is(err, errLoaded)
}

func (a application) countPassing(keys []string) int {
	var passed atomic.Int64
	var readers errgroup.Group
	readers.SetLimit(32)
	for _, key := range keys {
		readers.Go(func() error {
			if a.passes(key) {
				passed.Add(1)
			}
			return nil
		})
	}
	require.NoError(a.T, readers.Wait())
	return int(passed.Load())
}

func (a application) awaitFilter() {
	a.Helper()
	testbed.Eventually(a.T, "the filter denies a key", func() bool { return !a.passes("item:0") })
}

// awaitKnown waits until the filter, while it denies other keys, lets all of these through.
func (a application) awaitKnown(keys ...string) {
	a.Helper()
	testbed.Eventually(a.T, "the filter knows the rows", func() bool {
		return !a.passes("item:0") && a.countPassing(keys) == len(keys) && !a.passes("item:0")
	})
}

func TestTheClientFollowsItsPolicy(t *testing.T) {
	s, server := plainShop(t)
	s.spec.Rules[0].Leases, s.spec.Rules[0].Copies = true, 1
	s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: 10 * time.Hour}, JitterPercent: 10}
	server.Do(t, "ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-unlink", "(+unlink ~unstale:lease:* ~item:101 ~unstale:copy:*)")
	client := redis.NewClient(&redis.Options{Addr: server.Address, Username: "app", Password: "secret"})
	defer client.Close()
	a := s.runWithClient(client)
	getAll := func(key, row string, failure error) {
		for range 50 {
			value, err := a.items.Get(ctx, key, func(context.Context) (string, error) { return row, failure })
			require.ErrorIs(t, err, failure)
			require.Equal(t, row, value)
		}
	}

	getAll("item:101", "", cacheaside.ErrNotFound)
	require.False(t, a.passes("item:101"))
	s.sql("INSERT INTO item VALUES (101, 's101', 0)")
	s.settle()
	getAll("item:101", "inserted", nil)
	require.InDelta(t, 10, s.cache.TTL(ctx, keyspace.Copy("item:101", 1)).Val().Hours(), 1.1)

	getAll("item:1", "old", nil)
	require.ErrorIs(t, a.items.Invalidate(ctx, "item:1"), cacheaside.ErrNotInvalidated)
	s.awaitGone("item:1")
}

func TestTheFilterStopsAbsentKeysAndNoPresentOne(t *testing.T) {
	s, server := plainShop(t)
	s.sql(`ALTER TABLE item DROP PRIMARY KEY, ADD PRIMARY KEY (sku, id);
		INSERT INTO item SELECT a.id * 100 + b.id, b.sku, 0 FROM item a, item b WHERE a.id < 50`)
	s.spec.Rules[0].Filter = &v1alpha1.Filter{ExpectedKeys: 5000}
	a := s.runWithClient(server.Client)
	a.awaitFilter()
	require.Equal(t, 5000, a.countPassing(items(1, 5000)))
	passed := a.countPassing(items(1_000_001, 1_100_000))
	t.Logf("%d of 100,000 absent keys reached the database", passed)
	require.LessOrEqual(t, passed, 2000)
}

func TestTheFilterNeverKeepsDenyingARow(t *testing.T) {
	s, server := plainShop(t)
	s.spec.Rules[0].Filter = &v1alpha1.Filter{ExpectedKeys: 10_000}
	a := s.runWithClient(server.Client)
	a.awaitFilter()
	last := 100
	insert := func(before string) string {
		last++
		s.sql(fmt.Sprintf("%sINSERT INTO item VALUES (%d, 'new', 0)", before, last))
		return "item:" + strconv.Itoa(last)
	}
	builds := func() int { return strings.Count(s.Logs(), "built the existence filter") }

	// The binlog adds a row, and adds it again after a rollback.
	server.Do(t, "SAVE")
	key := insert("")
	s.settle()
	require.True(t, a.passes(key))
	server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	a.awaitKnown(key)
	require.Equal(t, 1, builds())

	// While the syncer is stuck a writer closes the window itself, and then trust runs out.
	s.Freeze(t)
	key = insert("")
	require.NoError(t, a.items.Invalidate(ctx, key))
	require.True(t, a.passes(key))
	testbed.Eventually(t, "the filter says maybe", func() bool { return a.passes("item:0") })
	s.Thaw(t)
	a.awaitFilter()

	// A row that the binlog does not spell out.
	a.awaitKnown(insert("SET SESSION binlog_format = STATEMENT; "))

	// An eviction.
	before := builds()
	server.Do(t, "DEL", bloom.Key("shop", "item"))
	require.True(t, a.passes(insert("")))
	a.awaitKnown(items(1, last)...)
	require.Greater(t, builds(), before)
}

func TestTheFilterHearsOfRefreshedValuesInACluster(t *testing.T) {
	cluster := testbed.StartCluster(t, 3, 0)
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client)
	s.spec.Strategy.Type = v1alpha1.StrategyRefresh
	s.spec.Rules[0] = v1alpha1.Rule{
		Name: "item", Table: "item", Filter: &v1alpha1.Filter{ExpectedKeys: 10_000},
		Values: []v1alpha1.Value{{Key: "item:#{id}", Refresh: v1alpha1.RefreshIfCached}},
	}
	a := s.runWithClient(cluster.Client)
	a.awaitFilter()
	s.sql("INSERT INTO item VALUES (101, 's101', 0)")
	a.awaitKnown(items(1, 101)...)
}

func TestAFilterThatCannotBeBuiltSaysSoAndDeniesNothing(t *testing.T) {
	s, server := plainShop(t)
	s.sql("ALTER TABLE item DROP PRIMARY KEY")
	s.spec.Rules[0].Filter = &v1alpha1.Filter{ExpectedKeys: 100}
	a := s.runWithClient(server.Client)
	require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonFilterUnavailable).Message, "needs a primary key")
	require.True(t, a.passes("item:0"))
}

func TestAFilterIsRefusedOnARuleThatIgnoresRows(t *testing.T) {
	file := filepath.Join(t.TempDir(), "policy.yaml")
	spec := testbed.PolicySpec(
		v1alpha1.MySQL{Address: "127.0.0.1:1", Database: "shop", SecretRef: v1alpha1.SecretRef{Name: "mysql"}},
		v1alpha1.Redis{Addresses: []string{"127.0.0.1:1"}},
		v1alpha1.Rule{Name: "item", Table: "item", Keys: []string{"item:#{id}"}, When: "qty > 0", Filter: &v1alpha1.Filter{ExpectedKeys: 1}})
	require.NoError(t, os.WriteFile(file, []byte(testbed.PolicyYAML(t, spec, testbed.Secrets())), 0o600))
	_, err := policyfile.Load(file, "")
	require.ErrorContains(t, err, "a filter must hear of every row")
}
