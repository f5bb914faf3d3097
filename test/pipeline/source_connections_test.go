package pipeline

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// onOwnServers runs a test on a MySQL and on a MariaDB whose settings and counters are its own.
func onOwnServers(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			cache := testbed.StartRedis(t)
			s := newShop(t, testbed.StartMySQL(t, flavor), cache.Spec(), cache.Client)
			s.mysql.Root.SetMaxOpenConns(1)
			test(t, s)
		})
	}
}

func (s *shop) sourceCounter(name string) (count int) {
	s.Helper()
	require.NoError(s.T, s.mysql.Root.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(new(string), &count))
	return count
}

func TestKeysGoWhileTheSourceRefusesNewConnections(t *testing.T) {
	onOwnServers(t, func(t *testing.T, s *shop) {
		s.sql("CREATE TABLE brand(id INT PRIMARY KEY, n INT); INSERT INTO brand VALUES (1, 0)")
		s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "brand", Table: "brand", Lookups: []v1alpha1.Lookup{
			{Table: "item", Match: map[string]string{"id": "id"}, Keys: []string{"page:#{id}"}},
		}})
		s.run()
		root := func(statement string) {
			_, err := s.mysql.Root.Exec(statement)
			require.NoError(t, err)
		}
		keysGoUntilRefusedTwice := func(counter string) {
			refused := s.sourceCounter(counter)
			testbed.Eventually(t, "two logins are refused", func() bool {
				last := s.sourceCounter(counter) >= refused+2
				s.fill("item:2", "page:1")
				began := time.Now()
				root(fmt.Sprintf("UPDATE %[1]s.item SET qty = qty + 1 WHERE id = 2; UPDATE %[1]s.brand SET n = n + 1", s.database))
				s.awaitGone("item:2", "page:1")
				require.Less(t, time.Since(began), 5*time.Second)
				return last
			})
		}

		t.Log("max_connections")
		crowd := s.mysql.Open(t, "")
		for range 10 { // MariaDB allows no fewer.
			session, err := crowd.Conn(t.Context())
			require.NoError(t, err)
			defer session.Close()
		}
		root("SET GLOBAL max_connections = 10")
		keysGoUntilRefusedTwice("Connection_errors_max_connections")

		t.Log("a password that changes before the Secret")
		root("ALTER USER unstale IDENTIFIED BY 'changed'; SET GLOBAL max_connections = 500")
		keysGoUntilRefusedTwice("Aborted_connects")
		s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonSourceAuthFailed)
		require.Empty(t, s.Status(t).Sweeps)
	})
}

func TestSlowRefreshQueriesDoNotPileUp(t *testing.T) {
	onOwnServers(t, func(t *testing.T, s *shop) {
		var rules []v1alpha1.Rule
		for i := range 6 {
			name := "slow" + strconv.Itoa(i)
			rules = append(rules, v1alpha1.Rule{Name: name, Table: "item", Values: []v1alpha1.Value{{
				Key: name + ":#{id}", Format: v1alpha1.FormatText,
				Query: "SELECT /*+ MAX_EXECUTION_TIME(600000) */ BENCHMARK(1e6, SLEEP(1)) + #{qty} AS slow_one",
			}}})
		}
		s.spec.Rules, s.spec.Strategy.Type = rules, v1alpha1.StrategyRefresh
		s.run()
		running := func() (count int) {
			require.NoError(t, s.mysql.Root.QueryRow(
				"SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = 'unstale' AND INFO LIKE '%slow_one%'").Scan(&count))
			return count
		}
		began := time.Now()
		testbed.Eventually(t, "a query runs after several were given up", func() bool {
			s.update(1, 1)
			count := running()
			require.LessOrEqual(t, count, 4)
			return count > 0 && time.Since(began) > 8*time.Second
		})
		s.Stop(t)
		stopped := time.Now()
		testbed.Eventually(t, "no query is left", func() bool { return running() == 0 })
		require.Less(t, time.Since(stopped), 2*time.Second)
	})
}

func TestAnIdlePolicyAsksTheSourceLittle(t *testing.T) {
	onOwnServers(t, func(t *testing.T, s *shop) {
		s.spec.Rules[0].Keys = []string{"sku:#{sku}"} // Its collation is a finding, which shows when the checks are over.
		s.run()
		standby := testbed.StartUnstale(t, s.policy())
		standby.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
		s.Await(t, "the findings are in", func(status v1alpha1.PolicyStatus) bool { return len(status.Findings) > 0 })

		// Questions leaves out pings, and counts two of our own queries.
		asked := func() int { return s.sourceCounter("Questions") + s.sourceCounter("Com_admin_commands") }
		before, began := asked(), time.Now()
		testbed.Eventually(t, "the standby has had a turn", func() bool { return time.Since(began) > 12*time.Second })
		rate := float64(asked()-before-2) / time.Since(began).Seconds()
		t.Logf("%.2f queries a second", rate)
		require.LessOrEqual(t, rate, 4.0)
	})
}

func TestASourceWhoseReplicationHasStoppedIsNotFresh(t *testing.T) {
	t.Parallel()
	primary, cache := testbed.StartMySQL(t, testbed.MariaDB), testbed.StartRedis(t)
	s := newShop(t, primary, cache.Spec(), cache.Client)
	replica := primary.StartReplica(t)
	s.spec.Source.MySQL.Address = replica.Address
	s.launch()
	awaitFresh := func(want bool) {
		s.Await(t, fmt.Sprint("Fresh is ", want), func(status v1alpha1.PolicyStatus) bool {
			return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh) == want
		})
	}
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonReplicationUnknown)
	replica.Exec(t, "", "GRANT SLAVE MONITOR ON *.* TO unstale")
	awaitFresh(true)

	replica.Exec(t, "", "STOP REPLICA")
	stopped := time.Now()
	awaitFresh(false)
	require.Less(t, time.Since(stopped), 5*time.Second)
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonReplicationStopped)
	replica.Exec(t, "", "START REPLICA")
	awaitFresh(true)
}
