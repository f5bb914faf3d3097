package pipeline

import (
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func frontedShop(t *testing.T, answer func([]string, testbed.Ask) string) *shop {
	address := testbed.StartRedisFront(t, answer)
	client := redis.NewClient(&redis.Options{Addr: address, Protocol: 2, DisableIdentity: true})
	t.Cleanup(func() { client.Close() })
	return newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: []string{address}}, client)
}

func isScript(command []string) bool { return strings.HasPrefix(command[0], "EVAL") }

func (s *shop) checkOutput() (output string, err error) {
	text, err := exec.Command(testbed.Binary(s.T), "check", "-o", "json", "-f", s.File).CombinedOutput()
	return string(text), err
}

// shardedProxy splits the slots between two servers. It sends a script to the shard of its first key, or if strict refuses one
// whose keys are in several slots. Commands without a key go to the shard of the checkpoint.
func shardedProxy(shards [2]*testbed.Redis, strict bool) func([]string, testbed.Ask) string {
	shardOf := func(key string) *testbed.Redis { return shards[keyspace.Slot(key)*2/keyspace.Slots] }
	return func(command []string, ask testbed.Ask) string {
		switch name := command[0]; {
		case name == "UNLINK" || name == "EXISTS":
			total := 0
			for _, key := range command[1:] {
				reply := ask(shardOf(key), name, key)
				found, err := strconv.Atoi(strings.Trim(reply, ":\r\n"))
				if err != nil {
					return reply
				}
				total += found
			}
			return fmt.Sprintf(":%d\r\n", total)
		case name == "SCAN":
			var keys []string
			for _, shard := range shards {
				keys = append(keys, testbed.RESPTexts(ask(shard, "KEYS", "item:*"))...)
			}
			return "*2\r\n" + testbed.RESPText("0") + testbed.RESPList(keys...)
		case isScript(command) && command[2] != "0":
			count, _ := strconv.Atoi(command[2])
			if strict && slices.ContainsFunc(command[3:3+count], func(key string) bool { return keyspace.Slot(key) != keyspace.Slot(command[3]) }) {
				return "-ERR CROSSSLOT Keys in request don't hash to the same slot\r\n"
			}
			return ask(shardOf(command[3]), command...)
		case name == "XREAD":
			return ask(shardOf(command[len(command)-3]), command...)
		case len(command) > 1 && name != "INFO" && !isScript(command):
			return ask(shardOf(command[1]), command...)
		}
		return ask(shardOf("{default.shop}"), command...)
	}
}

func TestALostShardBehindOneAddressIsNoticed(t *testing.T) {
	t.Parallel()
	for name, strict := range map[string]bool{"rolled back": true, "restarted while unstale is down": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shards := [2]*testbed.Redis{testbed.StartRedis(t), testbed.StartRedis(t)}
			s := frontedShop(t, shardedProxy(shards, strict))
			checkpoint := keyspace.State("default.shop", "checkpoint")
			other := shards[1-keyspace.Slot("{default.shop}")*2/keyspace.Slots]
			s.run()
			s.fill(items(1, 100)...)
			other.Do(t, "SAVE")
			s.update(1, 50)
			require.Empty(t, s.settle().Sweeps)
			s.awaitGone(items(1, 50)...)
			for range 3 { // a checkpoint is saved each second, and rounds go with it
				saves := s.cache.HGetAll(ctx, checkpoint).Val()
				testbed.Eventually(t, "the count rises", func() bool { return !maps.Equal(saves, s.cache.HGetAll(ctx, checkpoint).Val()) })
			}
			s.requireKept(items(51, 100)...)

			if strict {
				other.Do(t, "DEBUG", "RELOAD", "NOSAVE")
			} else {
				s.Stop(t)
				other.Kill(t)
				other.Start(t)
				s.Start(t)
			}
			s.awaitGone(items(1, 50)...)
		})
	}
}

func TestAnOutageOfAShardThatHasNoNameIsSwept(t *testing.T) {
	t.Parallel()
	var away atomic.Bool
	proxy := shardedProxy([2]*testbed.Redis{testbed.StartRedis(t), testbed.StartRedis(t)}, true)
	s := frontedShop(t, func(command []string, ask testbed.Ask) string {
		if isScript(command) && strings.HasSuffix(command[3], ":shard") {
			if command[1] = strings.Replace(command[1], "'INFO'", "'DENIED'", 1); away.Load() {
				return "-ERR the shard is away\r\n"
			}
		}
		return proxy(command, ask)
	})
	s.run()
	s.awaitFresh()
	s.fill("item:1")
	away.Store(true)
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTargetUnreachable)
	require.False(t, isFresh(s.Status(t)))
	away.Store(false)
	s.awaitGone("item:1")
}

func TestARedisThatEvictsIsNotTakenForASharded(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t)
	s := frontedShop(t, func(command []string, ask testbed.Ask) string {
		reply := ask(server, command...)
		if isScript(command) && strings.Contains(command[3], ":probe:") {
			ask(server, "UNLINK", command[4])
		}
		return reply
	})
	s.run()
	s.update(1, 1)
	s.settle()
	require.Empty(t, server.Client.Keys(ctx, "unstale:*:shard").Val())
}

