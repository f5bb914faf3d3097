package cascadebed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// Bed is the schema in one database. It is for one goroutine.
type Bed struct {
	Database string

	t      testbed.T
	db     *sql.DB
	random *rand.Rand
	// sizes holds the number of rows that each table is filled to.
	sizes map[string]int
}

// New creates and fills the tables. Each tenant has about 100 rows below it.
func New(t testbed.T, server *testbed.MySQL, tenants int, seed uint64) *Bed {
	b := &Bed{Database: server.Database(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), sizes: map[string]int{}}
	for table, each := range map[string]int{"tenant": 1, "brand": 2, "person": 3, "shop": 2, "coupon": 4, "item": 12, "review": 24, "comment": 36} {
		b.sizes[table] = each * tenants
	}
	numbers := make([]string, b.sizes["comment"])
	for i := range numbers {
		numbers[i] = fmt.Sprintf("(%d)", i)
	}
	server.Exec(t, b.Database, tables+"; CREATE TABLE numbers (i INT PRIMARY KEY); INSERT INTO numbers VALUES "+strings.Join(numbers, ","))
	b.db = server.Open(t, b.Database)
	b.Commit(b.refill())
	return b
}

// refill puts back the rows that are missing. A child spells its parent's name in its own way.
func (b *Bed) refill() (statements []string) {
	for _, statement := range []string{
		"tenant (id) SELECT i FROM numbers WHERE i < #tenant",
		"brand (id) SELECT i FROM numbers WHERE i < #brand",
		"person (name, tenant_id) SELECT CONCAT('Zoë', i), i % #tenant FROM numbers WHERE i < #person",
		"shop (id, tenant_id, code) SELECT i, i % #tenant, CONCAT('S', i) FROM numbers WHERE i < #shop",
		"coupon (id, shop_code) SELECT i, CONCAT(ELT(i % 3 + 1, 's', 'S', 's'), i % #shop) FROM numbers WHERE i < #coupon",
		"shelf (shop_id, place) SELECT i DIV 2, i % 2 FROM numbers WHERE i < 2 * #shop",
		"item (id, shop_id, place, brand_id) SELECT i, i % #shop, i DIV #shop % 2, i DIV 3 % #brand FROM numbers WHERE i < #item",
		"tag (item_id, word) SELECT i % #item, CONCAT('w', i) FROM numbers WHERE i < #review AND i % 5 > 0",
		"review (id, item_id, author) SELECT i, i DIV 2, CONCAT(ELT(i % 2 + 1, 'Zoë', 'ZOE'), i * 7 % #person) FROM numbers WHERE i < #review",
		"comment (id, review_id, reply_to) SELECT i, i % #review, IF(i % 3 = 0, NULL, i - 1) FROM numbers WHERE i < #comment ORDER BY i",
	} {
		statements = append(statements, b.expand("INSERT IGNORE INTO "+statement))
	}
	return statements
}

// In a statement, #table is the size of a table, and ?table a random id that it has had or may get.
var marker = regexp.MustCompile(`[#?][a-z]+`)

func (b *Bed) expand(statement string) string {
	return marker.ReplaceAllStringFunc(statement, func(found string) string {
		size := b.sizes[found[1:]]
		if found[0] == '?' {
			return fmt.Sprint(b.random.IntN(size + size/4 + 1))
		}
		return fmt.Sprint(size)
	})
}

