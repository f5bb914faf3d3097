package worker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/broker/pulsar"
	"github.com/unstale/unstale/internal/broker/rocketmq"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/retry/journalqueue"
	"github.com/unstale/unstale/internal/retry/rabbitqueue"
	"github.com/unstale/unstale/internal/retry/redisqueue"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// fixture is a policy with a queue on a real server, and a cache whose refusals the test decides.
type fixture struct {
	*testing.T
	policy *policy.Policy
	spec   *v1alpha1.Retry
	around *surroundings
	cache  *fakeCache
	logs   lockedBuffer

	// One of these is set.
	redis  *testbed.Redis
	rabbit *testbed.RabbitMQ
	broker *brokerbed.Broker
}

var journals = flag.Bool("journals", false, "run the behaviour tests on RocketMQ and Pulsar, in place of Redis and RabbitMQ")

// onEachQueue runs a behaviour test on each kind of queue.
func onEachQueue(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	if *journals {
		for _, kind := range journalKinds {
			t.Run(string(kind), func(t *testing.T) {
				t.Parallel()
				test(onBroker(t, brokerbed.Shared(t, kind)))
			})
		}
		return
	}
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(onRedis(t, testbed.StartRedis(t)))
	})
	t.Run("rabbitmq", func(t *testing.T) {
		t.Parallel()
		test(onRabbit(t, testbed.SharedRabbitMQ(t)))
	})
}

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

func newFixture(t *testing.T, target v1alpha1.Redis) *fixture {
	f := &fixture{T: t, around: &surroundings{Memory: testbed.Secrets()}, cache: &fakeCache{tries: map[string][]time.Time{}, deleted: map[string]bool{}}}
	f.policy = &policy.Policy{Surroundings: f.around, CacheConsistencyPolicy: &v1alpha1.CacheConsistencyPolicy{Spec: v1alpha1.PolicySpec{
		StateID: rand.Text(),
		Source:  v1alpha1.Source{MySQL: v1alpha1.MySQL{Database: "shop"}},
		Target:  v1alpha1.Target{Redis: v1alpha1.RedisTarget{Redis: target}},
		Rules:   []v1alpha1.Rule{{Name: "user", Table: "user", Keys: []string{"user:#{id}"}}},
		Retry: v1alpha1.Retry{
			MaxAttempts: 3, InitialBackoff: duration(10 * time.Millisecond), MaxBackoff: duration(100 * time.Millisecond),
			Queue:       v1alpha1.RetryQueue{MaxEntries: 10000},
			DeadLetters: v1alpha1.DeadLetters{MaxEntries: 10000, DisableRetry: true, RetryInterval: duration(50 * time.Millisecond)},
		},
	}}}
	f.spec = &f.policy.Spec.Retry
	return f
}

func onRedis(t *testing.T, server *testbed.Redis) *fixture {
	f := newFixture(t, server.Spec())
	f.redis = server
	return f
}

func onRabbit(t *testing.T, server *testbed.RabbitMQ) *fixture {
	f := newFixture(t, v1alpha1.Redis{})
	f.rabbit = server
	f.spec.Queue.RabbitMQ = &v1alpha1.RabbitMQ{Address: server.Address, VHost: "/", SecretRef: *f.secret(server.User, server.Password)}
	return f
}

var journalKinds = []brokerbed.Kind{brokerbed.RocketMQ, brokerbed.Pulsar}

func onBroker(t *testing.T, server *brokerbed.Broker) *fixture {
	f := newFixture(t, v1alpha1.Redis{})
	f.broker, f.spec.Queue.RocketMQ, f.spec.Queue.Pulsar = server, server.Queue().RocketMQ, server.Queue().Pulsar
	return f
}

func (f *fixture) openTopic(settings broker.Settings) (broker.Writable, error) {
	if spec := f.spec.Queue.RocketMQ; spec != nil {
		return rocketmq.Open(*spec, settings)
	}
	return pulsar.Open(*f.spec.Queue.Pulsar, settings), nil
}

func (f *fixture) secret(username, password string) *v1alpha1.SecretRef {
	f.around.Secrets["queue"] = map[string][]byte{"username": []byte(username), "password": []byte(password)}
	return &v1alpha1.SecretRef{Name: "queue"}
}

