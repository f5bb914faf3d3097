package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// cascadingShop has a server of its own, and a maker for each ten items: maker 1 has the items 1 to 10.
func cascadingShop(t *testing.T, flavor testbed.Flavor) *shop {
	t.Helper()
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.StartMySQL(t, flavor), server.Spec(), server.Client)
	s.sql(`CREATE TABLE maker(id INT PRIMARY KEY); INSERT INTO maker SELECT id FROM item WHERE id <= 10;
		ALTER TABLE item ADD maker INT; UPDATE item SET maker = (id + 9) DIV 10;
		ALTER TABLE item ADD FOREIGN KEY (maker) REFERENCES maker(id) ON DELETE CASCADE`)
	return s
}

func onServersThatHideCascades(t *testing.T, test func(*shop)) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) { test(cascadingShop(t, flavor)) })
	}
}

// snapshots counts the account's open transactions.
func (s *shop) snapshots() string {
	return s.mysql.Value(s.T, `SELECT COUNT(*) FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id
		WHERE user = '`+testbed.User+`'`)
}

// begunSnapshots counts all transactions that have been begun by a statement, which these tests do not do themselves.
func (s *shop) begunSnapshots() (count int) {
	require.NoError(s.T, s.mysql.Root.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_begin'").Scan(new(string), &count))
	return count
}

func TestCascadesAreCountedByTheirWay(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.sql("CREATE TABLE tag(maker INT, FOREIGN KEY (maker) REFERENCES maker(id) ON UPDATE CASCADE); INSERT INTO maker VALUES (20)")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "tag", Table: "tag", Keys: []string{"tags:#{maker}"}})
	s.run()
	require.Nil(t, s.Status(t).Cascades)
	s.fill(append(items(1, 100), "tags:20")...)

	s.sql("UPDATE maker SET id = 21 WHERE id = 20; DELETE FROM maker WHERE id IN (1, 2)")
	s.awaitGone(append(items(1, 20), "tags:20")...)
	status := s.settle()
	require.Equal(t, &v1alpha1.Cascades{FromParent: 1, LookedBack: 2}, status.Cascades)
	require.Empty(t, status.Sweeps)
	require.InDelta(t, 2, s.metric("unstale_cascades_total", `way="looked_back"`), 0)

	s.Stop(t)
	s.sql("DELETE FROM maker WHERE id = 3")
	s.Start(t)
	s.awaitGone(items(21, 30)...)
	require.Equal(t, &v1alpha1.Cascades{Swept: 1}, s.settle().Cascades)
	s.requireKept(items(31, 100)...)
}

func TestSnapshotsAreKeptOnlyWhereTheyAreNeeded(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MySQL96} {
		t.Run(string(flavor), func(t *testing.T) {
			s := cascadingShop(t, flavor)
			begins := func(keys string, lookBack time.Duration, maker int) bool {
				s.spec.Rules[0].Keys, s.spec.Source.MySQL.LookBack = []string{keys}, &metav1.Duration{Duration: lookBack}
				before := s.begunSnapshots()
				s.run()
				s.sql(fmt.Sprint("DELETE FROM maker WHERE id = ", maker))
				s.settle()
				s.Stop(t)
				return s.begunSnapshots() > before
			}
			require.False(t, begins("items-of:#{maker}", time.Second, 1), "the parent tells the keys")
			require.False(t, begins("item:#{id}", 0, 2), "looking back is off")
			require.Equal(t, flavor != testbed.MySQL96, begins("item:#{id}", time.Second, 3))
			testbed.Eventually(t, "no snapshot is left", func() bool { return s.snapshots() == "0" })
		})
	}
}

// lock_wait_timeout fails the DDL if it must wait for long.
func TestDDLDoesNotWaitForASnapshot(t *testing.T) {
	onServersThatHideCascades(t, func(s *shop) {
		s.run()
		s.fill(items(1, 100)...)
		s.sql("DELETE FROM maker WHERE id = 1")
		s.awaitGone(items(1, 10)...)
		s.sql("SET lock_wait_timeout = 5; ALTER TABLE item ADD a INT")
		s.settle()

		// Only the server can end the snapshot of a frozen syncer.
		for maker := 2; maker < 5; maker++ {
			testbed.Eventually(s.T, "there are snapshots from after the DDL", func() bool {
				time.Sleep(200 * time.Millisecond) // The server refreshes its list of transactions only if it is left alone.
				return s.snapshots() != "0"
			})
			s.sql(fmt.Sprint("DELETE FROM maker WHERE id = ", maker))
			s.awaitGone(items(10*maker-9, 10*maker)...)
			s.Freeze(s.T)
			s.sql(fmt.Sprintf("SET lock_wait_timeout = 5; ALTER TABLE item ADD b%d INT", maker))
			s.Thaw(s.T)
			s.settle()
		}
		s.requireKept(items(41, 100)...)
	})
}

// The look-back reads a table that has only the name of the one that the cascade changed.
func TestTablesSwappedBeforeTheLookBackAreSwept(t *testing.T) {
	onServersThatHideCascades(t, func(s *shop) {
		s.sql(`CREATE TABLE spare LIKE item; CREATE TABLE note(id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES item(id) ON DELETE CASCADE);
			INSERT INTO note SELECT id FROM item`)
		s.spec.Rules[0].Table = "note"
		s.run()
		s.fill(items(1, 100)...)
		s.sql(`SET foreign_key_checks = 1; LOCK TABLES maker WRITE, item WRITE, spare WRITE, note WRITE; DELETE FROM maker WHERE id = 1; DO SLEEP(0.2);
			ALTER TABLE item RENAME aside; ALTER TABLE spare RENAME item; UNLOCK TABLES`)
		s.awaitGone(items(1, 10)...)
		s.settle()
		s.requireKept(items(11, 100)...)
	})
}

