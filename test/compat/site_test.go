package compat

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// The recorded policy's keys and queues start with these.
const (
	statePrefix = "unstale:{shop.shop}:"
	queuePrefix = "unstale.shop.shop."
)

// A layout says where the keys and the retry queue are. The same scenario is recorded in each, in a folder of its name.
const (
	standalone = "standalone"
	cluster    = "cluster"
	rabbitMQ   = "rabbitmq"
)

var layouts = []string{standalone, cluster, rabbitMQ}

// What was recorded fixes the names of the database and the queues, so tests take turns: first at the broker, then at the source.
var brokerTurn, sourceTurn sync.Mutex

// site is the servers around the recorded policy.
type site struct {
	release release
	layout  string
	secrets map[string]map[string]string

	masters []*testbed.Redis
	cache   redis.UniversalClient
	// broker and channel are nil unless the layout is rabbitMQ.
	broker  *testbed.RabbitMQ
	channel *amqp.Channel
	// source is nil until takeSource.
	source *testbed.MySQL
}

func eachLayout(t *testing.T, test func(*testing.T, *site)) {
	eachRelease(t, func(t *testing.T, r release) {
		t.Parallel()
		for _, layout := range layouts {
			t.Run(layout, func(t *testing.T) {
				t.Parallel()
				test(t, newSite(t, r, layout))
			})
		}
	})
}

// newSite has an empty Redis, and an empty broker if the layout needs one.
func newSite(t *testing.T, r release, layout string) *site {
	s := &site{release: r, layout: layout, secrets: map[string]map[string]string{}}
	if layout == cluster {
		c := testbed.StartCluster(t, 2, 0)
		s.masters, s.cache = c.Nodes, c.Client
	} else {
		server := testbed.StartRedis(t)
		s.masters, s.cache = []*testbed.Redis{server}, server.Client
	}
	s.secrets["redis"] = map[string]string{"host": s.masters[0].Address}
	if layout == rabbitMQ {
		s.broker = testbed.SharedRabbitMQ(t)
		brokerTurn.Lock()
		t.Cleanup(brokerTurn.Unlock)
		s.channel = openChannel(t, s.broker)
		s.secrets["rabbitmq"] = map[string]string{"host": s.broker.Address, "username": s.broker.User, "password": s.broker.Password}
	}
	return s
}

func (s *site) recorded(t *testing.T, name string) string {
	return testbed.ReadFile(t, s.release.path(s.layout, name))
}

// restore loads all that the release left in Redis and in the broker, and returns the keys.
func (s *site) restore(t *testing.T) map[string]redisKey {
	if s.layout == rabbitMQ {
		loadQueues(t, s.channel, decode[map[string]rabbitQueue](t, s.recorded(t, "rabbitmq.yaml")))
	}
	return s.restoreRedis(t)
}

func (s *site) restoreRedis(t *testing.T) map[string]redisKey {
	keys := readKeys(t, s.release.path(s.layout, "redis.yaml"))
	// The last waiting entry is made due now, whatever the clock said where it was recorded.
	waiting, last := keys[statePrefix+"retry:waiting"].Sorted, 0.0
	for _, due := range waiting {
		if !math.IsInf(due, 1) {
			last = max(last, due)
		}
	}
	for entry := range waiting {
		waiting[entry] += float64(time.Now().UnixMilli()) - last
	}
	loadKeys(t, s.cache, keys)
	return keys
}

// takeSource makes the database anew from the release's scripts, outside the binlog.
func (s *site) takeSource(t *testing.T, scripts ...string) {
	// It is not SharedMySQL because tests reset its binlog.
	s.source = testbed.Share(t, "source", func(t testbed.T) *testbed.MySQL { return testbed.StartMySQL(t, testbed.AnyMySQL) })
	sourceTurn.Lock()
	t.Cleanup(sourceTurn.Unlock)
	s.source.Exec(t, "", "SET sql_log_bin = 0; DROP DATABASE IF EXISTS shop; CREATE DATABASE shop")
	for _, script := range scripts {
		s.source.Exec(t, "shop", "SET sql_log_bin = 0;\n"+testbed.ReadFile(t, s.release.path(script)))
	}
	s.secrets["mysql"] = map[string]string{"host": s.source.Address, "username": testbed.User, "secret": testbed.Password}
}

// policyFile adds the Secrets to a policy.
func (s *site) policyFile(t *testing.T, policy string) string {
	for name, data := range s.secrets {
		policy += "---\n" + encode(t, object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"namespace": "shop", "name": name}, "stringData": data})
	}
	return policy
}

// mount lays out a pod's folder as the release's operator had it, and adds the Secrets.
func (s *site) mount(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(s.release.path(s.layout, "mounted"))))
	for name, data := range s.secrets {
		for key, value := range data {
			write(t, filepath.Join(dir, "secrets", name, key), value)
		}
	}
	return dir
}

// startPod runs syncer or retry-worker as the operator's pods do.
func startPod(t *testing.T, binary, command, dir string) *testbed.Unstale {
	pod := &testbed.Unstale{Address: testbed.FreeAddress(t)}
	pod.Process = testbed.StartProcess(t, binary, command, "--config", dir, "--listen", pod.Address)
	testbed.Eventually(t, command+" answers", func() bool {
		require.True(t, pod.Running(), "%s ended", command)
		_, err := pod.TryStatus()
		return err == nil
	})
	return pod
}

// fill stores keys as an application does.
func fill(t *testing.T, cache redis.UniversalClient, keys ...string) {
	for _, key := range keys {
		require.NoError(t, cache.Set(context.Background(), key, "cached", 0).Err())
	}
}

// cached returns those of the keys that exist.
func cached(t *testing.T, cache redis.UniversalClient, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		count, err := cache.Exists(context.Background(), key).Result()
		require.NoError(t, err)
		return count == 0
	})
}

// namesWith returns the names that contain a text.
func namesWith(keys map[string]redisKey, text string) (names []string) {
	for name := range keys {
		if strings.Contains(name, text) {
			names = append(names, name)
		}
	}
	return names
}

// sweepOf returns a rule's running sweep or its last one, and the zero value if it has had none.
func sweepOf(status v1alpha1.PolicyStatus, rule string) v1alpha1.SweepStatus {
	for _, sweep := range status.Sweeps {
		if sweep.Rule == rule {
			return sweep
		}
	}
	return v1alpha1.SweepStatus{}
}