// behindProxy makes the queues that are opened from now on go through a proxy.
func (f *fixture) behindProxy() *testbed.Proxy {
	var address *string
	switch queue := &f.spec.Queue; {
	case queue.RabbitMQ != nil:
		address = &queue.RabbitMQ.Address
	case queue.RocketMQ != nil:
		address = &queue.RocketMQ.NameServers[0]
	case queue.Pulsar != nil:
		address = &queue.Pulsar.Address
	default:
		address = &f.policy.Spec.Target.Redis.Addresses[0]
	}
	proxy := testbed.StartProxy(f, *address)
	*address = proxy.Address
	return proxy
}

func (f *fixture) open() retry.Queue {
	open := func() (retry.Queue, error) {
		return redisqueue.Open(f.policy, f.connect(cmp.Or(f.spec.Queue.Redis, &f.policy.Spec.Target.Redis.Redis)))
	}
	if f.rabbit != nil {
		open = func() (retry.Queue, error) { return rabbitqueue.Open(f.policy, *f.spec.Queue.RabbitMQ) }
	}
	if f.broker != nil {
		open = func() (retry.Queue, error) { return journalqueue.Open(f.policy, string(f.broker.Kind), f.openTopic) }
	}
	q, err := open()
	require.NoError(f, err)
	f.Cleanup(func() { q.Close() })
	return q
}

// key names one of the keys of a queue in Redis.
func (f *fixture) key(name string) string { return keyspace.State(f.policy.StateID(), name) }

func (f *fixture) connect(spec *v1alpha1.Redis) *redisclient.Connector {
	connector, err := redisclient.NewConnector(*spec, f.around)
	require.NoError(f, err)
	return connector
}

// start opens the queue as a syncer does, and returns its first mark.
func (f *fixture) start() (retry.Queue, string) {
	q := f.open()
	return q, f.requireIntact(q, "", true)
}

func (f *fixture) requireIntact(q retry.Queue, mark string, want bool) string {
	f.Helper()
	var next string
	var intact bool
	testbed.Eventually(f, "the queue answers", func() bool {
		var err error
		next, intact, err = q.Intact(f.Context(), mark)
		return err == nil
	})
	require.Equal(f, want, intact)
	return next
}

func (f *fixture) newWorker() *consumer {
	set, err := rules.Compile(&f.policy.Spec, true)
	require.NoError(f, err)
	log := slog.New(slog.NewTextHandler(&f.logs, nil))
	return &consumer{policy: f.policy, rules: set, queue: f.open(), log: log, registry: prometheus.NewRegistry(), apply: f.cache.apply, admit: f.cache.admit}
}

func (f *fixture) run(w *consumer) (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	ended := make(chan error, 1)
	go func() { ended <- w.run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(f, <-ended)
	})
	f.Cleanup(stop)
	return stop
}

func (f *fixture) startWorker() *consumer {
	w := f.newWorker()
	f.run(w)
	return w
}

func entriesFor(keys ...string) (entries []retry.Entry) {
	for _, key := range keys {
		entries = append(entries, retry.EntryFor("user", effect.Refusal{Effect: effect.Effect{Key: key}, Err: errors.New("NOPERM at first")}))
	}
	return entries
}

func (f *fixture) push(q retry.Queue, keys ...string) {
	f.Helper()
	require.NoError(f, q.Push(f.Context(), entriesFor(keys...)))
}

// publish does what docs/reference/retry.md tells an application to do. An empty version is left out.
func (f *fixture) publish(version, key string) {
	if f.redis != nil {
		command := []any{"XADD", "unstale:{" + f.policy.StateID() + "}:failed-deletes", "*", "key", key}
		if version != "" {
			command = append(command, "v", version)
		}
		f.redis.Do(f, command...)
		return
	}
	if f.broker != nil {
		properties := map[string]string{}
		if version != "" {
			properties["v"] = version
		}
		f.broker.PublishWith(f, "unstale_"+f.policy.StateID()+"_failed-deletes", []byte(key), properties)
		return
	}
	message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(key)}
	if version != "" {
		message.Headers = amqp.Table{faileddelete.FieldVersion: version}
	}
	require.NoError(f, f.channel().Publish("", "unstale."+f.policy.StateID()+".failed-deletes", true, false, message))
}

