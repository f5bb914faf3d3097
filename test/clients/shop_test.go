//go:build clients

// Package clients_test runs small applications in Spring, Django and Go on unstale's clients.
package clients_test

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var ctx = context.Background()

const (
	stateID = "default.test"
	// keyPrefix is Django's :1: and Spring's name for the cache.
	keyPrefix = ":1:shop::"
	// appUser may write, and has itself for a password.
	appUser = "app"
)

// shop is a table of versions, a Redis, and perhaps unstale between them.
type shop struct {
	mysql    *testbed.MySQL
	database string
	db       *sql.DB
	redis    redis.UniversalClient
	target   v1alpha1.Redis
	unstale  *testbed.Unstale
	rows     atomic.Int64
}

func newShop(t testing.TB, client redis.UniversalClient, target v1alpha1.Redis) *shop {
	mysql := testbed.Share(t, "the shops' MySQL", func(t testbed.T) *testbed.MySQL {
		mysql := testbed.StartMySQL(t, testbed.MySQL84, "--max-connections=1000")
		mysql.Exec(t, "", "CREATE USER app IDENTIFIED BY 'app'; GRANT SELECT, UPDATE ON *.* TO app")
		return mysql
	})
	s := &shop{mysql: mysql, database: mysql.Database(t), redis: client, target: target}
	mysql.Exec(t, s.database, "CREATE TABLE item (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, tag VARCHAR(100))")
	s.db = mysql.Open(t, s.database)
	return s
}

func standaloneShop(t testing.TB) *shop {
	server := testbed.StartRedis(t)
	return newShop(t, server.Client, server.Spec())
}

// run starts unstale. The keys item:ID and tag:TEXT have leases, and note:ID has none.
func (s *shop) run(t testing.TB, edits ...func(*v1alpha1.PolicySpec)) *shop {
	spec := testbed.PolicySpec(s.mysql.Spec(s.database), s.target,
		v1alpha1.Rule{Name: "item", Table: "item", Keys: []string{keyPrefix + "item:#{id}"}, Leases: true},
		v1alpha1.Rule{Name: "tag", Table: "item", Keys: []string{keyPrefix + "tag:#{tag}"}, Leases: true},
		v1alpha1.Rule{Name: "note", Table: "item", Keys: []string{keyPrefix + "note:#{id}"}},
	)
	spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: 2 * time.Hour}, JitterPercent: 10}
	for _, edit := range edits {
		edit(&spec)
	}
	s.unstale = testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, testbed.Secrets()))
	s.unstale.AwaitSettled(t, s.mysql)
	testbed.Eventually(t, "the settings are published", func() bool {
		return s.redis.Exists(ctx, contract.SettingsKey(stateID)).Val()+s.redis.Exists(ctx, contract.PoliciesKey).Val() == 2
	})
	return s
}

func deletingOnce(spec *v1alpha1.PolicySpec) { spec.Strategy.Type = v1alpha1.StrategyDelete }

// key is what an application calls a row's key, such as item:7.
type key string

func (k key) inRedis() string { return keyPrefix + string(k) }

// newKey adds a row at version 0, unseen by unstale, and returns its key.
func (s *shop) newKey(t testing.TB, kind string) key {
	id := s.rows.Add(1)
	s.mysql.Exec(t, s.database, fmt.Sprintf("SET sql_log_bin = 0; INSERT INTO item VALUES (%d, 0, NULL)", id))
	return key(kind + ":" + strconv.FormatInt(id, 10))
}

// raiseAll gives every row its next version, by plain SQL.
func (s *shop) raiseAll(t testing.TB) {
	_, err := s.db.ExecContext(ctx, "UPDATE item SET version = version + 1")
	require.NoError(t, err)
}

func (s *shop) holds(name string) bool { return s.redis.Exists(ctx, name).Val() == 1 }