func TestASlowDataDictionaryCostsNoSweep(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.spec.Source.MySQL.Address = s.mysql.Rewriting(t, func(query string) string {
		return strings.Replace(query, "FROM information_schema.columns", "FROM (SELECT SLEEP(0.7)) slow, information_schema.columns", 1)
	}).Address
	s.run()
	s.fill(items(1, 10)...)
	s.sql("DELETE FROM maker WHERE id = 1")
	s.awaitGone(items(1, 10)...)
	require.Equal(t, &v1alpha1.Cascades{LookedBack: 1}, s.settle().Cascades)
}

func TestALockedChildHoldsUpNoOtherRule(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.sql("CREATE TABLE other(id INT PRIMARY KEY)")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "other", Table: "other", Keys: []string{"other:#{id}"}})
	s.run()
	s.fill(append(items(1, 10), "other:1")...)
	session, err := s.mysql.Open(t, s.database).Conn(ctx)
	require.NoError(t, err)
	defer session.Close()
	_, err = session.ExecContext(ctx, "LOCK TABLES maker WRITE, item WRITE; DELETE FROM maker WHERE id = 1")
	require.NoError(t, err)
	s.sql("INSERT INTO other VALUES (1)")
	s.awaitGone(append(items(1, 10), "other:1")...)
	require.Equal(t, &v1alpha1.Cascades{Swept: 1}, s.settle().Cascades)
}

func TestANarrowSweepOutlivesItsLeaderAndWidens(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.spec.Source.MySQL.LookBack = &metav1.Duration{}
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.run()
	s.fill(items(1, 100)...)
	s.sql("DELETE FROM maker WHERE id = 1")
	s.settle()
	s.Kill(t)
	s.annotate(v1alpha1.AnnotationPauseSweeps, "")
	s.Start(t)
	s.awaitGone(items(1, 10)...)
	s.settle()
	s.requireKept(items(11, 100)...)

	s.annotate(v1alpha1.AnnotationPauseSweeps, "true")
	s.sql("DELETE FROM maker WHERE id = 2; ALTER TABLE item DROP qty; DELETE FROM maker WHERE id = 3")
	s.settle()
	s.annotate(v1alpha1.AnnotationPauseSweeps, "")
	s.awaitGone(items(11, 100)...)
}

func TestACascadeOverTheBudgetIsSweptNarrowly(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.sql("INSERT INTO item (id, maker) SELECT 10000 * a.id + 100 * b.id + c.id, 1 FROM item a, item b, item c WHERE a.id <= 15")
	s.run()
	s.fill(append(items(1, 100), "item:160100")...)
	s.sql("DELETE FROM maker WHERE id = 1")
	s.awaitGone(append(items(1, 10), "item:160100")...)
	require.Equal(t, &v1alpha1.Cascades{Swept: 1}, s.settle().Cascades)
	s.requireKept(items(11, 100)...)
}

// The live stream looks back, and its deletes do not reach Redis. A replay can only sweep for them.
func TestARepairThatIsRepeatedSweepsForLaterCascades(t *testing.T) {
	t.Parallel()
	server, queue := testbed.StartRedis(t), testbed.StartRedis(t)
	s := cascadingShop(t, testbed.MySQL84)
	s.spec.Target.Redis.Redis, s.cache, s.spec.Retry.Queue.Redis = server.Spec(), server.Client, new(queue.Spec())
	s.useRedisUser(server, "~*", "+@all")
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.run()
	s.fill(items(1, 100)...)
	queue.Stop(t)
	server.Do(t, "ACL", "SETUSER", "unstale", "resetkeys", "~unstale:*")
	s.update(100, 100)
	awaitReplays := func(more float64) {
		want := s.metric("unstale_replays_total") + more
		testbed.Eventually(t, "repairs fail", func() bool { return s.metric("unstale_replays_total") >= want })
	}
	awaitReplays(2)
	s.sql("DELETE FROM maker WHERE id = 1")
	awaitReplays(2)
	server.Do(t, "ACL", "SETUSER", "unstale", "~*")
	s.annotate(v1alpha1.AnnotationPauseSweeps, "")
	s.awaitGone(append(items(1, 10), "item:100")...)
	s.requireKept(items(11, 99)...)
}

// No journal is kept in a long backlog.
func TestLookingBackBeginsAfterALongBacklog(t *testing.T) {
	t.Parallel()
	s := cascadingShop(t, testbed.MySQL84)
	s.sql("CREATE TABLE file(body LONGBLOB)")
	s.run()
	s.Stop(t)
	s.sql("INSERT INTO file SELECT REPEAT('x', 300000) FROM item; UPDATE item SET maker = 10 WHERE id = 1")
	s.Start(t)
	maker := 10
	s.Await(t, "a cascade is looked back for", func(status v1alpha1.PolicyStatus) bool {
		s.settle()
		s.sql(fmt.Sprintf("INSERT INTO maker VALUES (%[1]d + 1); UPDATE item SET maker = %[1]d + 1 WHERE maker = %[1]d", maker))
		s.settle()
		s.fill("item:1", "item:2")
		s.sql(fmt.Sprint("DELETE FROM maker WHERE id = ", maker))
		maker++
		return status.Cascades != nil && status.Cascades.LookedBack > 0
	})
	s.sql(fmt.Sprint("DELETE FROM maker WHERE id = ", maker))
	s.awaitGone("item:1")
	s.requireKept("item:2")
}
