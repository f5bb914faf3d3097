package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

const pageQuery = `SELECT i.sku, b.name, l.name FROM item i JOIN brand b ON b.id = i.brand_id JOIN land l ON l.code = b.land
	WHERE i.id = #{id} AND b.active = 1`

// usePages gives the shop a brand for each ten items, and a land for each two brands: l1 has the items 1 to 20.
func (s *shop) usePages() {
	s.sql(`CREATE TABLE land(code VARCHAR(10) PRIMARY KEY, name TEXT, people INT); INSERT INTO land SELECT CONCAT('l', id), '', 0 FROM item WHERE id <= 5;
		CREATE TABLE brand(id INT PRIMARY KEY, name VARCHAR(20), land VARCHAR(10), active BOOL, KEY(land));
		INSERT INTO brand SELECT id, '', CONCAT('L', (id + 1) DIV 2), 1 FROM item WHERE id <= 10;
		ALTER TABLE item ADD brand_id INT, ADD KEY(brand_id); UPDATE item SET brand_id = (id + 9) DIV 10`)
	s.spec.Rules = []v1alpha1.Rule{{Name: "page", Query: pageQuery, Keys: []string{"item:#{id}"}}}
}

// requireDeletes caches all keys, and requires that the statements delete just some of them.
func (s *shop) requireDeletes(statements string, all []string, gone ...string) v1alpha1.PolicyStatus {
	s.Helper()
	s.fill(all...)
	s.sql(statements)
	status := s.settle()
	kept, err := s.cached(all...)
	require.NoError(s.T, err)
	require.ElementsMatch(s.T, gone, slices.DeleteFunc(slices.Clone(all), func(key string) bool { return slices.Contains(kept, key) }), statements)
	return status
}

func TestAQueryDeletesJustTheKeysThatAChangeReaches(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, _ []*testbed.Redis) {
		s.usePages()
		s.run()
		all := items(1, 100)
		s.requireDeletes("UPDATE land SET people = 1; UPDATE item SET qty = 1", all)
		s.requireDeletes("UPDATE land SET name = 'new' WHERE code = 'l2'", all, items(21, 40)...)
		s.requireDeletes("UPDATE brand SET active = 0 WHERE id = 3", all, items(21, 30)...)
		s.requireDeletes("UPDATE brand SET name = 'new', active = 2 WHERE id = 3; DELETE FROM land WHERE code = 'l2'", all, items(31, 40)...)

		// By the time of the lookups, no row of the path is where it was.
		s.Stop(t)
		s.fill(all...)
		s.sql("UPDATE land SET name = 'new' WHERE code = 'l1'; UPDATE brand SET land = NULL WHERE id = 1; UPDATE item SET brand_id = NULL WHERE id = 1")
		s.Start(t)
		require.Empty(t, s.settle().Sweeps)
		s.awaitGone(items(1, 20)...)
		s.requireKept(items(21, 100)...)
	})
}

func TestQueriesFollowCascadesAndPartialRows(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"full": nil, "minimal": {"--binlog-row-image=MINIMAL"}} {
		t.Run(name, func(t *testing.T) {
			server := testbed.StartRedis(t)
			s := newShop(t, testbed.StartMySQL(t, testbed.MySQL84, flags...), server.Spec(), server.Client)
			s.usePages()
			s.sql(`CREATE TABLE owner(id INT PRIMARY KEY); INSERT INTO owner SELECT id FROM brand;
				ALTER TABLE brand ADD owner INT, ADD FOREIGN KEY (owner) REFERENCES owner(id) ON DELETE CASCADE; UPDATE brand SET owner = id`)
			s.run()
			s.requireDeletes("DELETE FROM owner WHERE id = 2", items(1, 100), items(11, 20)...)
			s.requireDeletes("UPDATE land SET people = 1; UPDATE brand SET name = 'new' WHERE id = 1", items(1, 100), items(1, 10)...)
			require.Empty(t, s.requireDeletes("UPDATE brand SET land = 'l1' WHERE id = 10", items(1, 100), items(91, 100)...).Sweeps)
		})
	}
}

func TestParametersFromSeveralTablesSweepOnlyTheirKeys(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"GTIDs": nil, "none": {"--gtid-mode=OFF"}} {
		t.Run(name, func(t *testing.T) {
			server := testbed.StartRedis(t)
			s := newShop(t, testbed.StartMySQL(t, testbed.MySQL84, flags...), server.Spec(), server.Client)
			s.usePages()
			s.spec.Rules = []v1alpha1.Rule{{
				Name: "stock", Keys: []string{"stock:#{hex(land)}:#{qty}"},
				Query: "SELECT sku, name FROM item JOIN brand ON brand.id = brand_id WHERE land = #{land} AND qty = #{qty}",
			}}
			s.run()
			all := []string{"stock:4c31:0", "stock:4c31:1", "stock:4c32:0", "stock:4c32:1", "stock:4c33:0", "stock:4c33:1", "stock:4c31:x"}
			s.requireDeletes("UPDATE item SET qty = 1 WHERE id = 1", all, all[:2]...)
			require.Empty(t, s.requireDeletes("UPDATE brand SET name = 'new' WHERE id = 3", all, all[2]).Sweeps)

			// The sweep is stored with its parameters.
			s.Stop(t)
			s.annotate(v1alpha1.AnnotationPauseSweeps, "true")
			s.Start(t)
			s.requireDeletes("BEGIN; DELETE FROM item WHERE brand_id = 1; DELETE FROM brand WHERE id = 1; COMMIT", all)
			s.Kill(t)
			s.annotate(v1alpha1.AnnotationPauseSweeps, "")
			s.Start(t)
			s.awaitGone(all[:2]...)
			s.settle()
			s.requireKept(all[2:]...)
		})
	}
}

