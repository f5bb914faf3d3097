package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// tenantOn is a shop with a Redis of its own, whose database is granted to a token of its own.
func tenantOn(t *testing.T, mysql *testbed.MySQL, shared *testbed.SharedSource) *shop {
	t.Helper()
	server := testbed.StartRedis(t)
	s := newShop(t, mysql, server.Spec(), server.Client)
	shared.Grant(s.tenant(), s.database)
	return s
}

// sharingShop is the one tenant of a relay that has not been started.
func sharingShop(t *testing.T, flavor testbed.Flavor, flags ...string) (*shop, *testbed.SharedSource) {
	t.Helper()
	mysql := testbed.StartMySQL(t, flavor, flags...)
	shared := testbed.NewSharedSource(t, "main", mysql.Address)
	return tenantOn(t, mysql, shared), shared
}

func (s *shop) tenant() string { return strings.ReplaceAll(s.database, "_", "-") }

// join leaves the policy with an account that can only read its own database.
func (s *shop) join(shared *testbed.SharedSource) {
	s.mysql.AddReader(s.T, s.secrets, s.tenant(), s.database)
	shared.Join(s.tenant(), &s.spec, s.secrets)
}

// requireExact checks that a change deletes its key and no other, and that nothing has been swept.
func (s *shop) requireExact() {
	s.Helper()
	s.settle()
	s.fill("item:1", "item:2")
	s.update(1, 1)
	s.awaitGone("item:1")
	require.Empty(s.T, s.settle().Sweeps)
	s.requireKept("item:2")
}

func (s *shop) awaitDumps(count string) {
	s.Helper()
	testbed.Eventually(s.T, "the server sends "+count+" binlog streams", func() bool { return s.mysql.Dumps(s.T) == count })
}

func TestMembersShareOneStreamAndOutliveTheirRelay(t *testing.T) {
	t.Parallel()
	a, shared := sharingShop(t, testbed.AnyMySQL)
	b := tenantOn(t, a.mysql, shared)
	first, second := shared.StartRelay(t), shared.StartRelay(t)
	b.spec.Source.MySQL.Address = "" // the relay's
	for _, s := range []*shop{a, b} {
		s.join(shared)
		s.run()
	}
	first.AwaitCurrent(t, 2)
	a.awaitDumps("1")

	first.Kill(t)
	a.requireExact()
	second.AwaitCurrent(t, 2)
	first.Start(t)
	second.Freeze(t)
	b.requireExact()
	second.Thaw(t)
	first.AwaitCurrent(t, 2)
	a.awaitDumps("1")
	a.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected)

	testbed.Eventually(t, "an idle member holds two connections", func() bool {
		return a.mysql.Value(t, "SELECT COUNT(*) <= 2 FROM information_schema.processlist WHERE user = ?", a.tenant()) == "1"
	})
}

func TestALockThatATenantHoldsStopsNoRelay(t *testing.T) {
	t.Parallel()
	s, shared := sharingShop(t, testbed.MySQL84)
	relay := shared.StartRelay(t)
	name := s.mysql.Value(t, "SELECT object_name FROM performance_schema.metadata_locks WHERE object_type = 'USER LEVEL LOCK'")
	relay.Stop(t)
	squatter, err := s.mysql.Root.Conn(ctx)
	require.NoError(t, err)
	defer squatter.Close()
	var held int
	require.NoError(t, squatter.QueryRowContext(ctx, "SELECT GET_LOCK(?, 60)", name).Scan(&held))
	require.Equal(t, 1, held)
	relay.Start(t)
	relay.AwaitCurrent(t, 0)
}

func TestAPolicyMovesToASharedSourceAndBack(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL80, testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s, shared := sharingShop(t, flavor)
			s.run()
			own := s.policy()
			move := func(policy func() string) {
				s.Stop(t)
				s.fill(items(1, 4)...)
				s.update(3, 3)
				s.sql("ALTER TABLE item ADD c" + fmt.Sprint(s.PID()) + " INT FIRST; FLUSH BINARY LOGS")
				s.update(4, 4)
				s.Rewrite(t, policy())
				s.Start(t)
				s.awaitGone("item:3", "item:4")
				s.requireKept("item:1", "item:2")
				s.requireExact()
			}
			move(func() string {
				shared.StartRelay(t)
				s.join(shared)
				s.spec.Source.MySQL.Address = ""
				return s.policy()
			})
			shared.Relays[0].AwaitCurrent(t, 1)
			move(func() string { return own })
		})
	}
}

