package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// lock keeps other sessions from reading a table.
func (s *shop) lock(table string) (unlock func()) {
	conn, err := s.mysql.Open(s.T, s.database).Conn(ctx)
	require.NoError(s.T, err)
	s.Cleanup(func() { _ = conn.Close() })
	exec := func(sql string) {
		_, err := conn.ExecContext(ctx, sql)
		require.NoError(s.T, err)
	}
	exec("LOCK TABLES " + table + " WRITE")
	return func() { exec("UNLOCK TABLES") }
}

// deleteOffer requires the rule of addOffers to work.
func (s *shop) deleteOffer(id int) {
	s.Helper()
	key := fmt.Sprint("offer:", id)
	s.fill(key)
	s.sql(fmt.Sprint("DELETE FROM offer WHERE id = ", id))
	s.awaitGone(key)
}

func TestALockedLookupHoldsUpOnlyItsRule(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.tighten()
	s.useBrands()
	s.addOffers()
	s.spec.Rules[1].Effects = []v1alpha1.Effect{counter("lines")}
	s.run()
	s.fill("buyer:1", "buyer:2", "item:1")

	unlock := s.lock("orders")
	s.sql("DELETE FROM line")
	s.deleteOffer(1)
	s.sql("UPDATE brand SET name = 'new' WHERE id = 1")
	s.awaitGone("item:1")
	s.awaitNotFresh(v1alpha1.ReasonLookupPending)
	s.awaitRuleFresh("offer")
	s.awaitLag(5 * time.Second) // past the limit of the first queries
	s.requireKept("buyer:1")
	s.requireAbsent("lines") // a counter follows its rule's deletes

	// The checkpoint has stayed behind the lookup.
	s.Kill(t)
	unlock()
	s.Start(t)
	s.awaitGone("buyer:1")
	require.Empty(t, s.settle().Sweeps)
	s.requireKept("buyer:2")
	require.Positive(t, s.generation("lines"))
}

func TestWhatNeedsNoLookupDoesNotWaitForOne(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.useBrands()
	s.spec.Strategy.Type, s.spec.Audit = v1alpha1.StrategyDelete, &v1alpha1.Audit{KeysPerSecond: 1}
	s.spec.Rules[1].Values = []v1alpha1.Value{{Key: "line:#{id}"}}
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "lines", Table: "line", Effects: []v1alpha1.Effect{counter("lines")}})
	s.run()
	s.fill("buyer:1", "line:1")

	unlock := s.lock("orders")
	s.sql("DELETE FROM line")
	s.awaitGone("line:1")
	testbed.Eventually(t, "the other rule's counter is raised", func() bool { return s.cache.Exists(ctx, "lines").Val() == 1 })
	early := s.generation("lines")
	s.requireKept("buyer:1")
	unlock()
	require.Empty(t, s.settle().Sweeps)
	require.Greater(t, s.generation("lines"), early, "readers may have copied buyer:1 into the earlier generation")
}

func TestLookupsPastTheirBacklogAreSwept(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.useBrands()
	s.addOffers()
	// Each rule with lookups has an equal share of the backlog.
	for i := range 120 {
		rule := s.spec.Rules[0]
		rule.Name = fmt.Sprint("brand-", i)
		s.spec.Rules = append(s.spec.Rules, rule)
	}
	s.run()
	s.fill("buyer:1", "buyer:2")
	defer s.lock("orders")()
	s.sql("INSERT INTO line SELECT 2 + a.id*10000 + b.id*100 + c.id, 'x', a.id*10000 + b.id*100 + c.id FROM item a, item b, item c WHERE a.id <= 3 AND c.id < 100")
	s.deleteOffer(1)
	s.awaitGone("buyer:1", "buyer:2")
	require.Contains(t, s.Status(t).Sweeps[0].Cause, "more lookups wait")
}

func TestASlowRefreshHoldsUpOnlyItsRule(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.addOffers()
	s.refresh(s.gated())
	s.run()
	s.fill("item:1")
	defer s.lock("gate")()
	// The attempt is repeated, since a stalled machine could let the read time out first.
	for id := 1; ; id++ {
		require.Less(t, id, 4, "the other rule's key never went while the read was under way")
		s.fill("item:1")
		s.update(1, 1)
		s.deleteOffer(id)
		if s.cache.Exists(ctx, "item:1").Val() == 1 {
			break
		}
	}
	s.awaitGone("item:1")
}

func TestABlockedBrokerHoldsUpNoOtherKey(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	broker := testbed.StartRabbitMQ(t, "disk_free_limit.absolute = 1000000GB")
	s.addOffers()
	s.useRedisUser(server, "~unstale:*", "~offer:*", "+@all")
	s.secrets.Secrets["rabbit"] = map[string][]byte{"username": []byte(broker.User), "password": []byte(broker.Password)}
	s.spec.Retry.Queue.RabbitMQ = &v1alpha1.RabbitMQ{Address: broker.Address, SecretRef: v1alpha1.SecretRef{Name: "rabbit"}}
	s.run()
	s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	s.fill("item:1")

	// A push takes seconds to fail. Keys go in that time, and afterwards.
	before := 0
	s.Await(t, "a push fails", func(status v1alpha1.PolicyStatus) bool {
		s.update(1, 1)
		s.sql("REPLACE INTO offer (id) VALUES (1)")
		s.deleteOffer(1)
		before++
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded).Reason == v1alpha1.ReasonQueueUnavailable
	})
	require.Greater(t, before, 3)
	s.deleteOffer(2)
	require.False(t, isFresh(s.awaitStatusWithLag(defaultBound)))

	server.Do(t, "ACL", "SETUSER", "unstale", "~*")
	s.awaitGone("item:1")
}