func TestATableWithoutAPathClearsOnlyItsRule(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{
		Name: "share", Query: "SELECT qty / (SELECT SUM(people) FROM land) FROM item WHERE id = #{id}", Keys: []string{"share:#{id}"},
	})
	s.run()
	all := []string{"share:1", "share:2", "share:word", "item:1"}
	require.Empty(t, s.requireDeletes("UPDATE item SET qty = 1 WHERE id = 1", all, "share:1").Sweeps)
	status := s.requireDeletes("UPDATE land SET people = 1 WHERE code = 'l5'", all, "share:1", "share:2")
	require.Contains(t, status.Sweeps[0].Cause, "no path of equalities leads from it to #{id}")
}

func TestEachServesQueriesAndTablesWithEveryEffect(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.usePages()
	pages := v1alpha1.Each{Name: "page", From: new(int32(1)), To: new(int32(2))}
	languages := v1alpha1.Each{Name: "name", Values: []v1alpha1.EachValue{{Text: "en"}, {Text: "de"}}}
	s.spec.Rules = []v1alpha1.Rule{
		{Name: "list", Query: "SELECT sku FROM item ORDER BY sku", Keys: []string{"list:#{name}:#{page * 20}"}, Each: []v1alpha1.Each{pages, languages}},
		{Name: "brand", Table: "brand", Keys: []string{"brand:#{id}:#{name}"}, Each: []v1alpha1.Each{languages}},
		{
			Name: "page", Query: pageQuery, Each: []v1alpha1.Each{languages}, Leases: true, Copies: 1, Keys: []string{"item:#{id}"},
			Effects: []v1alpha1.Effect{
				{DeleteField: &v1alpha1.DeleteField{Key: "titles:#{name}", Field: "#{id}"}}, {DeletePrefix: &v1alpha1.DeletePrefix{Prefix: "view:#{id}:"}},
				{RaiseCounter: &v1alpha1.RaiseCounter{Key: "generation"}},
			},
		},
	}
	s.run()
	lists := []string{"list:en:20", "list:en:40", "list:de:20", "list:de:40"}
	all := append([]string{"list:en:60", "list:fr:20", "brand:1:en", "brand:1:de", "brand:1:fr", "brand:2:en", "view:11:a", "view:21:a"}, lists...)
	s.requireDeletes("UPDATE item SET sku = 'new' WHERE id > 50", all, lists...)
	s.requireDeletes("UPDATE brand SET name = 'fr' WHERE id = 1", all, "brand:1:en", "brand:1:de")

	server.Do(t, "HSET", "titles:de", "11", "cached", "21", "cached")
	generation := server.Client.Get(ctx, "generation").Val()
	copied := []string{"item:11", keyspace.Copy("item:11", 1), keyspace.Lease("item:11"), "view:11:a"}
	s.requireDeletes("UPDATE land SET name = 'new' WHERE code = 'l1'", append(all, copied[:3]...), copied...)
	require.Equal(t, []string{"21"}, server.Client.HKeys(ctx, "titles:de").Val())
	require.NotEqual(t, generation, server.Client.Get(ctx, "generation").Val())

	// A sweep leaves what each does not give.
	s.requireDeletes("TRUNCATE brand", all[2:6], "brand:1:en", "brand:1:de", "brand:2:en")
	s.requireDeletes("TRUNCATE item", append(all[:2:2], lists...), lists...)
}

