package query_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/rules/query"
)

func FuzzPlan(f *testing.F) {
	for _, sql := range []string{
		"SELECT c.*, (SELECT SUM(total) FROM orders WHERE customer_id = c.id) n FROM customer c LEFT JOIN address USING (id) WHERE c.id = #{id} ORDER BY 1",
		"WITH RECURSIVE w(x, y) AS (SELECT id, boss FROM customer UNION SELECT * FROM w) SELECT x FROM w NATURAL RIGHT JOIN (item, tag) GROUP BY x WITH ROLLUP",
		"(SELECT id FROM a WHERE (id, tenant) IN (SELECT * FROM c) AND b_id = #{p}) EXCEPT SELECT RANK() OVER w FROM b WINDOW w AS (ORDER BY id) LIMIT ?",
		"SELECT 1 FROM orders o, LATERAL (SELECT kind FROM item WHERE id = o.item_id) i WHERE kind = #{k} AND customer_id = #{c} AND state IN ('on') AND total > -1.5",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		q, err := query.Parse(sql, context)
		if err != nil {
			return
		}
		p := q.Plan(shop, q.Parameters)
		if p.Err != nil {
			return
		}
		require.True(t, q.Plan(shop, q.Parameters).Continues(p), "planning again gives another plan")
		watched := map[string]bool{}
		for _, w := range p.Watches {
			watched[w.Table.Name] = true
			require.NotContains(t, w.Path.Places, -1)
		}
		require.Len(t, watched, len(q.Tables))
	})
}