func (f *fixture) channel() *amqp.Channel {
	connection, err := amqp.Dial(f.rabbit.URL())
	require.NoError(f, err)
	f.Cleanup(func() { connection.Close() })
	channel, err := connection.Channel()
	require.NoError(f, err)
	return channel
}

func (f *fixture) awaitStats(q retry.Queue, want retry.Stats) {
	f.Helper()
	var last retry.Stats
	testbed.Eventually(f, "the counts are as expected", func() bool {
		stats, err := q.Stats(f.Context())
		if !reflect.DeepEqual(stats.FailedDeletes(), last.FailedDeletes()) || err != nil {
			f.Logf("counted %+v (%v), awaiting %+v", stats, err, want)
		}
		last = stats
		return err == nil && reflect.DeepEqual(stats.FailedDeletes(), want.FailedDeletes())
	})
}

func (f *fixture) awaitDeleted(keys ...string) {
	f.Helper()
	for _, key := range keys {
		testbed.Eventually(f, key+" is deleted", func() bool { return f.cache.isDeleted(key) })
	}
}

func (f *fixture) awaitTries(key string, count int) {
	f.Helper()
	testbed.Eventually(f, key+" is tried often enough", func() bool { return len(f.cache.triesOf(key)) >= count })
}

func (f *fixture) awaitReady(w *consumer, want metav1.ConditionStatus, reason string) (message string) {
	f.Helper()
	testbed.Eventually(f, "the worker reports "+reason, func() bool {
		ready := w.status().Conditions[0]
		message = ready.Message
		return ready.Status == want && ready.Reason == reason
	})
	return message
}

func (f *fixture) deadLetters(q retry.Queue) (letters []retry.Entry) {
	_, err := retry.Decide(f.Context(), q, retry.Keep, func(e retry.Entry) bool {
		letters = append(letters, e)
		return true
	})
	require.NoError(f, err)
	return letters
}

func everyLetter(retry.Entry) bool { return true }

// fakeCache stands in for the target. It refuses keys that hold "locked" until it is mended, and its rule owns "user:*".
type fakeCache struct {
	mu                     sync.Mutex
	mended, away, noSchema bool
	tries                  map[string][]time.Time
	deleted                map[string]bool
	asked                  int
}

func (c *fakeCache) apply(_ context.Context, effects []effect.Effect) (refused []effect.Refusal, undelivered []effect.Effect) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range effects {
		c.tries[e.Key] = append(c.tries[e.Key], time.Now())
		switch {
		case c.away:
			undelivered = append(undelivered, e)
		case strings.Contains(e.Key, "locked") && !c.mended:
			refused = append(refused, effect.Refusal{Effect: e, Err: errors.New("NOPERM no access to the '" + e.Key + "' key")})
		default:
			c.deleted[e.Key] = true
		}
	}
	return refused, undelivered
}

func (c *fakeCache) admit(_ context.Context, key string) (uint16, bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked++
	if c.noSchema {
		return 0, false, errors.New("no catalog yet")
	}
	return 0, strings.HasPrefix(key, "user:"), nil
}

func (c *fakeCache) with(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *fakeCache) mend() { c.with(func() { c.mended = true }) }

func (c *fakeCache) isDeleted(key string) (deleted bool) {
	c.with(func() { deleted = c.deleted[key] })
	return deleted
}

func (c *fakeCache) triesOf(key string) (tries []time.Time) {
	c.with(func() { tries = c.tries[key] })
	return tries
}

func (c *fakeCache) timesAsked() (asked int) {
	c.with(func() { asked = c.asked })
	return asked
}

type surroundings struct {
	credentials.Memory

	mu     sync.Mutex
	replay string
}

func (s *surroundings) Requests() (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return map[string]string{v1alpha1.AnnotationReplayDeadLetters: s.replay}, nil
}

func (s *surroundings) requestReplay(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replay = value
}

func (*surroundings) Started() (bool, error) { return true, nil }
func (*surroundings) MarkStarted() error     { return nil }

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
