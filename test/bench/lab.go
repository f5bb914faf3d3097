package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const products = 500_000

// lab is a MySQL with the product table, and a Redis.
type lab struct {
	t        testbed.T
	mysql    *testbed.MySQL
	database string
	single   cache
}

// cache is a Redis of any topology.
type cache struct {
	spec    v1alpha1.Redis
	client  redis.UniversalClient
	masters []*testbed.Redis
}

func newLab(t testbed.T, flavor testbed.Flavor) *lab {
	// A peer that is frozen must keep its connection.
	l := &lab{t: t, mysql: testbed.StartMySQL(t, flavor, "--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=2G", "--max-binlog-size=1G",
		"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--net-write-timeout=3600")}
	server := testbed.StartRedisKind(t, testbed.Redis8)
	l.single = cache{server.Spec(), server.Client, []*testbed.Redis{server}}
	l.database = l.mysql.Database(t)
	l.sql(fmt.Sprintf(`
		CREATE TABLE product (
			id BIGINT UNSIGNED PRIMARY KEY, sku VARCHAR(32), shop_id INT, title VARCHAR(120), price DECIMAL(10,2), stock INT,
			state ENUM('draft','live'), attrs JSON, created_at DATETIME(6), updated_at TIMESTAMP(6));
		SET cte_max_recursion_depth = %d, sql_log_bin = 0;
		INSERT INTO product WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < %[1]d)
		SELECT id, CONCAT('SKU-', id), id %% 1000, REPEAT('t', 60), id / 100, 5, 'live', JSON_OBJECT('color', 'red', 'size', id %% 50), NOW(6), NOW(6)
		FROM ids`, products))
	return l
}

func (l *lab) sql(statements string) { l.mysql.Exec(l.t, l.database, statements) }

// loop runs the statements for i from 0 to n-1, inside the server.
func (l *lab) loop(n int, statements string) {
	l.sql(fmt.Sprintf(`DROP PROCEDURE IF EXISTS work;
		CREATE PROCEDURE work() BEGIN DECLARE i INT DEFAULT 0; WHILE i < %d DO %s; SET i = i + 1; END WHILE; END`, n, statements))
	l.durable(false)
	l.sql("CALL work()")
}

func (l *lab) durable(on bool) {
	l.sql(fmt.Sprintf("SET GLOBAL sync_binlog = %[1]t + 0, GLOBAL innodb_flush_log_at_trx_commit = %[1]t + 0", on))
}

func (l *lab) spec(in cache, strategy v1alpha1.StrategyType, table, key string) v1alpha1.PolicySpec {
	spec := testbed.PolicySpec(l.mysql.Spec(l.database), in.spec, v1alpha1.Rule{Name: "bench", Table: table, Keys: []string{key}})
	spec.Strategy.Type = strategy
	return spec
}

func (l *lab) startUnstale(spec v1alpha1.PolicySpec) *testbed.Unstale {
	return testbed.StartUnstale(l.t, testbed.PolicyYAML(l.t, spec, testbed.Secrets()))
}

func (l *lab) startBaseline(from string) *testbed.Process {
	path, err := filepath.Abs(*baselinePath)
	require.NoError(l.t, err)
	return testbed.StartProcess(l.t, path, "-mysql", l.mysql.Address, "-user", testbed.User, "-password", testbed.Password,
		"-redis", l.single.masters[0].Address, "-from", from)
}

func (l *lab) gtids() string { return l.mysql.Value(l.t, "SELECT @@gtid_executed") }

// bookmark returns a function that empties the cache, except for the state that unstale had at this point of the binlog.
func (l *lab) bookmark(in cache, spec v1alpha1.PolicySpec) (rewind func()) {
	l.empty(in)
	u := l.startUnstale(spec)
	if u.AwaitReady(l.t); spec.Source.Stream == nil {
		u.AwaitSettled(l.t, l.mysql)
	}
	u.Stop(l.t)
	state := map[string]string{}
	for _, master := range in.masters {
		for _, key := range master.Client.Keys(ctx, "*").Val() {
			state[key] = master.Client.Dump(ctx, key).Val()
		}
	}
	return func() {
		l.empty(in)
		for key, value := range state {
			require.NoError(l.t, in.client.Restore(ctx, key, 0, value).Err())
		}
	}
}

func (l *lab) empty(in cache) {
	for _, master := range in.masters {
		master.Do(l.t, "FLUSHALL", "SYNC")
	}
}

// fill caches the ids from 1 to n.
func (l *lab) fill(in cache, prefix string, n int) {
	value := strings.Repeat("v", 100)
	for first := 1; first <= n; first += 10_000 {
		pipe := in.client.Pipeline()
		for id := first; id < first+10_000 && id <= n; id++ {
			pipe.Set(ctx, prefix+strconv.Itoa(id), value, 0)
		}
		_, err := pipe.Exec(ctx)
		require.NoError(l.t, err)
	}
}

func (c cache) size() (keys int) {
	for _, master := range c.masters {
		keys += int(master.Client.DBSize(ctx).Val())
	}
	return keys
}

// procFields returns the fields of a file under /proc/PID that follow the marker.
func (l *lab) procFields(pid int, file, marker string) []string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	require.NoError(l.t, err)
	_, rest, _ := strings.Cut(string(text), marker)
	return strings.Fields(rest)
}

func (l *lab) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(l.t, err)
	return value
}
