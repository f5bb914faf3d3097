package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

// holdValues makes the shop's rule one of values, by default the row as JSON under item:#{id}.
func (s *shop) holdValues(values ...v1alpha1.Value) {
	if values == nil {
		values = []v1alpha1.Value{{Key: "item:#{id}"}}
	}
	s.spec.Rules[0].Keys, s.spec.Rules[0].Values = nil, values
}

func (s *shop) refresh(values ...v1alpha1.Value) {
	s.spec.Strategy.Type = v1alpha1.StrategyRefresh
	s.holdValues(values...)
}

func itemJSON(id, qty int) string { return fmt.Sprintf(`{"id":%d,"sku":"s%d","qty":%d}`, id, id, qty) }

func (s *shop) requireValue(key, want string) {
	s.Helper()
	got, err := s.cache.Get(ctx, key).Result()
	require.NoError(s.T, err, key)
	require.Equal(s.T, want, got, key)
}

func (s *shop) awaitValue(key, want string) {
	s.Helper()
	testbed.Eventually(s.T, key+" holds "+want, func() bool { return s.cache.Get(ctx, key).Val() == want })
}

func (s *shop) requireAbsent(keys ...string) {
	s.Helper()
	found, err := s.cached(keys...)
	require.NoError(s.T, err)
	require.Empty(s.T, found)
}

// holdReads blocks the queries that read the table gate, and returns what lets them go on once one is waiting.
func (s *shop) holdReads() (awaitHeld, release func()) {
	conn, err := s.mysql.Open(s.T, s.database).Conn(ctx)
	require.NoError(s.T, err)
	s.Cleanup(func() { _ = conn.Close() })
	exec := func(sql string) {
		_, err := conn.ExecContext(ctx, sql)
		require.NoError(s.T, err)
	}
	exec("LOCK TABLES gate WRITE")
	return func() {
		testbed.Eventually(s.T, "a query waits", func() bool {
			var waiting int
			err := s.mysql.Root.QueryRow("SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'").Scan(&waiting)
			return err == nil && waiting > 0
		})
	}, func() { exec("UNLOCK TABLES") }
}

// gated is a value whose query waits for holdReads.
func (s *shop) gated() v1alpha1.Value {
	s.sql("CREATE TABLE gate(id INT PRIMARY KEY); INSERT INTO gate VALUES (1)")
	return v1alpha1.Value{Key: "item:#{id}", Format: v1alpha1.FormatText, Query: "SELECT #{qty} FROM gate"}
}

func TestRefreshWritesEachFormat(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			server := testbed.StartRedis(t)
			s := newShop(t, testbed.SharedMySQL(t, flavor), server.Spec(), server.Client)
			s.sql(`CREATE TABLE book(shelf VARCHAR(9) CHARSET latin1, id BIGINT UNSIGNED, price DECIMAL(6,2), n INT(4) ZEROFILL, doc JSON,
				raw VARBINARY(9), bits BIT(9), at DATETIME, note VARCHAR(20) CHARSET utf8mb4, item INT, PRIMARY KEY (shelf, id))`)
			s.refresh(
				v1alpha1.Value{Key: "json"},
				v1alpha1.Value{Key: "hash", Format: v1alpha1.FormatHash, Columns: []string{"price", "note", "raw"}, Rename: map[string]string{"PRICE": "cost"}},
				v1alpha1.Value{Key: "text", Format: v1alpha1.FormatText, Expression: "upper(shelf) + '!'"},
				v1alpha1.Value{Key: "cel", Expression: "{'twice': price * 2, 'tags': [doc.a, note], 'cheap': price < 20}"},
				v1alpha1.Value{Key: "join", Query: "SELECT sku, #{shelf} AS shelf FROM item WHERE id = #{item}"},
				v1alpha1.Value{Key: "list", Query: "SELECT id FROM item WHERE id < #{item} ORDER BY id", List: true},
				v1alpha1.Value{Key: "count", Format: v1alpha1.FormatText, Query: "SELECT COUNT(*) FROM book WHERE shelf = #{shelf}"},
			)
			s.spec.Rules[0].Table = "book"
			s.run()
			require.NoError(t, s.cache.HSet(ctx, "hash", "note", "old").Err())
			s.sql(`INSERT INTO book VALUES ('é''\\', 18446744073709551615, 19.90, 7, '{"a": [1]}', X'00ff', 257, '2026-01-02 03:04:05', NULL, 3)`)
			s.settle()

			s.requireValue("json", `{"shelf":"é'\\","id":18446744073709551615,"price":19.90,"n":7,"doc":{"a":[1]},`+
				`"raw":"AP8=","bits":257,"at":"2026-01-02 03:04:05","note":null,"item":3}`)
			require.Equal(t, map[string]string{"cost": "19.90", "raw": "\x00\xff"}, s.cache.HGetAll(ctx, "hash").Val())
			s.requireValue("text", `É'\!`)
			s.requireValue("cel", `{"cheap":true,"tags":[[1],null],"twice":39.80}`)
			s.requireValue("join", `{"sku":"s3","shelf":"é'\\"}`)
			s.requireValue("list", `[{"id":1},{"id":2}]`)
			s.requireValue("count", "1")
			require.Empty(t, s.cache.Keys(ctx, keyspace.LeasePrefix+"*").Val())
		})
	}
}

