package main

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// queryPath changes the far end of a path of three tables. Every changed row leads to another key, so no lookup is shared. The ids
// of offers are scattered, so that only the first step can ask for a range.
func (l *lab) queryPath() {
	l.sql(`SET sql_log_bin = 0;
		CREATE TABLE offer (id BIGINT PRIMARY KEY, product_id BIGINT UNSIGNED, price INT, KEY (product_id));
		INSERT INTO offer SELECT id * 7919 % 1000003, id, 1 FROM product;
		CREATE TABLE advert (id BIGINT PRIMARY KEY, offer_id BIGINT, text VARCHAR(40), KEY (offer_id));
		INSERT INTO advert SELECT product_id, id, 'text' FROM offer`)
	spec := testbed.PolicySpec(l.mysql.Spec(l.database), l.single.spec, v1alpha1.Rule{
		Name: "advert", Keys: []string{"advert:#{id}"},
		Query: "SELECT a.text, o.price, p.stock FROM advert a JOIN offer o ON o.id = a.offer_id JOIN product p ON p.id = o.product_id WHERE a.id = #{id}",
	})
	spec.Strategy.Type = v1alpha1.StrategyDelete
	for _, writes := range []struct {
		name, statement string
		transactions    int
	}{
		{"1,000 rows a transaction", bulkUpdate, products / 1000},
		{"one row, in no order", fmt.Sprintf("UPDATE product SET stock = stock + 1 WHERE id = i * 3571 %% %d + 1", products), products},
	} {
		rewind := l.bookmark(l.single, spec)
		l.loop(writes.transactions, writes.statement)
		var cost load
		rate := medians(func() (rate float64) {
			var process *testbed.Process
			cost = l.loadDuring(func() {
				rate = l.catchUp(l.single, rewind, "advert:", products, func() *testbed.Process {
					process = l.startUnstale(spec).Process
					return process
				})
			})
			require.NotContains(l.t, process.Logs(), "sweeping", "a sweep stood in for lookups")
			return rate
		})[0]
		fmt.Printf("%-26s %8.0f rows/s; for %d changed rows the source ran %.0f statements, read %.0f rows and took %.1f s\n",
			writes.name, rate, products, cost.statements, cost.rows, cost.milliseconds/1000)
	}
}
