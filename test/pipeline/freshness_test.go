package pipeline

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/test/testbed"
)

// defaultBound is the default of spec.maxStaleness.
const defaultBound = 5 * time.Second

func isFresh(status v1alpha1.PolicyStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh)
}

func (s *shop) awaitFresh() v1alpha1.PolicyStatus {
	s.Helper()
	return s.Await(s.T, "the policy is fresh", isFresh)
}

// awaitNotFresh is called after a change whose keys stay stale. It fails if Fresh is still true when the bound has passed.
func (s *shop) awaitNotFresh(reason string) (status v1alpha1.PolicyStatus, message string) {
	s.Helper()
	changed, bound := time.Now(), defaultBound
	if s.spec.MaxStaleness != nil {
		bound = s.spec.MaxStaleness.Duration
	}
	testbed.Eventually(s.T, "Fresh has the reason "+reason, func() bool {
		asked := time.Now()
		status = s.Status(s.T)
		fresh := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionFresh)
		require.NotNil(s.T, fresh)
		require.False(s.T, isFresh(status) && asked.Sub(changed) > bound, "Fresh, %s after the change", asked.Sub(changed))
		message = fresh.Message
		return fresh.Reason == reason
	})
	return status, message
}

func (s *shop) tighten() { s.spec.MaxStaleness = &metav1.Duration{Duration: 2 * time.Second} }

// addOffers adds a second rule, on a table offer with the ids 1 to 100.
func (s *shop) addOffers() {
	s.sql("CREATE TABLE offer LIKE item; INSERT INTO offer SELECT * FROM item")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "offer", Table: "offer", Keys: []string{"offer:#{id}"}})
}

// crowd makes every sweep take a quarter of an hour, until uncrowd is called.
func (s *shop) crowd() (uncrowd func()) {
	s.spec.Sweep.KeysPerSecond = 20
	others := numbered("other:%d", 20_000)
	s.fill(others...)
	return func() { require.NoError(s.T, s.cache.Unlink(ctx, others...).Err()) }
}

// awaitRuleFresh waits until one rule's staleness is within the tightened bound.
func (s *shop) awaitRuleFresh(name string) {
	s.Helper()
	s.Await(s.T, "rule "+name+" is fresh", func(status v1alpha1.PolicyStatus) bool {
		return slices.ContainsFunc(status.Rules, func(rule v1alpha1.RuleStatus) bool {
			return rule.Name == name && rule.Staleness != nil && rule.Staleness.Duration < 2*time.Second
		})
	})
}

func recordOn(t *testing.T, master *redis.Client) (record contract.Freshness) {
	t.Helper()
	for _, key := range master.Keys(ctx, "unstale:*:freshness").Val() {
		require.NoError(t, json.Unmarshal([]byte(master.Get(ctx, key).Val()), &record))
	}
	return record
}

// awaitRecordPast waits until a master vouches for all of a rule's changes so far, and returns its record.
func awaitRecordPast(t *testing.T, master *redis.Client, rule string) (record contract.Freshness) {
	t.Helper()
	now := master.Time(ctx).Val().UnixMilli()
	testbed.Eventually(t, "the record of "+rule+" moves on", func() bool {
		record = recordOn(t, master)
		return record.Rules[rule] > now
	})
	return record
}

