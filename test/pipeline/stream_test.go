package pipeline

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestFirstStartKeepsAWarmCache(t *testing.T) {
	t.Parallel()
	for _, kind := range testbed.RedisKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := testbed.StartRedisKind(t, kind)
			s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), server.Spec(), server.Client)
			s.fill(items(1, 100)...)
			s.run()
			s.update(1, 1)
			s.awaitGone("item:1")
			require.Empty(t, s.settle().Sweeps)
			s.requireKept(items(2, 100)...)
		})
	}
}

func TestDatabaseNumberAndForeignSecret(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t, "--requirepass", "p w")
	s.secrets.Secrets["cloud"] = map[string][]byte{"endpoint": []byte("127.0.0.1\n"), "port": []byte(testbed.Port(server.Address)), "auth": []byte("p w")}
	s.spec.Target.Redis.Redis = v1alpha1.Redis{Database: 3, SecretRef: &v1alpha1.SecretRef{Name: "cloud", HostKey: "endpoint", PasswordKey: "auth"}}
	s.run()
	s.fill("item:1")
	server.Do(t, "COPY", "item:1", "item:1", "DB", 3)
	s.update(1, 1)
	s.settle()
	s.requireKept("item:1")
	require.EqualValues(t, 1, server.Do(t, "COPY", "item:1", "item:1", "DB", 3), "the key in database 3 was not deleted")
}

func TestSecondDeleteSurvivesKillAndStop(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Strategy.SecondDeleteDelay.Duration = 3 * time.Second
	s.run()
	slowReader := func(id int) {
		key := fmt.Sprint("item:", id)
		s.fill(key)
		s.update(id, id)
		s.awaitGone(key)
		s.fill(key)
	}

	slowReader(1)
	// Time for a checkpoint that wrongly follows the first delete.
	saves := s.cache.HGetAll(ctx, "unstale:{default.shop}:checkpoint").Val()
	testbed.Eventually(t, "a checkpoint is written", func() bool {
		return fmt.Sprint(saves) != fmt.Sprint(s.cache.HGetAll(ctx, "unstale:{default.shop}:checkpoint").Val())
	})
	s.Kill(t)
	s.update(2, 2)
	s.fill("item:2")
	s.Start(t)
	s.awaitGone("item:1", "item:2")
	s.settle()

	slowReader(3)
	s.Stop(t)
	require.Zero(t, s.ExitCode(t))
	s.awaitGone("item:3")

	s.fill(items(1, 3)...)
	s.Start(t)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(1, 3)...)
}

func TestBarrierOutlastsSemiSync(t *testing.T) {
	t.Parallel()
	mysql := testbed.StartMySQL(t, testbed.MySQL84, "--plugin-load-add=semisync_source.so")
	server := testbed.StartRedis(t)
	s := newShop(t, mysql, server.Spec(), server.Client)
	s.spec.Strategy.Type = v1alpha1.StrategyDelete
	s.run()
	require.Equal(t, v1alpha1.VisibilityConfirmed, s.Status(t).Visibility)

	// As a statement, the change is swept, and the sweep must wait as well.
	for old, format := range []string{"ROW", "STATEMENT"} {
		// No replica ever acknowledges, so the commit is held for the whole timeout after its event was sent.
		s.sql(`SET GLOBAL rpl_semi_sync_source_timeout = 4000; SET GLOBAL rpl_semi_sync_source_enabled = OFF;
			SET GLOBAL rpl_semi_sync_source_enabled = ON`)
		committed := make(chan error, 1)
		db := mysql.Open(t, s.database)
		go func() {
			_, err := db.Exec("SET SESSION binlog_format = " + format + "; UPDATE item SET qty = qty + 1 WHERE id = 1")
			committed <- err
		}()
		refilled, began := false, time.Now()
		testbed.Eventually(t, "the commit is visible", func() bool {
			qty := mysql.Value(t, "SELECT qty FROM "+s.database+".item WHERE id = 1")
			if qty != fmt.Sprint(old) {
				return true
			}
			// A reader that races with the very moment of the commit is the second delete's business.
			if time.Since(began) < 2*time.Second {
				refilled = s.cache.Set(ctx, "item:1", qty, 0).Err() == nil
			}
			return false
		})
		require.True(t, refilled, "the reader did not get in before the commit")
		require.NoError(t, <-committed)
		s.awaitGone("item:1")
		s.settle()
	}
}