func TestRefreshFollowsRowsAndKeys(t *testing.T) {
	s, _ := plainShop(t)
	s.refresh(v1alpha1.Value{Key: "item:#{id}"}, v1alpha1.Value{Key: "sku:#{sku}"},
		v1alpha1.Value{Key: "lazy:#{id}", Refresh: v1alpha1.RefreshIfCached}, v1alpha1.Value{Key: "own:#{id}", Refresh: v1alpha1.RefreshNever})
	rule := &s.spec.Rules[0]
	rule.Keys, rule.When, rule.Copies, rule.Columns = []string{"page:#{id}"}, "qty >= 0", 2, []string{"sku"}
	s.run()

	s.fill("lazy:1", "own:1", "page:1", keyspace.Lease("lazy:2"))
	s.update(1, 6)
	s.settle()
	for _, key := range []string{"item:1", "sku:s1", "lazy:1", keyspace.Copy("item:1", 1), keyspace.Copy("item:1", 2)} {
		s.requireValue(key, itemJSON(1, 1))
	}
	s.requireAbsent("own:1", "page:1", "lazy:2", keyspace.Lease("lazy:2"))

	s.sql(`DELETE FROM item WHERE id = 1; UPDATE item SET qty = -1 WHERE id = 2; UPDATE item SET id = 300 WHERE id = 3;
		BEGIN; UPDATE item SET sku = 's5' WHERE id = 4; UPDATE item SET sku = 's4' WHERE id = 5; COMMIT`)
	s.settle()
	s.requireAbsent("item:1", "sku:s1", "lazy:1", keyspace.Copy("item:1", 2), "item:2", "item:3")
	s.requireValue("sku:s3", `{"id":300,"sku":"s3","qty":1}`)
	s.requireValue("sku:s5", `{"id":4,"sku":"s5","qty":1}`)
	s.requireValue("sku:s4", `{"id":5,"sku":"s4","qty":1}`)
}

func TestRefreshPutsRightASlowReader(t *testing.T) {
	s, _ := plainShop(t)
	s.refresh()
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: time.Second}
	s.run()
	s.update(1, 1)
	s.awaitValue("item:1", itemJSON(1, 1))
	require.NoError(t, s.cache.Set(ctx, "item:1", itemJSON(1, 0), 0).Err())
	s.settle()
	s.requireValue("item:1", itemJSON(1, 1))
}

func TestRefreshDeletesWhatWasTouchedMeanwhile(t *testing.T) {
	s, _ := plainShop(t)
	s.refresh(s.gated())
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: time.Hour}
	s.run()
	s.fill(items(1, 3)...)
	awaitHeld, release := s.holdReads()
	s.update(1, 3)
	awaitHeld()
	require.NoError(t, s.cache.Set(ctx, "item:1", "newer", 0).Err())
	require.NoError(t, s.cache.Del(ctx, keyspace.Lease("item:2")).Err())
	release()
	s.awaitGone("item:1", "item:2")
	s.requireValue("item:3", "1")
}