func TestAnIdlePolicyIsFreshInStatusMetricsAndRedis(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, masters []*testbed.Redis) {
		s.run()
		s.Await(t, "staleness is zero", func(status v1alpha1.PolicyStatus) bool {
			return isFresh(status) && status.Staleness.Duration == 0 && status.Rules[0].Staleness.Duration == 0 && status.Rules[0].Reason == ""
		})
		_, metrics := s.Get(t, "/metrics")
		require.Contains(t, metrics, "\nunstale_staleness_seconds ")
		require.Contains(t, metrics, "\n"+`unstale_rule_staleness_seconds{rule="item"} `)

		s.fill(items(1, 100)...)
		s.update(1, 100)
		slots := 0
		for _, master := range masters {
			record := awaitRecordPast(t, master.Client, "item")
			require.Empty(t, master.Client.Keys(ctx, "item:*").Val(), "the record is behind the deletes")
			require.LessOrEqual(t, record.Rules["item"], master.Client.Time(ctx).Val().UnixMilli())
			require.Equal(t, 1, record.Format)
			require.EqualValues(t, 5000, record.MaxStalenessMillis)
			require.Equal(t, master.Client.InfoMap(ctx, "replication").Item("Replication", "master_replid"), record.ReplicationID)
			for _, span := range record.Slots {
				slots += span[1] - span[0] + 1
			}
		}
		require.Equal(t, 16384, slots)
	})
}

func TestASlowSweepIsNotFresh(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.tighten()
	s.addOffers()
	s.sql("CREATE TABLE bid LIKE item")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "bid", Table: "bid", Keys: []string{"offer:#{qty}"}})
	uncrowd := s.crowd()
	s.run()
	awaitRecordPast(t, server.Client, "offer")

	s.sql("TRUNCATE offer")
	truncated := server.Client.Time(ctx).Val().UnixMilli()
	status, message := s.awaitNotFresh(v1alpha1.ReasonSweeping)
	require.Contains(t, message, `rule "offer"`)
	require.Contains(t, message, "TRUNCATE")
	require.Greater(t, status.Staleness.Duration, 2*time.Second)
	require.True(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady))
	s.awaitRuleFresh("item")
	record := awaitRecordPast(t, server.Client, "item")
	require.LessOrEqual(t, record.Rules["offer"], truncated)
	require.LessOrEqual(t, record.Rules["bid"], truncated, "it gives the same keys")

	s.Kill(t)
	s.Start(t)
	status, _ = s.awaitNotFresh(v1alpha1.ReasonSweeping)
	require.Greater(t, status.Staleness.Duration, 2*time.Second, "the next leader knows the age")

	uncrowd()
	s.awaitFresh()
	awaitRecordPast(t, server.Client, "bid")
}

func TestADeadLetterAndAMissAreNotFresh(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.tighten()
	s.addOffers()
	s.useRedisUser(server, "~unstale:*", "~offer:*", "+@all")
	s.spec.Rules[1].Sweep.Disabled = true
	s.spec.Retry.MaxAttempts, s.spec.Retry.DeadLetters.RetryInterval = 1, &metav1.Duration{Duration: time.Second}
	s.run()
	s.awaitFresh()

	s.update(1, 1)
	_, message := s.awaitNotFresh(v1alpha1.ReasonDeadLetters)
	require.Contains(t, message, `rule "item"`)
	s.awaitRuleFresh("offer")
	server.Do(t, "ACL", "SETUSER", "unstale", "~*")
	s.awaitFresh()

	s.sql("TRUNCATE offer")
	s.awaitNotFresh(v1alpha1.ReasonUnacknowledgedMiss)
	s.annotate(v1alpha1.AnnotationAcknowledgeMisses, "done")
	s.awaitFresh()
}