func TestAServiceThatWantsKeysAndRefusesTimeInScripts(t *testing.T) {
	t.Parallel()
	for name, dryRun := range map[string]bool{"live": false, "dry run": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.StartRedis(t)
			s := frontedShop(t, func(command []string, ask testbed.Ask) string {
				if isScript(command) && command[2] == "0" {
					t.Errorf("a script without a key: %s", command[1])
					return "-ERR Lua scripts without any input keys are not supported\r\n"
				}
				return ask(server, command...)
			})
			s.spec.DryRun = dryRun
			s.spec.Rules[0].Effects = []v1alpha1.Effect{counter("generation")}
			s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 100 * time.Millisecond}
			s.fill("item:1", "item:10")
			s.useRedisUser(server, "~unstale:*", "~generation", "~item:?", "+@all", "-time")
			s.launch()
			output, err := s.checkOutput()
			require.NoError(t, err, output)
			require.Contains(t, output, "~item:*")
			s.Await(t, "it streams", func(status v1alpha1.PolicyStatus) bool { return status.Checkpoint != "" })
			s.update(1, 10)
			s.Await(t, "the refused key is queued", func(status v1alpha1.PolicyStatus) bool {
				return status.FailedDeletes != nil && status.FailedDeletes.Retrying == 1
			})
			server.Do(t, "ACL", "SETUSER", "unstale", "~item:*")
			s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
			if dryRun {
				s.requireKept("item:1", "item:10")
			} else {
				s.awaitGone("item:1", "item:10")
			}
		})
	}
}

func TestServersThatCannotRunTheScriptsAreRefusedByName(t *testing.T) {
	t.Parallel()
	flags, keyInVariable := regexp.MustCompile(`^#!lua flags=allow-oom`), regexp.MustCompile(`redis\.p?call\('\w+', [a-z]`)
	for name, service := range map[string]struct {
		refuses       *regexp.Regexp
		refusal, info string
	}{
		"Dragonfly": {flags, "ERR user_script:2: unexpected symbol near '#'", "redis_version:7.4.0\r\ndragonfly_version:df-v1.30.0"},
		"Kvrocks":   {flags, "ERR allow-oom is not supported yet", "redis_version:4.0.0\r\nkvrocks_version:2.12.0"},
		"script_check_enable": {keyInVariable, "ERR bad lua script for redis cluster, " +
			"all the keys that the script uses should be passed using the KEYS array", "redis_version:7.0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.StartRedis(t)
			s := frontedShop(t, func(command []string, ask testbed.Ask) string {
				switch {
				case command[0] == "INFO":
					return testbed.RESPText("# Server\r\n" + service.info + "\r\n")
				case isScript(command) && service.refuses.MatchString(command[1]):
					return "-" + service.refusal + "\r\n"
				}
				return ask(server, command...)
			})
			s.launch()
			output, err := s.checkOutput()
			require.Error(t, err, output)
			require.Contains(t, output, name)
			s.Await(t, "the syncer names it", stalledBy(v1alpha1.ReasonTargetMisconfigured, name))
		})
	}
}

func TestTheACLInAMessageMendsTheFault(t *testing.T) {
	t.Parallel()
	remedy := regexp.MustCompile(`ACL SETUSER (?:<user>|\\u003cuser\\u003e|with) ([^"\\]+)`)
	// mend gives the servers a user without rights, and then just those that status asks for.
	mend := func(s *shop, ref **v1alpha1.SecretRef, servers ...*testbed.Redis) {
		grant := func(rules ...string) {
			for _, server := range servers {
				command := []any{"ACL", "SETUSER", "limited"}
				for _, rule := range rules {
					command = append(command, rule)
				}
				server.Do(s.T, command...)
			}
		}
		grant("on", ">secret", "~item:*")
		s.secrets.Secrets["limited"] = map[string][]byte{"username": []byte("limited"), "password": []byte("secret")}
		*ref = &v1alpha1.SecretRef{Name: "limited"}
		s.launch()
		var advice []string
		testbed.Eventually(s.T, "status gives an ACL", func() bool {
			_, status := s.Get(s.T, "/status")
			advice = remedy.FindStringSubmatch(status)
			return advice != nil
		})
		grant(strings.Fields(advice[1])...)
		s.settle()
		s.fill("item:1")
		s.update(1, 1)
		s.awaitGone("item:1")
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		cluster := testbed.StartCluster(t, 3, 0)
		s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client)
		mend(s, &s.spec.Target.Redis.SecretRef, cluster.Nodes...)
	})
	t.Run("sentinels", func(t *testing.T) {
		t.Parallel()
		sentinel := testbed.StartSentinel(t)
		s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), sentinel.Spec(), sentinel.Client)
		mend(s, &s.spec.Target.Redis.Sentinel.SecretRef, sentinel.Sentinels...)
	})
	t.Run("queue in another database", func(t *testing.T) {
		t.Parallel()
		s, server := plainShop(t)
		s.spec.Retry.Queue.Redis = new(server.Spec())
		s.spec.Retry.Queue.Redis.Database = 3
		mend(s, &s.spec.Retry.Queue.Redis.SecretRef, server)
	})
}

// The counter is raised with the change, and refused only later, when the retried delete has to raise it again.
func TestACounterThatIsRefusedAfterARetriedDeleteIsNotDropped(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Rules[0].Effects = []v1alpha1.Effect{counter("generation")}
	s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 100 * time.Millisecond}
	s.useRedisUser(server, "~unstale:*", "~generation", "+@all")
	s.run()
	s.fill("item:1")
	s.update(1, 1)
	s.settle()
	before, refusals := s.generation("generation"), func() float64 { return s.metric("unstale_retry_attempts_total", "refused") }

	server.Do(t, "ACL", "SETUSER", "unstale", "resetkeys", "~unstale:*", "~item:*")
	s.awaitGone("item:1")
	sofar := refusals()
	testbed.Eventually(t, "the entry is tried again for its counter", func() bool { return refusals() > sofar+2 })
	server.Do(t, "ACL", "SETUSER", "unstale", "~generation")
	testbed.Eventually(t, "the counter is raised", func() bool { return s.generation("generation") > before })
}
