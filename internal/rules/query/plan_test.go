package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/query"
)

var context = query.Context{Database: "shop", Fold: func(name string) string { return name }, Listed: []string{"page"}}

// tables takes a line for each. Its first column is the primary key, and a column is an integer unless it has a type after a colon.
func tables(lines ...string) func(row.TableName) *row.Table {
	types := map[string]row.Column{
		"":     {Kind: row.Integer, Type: "int", Bits: 32},
		"ci":   {Kind: row.Text, Type: "varchar", Collation: "utf8mb4_general_ci"},
		"bin":  {Kind: row.Text, Type: "varchar", Collation: "utf8mb4_0900_bin"},
		"tr":   {Kind: row.Text, Type: "varchar", Collation: "utf8mb4_turkish_ci"},
		"dec":  {Kind: row.Decimal, Type: "decimal", Length: 6, Scale: 2},
		"bit":  {Kind: row.BitField, Type: "bit", Length: 1},
		"date": {Kind: row.Date, Type: "date"},
		"enum": {Kind: row.Enum, Type: "enum", Collation: "utf8mb4_general_ci", Labels: []string{"on", "off"}},
		"hide": {Kind: row.Integer, Type: "int", Bits: 32, Invisible: true},
	}
	all := map[row.TableName]*row.Table{}
	for _, line := range lines {
		words := strings.Fields(line)
		table := &row.Table{TableName: row.TableName{Database: "shop", Name: words[0]}, PrimaryKey: []int{0}}
		for _, word := range words[1:] {
			name, kind, _ := strings.Cut(word, ":")
			column := types[kind]
			column.Name = name
			table.Columns = append(table.Columns, column)
		}
		all[table.TableName] = table
	}
	return func(name row.TableName) *row.Table { return all[name] }
}

var shop = tables(
	"customer id name:ci address_id active boss secret:hide", "address id street:ci city_id", "city id name:ci land:ci",
	"land code:ci name:ci", "orders id customer_id item_id total:dec state:enum", "item id kind label:ci", "tag code:bin item_id",
	"a id tenant b_id", "b id tenant c_id", "c id tenant",
)

func plan(t *testing.T, find func(row.TableName) *row.Table, sql string) *query.Plan {
	t.Helper()
	q, err := query.Parse(sql, context)
	require.NoError(t, err, sql)
	return q.Plan(find, q.Parameters)
}