func TestAReplicaThatIsBehindIsNotFresh(t *testing.T) {
	t.Parallel()
	primary, server := testbed.StartMySQL(t, testbed.AnyMySQL), testbed.StartRedis(t)
	s := newShop(t, primary, server.Spec(), server.Client)
	replica := primary.StartReplica(t)
	replica.Exec(t, "", "SET sql_log_bin = 0; GRANT ALL ON *.* TO "+testbed.User)
	s.tighten()

	s.spec.Source.MySQL.ReadReplicas = []v1alpha1.ReadReplica{{Address: replica.Address}}
	s.run()
	s.awaitFresh()
	replica.Exec(t, "", "STOP REPLICA")
	s.fill("item:1")
	s.update(1, 1)
	s.awaitGone("item:1")
	s.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonSecondDeleteOverdue)
	replica.Exec(t, "", "START REPLICA")
	s.awaitFresh()

	s.Stop(t)
	s.spec.Source.MySQL.Address, s.spec.Source.MySQL.ReadReplicas = replica.Address, nil
	s.Rewrite(t, s.policy())
	s.Start(t)
	s.awaitFresh()
	replica.Exec(t, "", "STOP REPLICA")
	s.update(1, 1)
	status, _ := s.awaitNotFresh(v1alpha1.ReasonReplicationStopped)
	require.Nil(t, status.Staleness)
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonReplicationStopped)

	replica.Delay(t, 3600)
	status, _ = s.awaitNotFresh(v1alpha1.ReasonSourceBehind)
	require.NotNil(t, status.Staleness)
	replica.Delay(t, 0)
	s.awaitFresh()
}

// Each pass of the sweep takes longer than the time between two deletes of a parent.
func TestEndlessCascadesLeaveTheFilterAndTheWarmUpWorking(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.SharedMySQL(t, testbed.MariaDB), server.Spec(), server.Client)
	s.sql(`CREATE TABLE brand(id INT PRIMARY KEY); INSERT INTO brand SELECT seq FROM seq_0_to_100000;
		ALTER TABLE item ADD FOREIGN KEY (qty) REFERENCES brand(id) ON DELETE CASCADE`)
	s.holdValues()
	s.spec.MaxStaleness = &metav1.Duration{Duration: time.Second}
	s.spec.Strategy.SecondDeleteDelay.Duration, s.spec.Source.MySQL.LookBack = 1500*time.Millisecond, &metav1.Duration{}
	rule := &s.spec.Rules[0]
	rule.Leases, rule.Filter, rule.WarmUp = true, &v1alpha1.Filter{ExpectedKeys: 1000}, &v1alpha1.WarmUp{RowsPerSecond: 1000}
	a := s.runWithClient(server.Client)
	s.awaitWarmUp("the first warm-up ends", warmed)

	cascading := func(what string, done func(v1alpha1.PolicyStatus) bool) v1alpha1.PolicyStatus {
		return s.Await(t, what, func(status v1alpha1.PolicyStatus) bool {
			s.sql("DELETE FROM brand WHERE id > 0 LIMIT 1")
			return done(status)
		})
	}
	first := cascading("the sweep outlasts the bound", func(status v1alpha1.PolicyStatus) bool {
		return len(status.Sweeps) == 1 && !isFresh(status)
	}).Sweeps[0]
	s.annotate(v1alpha1.AnnotationWarmUp, "again")
	cascading("the warm-up ends", func(status v1alpha1.PolicyStatus) bool {
		return strings.Contains(status.WarmUps[0].Cause, "annotation") && warmed(status.WarmUps[0])
	})
	cascading("the filter denies a key, and the sweep is of later causes", func(status v1alpha1.PolicyStatus) bool {
		return !a.passes("item:0") && status.Sweeps[0].StartedAt.After(first.StartedAt.Time)
	})
	s.awaitFresh()
}

func TestTheWaitAnnotationIsEchoedBehindTheChanges(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.tighten()
	s.useBrands()
	s.run()
	s.fill("buyer:1")
	unlock := s.lock("orders")
	s.sql("DELETE FROM line")
	s.annotate(v1alpha1.AnnotationWait, "1")
	status, _ := s.awaitNotFresh(v1alpha1.ReasonLookupPending)
	require.Empty(t, status.HandledRequests)

	unlock()
	s.Await(t, "the wait is answered", func(status v1alpha1.PolicyStatus) bool { return status.HandledRequests[v1alpha1.AnnotationWait] == "1" })
	s.requireAbsent("buyer:1")
}

func TestADryRunIsNotFresh(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.DryRun = true
	s.run()
	status, _ := s.awaitNotFresh(v1alpha1.ReasonDryRun)
	require.Nil(t, status.Staleness)
}
