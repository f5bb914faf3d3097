package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func (s *shop) explainKey(code int, key string) string {
	s.Helper()
	return squeezed(s.run(code, "explain", "-f", s.file(), "--key", key))
}

func requireAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.Contains(t, text, part)
	}
}

func TestExplainGoesFromAKeyToItsRuleRowAndValue(t *testing.T) {
	s := newShop(t)
	s.spec.Rules[0].Columns = []string{"sku"}
	s.spec.Rules = append(s.spec.Rules, rule("sku", "sku:#{sku}"), rule("cheap", "cheap:#{id}"))
	s.spec.Rules[2].When, s.spec.Target.Redis.Protect = "price < 5", []string{"product:4*"}
	s.sql("UPDATE product SET price = id * 10")
	s.cache(productsAsJSON)
	s.redis.Do(t, "EXPIRE", "product:1", 3600)
	s.redis.Do(t, "MSET", "sku:a-7", "cached", "cheap:7", "cached")
	s.sql("UPDATE product SET price = 987654 WHERE id = 2; DELETE FROM product WHERE id = 3")
	s.requireUnchanged(func() {
		requireAll(t, s.explainKey(fine, "product:1"), "rule product", ".product id=1", "expires in", "value fresh", "rule fresh no", "protected no", "no entry")
		stale := s.explainKey(badNews, "product:2")
		requireAll(t, stale, "stale: the value differs from the database in price", "ignores updates of price")
		require.NotContains(t, stale, "987654")
		requireAll(t, s.explainKey(badNews, "product:3"), "none has id=3", "stale: the row is gone")
		requireAll(t, s.explainKey(fine, "product:41"), "protected yes, by product:4*")
		requireAll(t, s.explainKey(fine, "sku:A-8"), "rule sku", ".product id=8", "cached no")
		requireAll(t, s.try("explain", "-f", s.file(), "--key", "sku:a-7"), `gives "sku:A-7" for this row`)
		requireAll(t, s.explainKey(fine, "cheap:7"), `when "price < 5" is false`)
	})
}

func TestExplainNamesTheNearestTemplateAndHowTheKeyDiffers(t *testing.T) {
	s := newShop(t)
	s.spec.Rules = append(s.spec.Rules, rule("by-brand", "brand:#{brand_id}:products"))
	for key, difference := range map[string]string{
		":1:product:42":       `product:#{id} of rule product: the key has ":1:" at its start`,
		"product:42:card":     `product:#{id} of rule product: the key has ":card" at its end`,
		"Product:42":          "upper and lower case",
		"products:42":         `the template gives "product:42"`,
		"product_42":          `the template gives "product:42"`,
		"product:abc":         `cannot give the value "abc"`,
		"brand:12":            `brand:#{brand_id}:products of rule by-brand: the template has ":products" at its end`,
		"product:4\x1b[2J:x:": `"product:4\x1b[2J:x:"`,
	} {
		requireAll(t, s.explainKey(badNews, key), "none gives this key", difference)
	}
	require.NotContains(t, s.explainKey(badNews, "session:abc"), "nearest")
}

func TestExplainFollowsAKeyThroughTheQueueAndItsRulesFreshness(t *testing.T) {
	s := newShop(t)
	s.redis.Do(t, "ACL", "SETUSER", "unstale", "on", ">secret", "+@all", "&*", "~unstale:*", "~sku:*", "%R~product:*")
	s.secrets.Secrets["redis"] = map[string][]byte{"username": []byte("unstale"), "password": []byte("secret")}
	s.spec.Target.Redis.SecretRef, s.spec.Rules = &v1alpha1.SecretRef{Name: "redis"}, append(s.spec.Rules, rule("sku", "sku:#{sku}"))
	bury(s, "sku:A-2")
	requireAll(t, s.explainKey(badNews, "sku:A-2"), "retry queue dead letter", "NOPERM")
	s.run(fine, "dead-letters", "drop", "-f", s.file(), "--rule", "product")

	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	file := s.file()
	await := func(key, text string) {
		t.Helper()
		testbed.Eventually(t, key+": "+text, func() bool { return strings.Contains(squeezed(s.try("explain", "-f", file, "--key", key)), text) })
	}
	await("product:1", "rule fresh yes")
	s.fill("product:%d", 1, 2)
	s.sql("UPDATE product SET price = 1 WHERE id = 1")
	await("product:1", "retry queue waits for another attempt: NOPERM")
	await("product:1", "rule fresh no")
	await("sku:A-1", "rule fresh yes")
	await("product:2", "retry queue no entry")
	unstale.Stop(t)
	await("sku:A-1", "rule fresh no")
}
