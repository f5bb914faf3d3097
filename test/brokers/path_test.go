//go:build brokers

package brokers

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// publish starts a publisher of the shop's database.
func (s *shop) publish(format v1alpha1.StreamFormat, partitions int, settings map[string]string) *testbed.Process {
	s.spec.Source.Stream.Format = format
	return brokerbed.StartPublisher(s, format, brokerbed.Publication{
		MySQL: s.mysql, Databases: s.database, Broker: s.broker, Topic: s.topic, Partitions: partitions, Settings: settings,
	})
}

func TestFromMySQLThroughEachBrokerToRedis(t *testing.T) {
	onEachBroker(t, brokerbed.Kinds, func(t *testing.T, kind brokerbed.Kind) {
		for _, p := range []struct {
			name       string
			format     v1alpha1.StreamFormat
			partitions int
			settings   map[string]string
		}{
			{"canal-flat", v1alpha1.StreamCanal, 3, nil},
			{"canal-protobuf", v1alpha1.StreamCanal, 1, map[string]string{"canal.mq.flatMessage": "false"}},
			{"debezium", v1alpha1.StreamDebezium, 2, nil},
		} {
			t.Run(p.name, func(t *testing.T) {
				s := newShop(t, brokerbed.Shared(t, kind), p.partitions).withDatabase(sharedMySQL(t))
				s.spec.Rules[0].Keys = append(s.spec.Rules[0].Keys, "state:#{state}")
				s.publish(p.format, p.partitions, p.settings)
				s.run()
				s.settle()

				s.fill("item:1", "item:2", "sku:a", "sku:b", "sku:z", "state:live", "state:draft", "offer:10")
				s.sql("UPDATE item SET sku = 'z' WHERE id = 1")
				s.awaitGone("item:1", "sku:a", "sku:z", "state:live")

				// A message of over 4 KiB is compressed on its way to RocketMQ.
				s.unstale.Stop(t)
				s.fill("item:100", "item:599")
				s.sql(`INSERT INTO item(id) WITH RECURSIVE ids(id) AS (SELECT 100 UNION ALL SELECT id + 1 FROM ids WHERE id < 599) SELECT id FROM ids`)
				s.unstale.Start(t)
				s.awaitGone("item:100", "item:599")
				sweeps := s.settle().Sweeps
				require.Empty(t, sweeps)
				s.requireKept("item:2", "sku:b", "state:draft", "offer:10")

				s.sql("TRUNCATE offer")
				s.awaitSwept("offer", "TRUNCATE")
				s.awaitGone("offer:10")
				s.requireKept("item:2")
			})
		}
	})
}

func TestADeadPublisherDoesNotReadAsFresh(t *testing.T) {
	t.Parallel()
	for format, settings := range map[v1alpha1.StreamFormat]map[string]string{
		v1alpha1.StreamCanal:    {"detectingSQL": "UPDATE $DB.item SET stock = stock + 1 WHERE id = 4"},
		v1alpha1.StreamDebezium: {"heartbeat.interval.ms": "1000", "connect.keep.alive.interval.ms": "1000"},
	} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			// On a server of its own, nothing but the heartbeat moves the binlog.
			s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 1).withDatabase(testbed.StartMySQL(t, testbed.MySQL80))
			s.spec.Source.Stream.Format, s.spec.MaxStaleness = format, &metav1.Duration{Duration: 4 * time.Second}
			fresh := s.run().AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonNoHeartbeat)
			require.Contains(t, fresh.Message, "once a second")

			for name, value := range settings {
				settings[name] = strings.ReplaceAll(value, "$DB", s.database)
			}
			publisher := s.publish(format, 1, settings)
			s.unstale.Await(t, "the policy is fresh, and has a lag", func(status v1alpha1.PolicyStatus) bool {
				return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFresh) && status.Lag != nil
			})

			publisher.Freeze(t)
			s.fill("item:1")
			s.sql("UPDATE item SET sku = 'z' WHERE id = 1")
			s.unstale.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonNoHeartbeat)
			status := s.unstale.Status(t)
			require.Nil(t, status.Staleness)
			require.Nil(t, status.Lag)
			s.requireKept("item:1")

			publisher.Thaw(t)
			s.unstale.AwaitCondition(t, v1alpha1.ConditionFresh, v1alpha1.ReasonAsExpected)
			s.awaitGone("item:1")
		})
	}
}

