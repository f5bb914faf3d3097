package pipeline

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAnAddressThatChangesInItsSecretIsFollowed(t *testing.T) {
	t.Parallel()
	s, old := plainShop(t)
	s.secrets.Secrets["cache"] = map[string][]byte{"host": []byte(old.Address)}
	s.spec.Target.Redis.Redis = v1alpha1.Redis{SecretRef: &v1alpha1.SecretRef{Name: "cache"}}
	s.run()

	next := testbed.StartRedis(t)
	s.cache = next.Client
	s.fill("item:1", "login:1")
	s.update(1, 1)
	s.settle()
	s.secrets.Secrets["cache"]["host"] = []byte(next.Address)
	s.Rewrite(t, s.policy())
	s.awaitGone("item:1")
	s.settle()
	s.requireKept("login:1")
	testbed.Eventually(t, "both workers have left the old Redis", func() bool {
		return old.Client.InfoMap(ctx, "clients").Item("Clients", "connected_clients") == "1"
	})
}

func TestAnAccountThatCannotSeeATableIsABadEdit(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.sql("CREATE TABLE other(id INT PRIMARY KEY)")
	s.run()

	s.useMySQLUserThatReads("other")
	edited := testbed.StartUnstale(t, s.policy())
	edited.Await(t, "the new syncer is stalled", stalledBy(v1alpha1.ReasonTableMissing, "item"))
	code, _ := edited.Get(t, "/readyz")
	require.NotEqual(t, http.StatusOK, code)
}

func (s *shop) useMySQLUserThatReads(table string) {
	user := "narrow_" + s.database
	s.sql("CREATE USER " + user + " IDENTIFIED BY 'secret'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + user +
		"; GRANT SELECT ON " + table + " TO " + user)
	s.secrets.Secrets["narrow"] = map[string][]byte{"username": []byte(user), "password": []byte("secret")}
	s.spec.Source.MySQL.SecretRef.Name = "narrow"
}