func TestAssumedVisibilityDeletesTwice(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.SharedMySQL(t, testbed.MySQL80), server.Spec(), server.Client)
	s.spec.Strategy.Type = v1alpha1.StrategyDelete
	s.run()
	s.update(1, 1)
	require.Equal(t, v1alpha1.VisibilityAssumed, s.settle().Visibility)
	require.EqualValues(t, 1, s.metric("unstale_effects_total", `pass="second"`))
}

func TestLagWhileRedisIsFrozen(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.run()
	s.awaitNoLag()
	s.fill("item:1")

	server.Freeze(t)
	before := time.Now()
	s.update(1, 1)
	after := time.Now()
	s.awaitLag(6 * time.Second)
	asked := time.Now()
	lag := s.Status(t).Lag.Duration
	require.LessOrEqual(t, lag, time.Since(before)+time.Second)
	require.GreaterOrEqual(t, lag, asked.Sub(after)-1500*time.Millisecond)
	s.AwaitCondition(t, v1alpha1.ConditionLagging, v1alpha1.ReasonBehind)

	server.Thaw(t)
	s.awaitGone("item:1")
	s.awaitNoLag()
	status := s.Await(t, "the queue is counted", func(status v1alpha1.PolicyStatus) bool { return status.FailedDeletes != nil })
	require.Equal(t, v1alpha1.FailedDeletes{}, *status.FailedDeletes, "an outage is no failed delete")
	require.Empty(t, status.Sweeps)
}

func TestLagAfterARestartCountsFromTheCommit(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Strategy.MaxDeletesPerSecond = 5
	s.run()
	s.Stop(t)
	s.update(1, 100)
	s.sql("DO SLEEP(4)")
	started := time.Now()
	s.Start(t)
	s.Await(t, "lag is older than the process", func(status v1alpha1.PolicyStatus) bool {
		return status.Lag != nil && status.Lag.Duration > time.Since(started)+2*time.Second
	})
	require.LessOrEqual(t, s.metric("unstale_effects_total"), 1+5*time.Since(started).Seconds(), "the cap was exceeded")
	s.Kill(t)
}

func TestFrozenSourceMakesLagUnknown(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	proxy := testbed.StartProxy(t, s.mysql.Address)
	s.spec.Source.MySQL.Address = proxy.Address
	s.run()
	s.fill("item:1")

	proxy.BlackHole(t)
	s.update(1, 1)
	s.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonSourceUnreachable)
	require.Nil(t, s.Status(t).Lag)
	code, _ := s.Get(t, "/readyz")
	require.Equal(t, http.StatusServiceUnavailable, code)

	proxy.Heal(t)
	s.awaitGone("item:1")
}

func TestFaultsAreNamedAndClearWhenMended(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useRedisUser(server, "~*", "+@all")
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "brand", Table: "brand", Keys: []string{"brand:#{slug}"}})
	s.sql("CREATE TABLE brand(id INT PRIMARY KEY)")
	mysqlSecret, redisSecret := s.secrets.Secrets["mysql"], s.secrets.Secrets["redis"]
	delete(s.secrets.Secrets, "mysql")
	redisSecret["password"] = []byte("secret\n")
	s.launch()
	expect := func(reason, text string) {
		t.Helper()
		s.Rewrite(t, s.policy())
		s.Await(t, reason+": "+text, stalledBy(reason, text))
	}

	expect(v1alpha1.ReasonSecretMissing, `"mysql"`)
	s.secrets.Secrets["mysql"] = map[string][]byte{"username": mysqlSecret["username"], "password": []byte("hunter2")}
	expect(v1alpha1.ReasonSourceAuthFailed, "")
	s.secrets.Secrets["mysql"] = mysqlSecret
	expect(v1alpha1.ReasonTargetAuthFailed, "trailing newline")
	redisSecret["password"] = []byte("secret")
	expect(v1alpha1.ReasonColumnMissing, "slug")
	s.sql("ALTER TABLE brand ADD slug VARCHAR(9)")
	s.AwaitReady(t)
	require.NotContains(t, s.Logs(), "hunter2")
}

func TestLostCheckpointIsSweptUnlessNothingShowsAnEarlierRun(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.run()
	lose := func() {
		s.fill("item:1", "item:cart")
		require.EqualValues(t, 1, s.cache.Del(ctx, "unstale:{default.shop}:checkpoint").Val())
	}

	lose()
	s.awaitGone("item:1")
	s.settle()

	s.Stop(t)
	lose()
	s.Start(t)
	s.awaitGone("item:1")
	require.Contains(t, s.settle().Sweeps[0].Cause, "checkpoint")
	s.requireKept("item:cart")

	s.Stop(t)
	lose()
	markers, err := filepath.Glob(filepath.Join(filepath.Dir(s.File), "*.state"))
	require.NoError(t, err)
	require.Len(t, markers, 1)
	require.NoError(t, os.Remove(markers[0]))
	require.NoError(t, s.cache.Del(ctx, s.cache.Keys(ctx, "unstale:*").Val()...).Err())
	s.Start(t)
	s.settle()
	s.requireKept("item:1")
}

