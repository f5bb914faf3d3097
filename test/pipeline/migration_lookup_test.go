package pipeline

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestALookupRightAfterAMigrationCostsNoSweep(t *testing.T) {
	t.Parallel()
	cache := testbed.StartRedis(t)
	s := newShop(t, testbed.StartMySQL(t, testbed.MariaDB), cache.Spec(), cache.Client)
	s.sql("CREATE TABLE brand(id INT PRIMARY KEY)")
	s.spec.Rules = []v1alpha1.Rule{
		{Name: "item", Table: "item", Keys: []string{"item:#{id}"}},
		{Name: "brand", Table: "brand", Lookups: []v1alpha1.Lookup{
			{Table: "offer", Match: map[string]string{"brand": "id"}, Keys: []string{"offer:#{id}"}},
		}},
	}
	s.run()
	s.fill("offer:1", "offer:2")
	s.Freeze(t) // The row is then read before the new table has been checked.
	s.sql(`CREATE TABLE offer(id INT PRIMARY KEY, brand INT, KEY(brand)); SET sql_log_bin = 0; INSERT INTO offer VALUES (1, 1), (2, 2);
		SET sql_log_bin = 1; INSERT INTO brand VALUES (1)`)
	s.Thaw(t)
	s.awaitGone("offer:1")
	require.Empty(t, s.settle().Sweeps)
	s.requireKept("offer:2")
}
