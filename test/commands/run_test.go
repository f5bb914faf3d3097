package commands

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/test/testbed"
)

// deletes changes product 1 once all of the keys are cached, and returns those that go.
func (s *shop) deletes(unstale *testbed.Unstale, keys ...string) []string {
	s.Helper()
	for _, key := range keys {
		s.redis.Do(s.T, "SET", key, "cached")
	}
	s.sql("UPDATE product SET price = price + 1 WHERE id = 1")
	unstale.AwaitSettled(s.T, s.mysql)
	return without(keys, s.keys("*"))
}

func (s *shop) edit(unstale *testbed.Unstale) {
	s.Helper()
	const applied = "the edited spec is in effect"
	before := strings.Count(unstale.Logs(), applied)
	unstale.Rewrite(s.T, s.policy())
	testbed.Eventually(s.T, applied, func() bool { return strings.Count(unstale.Logs(), applied) > before })
}

func TestRunAppliesAGoodEditAndGoesOnAfterABadOne(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	require.Equal(t, []string{"product:1"}, s.deletes(unstale, "product:1", "item:1"))

	s.spec.Rules[0].Keys = []string{"item:#{id}"}
	s.edit(unstale)
	require.Equal(t, []string{"item:1"}, s.deletes(unstale, "product:1", "item:1"))

	good := s.policy()
	for cause, text := range map[string]string{
		"line ":          "spec: [\n" + good,
		"tabel":          strings.Replace(good, "table:", "tabel:", 1),
		"ColumnMissing":  strings.Replace(good, "item:#{id}", "product:#{idd}", 1),
		"Target":         strings.Replace(good, s.redis.Address, testbed.FreeAddress(t), 1),
		"another policy": strings.Replace(good, "\n  name: ", "\n  name: other-", 1),
	} {
		unstale.Rewrite(t, text)
		unstale.Await(t, "the refusal names "+cause, func(status v1alpha1.PolicyStatus) bool {
			degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
			return degraded.Reason == v1alpha1.ReasonEditRefused && strings.Contains(degraded.Message, cause)
		})
		require.Contains(t, s.run(badNews, "status", "--address", unstale.Address), "EditRefused")
		require.Equal(t, []string{"item:1"}, s.deletes(unstale, "product:1", "item:1"))
	}
	require.Contains(t, unstale.Logs(), "is not in effect")
	require.NoError(t, os.Remove(unstale.File))
	testbed.Eventually(t, "status misses the file", func() bool {
		return strings.Contains(s.try("status", "--address", unstale.Address), "no such file")
	})
	unstale.Rewrite(t, good)
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)

	t.Log("an edit that waits for its column takes effect by itself")
	s.spec.Rules[0].Keys = []string{"item:#{id}", "colour:#{colour}"}
	unstale.Rewrite(t, s.policy())
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonEditRefused)
	s.sql("ALTER TABLE product ADD colour INT NOT NULL DEFAULT 7")
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
	require.Equal(t, []string{"colour:7"}, s.deletes(unstale, "colour:7", "colour:8"))
}

func TestTheSecretsOfARefusedEditDoNotReachTheRunningSpec(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	link := testbed.StartProxy(t, s.mysql.Address)
	s.spec.Source.MySQL.Address = link.Address
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	s.spec.Source.MySQL.Address, s.secrets.Secrets["mysql"]["password"] = testbed.FreeAddress(t), []byte("of the other server")
	unstale.Rewrite(t, s.policy())
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonEditRefused)
	link.Cut(t)
	testbed.Eventually(t, "the stream ends", func() bool { code, _ := unstale.Get(t, "/readyz"); return code != http.StatusOK })
	link.Heal(t)
	require.Equal(t, []string{"product:1"}, s.deletes(unstale, "product:1"))
}

func TestAReplacedSpecStillMakesItsSecondDeletes(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 7 * time.Second}
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	gone := func() bool { return len(s.keys("product:1")) == 0 }
	s.fill("product:%d", 1, 1)
	s.sql("UPDATE product SET price = 1 WHERE id = 1")
	testbed.Eventually(t, "the first delete", gone)
	s.fill("product:%d", 1, 1)
	s.spec.Rules[0].Keys = []string{"item:#{id}"}
	s.edit(unstale)
	testbed.Eventually(t, "the second delete", gone)
}

func TestRunLosesNoChangeAcrossEditsAndASuspension(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// The pace keeps deletes waiting when each edit comes.
	s.spec.Strategy.MaxDeletesPerSecond = 20
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.AwaitReady(t)
	s.fill("product:%d", 1, 60)
	s.sql("UPDATE product SET price = 1 WHERE id <= 45")
	s.spec.Strategy.MaxDeletesPerSecond = 21
	s.edit(unstale)
	s.spec.Suspend = true
	s.edit(unstale)
	unstale.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonSuspended)
	s.sql("UPDATE product SET price = 1")
	s.spec.Suspend, s.spec.Strategy.MaxDeletesPerSecond = false, 0
	s.edit(unstale)
	unstale.AwaitSettled(t, s.mysql)
	require.Len(t, s.keys("product:*"), 10, "those with no row, which a sweep would take")
	_, metrics := unstale.Get(t, "/metrics")
	require.Contains(t, metrics, "unstale_lag_seconds")
}

func TestPasswordsComeFromTheEnvironmentOrFromFiles(t *testing.T) {
	s := newShop(t, "--requirepass", "open sesame")
	s.spec.Target.Redis.SecretRef, s.secrets = &v1alpha1.SecretRef{Name: "shop-redis", PasswordKey: "auth.token"}, credentials.Memory{}
	require.Contains(t, s.check(badNews, "-f", s.file())["Error SecretMissing"], "UNSTALE_SECRET_MYSQL_PASSWORD")

	path := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(path, []byte("not yet"), 0o600))
	env := []string{
		"UNSTALE_SECRET_MYSQL_USERNAME=" + testbed.User, "UNSTALE_SECRET_MYSQL_PASSWORD_FILE=" + path, "UNSTALE_SECRET_SHOP_REDIS_AUTH_TOKEN=open sesame",
	}
	unstale := testbed.StartUnstale(t, s.policy())
	unstale.Stop(t)
	unstale.Env, s.env = env, append(s.env, env...)
	unstale.Start(t)
	unstale.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonSourceAuthFailed)
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "\ufeff%s\r\n", testbed.Password), 0o600))
	unstale.AwaitReady(t)
	require.Equal(t, []string{"product:1"}, s.deletes(unstale, "product:1"))

	s.fill("product:%d", 1, 5)
	shown := s.run(fine, "init", "-f", s.file()) + unstale.Logs()
	require.NotContains(t, shown, testbed.Password)
	require.NotContains(t, shown, "sesame")
	s.env = append(s.env, "UNSTALE_SECRET_MYSQL_PASSWORD=x")
	require.Contains(t, s.run(badNews, "check", "-f", s.file()), "unset one")
}
