package main

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	querySteps = 300
	filmPages  = 10
)

// rentalTables is a film rental shop. Each line has a table's size, its columns, and their values for the row i.
var rentalTables = []struct {
	name            string
	size            int
	columns, values string
}{
	{"country", 5, "name TEXT, people INT", "CONCAT('n', i), 0"},
	{"city", 15, "name TEXT, country_id INT, people INT, KEY (country_id)", "CONCAT('n', i), i % 5, 0"},
	{"address", 60, "street TEXT, city_id INT, phone INT, KEY (city_id)", "CONCAT('n', i), i % 15, 0"},
	{"store", 3, "name TEXT", "CONCAT('n', i)"},
	{"customer", 60, "name TEXT, address_id INT, store_id INT, active BOOL, seen INT, KEY (address_id), KEY (store_id)", "CONCAT('n', i), i, i % 3, i % 7 > 0, 0"},
	{"category", 8, "name TEXT", "CONCAT('n', i)"},
	{"film", 100, "title VARCHAR(40), category_id INT, price INT, views INT, KEY (category_id)", "MD5(i), i % 8, i % 5, 0"},
	{"actor", 40, "name TEXT, born INT", "CONCAT('n', i), 0"},
	{"film_actor", 200, "film_id INT, actor_id INT, KEY (film_id), KEY (actor_id)", "i % 100, i * 7 DIV 3 % 40"},
	{"rental", 300, "customer_id INT, film_id INT, returned INT, amount INT, KEY (customer_id), KEY (film_id)", "i % 60, i * 7 % 100, IF(i % 4, i, NULL), i % 9"},
}

// rentalRules each have the parameter id, with the ids of a table, or else the pages of each.
var rentalRules = []struct{ name, ids, query string }{
	{"five-tables", "customer", `SELECT c.name, s.name, a.street, t.name, n.name FROM customer c JOIN store s ON s.id = c.store_id
		JOIN address a ON a.id = c.address_id JOIN city t ON t.id = a.city_id JOIN country n ON n.id = t.country_id WHERE c.id = #{id}`},
	{"count", "customer", "SELECT COUNT(*) FROM rental WHERE customer_id = #{id} AND returned IS NULL"},
	{"exists", "film", "SELECT title, EXISTS (SELECT * FROM rental r WHERE r.film_id = f.id AND r.returned IS NULL) FROM film f WHERE f.id = #{id}"},
	{"paged-list", "", "SELECT id, title FROM film ORDER BY title, id LIMIT 10 OFFSET #{id}"},
	{"many-to-many", "actor", "SELECT f.title FROM film_actor fa JOIN film f ON f.id = fa.film_id WHERE fa.actor_id = #{id}"},
	{"outer-join", "film", "SELECT f.title, a.name FROM film f LEFT JOIN (film_actor fa JOIN actor a ON a.id = fa.actor_id) ON fa.film_id = f.id WHERE f.id = #{id}"},
	{"group-by", "category", "SELECT f.id, SUM(r.amount) FROM film f JOIN rental r ON r.film_id = f.id WHERE f.category_id = #{id} GROUP BY f.id"},
	{"in", "customer", "SELECT title, price FROM film WHERE id IN (SELECT film_id FROM rental WHERE customer_id = #{id})"},
	{"cte", "city", `WITH living AS (SELECT c.name, a.city_id FROM customer c JOIN address a ON a.id = c.address_id WHERE c.active = 1)
		SELECT name FROM living WHERE city_id = #{id}`},
	{"union", "category", "SELECT name FROM category WHERE id = #{id} UNION ALL (SELECT title FROM film WHERE category_id = #{id} ORDER BY price, id LIMIT 5)"},
}