var (
	parentWrites = []string{
		"DELETE FROM tenant WHERE id = ?tenant", "UPDATE tenant SET id = ?tenant WHERE id = ?tenant",
		"DELETE FROM brand WHERE id = ?brand", "UPDATE brand SET id = ?brand WHERE id = ?brand",
		"DELETE FROM person WHERE name = 'zoe?person'", "UPDATE person SET name = 'Zoé?person' WHERE name = 'zoe?person'",
		"UPDATE person SET name = UPPER(name) WHERE name = 'zoe?person'",
		"DELETE FROM shop WHERE id = ?shop", "UPDATE shop SET id = ?shop WHERE id = ?shop", "UPDATE shop SET code = 'S?shop' WHERE id = ?shop",
		"DELETE FROM shelf WHERE shop_id = ?shop LIMIT 1", "UPDATE shelf SET place = place + 1 WHERE shop_id = ?shop ORDER BY place DESC",
		"UPDATE shelf SET shop_id = ?shop, place = place + 2 WHERE shop_id = ?shop",
		"DELETE FROM item WHERE id IN (?item, ?item)", "UPDATE item SET id = ?item WHERE id = ?item",
		"REPLACE INTO item (id, shop_id, place) VALUES (?item, ?shop, 0)",
		"DELETE FROM review WHERE id = ?review", "UPDATE review SET id = ?review WHERE id = ?review", "DELETE FROM comment WHERE id = ?comment",
	}
	childWrites = []string{
		"UPDATE shop SET tenant_id = ?tenant WHERE id = ?shop", "UPDATE person SET tenant_id = ?tenant WHERE name = 'zoe?person'",
		"UPDATE coupon SET shop_code = 's?shop' WHERE id = ?coupon", "INSERT INTO shelf (shop_id, place) VALUES (?shop, 2)",
		"UPDATE item SET shop_id = ?shop WHERE id = ?item", "UPDATE item SET brand_id = ?brand, state = 'sold' WHERE id = ?item",
		"INSERT INTO item (id, shop_id, place) VALUES (?item, ?shop, 1)", "UPDATE item SET n = n + 1 WHERE id = ?item",
		"UPDATE review SET item_id = ?item WHERE id = ?review", "UPDATE review SET author = 'zoe?person' WHERE id = ?review",
		"INSERT INTO review (id, item_id) VALUES (?review, ?item)", "INSERT INTO tag (item_id, word) VALUES (?item, 'x')",
		"UPDATE comment SET review_id = ?review WHERE id = ?comment", "UPDATE comment SET reply_to = ?comment WHERE id = ?comment",
	}
)

func (b *Bed) pick(from []string) string { return b.expand(from[b.random.IntN(len(from))]) }

// ParentWrite is a random statement that may set off a cascade.
func (b *Bed) ParentWrite() string { return b.pick(parentWrites) }

// ChildWrite is a random statement that inserts, moves or changes a child.
func (b *Bed) ChildWrite() string { return b.pick(childWrites) }

// Transaction is some random statements, or now and then a refill.
func (b *Bed) Transaction() (statements []string) {
	if b.random.IntN(10) == 0 {
		return b.refill()
	}
	for range 1 + b.random.IntN(4) {
		statements = append(statements, b.pick([][]string{parentWrites, childWrites}[b.random.IntN(2)]))
	}
	return statements
}

// Begin opens a transaction and runs the statements. One that breaks a constraint does nothing.
func (b *Bed) Begin(statements ...string) *sql.Tx {
	tx, err := b.db.Begin()
	require.NoError(b.t, err)
	for _, statement := range statements {
		require.NoError(b.t, Try(tx, statement), statement)
	}
	return tx
}

// Try ignores the refusals that random writes meet.
func Try(tx *sql.Tx, statement string) error {
	const duplicate, referenced, noParent, cascadeDuplicate, tooDeep, engineError = 1062, 1451, 1452, 1761, 3008, 1296
	_, err := tx.Exec(statement)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok &&
		slices.Contains([]uint16{duplicate, referenced, noParent, cascadeDuplicate, tooDeep, engineError}, refusal.Number) {
		return nil
	}
	return err
}

// Commit runs the statements as one transaction.
func (b *Bed) Commit(statements []string) { require.NoError(b.t, b.Begin(statements...).Commit()) }

// Values holds, for each key, the rows that give it.
type Values map[string][]string

// Values reads what is committed.
func (b *Bed) Values() Values { return b.ValuesIn(b.db) }

// ValuesIn reads what a session sees.
func (b *Bed) ValuesIn(session interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
},
) Values {
	rows, err := session.QueryContext(context.Background(), keysAndRows())
	require.NoError(b.t, err)
	defer rows.Close()
	values := Values{}
	for rows.Next() {
		var key sql.NullString
		var row string
		if require.NoError(b.t, rows.Scan(&key, &row)); key.Valid {
			values[key.String] = append(values[key.String], row)
		}
	}
	require.NoError(b.t, rows.Err())
	for _, rows := range values {
		slices.Sort(rows)
	}
	return values
}

// Changed lists the keys whose rows differ.
func (v Values) Changed(next Values) (keys []string) {
	for key, rows := range v {
		if !slices.Equal(rows, next[key]) {
			keys = append(keys, key)
		}
	}
	for key := range next {
		if v[key] == nil {
			keys = append(keys, key)
		}
	}
	return keys
}