func describe(p *query.Plan) (lines []string) {
	for _, w := range p.Watches {
		line := fmt.Sprintf("%s(%s)", w.Table.Name, strings.Join(query.Names(w.Table, w.Columns), " "))
		if w.Guard {
			line = "old " + line
		}
		if len(w.Tests) > 0 {
			line += " if " + w.Tests.String()
		}
		parts := w.Path.Parts()
		if len(w.Path.Missing) > 0 {
			parts = append(parts, "any "+strings.Join(w.Path.Missing, " "))
		}
		lines = append(lines, strings.TrimSuffix(line+": "+strings.Join(parts, "; "), ": "))
	}
	return lines
}

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct {
		sql  string
		want []string
	}{
		"three tables": {
			"SELECT c.name, street, city.name FROM customer c JOIN address a ON a.id = c.address_id JOIN city ON city.id = a.city_id WHERE c.id = #{id}",
			[]string{
				"customer(id name address_id): #{id} = customer.id",
				"address(id street city_id): customer.address_id = address.id; #{id} = customer.id",
				"city(id name): address.city_id = city.id; customer.address_id = address.id; #{id} = customer.id",
			},
		},
		"as an ORM logs it": {
			"\ufeff/* load */ select `c1_0`.`name` from `shop`.`customer` `c1_0` # why\r\n where `c1_0`.`ID` in (#{ID,jdbcType=INTEGER}) limit ? for update; -- end",
			[]string{"customer(id name): #{id} = customer.id"},
		},
		"a count needs no lookup": {
			"SELECT COUNT(*) FROM customer c, orders o WHERE o.customer_id = c.id AND c.id = #{id} AND o.state = 'on'",
			[]string{"customer(id): #{id} = customer.id", `orders(customer_id state) if state = "on": #{id} = orders.customer_id`},
		},
		"no parameter":                  {"SELECT label FROM item ORDER BY kind LIMIT 10 OFFSET #{offset}", []string{"item(kind label)"}},
		"a listed parameter":            {"SELECT label FROM item WHERE kind > #{page}", []string{"item(kind label)"}},
		"* skips an invisible column":   {"SELECT * FROM customer", []string{"customer(id name address_id active boss)"}},
		"* in EXISTS and a derived one": {"SELECT name FROM (SELECT * FROM city) d WHERE EXISTS (SELECT * FROM land)", []string{"city(name)", "land()"}},
		"DISTINCT reads all":            {"SELECT COUNT(*) FROM (SELECT DISTINCT * FROM tag) d", []string{"tag(code item_id)"}},
		"a name in double quotes":       {`SELECT "label" FROM item WHERE kind = "id"`, []string{"item(id kind label)"}},
		"an alias and a column":         {"SELECT id AS kind FROM item ORDER BY kind", []string{"item(id kind)"}},
		"self-join": {
			"SELECT b.name FROM customer c JOIN customer b ON b.id = c.boss WHERE c.id = #{id}",
			[]string{"customer(id boss): #{id} = customer.id", "customer(id name): customer.boss = customer.id; #{id} = customer.id"},
		},
		"USING and NATURAL": {
			"SELECT code FROM orders JOIN tag USING (item_id) NATURAL JOIN (SELECT id AS item_id, kind FROM item) i WHERE item_id = #{id}",
			[]string{"orders(item_id): #{id} = orders.item_id", "tag(code item_id): #{id} = tag.item_id", "item(id): #{id} = item.id"},
		},
		"an outer join's condition binds only its inner side": {
			"SELECT o.total FROM customer c LEFT JOIN orders o ON o.customer_id = c.id AND c.id = #{id} AND c.active = 1",
			[]string{"customer(id active): any id", "orders(customer_id total): #{id} = orders.customer_id"},
		},
		"WHERE makes an outer join inner": {
			"SELECT c.name FROM orders o RIGHT JOIN customer c ON o.customer_id = c.id WHERE o.id = #{id}",
			[]string{"orders(id customer_id): #{id} = orders.id", "customer(id name): orders.customer_id = customer.id; #{id} = orders.id"},
		},
		"IS NULL spares no row of the nullable side": {
			"SELECT c.id FROM customer c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL AND c.boss IS NULL",
			[]string{"customer(id boss) if boss IS NULL", "orders(id customer_id)"},
		},
		"OR": {"SELECT id FROM orders WHERE customer_id = #{id} OR item_id = #{id}", []string{"orders(id customer_id item_id): any id"}},
		"IN": {
			"SELECT label FROM item WHERE id IN (SELECT item_id FROM orders WHERE customer_id = #{id})",
			[]string{"item(id label): orders.item_id = item.id; #{id} = orders.customer_id", "orders(customer_id item_id): #{id} = orders.customer_id"},
		},
		"NOT IN": {
			"SELECT label FROM item WHERE id = #{id} AND id NOT IN (SELECT item_id FROM orders)",
			[]string{"item(id label): #{id} = item.id", "orders(item_id): any id"},
		},
		"NOT EXISTS": {
			"SELECT label FROM item i WHERE NOT EXISTS (SELECT 1 FROM orders WHERE item_id = i.id AND customer_id = #{id})",
			[]string{"item(id label): any id", "orders(customer_id item_id): #{id} = orders.customer_id"},
		},
		"an inner LIMIT": {"SELECT * FROM (SELECT id FROM item ORDER BY kind LIMIT 3) d WHERE id = #{id}", []string{"item(id kind): any id"}},
		"a LIMIT on one branch": {
			"SELECT * FROM ((SELECT id FROM item) UNION ALL (SELECT id FROM city LIMIT 1)) d WHERE id = #{id}",
			[]string{"item(id): #{id} = item.id", "city(id): any id"},
		},
		"a LIMIT on a UNION": {
			"SELECT * FROM (SELECT id FROM item UNION ALL SELECT id FROM city LIMIT 1) d WHERE id = #{id}", []string{"item(id): any id", "city(id): any id"},
		},
		"a window": {"SELECT * FROM (SELECT id, RANK() OVER (ORDER BY kind) r FROM item) d WHERE id = #{id}", []string{"item(id kind): any id"}},
		"a group": {
			"WITH t AS (SELECT customer_id, SUM(total) s FROM orders GROUP BY 1) SELECT s FROM t WHERE customer_id = #{id}",
			[]string{"orders(customer_id total): #{id} = orders.customer_id"},
		},
		"a column that is not grouped": {
			"SELECT * FROM (SELECT item_id, SUM(total) FROM orders GROUP BY customer_id) d WHERE item_id = #{id}", []string{"orders(customer_id item_id total): any id"},
		},
		"an aggregate has a row even without rows": {
			"SELECT COUNT(*), (SELECT MAX(kind) FROM item) FROM orders WHERE state = 'on' AND id = (SELECT boss FROM customer WHERE id = #{id})",
			[]string{
				`orders(id state) if state = "on": customer.boss = orders.id; #{id} = customer.id`, "customer(id boss): #{id} = customer.id", "item(kind): any id",
			},
		},
		"each branch of a UNION": {
			"SELECT label FROM item JOIN (SELECT id, item_id FROM orders UNION SELECT id, boss FROM customer) u ON u.item_id = item.id WHERE u.id = #{id}",
			[]string{
				"item(id label): orders.item_id = item.id; #{id} = orders.id", "item(id label): customer.boss = item.id; #{id} = customer.id",
				"orders(id item_id): #{id} = orders.id", "customer(id boss): #{id} = customer.id",
			},
		},
		"recursion": {
			"WITH RECURSIVE up AS (SELECT id, boss FROM customer WHERE id = #{id} UNION ALL SELECT c.id, c.boss FROM customer c JOIN up ON c.id = up.boss) SELECT id FROM up",
			[]string{"customer(id boss): #{id} = customer.id", "customer(id boss): any id"},
		},
		"a CTE that has its table's name": {
			"WITH item AS (SELECT id FROM item WHERE kind = 2) SELECT * FROM item WHERE id = #{id}", []string{"item(id kind) if kind = 2: #{id} = item.id"},
		},
		"relevance depends on every row": {
			"SELECT MATCH(label) AGAINST('x') FROM item WHERE id = #{id}", []string{"item(id label): #{id} = item.id", "item(label): any id"},
		},
		"text is spelt from its own column": {
			"SELECT city.name FROM land JOIN city ON city.land = land.code WHERE land.code = #{code}",
			[]string{"land(code): #{code} = land.code", "city(name land): land.code = city.land; #{code} = land.code"},
		},
		"so is a number of another scale": {
			"SELECT 1 FROM item JOIN orders ON total = item.id WHERE item.id = #{id}",
			[]string{"item(id): #{id} = item.id", "orders(total): item.id = orders.total; #{id} = item.id"},
		},
		"unlike types and collations": {
			"SELECT 1 FROM item JOIN land ON land.code = item.id JOIN tag ON tag.code = item.label WHERE item.id = #{id}",
			[]string{"item(id label): #{id} = item.id", "land(code): any id", "tag(code): any id"},
		},
		"a parameter with two spellings": {
			"SELECT label, (SELECT COUNT(*) FROM orders WHERE total = #{id}) FROM item WHERE id = #{id}", []string{"item(id label): any id", "orders(total): any id"},
		},
		"a parameter for a number and for text": {
			"SELECT kind, (SELECT COUNT(*) FROM tag WHERE code = #{id}) FROM item WHERE id = #{id}", []string{"item(id kind): #{id} = item.id", "tag(code): #{id} = tag.code"},
		},
		"ORDER BY after parentheses": {"(SELECT id FROM item) ORDER BY kind LIMIT 1", []string{"item(id kind)"}},
		"a WITH ends with its parentheses": {
			"(WITH item AS (SELECT id FROM city) SELECT id FROM item) UNION ALL SELECT kind FROM item", []string{"city(id)", "item(kind)"},
		},
		"a WITH in a later branch": {
			"WITH w AS (SELECT id FROM a) SELECT id FROM w UNION ALL (WITH item AS (SELECT id FROM city) SELECT id FROM item UNION ALL SELECT id FROM w) UNION ALL SELECT kind FROM item",
			[]string{"a(id)", "city(id)", "item(kind)"},
		},
		"a WITH whose query is in parentheses": {
			"SELECT * FROM (WITH item AS (SELECT id FROM item WHERE kind = 1) (SELECT id FROM item UNION ALL SELECT id FROM a)) d", []string{"item(id kind) if kind = 1", "a(id)"},
		},
		"OFFSET and FETCH": {
			"select * from (select id from item order by kind offset ? rows fetch first #{n} rows only) d where id = #{id}", []string{"item(id kind): any id"},
		},
		"a tenant's id is no shortcut": {
			"SELECT 1 FROM a JOIN b ON (b.tenant, b.id) = (a.tenant, a.b_id) JOIN c ON c.tenant = b.tenant AND c.id = b.c_id WHERE a.id = #{id}",
			[]string{
				"a(id tenant b_id): #{id} = a.id", "b(id tenant c_id): a.b_id = b.id AND a.tenant = b.tenant; #{id} = a.id",
				"c(id tenant): b.c_id = c.id AND b.tenant = c.tenant; a.b_id = b.id AND a.tenant = b.tenant; #{id} = a.id",
			},
		},
		"parameters of two tables": {
			"SELECT label FROM orders o JOIN item i ON i.id = o.item_id WHERE o.customer_id = #{who} AND i.kind = #{kind}",
			[]string{
				"orders(customer_id item_id): item.id = orders.item_id; #{kind} = item.kind, #{who} = orders.customer_id",
				"old item(id kind): #{kind} = item.kind; any who",
				"item(id kind label): orders.item_id = item.id; #{kind} = item.kind, #{who} = orders.customer_id",
			},
		},
		"a table that gives one of two parameters": {
			"SELECT name, total FROM customer c LEFT JOIN orders o ON o.customer_id = c.id AND o.item_id = #{item} WHERE c.id = #{id}",
			[]string{"customer(id name): #{id} = customer.id; any item", "orders(customer_id item_id total): #{id} = orders.customer_id, #{item} = orders.item_id"},
		},
		"a row on a path has a guard if its own path is another": {
			"SELECT 1 FROM customer c LEFT JOIN address a ON a.id = c.address_id LEFT JOIN city ON city.id = a.city_id AND c.boss = 1 WHERE c.id = #{id}",
			[]string{
				"customer(id address_id boss): #{id} = customer.id", "address(id city_id): customer.address_id = address.id; #{id} = customer.id",
				"city(id): address.city_id = city.id; customer.address_id = address.id AND customer.boss = 1; #{id} = customer.id",
				"old address(id city_id): customer.address_id = address.id AND customer.boss = 1; #{id} = customer.id",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan(t, shop, c.sql)
			require.NoError(t, p.Err)
			require.ElementsMatch(t, c.want, describe(p))
		})
	}
}

