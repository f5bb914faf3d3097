// Package faults runs writers and readers against real servers while a seeded schedule breaks things, and checks after
// every round that the cache is true to the rows. docs/internals/faults.md describes the method.
package faults

import (
	"cmp"
	"context"
	"database/sql"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var ctx = context.Background()

const (
	secondDeleteDelay = 700 * time.Millisecond
	// sweepPace is slow enough for a fault to meet a sweep under way.
	sweepPace = 1500
)

// config is one way to deploy unstale.
type config struct {
	redis  v1alpha1.RedisMode
	rabbit bool
	// journal is the broker that holds the queue, if that is RocketMQ or Pulsar.
	journal brokerbed.Kind
	// publisher, if any, brings the changes through the broker via.
	publisher v1alpha1.StreamFormat
	via       brokerbed.Kind
	mysql     testbed.Flavor
	// failover is how the source may fail over, if at all.
	failover failover
	// viaReplica makes unstale read a replica's binlog, while the application uses the primary.
	viaReplica bool
	// viaRelay makes the policy a member of a SharedSource, whose relay has a standby.
	viaRelay bool
	workload workload
	// busy adds writers that commit over 500 times a second.
	busy bool
	// binary is the program under test, if not the usual one.
	binary string
}

type failover int

const (
	lossless failover = iota + 1
	lossy
)

func (c config) String() string {
	queue := "Streams"
	if c.rabbit {
		queue = "RabbitMQ"
	}
	name := string(c.redis) + "-" + cmp.Or(string(c.journal), queue) + "-" + string(c.workload)
	if c.publisher != "" {
		name += "-" + string(c.publisher) + "-" + string(c.via)
	}
	if c.viaReplica {
		name += "-replica"
	}
	if c.viaRelay {
		name += "-relay"
	}
	if c.busy {
		name += "-busy"
	}
	return name
}

// world is the servers of one config, with two processes of unstale.
type world struct {
	config
	t *testing.T
	// dice makes the choices within a fault, such as which shard it hits.
	dice *rand.Rand

	primary, replica *testbed.MySQL
	database         string
	// rows is the application's way to the primary. It is not proxied, so the application goes on while unstale is cut off.
	rows atomic.Pointer[sql.DB]
	// writing is shared by the writes, and held for a switchover.
	writing sync.RWMutex
	version atomic.Int64

	cache  *cache
	broker *testbed.RabbitMQ
	// logs is the broker of config.journal and config.via, and publishing is Canal or Debezium.
	logs       *brokerbed.Broker
	topic      string
	publishing *testbed.Process

	shared *testbed.SharedSource
	// leadingRelay is the one that led when the round began.
	leadingRelay *testbed.Relay

	mysqlLink, brokerLink *testbed.Proxy
	relayLinks            []*testbed.Proxy
	// redisLinks has one for each worker, so that a leader can be cut off alone. Only a standalone Redis has them.
	redisLinks [2]*testbed.Proxy
	workers    [2]*testbed.Unstale
	logsRead   [2]int
	// leader is the worker that led when the round began.
	leader int

	// leasing is the way to the cache for readers that take leases.
	leasing *cacheaside.Cache[string]

	// afterFaults are called once all faults of a round have ended, and afterRound once it has been checked.
	afterFaults, afterRound []func()

	checker  *checker
	writeLog writeLog
}

func newWorld(t *testing.T, c config) *world {
	t.Helper()
	w := &world{config: c, t: t}
	if w.binary == "" {
		w.binary = testbed.Binary(t)
	}
	w.startMySQL()
	w.startRelays()
	w.cache = startCache(t, c.redis)
	if c.rabbit {
		w.broker = testbed.StartRabbitMQ(t)
		w.brokerLink = testbed.StartProxy(t, w.broker.Address)
	}
	w.startLogs()
	w.checker = &checker{rows: w.rows.Load, cache: w.cache.client}
	w.plantBystanders()
	w.prepareWorkload()
	for i := range w.workers {
		if c.redis == v1alpha1.RedisStandalone {
			w.redisLinks[i] = testbed.StartProxy(t, w.cache.address.Address)
		}
		w.workers[i] = testbed.StartUnstaleBinary(t, w.binary, w.policy(i))
		w.checker.workers = append(w.checker.workers, w.workers[i].Address)
	}
	return w
}

func (w *world) startMySQL() {
	// A killed server loses nothing by these, since the machine stays up.
	flags := []string{"--performance-schema=OFF", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"}
	if w.failover == lossy {
		// A primary that comes back as a replica has rows that its successor never got.
		flags = append(flags, "--replica-exec-mode=IDEMPOTENT")
	}
	if w.publisher != "" {
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	}
	w.primary = testbed.StartMySQL(w.t, w.mysql, flags...)
	w.database = w.primary.Database(w.t)
	w.sql(`CREATE TABLE item(id INT PRIMARY KEY, shelf INT NOT NULL, version BIGINT NOT NULL);
		CREATE TABLE offer LIKE item; CREATE TABLE label LIKE item; CREATE TABLE place LIKE item; CREATE TABLE ticker LIKE item;
		CREATE TABLE extra LIKE item; CREATE TABLE unwatched LIKE item;
		CREATE TABLE shelf LIKE item; ALTER TABLE offer ADD FOREIGN KEY (shelf) REFERENCES shelf(id) ON DELETE CASCADE ON UPDATE CASCADE`)
	w.stock(shelfRows, places)
	w.stock(cachedTables...)
	if w.failover != 0 || w.viaReplica {
		w.replica = w.primary.StartReplica(w.t)
	}
	w.mysqlLink = testbed.StartProxy(w.t, w.primary.Address)
	w.usePrimary()
}

func (w *world) usePrimary() {
	db := w.primary.Open(w.t, w.database)
	db.SetMaxOpenConns(12)
	db.SetMaxIdleConns(12)
	w.rows.Store(db)
	w.mysqlLink.PointAt(w.t, w.source().Address)
}

func (w *world) sql(statements string) {
	w.t.Helper()
	w.primary.Exec(w.t, w.database, statements)
}

func (w *world) policy(worker int) string {
	secrets := testbed.Secrets()
	account := func(name, user, password string) v1alpha1.SecretRef {
		secrets.Secrets[name] = map[string][]byte{"username": []byte(user), "password": []byte(password)}
		return v1alpha1.SecretRef{Name: name}
	}
	source, target := w.primary.Spec(w.database), w.cache.spec
	source.Address, source.LosslessFailover = w.mysqlLink.Address, w.failover == lossless
	target.SecretRef = new(account("redis", testbed.User, testbed.Password))
	if link := w.redisLinks[worker]; link != nil {
		target.Addresses = []string{link.Address}
	}

	spec := testbed.PolicySpec(source, target, w.workload.rules()...)
	spec.Target.Redis.Protect = []string{protectedKeys}
	spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: secondDeleteDelay}
	if w.workload == refreshed {
		spec.Strategy.Type = v1alpha1.StrategyRefresh
	}
	spec.MaxStaleness, spec.Sweep.KeysPerSecond = &metav1.Duration{Duration: maxStaleness}, sweepPace
	// Few enough attempts for a long refusal to make dead letters.
	spec.Retry.MaxAttempts, spec.Retry.MaxBackoff = 6, &metav1.Duration{Duration: time.Second}
	spec.Retry.DeadLetters.RetryInterval = &metav1.Duration{Duration: time.Second}
	if w.rabbit {
		spec.Retry.Queue.RabbitMQ = &v1alpha1.RabbitMQ{Address: w.brokerLink.Address, SecretRef: account("rabbit", w.broker.User, w.broker.Password)}
	}
	if w.journal != "" {
		spec.Retry.Queue = w.logs.Queue()
	}
	if w.publisher != "" {
		spec.Source.Stream = w.logs.Stream(w.publisher, w.database, w.topic)
	}
	if w.viaRelay {
		spec.Source.MySQL.SecretRef, spec.Source.MySQL.LosslessFailover = account(member, member, testbed.Password), false
		w.shared.Join(member, &spec, secrets)
		for i, link := range w.relayLinks {
			spec.Source.Shared.Addresses[i] = link.Address
		}
	}
	return testbed.PolicyYAML(w.t, spec, secrets)
}
