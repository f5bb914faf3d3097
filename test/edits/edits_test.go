// Package edits tests what each kind of edit to a policy does to the keys, the checkpoint and the queue.
package edits

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const tables = "CREATE TABLE product (id INT PRIMARY KEY, price INT); INSERT INTO product VALUES (1, 10), (2, 20)"

// shop is a running policy. Row 1 is the one that the tests change, so only a sweep takes product:2.
type shop struct {
	*testing.T
	mysql    *testbed.MySQL
	redis    *testbed.Redis
	database string
	spec     v1alpha1.PolicySpec
	unstale  *testbed.Unstale
}

func startShop(t *testing.T) *shop {
	s := &shop{T: t, mysql: testbed.SharedMySQL(t, testbed.AnyMySQL), redis: testbed.StartRedis(t)}
	s.database = s.mysql.Database(t)
	s.mysql.Exec(t, s.database, tables)
	s.spec = testbed.PolicySpec(s.mysql.Spec(s.database), s.redis.Spec(), v1alpha1.Rule{Name: "product", Table: "product", Keys: []string{"product:#{id}"}})
	s.unstale = testbed.StartUnstale(t, testbed.PolicyYAML(t, s.spec, testbed.Secrets()))
	s.unstale.AwaitReady(t)
	return s
}

// edit stops the policy, fills the cache, changes row 1, and starts the policy with the spec as it then is.
func (s *shop) edit(change func()) {
	s.unstale.Stop(s)
	change()
	s.redis.Do(s, "MSET", "product:1", "", "product:2", "", "price:1", "", "price:2", "", "login:1", "")
	s.mysql.Exec(s, s.database, "UPDATE product SET price = price + 1 WHERE id = 1")
	s.unstale.Rewrite(s, testbed.PolicyYAML(s, s.spec, testbed.Secrets()))
	s.unstale.Start(s)
}

func (s *shop) requireLeft(keys ...string) {
	s.Helper()
	require.ElementsMatch(s, keys, s.redis.Client.Keys(s.Context(), "[pl]*").Val())
}

func TestNewRulesApplyFromTheCheckpointOn(t *testing.T) {
	s := startShop(t)
	s.edit(func() {
		s.spec.Rules = []v1alpha1.Rule{{Name: "price", Table: "product", Keys: []string{"price:#{id}"}}}
	})
	require.Empty(t, s.unstale.AwaitSettled(t, s.mysql).Sweeps)
	s.requireLeft("product:1", "product:2", "price:2", "login:1")
}

func TestAQueuedKeyOfARemovedOrCorrectedRuleBecomesADeadLetter(t *testing.T) {
	for _, name := range []string{"price", "product"} {
		t.Run(name, func(t *testing.T) {
			s := startShop(t)
			s.redis.Do(t, "SET", "product:2", "")
			s.redis.Do(t, "ACL", "SETUSER", "default", "resetkeys", "~unstale:*")
			s.mysql.Exec(t, s.database, "UPDATE product SET price = 0 WHERE id = 2")
			s.unstale.Await(t, "the key is queued", func(status v1alpha1.PolicyStatus) bool {
				return status.FailedDeletes != nil && status.FailedDeletes.Retrying > 0
			})
			s.edit(func() {
				s.redis.Do(t, "ACL", "SETUSER", "default", "allkeys")
				s.spec.Rules = []v1alpha1.Rule{{Name: name, Table: "product", Keys: []string{"price:#{id}"}}}
			})
			s.unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonDeadLetters)
			require.EqualValues(t, 1, s.redis.Do(t, "EXISTS", "product:2"), "no rule claims the key any more")
		})
	}
}

func TestCopiesThatComeBackAreSwept(t *testing.T) {
	s := startShop(t)
	for _, copies := range []int32{2, 0} {
		s.edit(func() { s.spec.Rules[0].Copies = copies })
		require.Empty(t, s.unstale.AwaitSettled(t, s.mysql).Sweeps)
	}
	s.redis.Do(t, "SET", keyspace.Copy("product:2", 2), "old")
	s.edit(func() { s.spec.Rules[0].Copies = 2 })
	s.unstale.AwaitSettled(t, s.mysql)
	require.EqualValues(t, 0, s.redis.Do(t, "EXISTS", keyspace.Copy("product:2", 2)))
}

func TestSuspendResumesFromTheCheckpoint(t *testing.T) {
	s := startShop(t)
	s.edit(func() { s.spec.Suspend = true })
	require.Contains(t, s.unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonSuspended).Message, "may be stale")
	s.requireLeft("product:1", "product:2", "price:1", "price:2", "login:1")

	s.unstale.Stop(t)
	s.spec.Suspend = false
	s.unstale.Rewrite(t, testbed.PolicyYAML(t, s.spec, testbed.Secrets()))
	s.unstale.Start(t)
	require.Empty(t, s.unstale.AwaitSettled(t, s.mysql).Sweeps)
	s.requireLeft("product:2", "price:1", "price:2", "login:1")
}

func TestAnotherAddressOfTheSameSourceIsNoGap(t *testing.T) {
	s := startShop(t)
	s.edit(func() { s.spec.Source.MySQL.Address = testbed.StartProxy(t, s.mysql.Address).Address })
	require.Empty(t, s.unstale.AwaitSettled(t, s.mysql).Sweeps)
	s.requireLeft("product:2", "price:1", "price:2", "login:1")
}

func TestEditsThatAreGaps(t *testing.T) {
	for name, change := range map[string]func(*shop){
		"stateID": func(s *shop) { s.spec.StateID = "another" },
		"target": func(s *shop) {
			s.redis = testbed.StartRedis(s)
			s.spec.Target.Redis.Redis = s.redis.Spec()
		},
		"source": func(s *shop) {
			s.mysql = testbed.StartMySQL(s, testbed.AnyMySQL)
			s.database = s.mysql.Database(s)
			s.mysql.Exec(s, s.database, tables)
			s.spec.Source.MySQL = s.mysql.Spec(s.database)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startShop(t)
			s.edit(func() { change(s) })
			s.unstale.Await(t, "the sweep has finished", func(status v1alpha1.PolicyStatus) bool {
				return len(status.Sweeps) == 1 && status.Sweeps[0].State == v1alpha1.SweepFinished
			})
			s.requireLeft("price:1", "price:2", "login:1")
		})
	}
}