func TestConditionsSpareOnlyWhatTheServerRejects(t *testing.T) {
	const null = "NULL"
	find := tables("t n d:dec s:ci b:bin turkish:tr bit:bit day:date e:enum")
	for condition, c := range map[string]struct{ pass, fail []string }{
		"n = 1":                               {[]string{"1"}, []string{"0", "11", null}},
		"n = '1'":                             {[]string{"1"}, []string{"2"}},
		"n = '1x'":                            {[]string{"1", "2"}, nil},
		"n = 1e0":                             {[]string{"1", "2"}, nil},
		"n IN (1, '2x')":                      {[]string{"2", "3"}, nil},
		"n NOT IN (1, -2)":                    {[]string{"2"}, []string{"1", "-2", null}},
		"-3 < n":                              {[]string{"-2"}, []string{"-3"}},
		"n > 9223372036854775806":             {[]string{"9223372036854775807"}, []string{"9223372036854775806"}},
		"n BETWEEN 2 AND 3":                   {[]string{"2", "3"}, []string{"1", "4"}},
		"n NOT BETWEEN 2 AND 3":               {[]string{"1", "4"}, nil},
		"n <=> 1":                             {[]string{"1"}, nil},
		"n IS NOT TRUE":                       {[]string{"0", null}, nil},
		"NOT n":                               {[]string{"0"}, []string{"1", null}},
		"d <= 1.5":                            {[]string{"1.50", "-9.00"}, []string{"1.51"}},
		"bit = TRUE":                          {[]string{"\x01"}, []string{"\x00"}},
		"s = 'ok'":                            {[]string{"ok", "OK ", "ök", "o\x00k"}, []string{"no", ""}},
		"s = 'ök'":                            {[]string{"ok"}, nil},
		"s = 0":                               {[]string{"word"}, nil},
		"s <> 'ok'":                           {[]string{"OK", "no"}, []string{"ok"}},
		"s > 'b'":                             {[]string{"C"}, nil},
		`s = 'a\\b'`:                          {[]string{`a\\b`}, nil},
		"b = 'ok'":                            {[]string{"ok"}, []string{"OK"}},
		"b = 'ok' COLLATE utf8mb4_general_ci": {[]string{"OK"}, nil},
		"turkish = 'ok'":                      {[]string{"no"}, nil},
		"e = 'ON'":                            {[]string{"on"}, []string{"off"}},
		"e = 2":                               {[]string{"off"}, nil},
		"day IS NULL":                         {[]string{null, "0000-00-00"}, []string{"2020-01-01"}},
		"day = '2020-1-1'":                    {[]string{"2020-01-01"}, nil},
	} {
		watch := plan(t, find, "SELECT 1 FROM t WHERE "+condition).Watches[0]
		for _, text := range slices.Concat(c.pass, c.fail) {
			value := row.Value{Text: []byte(text), State: row.Present}
			if text == null {
				value = row.Value{State: row.Null}
			}
			assert.Equal(t, slices.Contains(c.pass, text), watch.Tests.MayPass(slices.Repeat(row.Row{value}, 8)), "%s for %q", condition, text)
		}
		assert.True(t, watch.Tests.MayPass(make(row.Row, 8)), "%s for a row that lacks the column", condition)
	}
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	for sql, want := range map[string]string{
		"DELETE FROM item":                       "no SELECT",
		"SELECT 1 FROM item; SELECT 2 FROM item": "2 statements",
		"-- nothing":                             "0 statements",
		"SELECT 1":                               "reads no table",
		"SELEC 1 FROM item":                      "line 1 column 5",
		"SELECT id FROM item WHERE id =":         "YAML takes #{name} for a comment",
		"SELECT id FROM item WHERE id = :id":     "write #{name} for each parameter",
		"WITH k AS (SELECT 1) (WITH item AS (SELECT id FROM a) SELECT id FROM item)": "join them into one",
		"TABLE item":                                                  "write a SELECT",
		"SELECT price_of(id) FROM item":                               `"price_of()" is a stored function`,
		"SELECT shop.abs(id) FROM item":                               `"shop.abs()" is a stored function`,
		"SELECT id FROM item ORDER BY CURRENT_USER()":                 "depends on the connection",
		"SELECT id FROM item WHERE kind = @kind":                      `variable "kind"`,
		"SELECT @@version FROM item":                                  "variable",
		"SELECT id FROM item WHERE id = ?":                            "write #{name}",
		"SELECT id FROM item WHERE id = '#{id}'":                      "inside quotes",
		"SELECT id FROM item WHERE id = #{id + 1}":                    "plain name",
		"SELECT id FROM item WHERE id = #{id":                         "plain name",
		"SELECT id FROM item WHERE id > #{id}":                        "never compared for equality",
		"SELECT id FROM item WHERE LOWER(label) = #{x}":               "never compared for equality",
		"SELECT id FROM item /*!80000 JOIN tag */":                    "/*! comment",
		"SELECT id FROM item INTO OUTFILE 'x'":                        "remove INTO",
		"SELECT id FROM item PARTITION (p0)":                          "name the table alone",
		"SELECT 1 FROM information_schema.tables":                     "server's own",
		"SELECT (SELECT MAX(i.id)) FROM item i":                       "only columns of the query around it",
		"WITH Item AS (SELECT 1) SELECT 1 FROM item":                  "servers differ",
		"SELECT 0." + strings.Repeat("1", 99) + " FROM item":          "literal",
		"SELECT 1 FROM item" + strings.Repeat(", item", 32):           "over 32 times",
		"SELECT 1 FROM item" + strings.Repeat(" ", query.MaxLength):   "the limit is 32768",
		"SELECT 1 FROM item" + strings.Repeat(" UNION SELECT 1", 256): "over 256 SELECTs",
	} {
		_, err := query.Parse(sql, context)
		assert.ErrorContains(t, err, want, "%.80s", sql)
	}
}

