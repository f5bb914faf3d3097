package brokerbed

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/test/testbed"
)

// CanalZone is that of Canal's JVM. It has an offset, and no summer time.
const CanalZone = "Asia/Shanghai"

// Publication says what is published where.
type Publication struct {
	MySQL *testbed.MySQL
	// Databases is a regular expression.
	Databases  string
	Broker     *Broker
	Topic      string
	Partitions int
	// Settings are added to those of Canal or Debezium.
	Settings map[string]string
}

// publisherAccount has a password that Canal 1.1.7 can log in with. Canal does not work with MySQL 8.4.
func publisherAccount(t testbed.T, server *testbed.MySQL) properties {
	t.Helper()
	plugin := ""
	if server.Flavor == testbed.MySQL80 {
		plugin = "WITH mysql_native_password"
	}
	server.Database(t) // neither publisher can begin at an empty set of GTIDs
	server.Exec(t, "", "SET sql_log_bin = 0; CREATE USER IF NOT EXISTS publisher IDENTIFIED "+plugin+" BY '"+testbed.Password+"';"+
		"GRANT SELECT, UPDATE, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO publisher")
	return properties{"port": testbed.Port(server.Address), "user": "publisher", "password": testbed.Password, "serverId": testbed.Port(testbed.FreeAddress(t))}
}

// newCanal reads from the present end of the binlog.
func newCanal(t testbed.T, server *testbed.MySQL, databases, main string, jvm []string, settings properties) *testbed.Process {
	t.Helper()
	all := publisherAccount(t, server)
	var file, gtids, filters string
	var offset int64
	require.NoError(t, server.Root.QueryRow("SHOW MASTER STATUS").Scan(&file, &offset, &filters, &filters, &gtids))
	position, _ := json.Marshal(map[string]any{"journalName": file, "position": offset, "gtid": gtids})
	all.with(properties{"position": string(position), "gtids": strconv.FormatBool(gtids != ""), "filter": databases + `\..*`}).with(settings)
	p := newJVM(t, "canal", "started\n", jvm...)
	logging := `<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d %level %msg%n</pattern></encoder>` +
		`</appender><root level="WARN"><appender-ref ref="out"/></root></configuration>`
	p.Args = append(p.Args, "-Duser.timezone="+CanalZone, "-Dlogback.configurationFile="+p.Write(t, "logback.xml", logging),
		main, p.Write(t, "canal.properties", all.String()))
	p.Start(t)
	return p
}

// StartPublisher starts Canal or Debezium.
func StartPublisher(t testbed.T, format v1alpha1.StreamFormat, p Publication) *testbed.Process {
	t.Helper()
	if format == v1alpha1.StreamCanal {
		return startCanal(t, p)
	}
	return startDebezium(t, p)
}

// startCanal publishes with Canal's own producer, by default in flat JSON. A restart begins again where the first start did.
func startCanal(t testbed.T, p Publication) *testbed.Process {
	t.Helper()
	settings := p.Broker.driver.canalSettings(p.Topic).with(properties{
		"canal.mq.topic": p.Topic, "canal.mq.flatMessage": "true", "canal.mq.canalBatchSize": "50", "canal.mq.canalGetTimeout": "20",
	})
	if p.Partitions > 1 {
		settings.with(properties{"canal.mq.partitionsNum": fmt.Sprint(p.Partitions), "canal.mq.partitionHash": `.*\..*:$pk$`})
	}
	return newCanal(t, p.MySQL, p.Databases, "CanalPublisher", frugal, settings.with(p.Settings))
}

func newDebezium(t testbed.T, server *testbed.MySQL, databases, main string, jvm []string, settings properties) *testbed.Process {
	t.Helper()
	account := publisherAccount(t, server)
	p := newJVM(t, "debezium", "Connected to binlog", jvm...)
	all := properties{
		"name": "test", "connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "test",
		"database.hostname": "127.0.0.1", "database.port": account["port"], "database.user": account["user"], "database.password": account["password"],
		"database.server.id": account["serverId"], "database.include.list": databases, "database.connectionTimeZone": "UTC",
		"offset.storage": "org.apache.kafka.connect.storage.FileOffsetBackingStore", "offset.storage.file.filename": filepath.Join(p.Dir, "offsets"),
		"schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory", "schema.history.internal.file.filename": filepath.Join(p.Dir, "history"),
		"schema.history.internal.store.only.captured.databases.ddl": "true",
		"snapshot.mode": "no_data", "snapshot.locking.mode": "none", "skipped.operations": "none", "poll.interval.ms": "10",
	}
	p.Args = append(p.Args, main, p.Write(t, "debezium.properties", all.with(settings).String()))
	p.Start(t)
	return p
}

// startDebezium runs the engine, and sends all that it gives to the one topic, a table's changes to one partition. By default the
// messages have schemas.
func startDebezium(t testbed.T, p Publication) *testbed.Process {
	t.Helper()
	address := testbed.FreeAddress(t)
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var sink sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		listener.Close()
		sink.Wait()
	})
	sink.Go(func() {
		for engine, err := listener.Accept(); err == nil; engine, err = listener.Accept() {
			p.forward(ctx, bufio.NewReaderSize(engine, 1<<20))
			engine.Close()
		}
	})
	return newDebezium(t, p.MySQL, p.Databases, "DebeziumPublisher", frugal, properties{"sinkPort": testbed.Port(address)}.with(p.Settings))
}

// forward keeps trying while the broker is away, as a sink of Debezium's does.
func (p Publication) forward(ctx context.Context, events *bufio.Reader) {
	for ctx.Err() == nil {
		byPartition := make([][][]byte, max(p.Partitions, 1))
		for first := true; first || events.Buffered() > 0; first = false {
			line, err := events.ReadBytes('\n')
			if err != nil {
				return
			}
			topic, value, _ := bytes.Cut(line[:len(line)-1], []byte("\t"))
			if len(value) == 0 && p.Broker.Kind == RocketMQ {
				continue // it takes no tombstone
			}
			sum := fnv.New32()
			sum.Write(topic)
			partition := int(sum.Sum32()) % len(byPartition)
			byPartition[partition] = append(byPartition[partition], value)
		}
		for partition, bodies := range byPartition {
			for len(bodies) > 0 && p.Broker.driver.publish(ctx, p.Topic, partition, bodies, nil) != nil && wait.Sleep(ctx, 200*time.Millisecond) {
				continue
			}
		}
	}
}

// Peer is Canal or Debezium, embedded in a consumer that deletes the key of each changed row's first column, id.
type Peer struct {
	// Name is the toolset: canal or debezium.
	Name      string
	MySQL     *testbed.MySQL
	Database  string
	Redis     string
	KeyPrefix string
	// JVM and Settings tune it.
	JVM      []string
	Settings map[string]string
}

// Start returns once the peer follows the binlog.
func (p Peer) Start(t testbed.T) *testbed.Process {
	t.Helper()
	settings := properties{"redisPort": testbed.Port(p.Redis), "keyPrefix": p.KeyPrefix}.with(p.Settings)
	if p.Name == "canal" {
		return newCanal(t, p.MySQL, p.Database, "CanalPeer", slices.Clone(p.JVM), settings)
	}
	return newDebezium(t, p.MySQL, p.Database, "DebeziumPeer", slices.Clone(p.JVM), settings)
}