func TestARelayRefusesWhatItDoesNotGrant(t *testing.T) {
	t.Parallel()
	s, shared := sharingShop(t, testbed.AnyMySQL)
	other := tenantOn(t, s.mysql, shared)
	relay := shared.StartRelay(t)
	s.join(shared)
	s.mysql.AddReader(t, s.secrets, s.tenant(), other.database)
	good := *s.spec.DeepCopy()
	refused := func(reason, text string, edit func()) {
		t.Helper()
		edit()
		s.launch()
		s.Await(t, reason+": "+text, func(status v1alpha1.PolicyStatus) bool {
			ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
			return ready.Reason == reason && strings.Contains(ready.Message, text)
		})
		s.Kill(t)
		s.spec = *good.DeepCopy()
		shared.Join(s.tenant(), &s.spec, s.secrets)
	}
	refused(v1alpha1.ReasonRelayAuthFailed, "does not accept the token", func() { shared.Join("nobody", &s.spec, s.secrets) })
	refused(v1alpha1.ReasonRelayAuthFailed, "cannot trust the relay", func() { s.spec.Source.Shared.TLS = nil })
	refused(v1alpha1.ReasonNotGranted, s.database, func() { shared.Join(other.tenant(), &s.spec, s.secrets) })
	refused(v1alpha1.ReasonNotGranted, other.database, func() {
		s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "theirs", Database: other.database, Table: "item", Keys: []string{"x:#{id}"}})
	})
	refused(v1alpha1.ReasonOtherServer, "the relay reads server", func() {
		elsewhere := testbed.SharedMySQL(t, testbed.AnyMySQL)
		elsewhere.AddReader(t, s.secrets, s.tenant())
		s.spec.Source.MySQL.Address = elsewhere.Address
	})

	s.run()
	relay.AwaitCurrent(t, 1)
	relay.Write(t, "shared.yaml", "kind: [")
	relay.Await(t, "a broken edit is reported", func(status v1alpha1.SharedSourceStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDegraded)
	})
	s.requireExact()

	s.Freeze(t)
	shared.Spec.Grants[0].Databases = []string{"another"}
	shared.Rewrite(t)
	relay.AwaitCurrent(t, 0)
	s.Thaw(t)
	s.Await(t, "the grant is gone", stalledBy(v1alpha1.ReasonNotGranted, s.database))
	require.False(t, meta.IsStatusConditionTrue(s.Status(t).Conditions, v1alpha1.ConditionFresh))
}

func TestAFrozenMemberHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	frozen, shared := sharingShop(t, testbed.AnyMySQL)
	late, current := tenantOn(t, frozen.mysql, shared), tenantOn(t, frozen.mysql, shared)
	frozen.sql("ALTER TABLE item ADD filler MEDIUMBLOB")
	shared.Spec.MaxCatchUpStreams = 1
	relay := shared.StartRelay(t)
	for _, s := range []*shop{frozen, late, current} {
		s.join(shared)
		s.run()
		s.fill(items(1, 100)...)
	}
	late.Stop(t)
	late.update(50, 50)

	// One transaction that is larger than the ring and the sockets together.
	frozen.Freeze(t)
	frozen.sql("UPDATE item SET filler = REPEAT('x', 800000) WHERE id <= 90")
	current.requireExact()
	late.Start(t)
	late.awaitGone("item:50")
	late.requireExact()

	frozen.Thaw(t)
	frozen.awaitGone(items(1, 90)...)
	frozen.requireExact()
	frozen.requireKept(items(91, 100)...)
	relay.AwaitCurrent(t, 3)
	frozen.awaitDumps("1")
}

func TestAMemberLooksBackAndReplays(t *testing.T) {
	onServersThatHideCascades(t, func(s *shop) {
		shared := testbed.NewSharedSource(s.T, "main", s.mysql.Address)
		shared.Grant(s.tenant(), s.database)
		shared.StartRelay(s.T)
		s.join(shared)
		link := testbed.StartProxy(s.T, s.spec.Target.Redis.Addresses[0])
		s.spec.Target.Redis.Addresses = []string{link.Address}
		s.run()
		s.fill(items(1, 100)...)

		s.sql("DELETE FROM maker WHERE id IN (1, 2)")
		s.awaitGone(items(1, 20)...)
		require.Equal(s.T, &v1alpha1.Cascades{LookedBack: 2}, s.settle().Cascades)

		link.Cut(s.T)
		s.update(21, 30)
		s.awaitLag(1)
		s.AwaitCondition(s.T, v1alpha1.ConditionDegraded, v1alpha1.ReasonTargetUnreachable)
		link.Heal(s.T)
		s.awaitGone(items(21, 30)...)
		require.Empty(s.T, s.settle().Sweeps)
		require.Positive(s.T, s.metric("unstale_replays_total"))
		s.requireKept(items(31, 100)...)
	})
}

func TestAMemberFollowsAFailoverOfTheServer(t *testing.T) {
	t.Parallel()
	for _, lossless := range []bool{false, true} {
		t.Run(fmt.Sprint("lossless=", lossless), func(t *testing.T) {
			t.Parallel()
			s, shared := sharingShop(t, testbed.AnyMySQL)
			replica, proxy := s.mysql.StartReplica(t), testbed.StartProxy(t, s.mysql.Address)
			shared.Spec.MySQL.Address, shared.Spec.MySQL.LosslessFailover, s.spec.Source.MySQL.Address = proxy.Address, lossless, ""
			shared.StartRelay(t)
			s.join(shared)
			replica.AddReader(t, s.secrets, s.tenant(), s.database)
			s.run()
			s.requireExact()
			replica.AwaitCaughtUp(t, s.mysql)
			s.fill("item:1", "item:2")

			s.mysql.Kill(t)
			replica.Promote(t)
			s.mysql = replica
			s.update(1, 1)
			proxy.PointAt(t, replica.Address)
			s.awaitGone("item:1")
			if s.settle(); lossless {
				s.requireKept("item:2")
			} else {
				s.awaitGone("item:2")
			}
		})
	}
}

func TestAMemberKnowsThatItsServerHasStoppedReplicating(t *testing.T) {
	t.Parallel()
	s, shared := sharingShop(t, testbed.MySQL84)
	replica := s.mysql.StartReplica(t)
	replica.AwaitCaughtUp(t, s.mysql)
	shared.Spec.MySQL.Address, s.spec.Source.MySQL.Address = replica.Address, ""
	shared.StartRelay(t)
	s.join(shared)
	replica.AddReader(t, s.secrets, s.tenant(), s.database)
	s.launch()
	s.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected)
	replica.Exec(t, "", "STOP REPLICA")
	s.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonReplicationStopped)
}