func TestCTEsThatDoubleAreRefusedQuickly(t *testing.T) {
	sql := "WITH c0 AS (SELECT 1 AS x)"
	for i := range 200 {
		sql += fmt.Sprintf(", c%d AS (SELECT * FROM c%d a, c%[2]d b)", i+1, i)
	}
	_, err := query.Parse(sql+" SELECT 1 FROM c200, item", context)
	require.ErrorContains(t, err, "over 256 SELECTs")
}

func TestLateralUnionsThatDoubleArePlanned(t *testing.T) {
	sql := "SELECT 1 FROM item d0"
	for i := range 100 {
		sql += fmt.Sprintf(", LATERAL (SELECT d%d.id UNION SELECT d%[1]d.id) d%d", i, i+1)
	}
	require.Contains(t, describe(plan(t, shop, sql+" WHERE d100.id = #{id}")), "item(id): any id")
}

func TestWhatChangesWithoutARowIsWarnedOf(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT id FROM item WHERE kind > NOW()":                     "NOW() changes the result",
		"SELECT id FROM item WHERE kind > CURRENT_DATE":              "CURRENT_DATE() changes the result",
		"SELECT UNIX_TIMESTAMP() FROM item":                          "TTL",
		"SELECT id FROM item ORDER BY rand()":                        "RAND() gives another result",
		"SELECT id FROM item -- the list JOIN tag ON item_id = id\n": "query: |",
		"SELECT UNIX_TIMESTAMP(kind), DATE '2020-01-01', TRIM(LEADING 'x' FROM label), CAST(id AS CHAR), label->>'$.a', CHAR(65), " +
			"kind + INTERVAL 1 DAY, INSERT(label, 1, 1, 'x'), 1 MEMBER OF (label), '#' FROM item -- taken from the old page": "",
	} {
		q, err := query.Parse(sql, context)
		require.NoError(t, err, sql)
		assert.Contains(t, strings.Join(q.Warnings, ""), want)
		assert.Equal(t, want == "", q.Warnings == nil, sql)
	}
}

