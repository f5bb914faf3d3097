package commands

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

const pageQuery = "SELECT p.sku, b.name FROM product p JOIN brand b ON b.id = p.brand_id WHERE p.id = #{id} AND p.price >= 0"

func queryRule(name, query string, keys ...string) v1alpha1.Rule {
	return v1alpha1.Rule{Name: name, Query: query, Keys: keys}
}

func TestExplainShowsWhatItMakesOfAQuery(t *testing.T) {
	s := newShop(t)
	s.spec.Rules = []v1alpha1.Rule{
		queryRule("page", pageQuery, "page:#{id}"),
		queryRule("offer", "SELECT price, (SELECT MAX(name) FROM brand) FROM product WHERE id = #{id}", "offer:#{id}"),
		queryRule("pair", "SELECT sku, name FROM product p, brand b WHERE p.id = #{p} AND b.id = #{b}", "pair:#{p}:#{b}"),
	}
	s.fill("page:%d", 1, 1)
	s.requireUnchanged(func() {
		require.Equal(t, squeezed(`rule page
			`+s.database+`.product AS p columns id, sku, brand_id, price only if price >= 0 path #{id} = product.id
			`+s.database+`.brand AS b columns id, name path product.brand_id = brand.id AND product.price >= 0 -> #{id} = product.id`),
			squeezed(s.run(fine, "explain", "-f", s.file(), "page")))
		plans := runJSON[[]struct{ Tables []struct{ Wide bool } }](s, fine, "explain", "-f", s.file())
		require.Len(t, plans, 3)
		require.Equal(t, []struct{ Wide bool }{{false}, {true}}, plans[1].Tables)

		shown := squeezed(s.run(fine, "explain", "-f", s.file(), "brand", "1"))
		for _, line := range []string{"page via product delete page:1 cached", `rule "offer" is swept`, "only the keys with b=1 are deleted"} {
			require.Contains(t, shown, line)
		}
	})
	await := s.start("explain", "-f", s.file(), "--follow")
	await("Following")
	s.sql("UPDATE brand SET name = 'new' WHERE id = 2")
	await("page via product delete page:2")

	s.sql("ALTER TABLE brand DROP name")
	require.Contains(t, s.run(badNews, "explain", "-f", s.file(), "page"), `no table of the query has the column "b.name"`)
	require.Contains(t, s.run(failed, "explain", "-f", s.file(), "pgae"), "the name of a rule that has a query")
}

func TestCheckSaysWhatAQueryCannotDo(t *testing.T) {
	s := newShop(t)
	s.sql("CREATE VIEW cheap AS SELECT * FROM product; CREATE TABLE stock(sku TEXT, n INT); CREATE TABLE unseen(id INT)")
	s.sql("ALTER TABLE stock ADD KEY hidden (sku(9)) /*!80000 INVISIBLE */ /*M! IGNORED */")
	s.spec.Rules = []v1alpha1.Rule{
		queryRule("fine", pageQuery, "page:#{id}"),
		queryRule("wide", "SELECT price FROM product p JOIN brand b ON b.name = p.brand_id WHERE p.id = #{id}", "wide:#{id}"),
		queryRule("index", "SELECT price FROM stock JOIN product USING (sku) WHERE n = #{n}", "stock:#{n}"),
		queryRule("view", "SELECT price FROM cheap WHERE id = #{id}", "cheap:#{id}"),
		queryRule("typo", "SELECT prize FROM product WHERE id = #{id}", "typo:#{id}"),
		queryRule("clock", "SELECT id FROM product WHERE price < HOUR(NOW())", "clock"),
		queryRule("loose", "SELECT id FROM product WHERE sku = #{code}", "sku:#{code}"),
		queryRule("key", "SELECT sku FROM product WHERE id = #{id}", "product:#{di}"),
		{Name: "value", Table: "product", Values: []v1alpha1.Value{{Key: "value:#{id}", Query: "SELECT price_of(name) FROM brand, unseen WHERE unseen.id = #{id}"}}},
	}
	found := s.check(badNews, "-f", s.file())
	requireFindings(t, found, map[string]string{
		"Warning WideTable wide":       "brand to #{id}, so a change to it sweeps all of the rule's keys; give the columns of brand.name (varchar",
		"Warning IndexMissing index":   "CREATE INDEX",
		"Error TableMissing view":      `.cheap" is a view`,
		"Error ColumnMissing typo":     `"prize" (the nearest is "price")`,
		"Warning QueryUnsteady clock":  "NOW()",
		"Warning LooseCollation loose": "#{lower(code)}",
		"Error InvalidRule key":        `"di", which is no parameter of the query (the nearest is "id")`,
		"Warning TableUnwatched value": `.unseen", which no rule watches`,
	})

	s.sql(regexp.MustCompile(`CREATE INDEX .*\)`).FindString(found["Warning IndexMissing index"]))
	s.spec.Rules = []v1alpha1.Rule{s.spec.Rules[0], s.spec.Rules[2]}
	require.Empty(t, s.check(fine, "-f", s.file()))
}

func TestEachIsReadAsPeopleWriteIt(t *testing.T) {
	s := newShop(t)
	s.spec.Rules[0].Keys = []string{"list:#{size}"}
	with := func(each string) string {
		return s.write(regexp.MustCompile(`(?m)^( +)table: product$`).ReplaceAllString(s.policy(), "$0\n${1}each: "+each))
	}
	shown := s.run(fine, "explain", "-f", with(`[{name: size, values: [10, "all", 99999999999]}]`), "product", "1")
	require.Regexp(t, `(?s)list:10 .*list:all .*list:99999999999 `, shown)
	for each, want := range map[string]string{
		"[{name: size, from: 1, to: 4097}]":                           "the limit is 4096",
		"[{name: size, from: -2147483648, to: 2147483647}]":           "the limit is 4096",
		"[{name: size, from: 1, to: 64}, {name: b, from: 0, to: 64}]": "the limit is 4096",
		"[{name: size, from: 2, to: 1}]":                              "swap them",
		"[{name: size, from: 1}]":                                     "either from and to, or values",
		"[{name: size, values: [a]}, {name: SIZE, values: [b]}]":      "twice",
		"[{name: size, values: [a]}, {name: lang, values: [en]}]":     "which no key uses",
		"[{name: size, values: [en, no]}]":                            "values[1]",
	} {
		require.Contains(t, s.run(badNews, "check", "--offline", "-f", with(each)), want)
	}
}