// rentalWrites are equally likely. ?table is a random id of the table, and ?n any number.
var rentalWrites = []string{
	"UPDATE country SET name = ?n WHERE id = ?country", "UPDATE country SET people = ?n WHERE id = ?country",
	"UPDATE city SET name = ?n WHERE id = ?city", "UPDATE city SET country_id = ?country WHERE id = ?city",
	"UPDATE address SET street = ?n WHERE id = ?address", "UPDATE address SET city_id = ?city WHERE id = ?address", "UPDATE address SET phone = ?n WHERE id = ?address",
	"UPDATE store SET name = ?n WHERE id = ?store", "UPDATE category SET name = ?n WHERE id = ?category",
	"UPDATE customer SET name = ?n WHERE id = ?customer", "UPDATE customer SET address_id = ?address WHERE id = ?customer",
	"UPDATE customer SET active = NOT active WHERE id = ?customer", "UPDATE customer SET seen = ?n WHERE id = ?customer",
	"UPDATE film SET title = MD5(?n) WHERE id = ?film", "UPDATE film SET price = ?n % 5 WHERE id = ?film", "UPDATE film SET views = ?n WHERE id = ?film",
	"UPDATE film SET category_id = ?category WHERE id = ?film", "INSERT INTO film VALUES (?n, MD5(?n), ?category, 1, 0)",
	"UPDATE actor SET name = ?n WHERE id = ?actor", "INSERT INTO film_actor VALUES (?n, ?film, ?actor)", "DELETE FROM film_actor WHERE id = ?film_actor",
	"INSERT INTO rental VALUES (?n, ?customer, ?film, NULL, 3)", "UPDATE rental SET returned = ?n WHERE id = ?rental",
	"UPDATE rental SET amount = ?n WHERE id = ?rental", "DELETE FROM rental WHERE id = ?rental",
}

var randomID = regexp.MustCompile(`\?\w+`)

// queryPrecision makes random transactions with every key cached, and compares the keys that went with those whose results changed.
func (l *lab) queryPrecision() {
	database, sizes := l.mysql.Database(l.t), map[string]int{"n": 1 << 30}
	for _, t := range rentalTables {
		sizes[t.name] = t.size
		l.mysql.Exec(l.t, database, fmt.Sprintf(`CREATE TABLE %s (id INT PRIMARY KEY, %s);
			INSERT INTO %[1]s WITH RECURSIVE s(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i + 1 < %[3]d) SELECT i, %[4]s FROM s`, t.name, t.columns, t.size, t.values))
	}
	spec, queries := testbed.PolicySpec(l.mysql.Spec(database), l.single.spec), map[string]string{}
	spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 100 * time.Millisecond}
	for _, r := range rentalRules {
		rule, count, stride := v1alpha1.Rule{Name: r.name, Query: r.query, Keys: []string{r.name + ":#{id}"}}, sizes[r.ids], 1
		if r.ids == "" {
			count, stride = filmPages, 10
			rule.Each = []v1alpha1.Each{{Name: "id", From: new(int32(0)), To: new(int32(filmPages - 1))}}
		}
		for id := range count {
			queries[fmt.Sprint(r.name, ":", id)] = strings.ReplaceAll(r.query, "#{id}", strconv.Itoa(id*stride))
		}
		spec.Rules = append(spec.Rules, rule)
	}
	l.empty(l.single)
	u := l.startUnstale(spec)
	defer u.Kill(l.t)
	u.AwaitSettled(l.t, l.mysql)

	db, random := l.mysql.Open(l.t, database), rand.New(rand.NewPCG(1, 0))
	changed, deleted, cached := map[string]int{}, map[string]int{}, l.results(db, queries)
	for range querySteps {
		require.NoError(l.t, l.single.client.MSet(ctx, cached).Err())
		transaction := "BEGIN; "
		for range 1 + random.IntN(3) {
			transaction += randomID.ReplaceAllStringFunc(rentalWrites[random.IntN(len(rentalWrites))], func(marker string) string {
				return strconv.Itoa(random.IntN(sizes[marker[1:]]))
			}) + "; "
		}
		l.mysql.Exec(l.t, database, transaction+"COMMIT")
		now := l.results(db, queries)
		u.AwaitSettled(l.t, l.mysql)
		kept := l.single.client.Keys(ctx, "*").Val()
		for key := range queries {
			rule, _, _ := strings.Cut(key, ":")
			differs, gone := cached[key] != now[key], !slices.Contains(kept, key)
			require.False(l.t, differs && !gone, "%s is stale after %s", key, transaction)
			for _, name := range []string{rule, "all"} {
				changed[name], deleted[name] = changed[name]+count(differs), deleted[name]+count(gone)
			}
		}
		cached = now
	}
	show := func(name string) {
		fmt.Printf("%-13s %5d keys changed, %5d deleted: %.2f\n", name, changed[name], deleted[name], float64(deleted[name])/float64(changed[name]))
	}
	for _, r := range rentalRules {
		show(r.name)
	}
	show("all")
	require.LessOrEqual(l.t, deleted["all"], 2*changed["all"])
}

// results has the sorted rows of each key's query.
func (l *lab) results(db *sql.DB, queries map[string]string) map[string]string {
	results := map[string]string{}
	for key, query := range queries {
		lines, err := testbed.Lines(db, query)
		require.NoError(l.t, err)
		slices.Sort(lines)
		results[key] = strings.Join(lines, "\n")
	}
	return results
}