func TestWhatThePublisherCannotShowIsSwept(t *testing.T) {
	t.Parallel()
	for _, format := range []v1alpha1.StreamFormat{v1alpha1.StreamCanal, v1alpha1.StreamDebezium} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			s := newShop(t, brokerbed.Shared(t, brokerbed.RocketMQ), 1).withDatabase(sharedMySQL(t))
			s.publish(format, 1, nil)
			require.Regexp(t, `UnloggedCascade.*rule "offer"`, s.output(0, "check"))
			s.run()
			s.settle()

			s.fill("offer:10", "offer:20", "item:2")
			s.sql("UPDATE item SET stock = 5 WHERE id = 1; ALTER TABLE offer ADD INDEX (item, id), ADD note INT")
			sweeps := s.settle().Sweeps
			require.Empty(t, sweeps, "neither sets off a cascade, or changes a value")

			s.sql("DELETE FROM item WHERE id = 1")
			require.EqualValues(t, 1, s.awaitSwept("offer", "foreign key").Cascades.Swept)
			s.awaitGone("offer:10")
			s.requireKept("item:2")
			if format == v1alpha1.StreamCanal { // Debezium sends a change of the primary key as a delete too
				s.requireKept("offer:20")
			}
			s.fill("offer:20")

			s.sql("UPDATE item SET id = 9 WHERE id = 2")
			s.awaitGone("offer:20")

			s.fill("sku:c")
			s.sql("ALTER TABLE item MODIFY sku CHAR(1)")
			s.awaitSwept("item", "column sku")
			s.awaitGone("sku:c")

			s.sql("ALTER TABLE item DROP sku")
			s.unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonColumnMissing)
		})
	}
}

func TestABacklogOfDDLDoesNotCostAReadOfDefinitionsEach(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 1).withDatabase(testbed.StartMySQL(t, testbed.MySQL80))
	s.run()
	reads := func() (count int) {
		require.NoError(t, s.mysql.Root.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_show_create_table'").Scan(new(string), &count))
		return count
	}
	alter := func(how string) []byte {
		s.sql("ALTER TABLE item " + how)
		return fmt.Appendf(nil, `{"database":%q,"table":"item","type":"ALTER","isDdl":true,"sql":"ALTER TABLE item %s"}`, s.database, how)
	}
	before := reads()
	s.broker.Publish(t, s.topic, 0, slices.Repeat([][]byte{alter("COMMENT 'x'")}, 200)...)
	s.pass(1)
	require.Less(t, reads()-before, 200)

	// Later DDL is still followed by a read of its own.
	before = reads()
	s.broker.Publish(t, s.topic, 0, alter("ADD note INT"))
	s.pass(2)
	require.Greater(t, reads(), before)
}

func TestLookupsQueriesAndRefreshNeedOnlySelect(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 2).withDatabase(sharedMySQL(t))
	s.spec.Strategy.Type = v1alpha1.StrategyRefresh
	s.spec.Rules = []v1alpha1.Rule{
		{Name: "page", Query: "SELECT i.sku FROM offer o JOIN item i ON i.id = o.item WHERE o.id = #{id}", Keys: []string{"page:#{id}"}},
		{Name: "sku", Table: "item", Values: []v1alpha1.Value{{Key: "sku-of:#{id}", Format: v1alpha1.FormatText, Columns: []string{"sku"}}}},
		brokerbed.MarkRule,
	}
	s.publish(v1alpha1.StreamCanal, 2, nil)
	s.run()
	s.fill("page:10", "page:20", "sku-of:1")
	s.sql("UPDATE item SET sku = 'z' WHERE id = 1")
	s.awaitGone("page:10")
	testbed.Eventually(t, "the value is refreshed", func() bool { return s.redis.Client.Get(ctx, "sku-of:1").Val() == "z" })
	s.requireKept("page:20")

	s.spec.Source.MySQL = v1alpha1.MySQL{}
	require.Contains(t, s.output(2, "check"), `rule "page" has query, for which the database must be read; add source.mysql`)
}

