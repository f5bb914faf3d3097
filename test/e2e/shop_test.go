//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

const redisPassword = "r3dis-pass"

// shop is the database and the cache of the sample policy, where pods can reach them.
type shop struct {
	*testing.T
	mysql                      *testbed.MySQL
	redis                      *testbed.Redis
	mysqlAddress, redisAddress string
	// database holds the table product, if shop does not.
	database string
}

func (s shop) table() string { return cmp.Or(s.database, "shop") + ".product" }

func startServers(t *testing.T, redisFlags ...string) shop {
	node := setting(t, "NODE_IP")
	s := shop{T: t, mysql: testbed.StartMySQL(t, testbed.Flavor(setting(t, "E2E_MYSQL")), "--bind-address=127.0.0.1,"+node, "--skip-name-resolve")}
	s.mysqlAddress = net.JoinHostPort(node, testbed.Port(s.mysql.Address))
	return s.withNewRedis(redisFlags...)
}

func (s shop) withNewRedis(flags ...string) shop {
	node := setting(s.T, "NODE_IP")
	s.redis = testbed.StartRedisKind(s.T, testbed.RedisKind(setting(s.T, "E2E_REDIS")), append(flags, "--bind", "127.0.0.1", node)...)
	s.redisAddress = net.JoinHostPort(node, testbed.Port(s.redis.Address))
	return s
}

func startShop(t *testing.T) shop {
	s := startServers(t, "--requirepass", "admin-"+redisPassword)
	s.mysql.Exec(t, "", `CREATE DATABASE shop;
		CREATE TABLE shop.product (id INT PRIMARY KEY, price INT);
		INSERT INTO shop.product VALUES (1, 10), (2, 20), (3, 30), (99, 990);
		REVOKE SELECT ON *.* FROM `+testbed.User+`;
		GRANT SELECT ON shop.* TO `+testbed.User)
	return s
}

// grant gives unstale the least ACL of docs/reference/security.md, on the keys that fit the pattern.
func (s shop) grant(pattern string) {
	s.redis.Do(s, "ACL", "SETUSER", "unstale", "reset", "on", ">"+redisPassword, "~unstale:*", "~"+pattern,
		"+@read", "+@write", "+@scripting", "+@connection", "-@dangerous", "+time", "+info")
}

// sample is config/samples/shop.yaml with the addresses of these servers, and Redis's account.
func (s shop) sample() string {
	return strings.NewReplacer(
		"mysql.shop.svc:3306", s.mysqlAddress,
		"[redis.shop.svc:6379]", fmt.Sprintf("[%q]\n      secretRef: {name: shop-redis}", s.redisAddress),
	).Replace(read(s.T, "config/samples/shop.yaml"))
}

func (s shop) createSecrets(n namespace) {
	n.kubectl("create", "secret", "generic", "shop-mysql", "--from-literal=username="+testbed.User, "--from-literal=password="+testbed.Password)
	n.kubectl("create", "secret", "generic", "shop-redis", "--from-literal=username=unstale", "--from-literal=password="+redisPassword)
}

func (s shop) update(id int) {
	client := s.mysql.Client(s)
	_, err := run(fmt.Sprintf("UPDATE %s SET price = price + 1 WHERE id = %d;", s.table(), id), client[0], client[1:]...)
	require.NoError(s, err)
}

func key(id int) string { return fmt.Sprintf("product:%d", id) }

func (s shop) cache(id int) { s.redis.Do(s, "SET", key(id), "cached") }

func (s shop) isCached(id int) bool { return s.redis.Do(s, "EXISTS", key(id)) == int64(1) }

func (s shop) awaitDeleted(id int) {
	s.Helper()
	testbed.Eventually(s, key(id)+" is deleted", func() bool { return !s.isCached(id) })
}

// requireInvalidation sees a changed row's key go. Each call needs a row of its own, since an earlier change's second
// delete could pass for this one's first.
func (s shop) requireInvalidation(id int) {
	s.Helper()
	s.cache(id)
	s.update(id)
	s.awaitDeleted(id)
}
