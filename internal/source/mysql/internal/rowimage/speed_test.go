package rowimage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

// updateProducts logs a bulk update on a typical table.
func updateProducts(t testing.TB, s *server) (logged, *row.Table) {
	s.run(t, `CREATE TABLE t (
			id BIGINT UNSIGNED PRIMARY KEY, sku VARCHAR(32), shop_id INT, title VARCHAR(120), price DECIMAL(10,2), stock INT,
			state ENUM('draft','live'), attrs JSON, created_at DATETIME(6), updated_at TIMESTAMP(6));
		INSERT INTO t WITH RECURSIVE s(n) AS (SELECT 250000 UNION ALL SELECT n+1 FROM s WHERE n < 250100)
		SELECT n, CONCAT('SKU-',n), n%1000, REPEAT('t',60), n/100, 5, 'live', JSON_OBJECT('color','red','size',n%50), NOW(6), NOW(6) FROM s`)
	return s.run(t, "UPDATE t SET stock = stock + 1"), s.definition(t)
}

func ignore(_, _ row.Row) error { return nil }

func TestDecodingAllocatesNothing(t *testing.T) {
	l, table := updateProducts(t, startServer(t, testbed.AnyMySQL))
	d, err := rowimage.NewDecoder(l.tableMap, table, slices.Repeat([]row.Need{row.Spell}, len(table.Columns)))
	require.NoError(t, err)
	require.Zero(t, testing.AllocsPerRun(100, func() { err = d.Decode(l.events[0], ignore) }))
	require.NoError(t, err)
}

func BenchmarkUpdate(b *testing.B) {
	l, table := updateProducts(b, startServer(b, testbed.AnyMySQL))
	rows := len(l.decode(b, table))
	for _, spelt := range []int{1, len(table.Columns)} {
		b.Run(fmt.Sprintf("columns=%d", spelt), func(b *testing.B) {
			d, err := rowimage.NewDecoder(l.tableMap, table, slices.Repeat([]row.Need{row.Spell}, spelt))
			require.NoError(b, err)
			for b.Loop() {
				for _, event := range l.events {
					err = d.Decode(event, ignore)
				}
			}
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
