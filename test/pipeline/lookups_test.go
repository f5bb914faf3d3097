package pipeline

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// useBrands gives the shop brands of ten items each, in item.qty, and orders whose lines clear their buyer's list.
func (s *shop) useBrands() {
	s.sql(`UPDATE item SET qty = (id + 9) DIV 10;
		CREATE TABLE brand(id INT PRIMARY KEY, name TEXT); INSERT INTO brand SELECT DISTINCT qty, '' FROM item;
		CREATE TABLE orders(region VARCHAR(20), id BIGINT UNSIGNED, buyer INT, PRIMARY KEY(region, id));
		CREATE TABLE line(id INT PRIMARY KEY, region VARCHAR(20), order_id BIGINT UNSIGNED);
		INSERT INTO orders VALUES ('o''é?', 18446744073709551615, 1), ('o''é?', 18446744073709551614, 2), ('x', 18446744073709551615, 3);
		INSERT INTO line VALUES (1, 'o''é?', 18446744073709551615)`)
	s.spec.Rules = []v1alpha1.Rule{
		{Name: "brand", Table: "brand", Lookups: []v1alpha1.Lookup{
			{Table: "item", Match: map[string]string{"qty": "id"}, Keys: []string{"item:#{id}"}, MaxRows: 12},
		}},
		{Name: "line", Table: "line", Lookups: []v1alpha1.Lookup{
			{Table: "orders", Match: map[string]string{"region": "region", "id": "order_id"}, Keys: []string{"buyer:#{buyer}"}},
		}},
	}
}

func TestLookupsFindKeysInBothDirections(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, _ []*testbed.Redis) {
		s.useBrands()
		s.run()
		s.fill(append(items(1, 100), "buyer:1", "buyer:2", "buyer:3", "item:cart:ab")...)

		s.sql("UPDATE brand SET name = 'new' WHERE id <= 3; UPDATE item SET sku = 'other' WHERE id = 50")
		s.sql("UPDATE line SET order_id = order_id - 1; INSERT INTO line VALUES (2, 'x', NULL)")
		s.awaitGone(append(items(1, 30), "buyer:1", "buyer:2")...)
		require.Empty(t, s.settle().Sweeps, "no single brand is past the cap")
		s.requireKept(append(items(31, 100), "buyer:3")...)

		// No query finds these related rows any more.
		s.fill("buyer:2")
		s.sql(`BEGIN; DELETE FROM line; DELETE FROM orders WHERE buyer = 2;
			UPDATE brand SET name = 'new' WHERE id = 4; UPDATE item SET qty = 0 WHERE id = 31; COMMIT`)
		s.awaitGone(append(items(31, 40), "buyer:2")...)
		require.Empty(t, s.settle().Sweeps)

		s.sql("UPDATE item SET qty = 5 WHERE id BETWEEN 51 AND 53; UPDATE brand SET name = 'new' WHERE id = 5")
		status := s.settle()
		require.Contains(t, status.Sweeps[0].Cause, "maxRows")
		require.Empty(t, status.Misses)
		s.awaitGone(items(1, 100)...)
		s.requireKept("item:cart:ab", "buyer:3")

		s.sql("TRUNCATE orders")
		s.awaitGone("buyer:3")
	})
}

func TestFailedLookupIsSwept(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.useBrands()
	s.run()
	s.fill("item:1")
	s.sql("SET sql_log_bin = 0; ALTER TABLE item RENAME COLUMN qty TO brand; SET sql_log_bin = 1; UPDATE brand SET name = 'new' WHERE id = 1")
	s.awaitGone("item:1")
	require.Contains(t, s.settle().Sweeps[0].Cause, "the lookup in item")
}

func TestLookupOfAMissingColumnIsNamed(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.useBrands()
	s.spec.Rules[0].Lookups[0].Match = map[string]string{"qyt": "id"}
	s.launch()
	s.Await(t, "the column is named", stalledBy(v1alpha1.ReasonColumnMissing, `item has no column "qyt" (the nearest is "qty")`))
}

func TestALookupUsesItsIndexWhateverTheStatistics(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.StartMySQL(t, testbed.MySQL84), server.Spec(), server.Client)
	s.sql(`CREATE TABLE brand(id INT PRIMARY KEY); ALTER TABLE item ADD KEY (qty), STATS_AUTO_RECALC = 0;
		INSERT INTO item SELECT 100 * a.id + b.id, '', 0 FROM item a, item b; ANALYZE TABLE item; UPDATE item SET qty = id`)
	s.spec.Rules = []v1alpha1.Rule{{Name: "brand", Table: "brand", Lookups: []v1alpha1.Lookup{
		{Table: "item", Match: map[string]string{"qty": "id"}, Keys: []string{"item:#{id}"}},
	}}}
	s.run()
	rowsRead := func() int { return s.sourceCounter("Innodb_rows_read") }
	lookUp := func(statement string) {
		before := rowsRead()
		require.Empty(t, s.requireDeletes(statement, items(1, 11), append(items(1, 3), "item:11")...).Sweeps)
		require.Less(t, rowsRead()-before, 5000, "the table has 10,100 rows")
	}
	const insert = "INSERT INTO brand SELECT id FROM item WHERE id <= 3 OR id BETWEEN 10 AND 600 AND id % 2"
	lookUp(insert)
	// The index that was named has gone, so the ids go in a list.
	s.sql("ALTER TABLE item RENAME INDEX qty TO renamed")
	lookUp("DELETE FROM brand")
	lookUp(insert)
}