func (s *shop) awaitStatusWithLag(atLeast time.Duration) v1alpha1.PolicyStatus {
	s.Helper()
	return s.Await(s.T, "lag grows", func(status v1alpha1.PolicyStatus) bool { return status.Lag != nil && status.Lag.Duration > atLeast })
}

func TestARepairThatKeepsFailingHoldsUpNoOtherMasterAndSweepsOnce(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.addOffers()
	masters := cluster.Masters()
	s.useRedisUserOn(masters, "~*", "+@all")
	queue := testbed.StartRedis(t)
	s.spec.Retry.Queue.Redis = new(queue.Spec())
	s.run()
	queue.Stop(t)
	stuck, other := cluster.MasterOf(t, "item:1"), masters[0]
	if other == stuck {
		other = masters[1]
	}
	checkpoint := func() string {
		return other.Client.HGet(ctx, other.Client.Keys(ctx, "unstale:*:checkpoint").Val()[0], "progress").Val()
	}

	// Both masters refuse keys, and so fall into debt. Then one is mended.
	for _, master := range []*testbed.Redis{stuck, other} {
		master.Do(t, "ACL", "SETUSER", "unstale", "resetkeys", "~unstale:*", "~offer:*")
	}
	s.update(1, 100)
	s.sql("TRUNCATE offer")
	awaitReplays := func(more float64) {
		want := s.metric("unstale_replays_total") + more
		testbed.Eventually(t, "repairs fail", func() bool { return s.metric("unstale_replays_total") >= want })
	}
	awaitReplays(2)
	held := checkpoint()
	other.Do(t, "ACL", "SETUSER", "unstale", "~*")
	testbed.Eventually(t, "the mended master's checkpoint moves", func() bool { return checkpoint() != held })

	awaitReplays(2)
	s.awaitSweep("the sweep ends", func(sweep v1alpha1.SweepStatus) bool { return sweep.State == v1alpha1.SweepFinished })
	sweeps := strings.Count(s.Logs(), "msg=sweeping")
	awaitReplays(3)
	require.Equal(t, sweeps, strings.Count(s.Logs(), "msg=sweeping"))
}

func TestANewRuleWaitsForItsTable(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	later := s.database + "_later"
	s.run()
	s.Stop(t)
	s.spec.Rules = append(s.spec.Rules,
		v1alpha1.Rule{Name: "offer", Table: "offer", Keys: []string{"offer:#{id}"}},
		v1alpha1.Rule{Name: "bid", Database: later, Table: "bid", Keys: []string{"bid:#{id}"}})
	s.Rewrite(t, s.policy())
	s.Start(t)
	s.fill("item:1", "item:2")
	s.update(1, 1)
	s.awaitGone("item:1")
	status, message := s.awaitNotFresh(v1alpha1.ReasonTableMissing)
	require.Contains(t, message, `table "offer" was not found`)
	require.Equal(t, v1alpha1.ReasonTableMissing, status.Rules[1].Reason)
	require.Nil(t, status.Rules[1].Staleness)
	s.awaitRuleFresh("item")

	s.sql(fmt.Sprintf("CREATE TABLE offer LIKE item; INSERT INTO offer (id) VALUES (1); CREATE DATABASE %[1]s; CREATE TABLE %[1]s.bid LIKE item", later))
	s.deleteOffer(1)
	s.fill("bid:1")
	s.sql("INSERT INTO " + later + ".bid (id) VALUES (1)")
	s.awaitGone("bid:1")
	s.settle()
	s.awaitFresh()
	s.requireKept("item:2")
}

func TestAFirstStartDoesNotWaitForEveryTable(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "offer", Table: "offer", Keys: []string{"offer:#{id}"}})
	s.run()
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTableMissing)

	// Nor does an edit of another rule, while this one still waits.
	s.Stop(t)
	s.spec.Rules[0].Keys = []string{"thing:#{id}"}
	s.Rewrite(t, s.policy())
	s.Start(t)
	s.fill("thing:1")
	s.update(1, 1)
	s.awaitGone("thing:1")
}

func TestAnEditThatBreaksAWorkingRuleIsRefused(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.addOffers()
	s.run()
	for _, name := range []string{"offer", "renamed"} {
		s.Stop(t)
		s.spec.Rules[1].Name, s.spec.Rules[1].Table = name, "ofer"
		s.Rewrite(t, s.policy())
		s.Start(t)
		s.Await(t, "the edit is refused", stalledBy(v1alpha1.ReasonTableMissing, `"ofer"`))
	}
}