func TestDelayedReplica(t *testing.T) {
	t.Parallel()
	mysql := testbed.StartMySQL(t, testbed.AnyMySQL)
	replica := mysql.StartReplica(t)
	// staleAfter changes rows, lets a reader refill from the replica after the first delete, and returns the keys left stale.
	staleAfter := func(replicas []v1alpha1.ReadReplica) []string {
		server := testbed.StartRedis(t)
		replica.Delay(t, 0)
		s := newShop(t, mysql, server.Spec(), server.Client)
		replica.AwaitCaughtUp(t, mysql)
		replica.Delay(t, 3)
		s.spec.Source.MySQL.ReadReplicas = replicas
		s.run()
		s.fill(items(1, 10)...)
		s.update(1, 10)
		s.awaitGone(items(1, 10)...)
		testbed.Eventually(t, "the replica has the change", func() bool {
			qty := replica.Value(t, "SELECT qty FROM "+s.database+".item WHERE id = 1")
			for _, key := range items(1, 10) {
				s.cache.SetNX(ctx, key, qty, 0)
			}
			return qty == "1"
		})
		s.settle()
		var stale []string
		for _, key := range items(1, 10) {
			if s.cache.Get(ctx, key).Val() == "0" {
				stale = append(stale, key)
			}
		}
		return stale
	}
	require.NotEmpty(t, staleAfter(nil))
	require.Empty(t, staleAfter([]v1alpha1.ReadReplica{{Address: replica.Address}}))
}

func TestStuckReplicaGetsItsSecondDeletesFromTheBinlog(t *testing.T) {
	t.Parallel()
	mysql := testbed.StartMySQL(t, testbed.AnyMySQL)
	server := testbed.StartRedis(t)
	s := newShop(t, mysql, server.Spec(), server.Client)
	replica := mysql.StartReplica(t)
	s.spec.Source.MySQL.ReadReplicas = []v1alpha1.ReadReplica{{Address: replica.Address}}
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: time.Second}
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "wide", Table: "wide", Keys: []string{"a:#{id}:#{pad}", "b:#{id}:#{pad}", "c:#{id}:#{pad}"}})
	s.sql("CREATE TABLE wide(id INT PRIMARY KEY, pad VARCHAR(900))")
	s.run()

	replica.Exec(t, "", "STOP REPLICA")
	s.sql("INSERT INTO wide SELECT a.id * 100 + b.id, REPEAT('x', 900) FROM item a, item b") // 27 MB of keys
	for id := 1; id <= 100; id++ {
		s.sql(fmt.Sprintf("UPDATE item SET qty = 1 WHERE id = %d", id))
	}
	s.fill("item:1")
	s.sql("BEGIN; UPDATE item SET qty = 2; UPDATE wide SET id = -id WHERE id < 300; COMMIT")
	s.awaitGone("item:1")
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonReplicaBehind)
	s.awaitNoLag()

	s.fill(items(1, 100)...)
	replica.Exec(t, "", "START REPLICA")
	s.awaitGone(items(1, 100)...)
	require.Empty(t, s.settle().Sweeps)
	require.Positive(t, s.metric("unstale_replays_total"), "the second deletes did not overflow")
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
}

func TestSourceFailover(t *testing.T) {
	t.Parallel()
	for _, lossless := range []bool{false, true} {
		t.Run(fmt.Sprint("lossless=", lossless), func(t *testing.T) {
			t.Parallel()
			mysql, server := testbed.StartMySQL(t, testbed.AnyMySQL), testbed.StartRedis(t)
			s := newShop(t, mysql, server.Spec(), server.Client)
			replica, proxy := mysql.StartReplica(t), testbed.StartProxy(t, mysql.Address)
			s.spec.Source.MySQL.Address, s.spec.Source.MySQL.LosslessFailover = proxy.Address, lossless
			s.run()
			s.update(3, 3)
			s.settle()
			replica.AwaitCaughtUp(t, mysql)
			s.fill("item:1", "item:2")

			mysql.Kill(t)
			replica.Promote(t)
			s.mysql = replica
			s.update(1, 1)
			proxy.PointAt(t, replica.Address)
			s.awaitGone("item:1")
			if s.settle(); lossless {
				s.requireKept("item:2")
			} else {
				s.awaitGone("item:2")
			}
		})
	}
}
