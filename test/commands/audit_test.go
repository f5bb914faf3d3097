package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

type auditReport struct {
	Protected int
	Rules     []struct {
		Rule                   string
		Stale, Fresh, Unjudged int
	}
	UncoveredGroups []struct {
		Form string
		Keys int
	}
}

// audit gives stale, fresh and unjudged for each rule, and then the groups without one.
func (s *shop) audit(code int, args ...string) (lines []string) {
	s.Helper()
	report := runJSON[auditReport](s, code, append([]string{"audit", "-f", s.file(), "--settle", "0s"}, args...)...)
	for _, r := range report.Rules {
		lines = append(lines, fmt.Sprint(r.Rule, " ", r.Stale, r.Fresh, r.Unjudged))
	}
	for _, group := range report.UncoveredGroups {
		lines = append(lines, fmt.Sprint(group.Form, " ", group.Keys))
	}
	return lines
}

const productsAsJSON = "SELECT CONCAT('product:', id), JSON_OBJECT('id', id, 'sku', sku, 'price', price) FROM product"

func TestAuditFindsChangedAndGoneRowsBeforeUnstaleHasEverRun(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			s := newShopOn(t, testbed.SharedMySQL(t, flavor))
			s.mysql.AddReader(t, s.secrets, "auditor", s.database)
			s.spec.Target.Redis.Protect = []string{"product:9"}
			s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{
				Name: "card", Keys: []string{"card:#{id}"}, Query: "SELECT b.name FROM product p JOIN brand b ON b.id = p.brand_id WHERE p.id = #{id}",
			})
			s.sql("UPDATE product SET price = id * 10, brand_id = id % 2 + 1")
			s.cache(productsAsJSON)
			s.cache("SELECT CONCAT('card:', p.id), JSON_OBJECT('brand', name) FROM product p JOIN brand b ON b.id = brand_id WHERE p.id <= 10")
			s.redis.Do(t, "MSET", "product:404", "null", "product:3", "\xac\xed\x00")
			s.fill("session:%d", 1, 7)
			require.Equal(t, []string{"product 0 49 1", "card 0 10 0", "session:* 7"}, s.audit(fine))

			s.sql("UPDATE product SET price = 1 WHERE id IN (8, 9); DELETE FROM product WHERE id IN (3, 50); UPDATE product SET brand_id = 1 WHERE id = 1")
			s.requireUnchanged(func() {
				require.Equal(t, []string{"product 3 47 0", "card 2 8 0", "session:* 7"}, s.audit(badNews))
				require.Equal(t, []string{"product 0 0 0", "card 2 8 0"}, s.audit(badNews, "--match", "card:*"))
			})

			before := s.keys("*")
			s.audit(badNews, "--delete")
			require.ElementsMatch(t, []string{"product:3", "product:8", "product:50", "card:1", "card:3"}, without(before, s.keys("*")))
			s.audit(fine)
		})
	}
}

func TestAuditTellsAStaleCopyFromAnotherFormat(t *testing.T) {
	s := newShop(t)
	s.sql("ALTER TABLE product ADD at DATETIME, ADD nick VARCHAR(20), ADD active BOOL")
	for name, c := range map[string]struct{ value, change, want string }{
		"cents":                       {"JSON_OBJECT('price', price * 100)", "", "0 0 50"},
		"another zone":                {"JSON_OBJECT('sku', sku, 'at', DATE_FORMAT(at + INTERVAL 2 HOUR, '%Y-%m-%dT%TZ'))", "", "0 50 0"},
		"only the date":               {"JSON_OBJECT('sku', sku, 'at', DATE(at))", "", "0 25 25"},
		"a column in place of NULL":   {"JSON_OBJECT('nick', COALESCE(nick, sku))", "", "0 25 25"},
		"a NULL that was left out":    {"JSON_MERGE_PATCH('{}', JSON_OBJECT('sku', sku, 'nick', nick))", "nick = 'new' WHERE id = 1", "1 49 0"},
		"another name":                {"JSON_OBJECT('sku', sku, 'cost', price)", "price = 1 WHERE id <= 2", "2 48 0"},
		"another name, often stale":   {"JSON_OBJECT('sku', sku, 'cost', price)", "price = 1 WHERE id <= 15", "0 35 15"},
		"a getter's name":             {"JSON_OBJECT('sku', sku, 'isActive', active = 1)", "active = 0 WHERE id = 3", "1 49 0"},
		"every number stale":          {"JSON_OBJECT('sku', sku, 'price', price)", "price = price + 1", "50 0 0"},
		"every time stale":            {"JSON_OBJECT('sku', sku, 'at', at)", "at = at + INTERVAL id DAY", "50 0 0"},
		"not found, though it exists": {"IF(id = 5, 'null', JSON_OBJECT('sku', sku))", "", "1 49 0"},
	} {
		s.sql("UPDATE product SET price = id * 10, at = '2026-01-01' + INTERVAL id * 12 HOUR, nick = IF(id % 2, NULL, CONCAT('n', id)), active = id % 2")
		s.cache("SELECT CONCAT('product:', id), CONCAT(" + c.value + ") FROM product")
		if c.change != "" {
			s.sql("UPDATE product SET " + c.change)
		}
		code := badNews
		if strings.HasPrefix(c.want, "0 ") {
			code = fine
		}
		require.Equal(t, []string{"product " + c.want}, s.audit(code), name)
	}
}