func TestRefreshFallsBackToDeleting(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*shop, *testbed.Redis)
		outcome string
	}{
		"a failed read":   {func(s *shop, _ *testbed.Redis) { s.sql("DROP TABLE gate") }, "failed"},
		"maxmemory":       {func(s *shop, server *testbed.Redis) { server.Do(s.T, "CONFIG", "SET", "maxmemory", "1") }, "failed"},
		"a refused write": {func(s *shop, server *testbed.Redis) { server.Do(s.T, "ACL", "SETUSER", "unstale", "-pexpire") }, "failed"},
		"a backlog":       {func(*shop, *testbed.Redis) {}, "backlog"},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := plainShop(t)
			s.refresh(s.gated())
			s.useRedisUser(server, "~*", "+@all")
			s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: time.Hour}}
			s.spec.Strategy.MaxRefreshesPerSecond = 5
			s.run()
			s.update(1, 1)
			s.settle()
			s.requireValue("item:1", "1")
			s.fill(items(1, 100)...)
			c.prepare(s, server)
			s.update(1, 100)
			s.awaitGone(items(51, 100)...)
			if c.outcome == "failed" {
				s.awaitGone(items(1, 50)...)
				s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonRefreshFailed)
			}
			require.Positive(t, s.metric("unstale_refreshes_total", c.outcome))
		})
	}
}

// Without GTIDs, the event arrives while the commit still waits for a semi-synchronous replica.
func TestRefreshNeverStoresARowWhoseCommitIsPending(t *testing.T) {
	mysql := testbed.StartMySQL(t, testbed.MySQL80, "--plugin-load-add=semisync_source.so")
	server := testbed.StartRedis(t)
	s := newShop(t, mysql, server.Spec(), server.Client)
	s.refresh()
	s.run()
	s.fill("item:1")
	s.sql("SET GLOBAL rpl_semi_sync_source_timeout = 3600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	var writer sync.WaitGroup
	db := mysql.Open(t, s.database)
	writer.Go(func() {
		_, err := db.Exec("UPDATE item SET qty = 1 WHERE id = 1")
		assert.NoError(t, err)
	})
	defer writer.Wait()
	defer s.sql("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	testbed.Eventually(t, "both passes have refused the old row", func() bool { return s.metric("unstale_refreshes_total", "empty") == 2 })
	s.requireAbsent("item:1")
}

func TestAHotKeyIsNeverAbsentAndNeverGoesBack(t *testing.T) {
	cluster := testbed.StartCluster(t, 3, 0)
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client)
	s.refresh()
	s.spec.Rules[0].Copies = 2
	s.run()
	s.update(1, 1)
	s.settle()

	const writes = 300
	var writer sync.WaitGroup
	defer writer.Wait()
	db := s.mysql.Open(t, s.database)
	writer.Go(func() {
		for range writes {
			_, err := db.Exec("UPDATE item SET qty = qty + 1 WHERE id <= 5")
			assert.NoError(t, err)
		}
	})
	seen := map[string]int{"item:1": 0, keyspace.Copy("item:1", 1): 0, keyspace.Copy("item:1", 2): 0}
	for done := false; !done; {
		done = true
		for key := range maps.Keys(seen) {
			text, err := s.cache.Get(ctx, key).Result()
			require.NotErrorIs(t, err, redis.Nil)
			var item struct{ Qty int }
			require.NoError(t, json.NewDecoder(strings.NewReader(text)).Decode(&item))
			require.GreaterOrEqual(t, item.Qty, seen[key])
			seen[key], done = item.Qty, done && item.Qty == writes+1
		}
	}
}

func TestAWholeRowValueFollowsItsTablesColumns(t *testing.T) {
	s, _ := plainShop(t)
	s.refresh()
	s.spec.Rules[0].Columns = []string{"qty"}
	s.run()
	s.update(1, 1)
	s.settle()
	s.sql("ALTER TABLE item ADD COLUMN colour VARCHAR(9) DEFAULT 'red'")
	s.settle()
	s.requireAbsent("item:1")
	s.update(1, 1)
	s.settle()
	s.requireValue("item:1", `{"id":1,"sku":"s1","qty":2,"colour":"red"}`)
}

func TestColumnsHideNoChangeFromAQuery(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.refresh()
	s.spec.Rules[0].Columns = []string{"qty"}
	s.spec.Rules[0].Values[0].Query = "SELECT sku FROM item WHERE id = #{id}"
	s.run()
	s.update(1, 1)
	s.settle()
	s.sql("UPDATE item SET sku = 'new' WHERE id = 1")
	s.settle()
	s.requireValue("item:1", `{"sku":"new"}`)
}