func TestNoKeyGoesBeforeItsChangeCanBeRead(t *testing.T) {
	t.Parallel()
	server := testbed.StartMySQL(t, testbed.MySQL80, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	s := newShop(t, brokerbed.Shared(t, brokerbed.Kafka), 1).withDatabase(server)
	s.run()
	s.pass(100)
	// The message names a transaction that the server has yet to commit.
	const early = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1"
	s.fill("item:7")
	s.broker.Publish(t, s.topic, 0, slices.Concat([]byte(`{"gtid":"`+early+`",`), s.inserted("item", 7)[1:]))
	testbed.Eventually(t, "the syncer waits for the commit", func() bool {
		return server.Value(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE user = ? AND info LIKE '%WAIT_FOR_EXECUTED%'", s.database) == "1"
	})
	s.requireKept("item:7")
	s.sql("SET gtid_next = '" + early + "'; INSERT INTO item(id) VALUES (7)")
	s.awaitGone("item:7")
}

func TestExplainFollowsEachBroker(t *testing.T) {
	onEachBroker(t, brokerbed.Kinds, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		require.Contains(t, s.output(0, "check"), "without source.mysql")
		command := s.command("explain", "--follow")
		output, err := command.StdoutPipe()
		require.NoError(t, err)
		command.Stderr = command.Stdout
		require.NoError(t, command.Start())
		defer func() { _, _ = command.Process.Signal(syscall.SIGINT), command.Wait() }()
		lines := bufio.NewScanner(output)
		await := func(text string) {
			var seen []string
			for !strings.Contains(lines.Text(), text) {
				require.True(t, lines.Scan(), "%q is not in %q", text, seen)
				seen = append(seen, lines.Text())
			}
		}
		await("Following")
		s.broker.Publish(t, s.topic, 0, s.inserted("item", 42))
		await("item:42")
		await("sku:s42")
	})
}

func TestRefusedKeysGoThroughTheBrokersQueue(t *testing.T) {
	onEachBroker(t, []brokerbed.Kind{brokerbed.RocketMQ, brokerbed.Pulsar}, func(t *testing.T, kind brokerbed.Kind) {
		s := newShop(t, brokerbed.Shared(t, kind), 1)
		s.spec.Retry.Queue, s.spec.Retry.MaxAttempts, s.spec.Retry.DeadLetters.DisableRetry = s.broker.Queue(), 2, true
		s.redis.Do(t, "ACL", "SETUSER", testbed.User, "on", ">"+testbed.Password, "+@all", "~unstale:*", "~sku:*", "~offer:*", "~item:?")
		s.spec.Target.Redis.SecretRef = &v1alpha1.SecretRef{Name: "mysql"}
		s.run()
		s.pass(1)
		s.fill("item:42", "item:7")
		s.broker.Publish(t, s.topic, 0, s.inserted("item", 42))
		s.unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonDeadLetters)
		require.Contains(t, s.output(0, "dead-letters", "list"), "item:42")

		s.broker.PublishWith(t, fmt.Sprintf("unstale_%s_failed-deletes", strings.ReplaceAll(s.topic, "_", "_-u")), []byte("item:7"), map[string]string{"v": "1"})
		s.awaitGone("item:7")

		s.redis.Do(t, "ACL", "SETUSER", testbed.User, "~item:*")
		s.output(0, "dead-letters", "replay")
		s.awaitGone("item:42")
		s.unstale.Await(t, "the queue is empty", func(status v1alpha1.PolicyStatus) bool {
			return status.FailedDeletes != nil && *status.FailedDeletes == v1alpha1.FailedDeletes{}
		})
	})
}