func TestAQueryIsPlannedAgainAfterDDL(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			server := testbed.StartRedis(t)
			s := newShop(t, testbed.SharedMySQL(t, flavor), server.Spec(), server.Client)
			s.usePages()
			s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "brand", Query: "SELECT * FROM brand WHERE id = #{id}", Keys: []string{"brand:#{id}"}})
			s.run()
			all := []string{"item:1", "item:100", "brand:1", "brand:10"}
			s.requireDeletes("ALTER TABLE land ADD first INT FIRST, DROP people; ALTER TABLE item ADD KEY (sku), MODIFY brand_id BIGINT", all)
			s.requireDeletes("UPDATE land SET name = 'new' WHERE code = 'l1'", all, "item:1")
			s.requireDeletes("ALTER TABLE brand ADD motto INT", all, "brand:1", "brand:10")
			s.requireDeletes("UPDATE brand SET motto = 1 WHERE id = 1", all, "brand:1")

			s.requireDeletes("ALTER TABLE land RENAME COLUMN name TO title", all, "item:1", "item:100")
			require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonColumnMissing).Message, `"l.name"`)
			s.requireDeletes("UPDATE brand SET motto = 2 WHERE id = 1", all, "brand:1", "item:1", "item:100")
			s.sql("ALTER TABLE land RENAME COLUMN title TO name")
			s.settle()
			s.requireDeletes("UPDATE land SET name = 'newer' WHERE code = 'l1'", all, "item:1")

			// A table that is made anew, with its database's collation, is on the path again.
			s.sql("DROP TABLE land; CREATE TABLE land(code VARCHAR(10) PRIMARY KEY, name TEXT)")
			s.settle()
			s.requireDeletes("INSERT INTO land VALUES ('l5', '')", all, "item:100")

			// Unlike collations are no path.
			s.requireDeletes("ALTER TABLE land MODIFY code VARCHAR(10) COLLATE utf8mb4_bin", all, "item:1", "item:100")
			s.requireDeletes("INSERT INTO land VALUES ('L1', '')", all, "item:1", "item:100")
		})
	}
}

func TestALockedStepHoldsUpOnlyItsRuleAndItsFreshness(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.spec.MaxStaleness = &metav1.Duration{Duration: time.Second}
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "land", Query: "SELECT name FROM land WHERE code = #{code}", Keys: []string{"land:#{code}"}})
	s.run()
	s.fill("item:1", "land:l1")
	session, err := s.mysql.Open(t, s.database).Conn(ctx)
	require.NoError(t, err)
	defer session.Close()
	_, err = session.ExecContext(ctx, "LOCK TABLES item WRITE")
	require.NoError(t, err)
	s.sql("UPDATE land SET name = 'new' WHERE code = 'l1'")
	s.awaitGone("land:l1")
	require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonLookupPending).Message, "page")
	s.requireKept("item:1")

	_, err = session.ExecContext(ctx, "UNLOCK TABLES")
	require.NoError(t, err)
	s.awaitGone("item:1")
	s.Await(t, "all is fresh", func(status v1alpha1.PolicyStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh)
	})
}

func TestValuesOnAPathStayValues(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.run()
	for i, code := range []string{`'') OR 1#`, `\\`, `%`} {
		s.sql(fmt.Sprintf("UPDATE brand SET land = '%s' WHERE id = %d", code, i+1))
		s.settle()
		require.Empty(t, s.requireDeletes(fmt.Sprintf("INSERT INTO land (code) VALUES ('%s')", code), items(1, 100), items(10*i+1, 10*i+10)...).Sweeps)
	}
}

func TestADryRunOfAQueryDeletesNothing(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.spec.DryRun = true
	s.run()
	s.requireDeletes("UPDATE land SET name = 'new' WHERE code = 'l1'", items(1, 100))
	require.InDelta(t, 20, s.metric("unstale_effects_total", `rule="page"`, `pass="first"`), 0)
	require.Len(t, s.requireDeletes("TRUNCATE brand", items(1, 100)).Sweeps, 1)
}

func TestTheKeysOfAQueryGetALifetime(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: time.Hour}}
	s.fill("item:1", "item:word")
	s.run()
	testbed.Eventually(t, "the key expires", func() bool { return s.cache.TTL(ctx, "item:1").Val() > 0 })
	require.Negative(t, s.cache.TTL(ctx, "item:word").Val())
}

func TestAViewOrAMissingTableCostsNoOtherRule(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.usePages()
	s.sql("CREATE VIEW lands AS SELECT * FROM land")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "view", Query: "SELECT name FROM lands WHERE code = #{code}", Keys: []string{"land:#{code}"}})
	s.run()
	require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTableMissing).Message, `"lands"`)
	s.requireDeletes("UPDATE land SET name = 'new' WHERE code = 'l1'", items(1, 100), items(1, 20)...)
}

func TestAStepBySeveralColumnsMatchesTextOfAnyCharacterSet(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		for _, charset := range []string{"latin1", "utf16"} {
			t.Run(string(flavor)+"/"+charset, func(t *testing.T) {
				server := testbed.StartRedis(t)
				s := newShop(t, testbed.SharedMySQL(t, flavor), server.Spec(), server.Client)
				s.sql(fmt.Sprintf(`ALTER TABLE item CONVERT TO CHARACTER SET %s, ADD KEY (sku, qty); UPDATE item SET sku = 'Köln' WHERE id = 1;
					CREATE TABLE price(sku VARCHAR(20), qty INT, cents INT) CHARACTER SET %[1]s; INSERT INTO price VALUES ('Köln', 0, 0), ('s2', 0, 0)`, charset))
				s.spec.Rules = []v1alpha1.Rule{{Name: "price", Query: "SELECT cents FROM item JOIN price USING (sku, qty) WHERE id = #{id}", Keys: []string{"item:#{id}"}}}
				s.run()
				s.requireDeletes("UPDATE price SET cents = 1", items(1, 3), items(1, 2)...)
			})
		}
	}
}