func TestAuditDeletesNoKeyThatMayBeFreshOrSomebodyElses(t *testing.T) {
	s := newShop(t)
	s.sql("UPDATE product SET price = id * 10")
	s.spec.Rules = []v1alpha1.Rule{
		rule("cents", "cents:#{id}"), rule("sku", "sku:#{sku}"), rule("list", "brand:#{brand_id}"), rule("bare", "#{sku}"), rule("text", "text:#{id}:#{lang}"),
	}
	s.spec.Rules[4].Each = []v1alpha1.Each{{Name: "lang", Values: []v1alpha1.EachValue{{Text: "en"}, {Text: "de"}}}}
	s.cache("SELECT CONCAT('cents:', id), JSON_OBJECT('price', price * 100) FROM product")
	s.cache("SELECT CONCAT('sku:', sku), JSON_OBJECT('price', price) FROM product")
	s.cache("SELECT CONCAT('text:', id, ':en'), JSON_OBJECT('sku', sku) FROM product")
	s.cache("SELECT CONCAT('text:', id, ':de'), JSON_OBJECT('sku', CONCAT('Nr. ', id)) FROM product")
	s.redis.Do(t, "MSET", "brand:1", "[1]", "brand:77", "[]", "somebody-elses", "state", "A-1", "opaque", "sku:count", "50", "cents:404", `{"error": 404}`)
	s.requireUnchanged(func() {
		require.Equal(t, []string{"cents 0 0 51", "sku 0 50 1", "list 0 0 2", "bare 0 0 1", "text 0 50 50", "somebody-elses 1"}, s.audit(fine, "--delete"))
		require.Contains(t, s.audit(fine, "--delete", "--match", "cents:7"), "cents 0 0 1")
	})
}

func TestAuditComparesListsAndNamesWhatItDidNotCompare(t *testing.T) {
	s := newShop(t)
	s.sql("UPDATE product SET price = id % 3 + 1, brand_id = id % 7")
	s.spec.Rules = []v1alpha1.Rule{{Name: "list", Keys: []string{"list:#{brand}"}, Query: "SELECT id, price FROM product WHERE brand_id = #{brand}"}}
	s.cache(`SELECT CONCAT('list:', brand_id), JSON_OBJECT('maker', MD5(brand_id), 'items', JSON_ARRAYAGG(JSON_OBJECT('id', id, 'price', price)))
		FROM product GROUP BY brand_id`)
	s.sql("UPDATE product SET price = 3 WHERE id = 10; DELETE FROM product WHERE brand_id = 6")
	require.Equal(t, []string{"list 2 5 0"}, s.audit(badNews))
	require.Contains(t, s.run(badNews, "audit", "-f", s.file(), "--settle", "0s"), "5 fresh only in part, and may be stale in what was not compared: maker")
	requireAll(t, s.explainKey(fine, "list:1"), "value only partly compared", "not compared maker")
}

func TestAuditJudgesDeclaredValuesAndHashesOnEveryMaster(t *testing.T) {
	s, cluster := newShop(t), testbed.StartCluster(t, 3, 0)
	s.spec.Target.Redis.Redis = cluster.Spec()
	s.spec.Rules[0].Values = []v1alpha1.Value{{Key: "sku:#{id}", Test: "cached == 'is ' + sku", Refresh: "Never"}}
	for id := 1; id <= 30; id++ {
		require.NoError(t, cluster.Client.HSet(t.Context(), fmt.Sprint("product:", id), "sku", fmt.Sprint("A-", id), "price", 0).Err())
		require.NoError(t, cluster.Client.Set(t.Context(), fmt.Sprint("sku:", id), fmt.Sprint("is A-", id), 0).Err())
	}
	s.sql("UPDATE product SET sku = CONCAT('B-', id) WHERE id <= 6")
	require.Equal(t, []string{"product 12 48 0"}, s.audit(badNews, "--delete"))
	require.Equal(t, []string{"product 0 48 0"}, s.audit(fine))
}

func TestAuditGivesAChangeInFlightTimeAndShowsProgress(t *testing.T) {
	s := newShop(t)
	s.cache(productsAsJSON)
	s.sql("UPDATE product SET sku = CONCAT('B-', id) WHERE id IN (1, 2)")
	var output strings.Builder
	// The second look at a key finds what a syncer would have done after the first.
	looks := 0
	s.spec.Target.Redis.Addresses = []string{testbed.StartRedisFront(t, func(command []string, ask testbed.Ask) string {
		if len(command) > 1 && strings.EqualFold(command[0], "type") && command[1] == "product:1" {
			if looks++; looks == 2 {
				ask(s.redis, "DEL", "product:1")
			}
		}
		return ask(s.redis, command...)
	})}
	command := s.command("audit", "-f", s.file(), "--settle", "1100ms")
	command.Stderr = &output
	report, _ := command.Output()
	require.Contains(t, squeezed(string(report)), "product 1 48 0")
	require.Contains(t, output.String(), "Scanned 50 of 50 keys; 1 stale so far.")
}

func TestAuditDoesNotPassWhenItCannotReadTheRows(t *testing.T) {
	s := newShop(t)
	s.fill("product:%d", 1, 3)
	s.spec.Rules[0].Table = "prodcut"
	require.Contains(t, s.run(failed, "audit", "-f", s.file()), "prodcut")
	s.spec.DryRun = true
	require.Contains(t, s.run(failed, "audit", "-f", s.file(), "--delete"), "dryRun")
}
