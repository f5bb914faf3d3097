// Package pipeline tests the built program's promises, one at a time, against real servers.
package pipeline

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var ctx = context.Background()

// shop is a table item with the ids 1 to 100, cached as item:#{id}, and a policy for it that a test may edit.
type shop struct {
	*testing.T
	*testbed.Unstale

	mysql    *testbed.MySQL
	database string
	cache    redis.UniversalClient
	metadata metav1.ObjectMeta
	spec     v1alpha1.PolicySpec
	secrets  credentials.Memory
}

// plainShop is a shop on the shared MySQL and a Redis of its own.
func plainShop(t *testing.T, redisFlags ...string) (*shop, *testbed.Redis) {
	t.Helper()
	server := testbed.StartRedis(t, redisFlags...)
	return newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), server.Spec(), server.Client), server
}

func newShop(t *testing.T, mysql *testbed.MySQL, target v1alpha1.Redis, cache redis.UniversalClient) *shop {
	t.Helper()
	s := &shop{T: t, mysql: mysql, database: mysql.Database(t), cache: cache, secrets: testbed.Secrets()}
	s.metadata = metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{}}
	s.spec = testbed.PolicySpec(mysql.Spec(s.database), target, v1alpha1.Rule{Name: "item", Table: "item", Keys: []string{"item:#{id}"}})
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 100 * time.Millisecond}
	s.sql(`CREATE TABLE item(id INT PRIMARY KEY, sku VARCHAR(20), qty INT);
		INSERT INTO item WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < 100) SELECT n, CONCAT('s', n), 0 FROM s`)
	return s
}

func (s *shop) policy() string { return testbed.NamedPolicyYAML(s.T, s.metadata, s.spec, s.secrets) }

func (s *shop) launch() { s.Unstale = testbed.StartUnstale(s.T, s.policy()) }

func (s *shop) run() {
	s.Helper()
	s.launch()
	s.settle()
}

func (s *shop) settle() v1alpha1.PolicyStatus {
	s.Helper()
	return s.AwaitSettled(s.T, s.mysql)
}

func (s *shop) annotate(annotation, value string) {
	s.metadata.Annotations[annotation] = value
	s.Rewrite(s.T, s.policy())
}

func (s *shop) sql(statements string) {
	s.Helper()
	s.mysql.Exec(s.T, s.database, statements)
}

func (s *shop) update(first, last int) {
	s.Helper()
	s.sql(fmt.Sprintf("UPDATE item SET qty = qty + 1 WHERE id BETWEEN %d AND %d", first, last))
}

func items(first, last int) (keys []string) {
	for id := first; id <= last; id++ {
		keys = append(keys, "item:"+strconv.Itoa(id))
	}
	return keys
}

func (s *shop) fill(keys ...string) {
	s.Helper()
	pipe := s.cache.Pipeline()
	for _, key := range keys {
		pipe.Set(ctx, key, "cached", 0)
	}
	_, err := pipe.Exec(ctx)
	require.NoError(s.T, err)
}

// cached returns those of the keys that exist, or whose Redis does not answer.
func (s *shop) cached(keys ...string) (found []string, err error) {
	pipe := s.cache.Pipeline()
	replies := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.Exists(ctx, key)
	}
	_, err = pipe.Exec(ctx)
	for i, reply := range replies {
		if reply.Val() == 1 {
			found = append(found, keys[i])
		}
	}
	return found, err
}

func (s *shop) awaitGone(keys ...string) {
	s.Helper()
	testbed.Eventually(s.T, fmt.Sprintf("%d keys from %q on are gone", len(keys), keys[0]), func() bool {
		found, err := s.cached(keys...)
		return err == nil && len(found) == 0
	})
}

func (s *shop) requireKept(keys ...string) {
	s.Helper()
	found, err := s.cached(keys...)
	require.NoError(s.T, err)
	require.Equal(s.T, keys, found)
}

func (s *shop) awaitLag(atLeast time.Duration) time.Duration {
	s.Helper()
	return s.Await(s.T, "lag grows", func(status v1alpha1.PolicyStatus) bool { return status.Lag != nil && status.Lag.Duration >= atLeast }).Lag.Duration
}

func (s *shop) awaitNoLag() {
	s.Helper()
	s.Await(s.T, "there is no lag", func(status v1alpha1.PolicyStatus) bool { return status.Lag != nil && status.Lag.Duration == 0 })
}

// metric sums the samples whose line holds all of the given texts.
func (s *shop) metric(name string, labels ...string) (sum float64) {
	s.Helper()
	code, text := s.Get(s.T, "/metrics")
	require.Equal(s.T, http.StatusOK, code)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, name) && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(s.T, err)
			sum += value
		}
	}
	return sum
}

// useRedisUser makes the policy log in as a user with these ACL rules.
func (s *shop) useRedisUser(server *testbed.Redis, rules ...any) {
	server.Do(s.T, append([]any{"ACL", "SETUSER", "unstale", "on", ">secret"}, rules...)...)
	s.secrets.Secrets["redis"] = map[string][]byte{"username": []byte("unstale"), "password": []byte("secret")}
	s.spec.Target.Redis.SecretRef = &v1alpha1.SecretRef{Name: "redis"}
}

func stalledBy(reason, text string) func(v1alpha1.PolicyStatus) bool {
	return func(status v1alpha1.PolicyStatus) bool {
		stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
		return stalled != nil && stalled.Reason == reason && strings.Contains(stalled.Message, text)
	}
}