func TestAQueryThatDoesNotFitStillKnowsItsParameters(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT nme FROM city WHERE city.id = #{id}":         `column "nme"`,
		"SELECT name FROM city, land WHERE city.id = #{id}":  "several tables",
		"SELECT name FROM city, gone WHERE city.id = #{id}":  "shop.gone was not found",
		"SELECT land.* FROM city WHERE city.id = #{id}":      "no table of its SELECT",
		"SELECT * FROM city WHERE id = #{id} UNION SELECT 1": "different numbers of columns",
	} {
		q, err := query.Parse(sql, context)
		if err == nil {
			p := q.Plan(shop, q.Parameters)
			err = p.Err
			assert.Equal(t, row.Integer, p.Compared["id"][0].As("id").Kind)
			assert.Empty(t, p.Watches)
		}
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestAPlanContinuesUnlessDDLChangesItsMeaning(t *testing.T) {
	const listed, starred = "SELECT s FROM t WHERE id = #{id}", "SELECT * FROM t WHERE id = #{id}"
	for _, c := range []struct {
		sql, after string
		continues  bool
	}{
		{listed, "t id more s:ci", true}, {listed, "t id s:ci", true}, {listed, "t id n s:bin", false}, {listed, "t id n", false}, {listed, "t id n s", false},
		{starred, "t id n s:ci more:hide", true}, {starred, "t id n s:ci more", false}, {starred, "t id s:ci n", false},
	} {
		assert.Equal(t, c.continues, plan(t, tables(c.after), c.sql).Continues(plan(t, tables("t id n s:ci"), c.sql)), "%+v", c)
	}
}
