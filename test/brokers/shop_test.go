//go:build brokers

// Package brokers runs the real program behind real brokers, and behind the real Canal and Debezium.
package brokers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var ctx = context.Background()

// shop is a topic, a cache and a policy that joins them. It has a database only if a test asks for one.
type shop struct {
	*testing.T
	broker   *brokerbed.Broker
	topic    string
	mysql    *testbed.MySQL
	database string
	redis    *testbed.Redis
	spec     v1alpha1.PolicySpec
	secrets  credentials.Memory
	unstale  *testbed.Unstale
}

func onEachBroker(t *testing.T, kinds []brokerbed.Kind, test func(t *testing.T, kind brokerbed.Kind)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// newShop is for messages that the test itself publishes, in Canal's flat JSON.
func newShop(t *testing.T, broker *brokerbed.Broker, partitions int) *shop {
	s := &shop{T: t, broker: broker, topic: broker.NewTopic(t, partitions), database: "shop", redis: testbed.StartRedis(t), secrets: testbed.Secrets()}
	s.spec = testbed.PolicySpec(v1alpha1.MySQL{}, s.redis.Spec(),
		v1alpha1.Rule{Name: "item", Table: "item", Keys: []string{"item:#{id}", "sku:#{sku}"}},
		v1alpha1.Rule{Name: "offer", Table: "offer", Keys: []string{"offer:#{id}"}})
	s.spec.StateID, s.spec.Source.Stream = s.topic, broker.Stream(v1alpha1.StreamCanal, s.database, s.topic)
	s.spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 50 * time.Millisecond}
	return s
}

// withDatabase gives the policy an account that has only SELECT, and only on its own database.
func (s *shop) withDatabase(server *testbed.MySQL) *shop {
	s.mysql, s.database = server, server.Database(s)
	s.sql(fmt.Sprintf(`CREATE TABLE item(id INT PRIMARY KEY, sku VARCHAR(20), state ENUM('draft', 'live'), stock INT DEFAULT 0);
		CREATE TABLE offer(id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES item(id) ON DELETE CASCADE ON UPDATE CASCADE);
		INSERT INTO item(id, sku, state) VALUES (1, 'a', 'live'), (2, 'b', 'live'), (3, 'c', 'draft'), (4, 'd', 'draft');
		INSERT INTO offer VALUES (10, 1), (20, 2), (30, 3); %s; SET sql_log_bin = 0;
		CREATE USER %s IDENTIFIED BY '%s'; GRANT SELECT ON %[2]s.* TO %[2]s`, brokerbed.MarkTable, s.database, testbed.Password))
	s.secrets.Secrets["reader"] = map[string][]byte{"username": []byte(s.database), "password": []byte(testbed.Password)}
	s.spec.Source.MySQL = v1alpha1.MySQL{Address: server.Address, SecretRef: v1alpha1.SecretRef{Name: "reader"}}
	s.spec.Source.Stream.Database, s.spec.Rules = s.database, append(s.spec.Rules, brokerbed.MarkRule)
	return s
}

// sharedMySQL is of the newest kind that Canal's server on Maven Central can read.
func sharedMySQL(t *testing.T) *testbed.MySQL {
	return testbed.Share(t, "mysql with GTIDs", func(t testbed.T) *testbed.MySQL {
		return testbed.StartMySQL(t, testbed.MySQL80, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	})
}

func (s *shop) sql(statements string) {
	s.Helper()
	s.mysql.Exec(s, s.database, statements)
}

func (s *shop) policy() string { return testbed.PolicyYAML(s, s.spec, s.secrets) }

func (s *shop) run() *testbed.Unstale {
	s.Helper()
	s.unstale = testbed.StartUnstale(s, s.policy())
	s.unstale.AwaitReady(s)
	return s.unstale
}

func (s *shop) command(args ...string) *exec.Cmd {
	file := filepath.Join(s.TempDir(), "policy.yaml")
	require.NoError(s, os.WriteFile(file, []byte(s.policy()), 0o600))
	return exec.CommandContext(s.Context(), testbed.Binary(s), append(args, "-f", file)...)
}

func (s *shop) output(code int, args ...string) string {
	s.Helper()
	command := s.command(args...)
	output, _ := command.CombinedOutput()
	require.Equal(s, code, command.ProcessState.ExitCode(), "%s", output)
	return strings.Join(strings.Fields(string(output)), " ")
}

func (s *shop) fill(keys ...string) {
	for _, key := range keys {
		s.redis.Do(s, "SET", key, "cached")
	}
}

func (s *shop) awaitGone(keys ...string) {
	s.Helper()
	s.unstale.Await(s, fmt.Sprint(keys, " are gone"), func(v1alpha1.PolicyStatus) bool { return s.redis.Client.Exists(ctx, keys...).Val() == 0 })
}

func (s *shop) requireKept(keys ...string) {
	s.Helper()
	require.EqualValues(s, len(keys), s.redis.Client.Exists(ctx, keys...).Val(), "of %s; sweeps: %+v", keys, s.unstale.Status(s).Sweeps)
}

func (s *shop) settle() v1alpha1.PolicyStatus {
	s.Helper()
	return brokerbed.AwaitSettled(s, s.unstale, s.mysql, s.database, s.redis)
}

// awaitSwept waits for the end of a rule's sweep with those words in its cause.
func (s *shop) awaitSwept(rule, cause string) v1alpha1.PolicyStatus {
	s.Helper()
	return s.unstale.Await(s, rule+" is swept for: "+cause, func(status v1alpha1.PolicyStatus) bool {
		return slices.ContainsFunc(status.Sweeps, func(sweep v1alpha1.SweepStatus) bool {
			return sweep.Rule == rule && sweep.State != v1alpha1.SweepRunning && strings.Contains(sweep.Cause, cause)
		})
	})
}

// inserted is Canal's message for a new row. It has the form of those that internal/source/stream/testdata keeps from real runs.
func (s *shop) inserted(table string, id int) []byte {
	now := time.Now().UnixMilli()
	message, err := json.Marshal(map[string]any{
		"database": s.database, "table": table, "type": "INSERT", "isDdl": false, "es": now, "ts": now, "sql": "", "pkNames": []string{"id"},
		"mysqlType": map[string]string{"id": "int", "sku": "varchar(20)"}, "data": []map[string]string{{"id": fmt.Sprint(id), "sku": fmt.Sprint("s", id)}},
	})
	require.NoError(s, err)
	return message
}

// pass publishes a change of each table, and returns once both have had their first effect. The program then knows their columns.
func (s *shop) pass(id int) {
	s.Helper()
	keys := []string{fmt.Sprint("item:", id), fmt.Sprint("offer:", id)}
	s.fill(keys...)
	s.broker.Publish(s, s.topic, 0, s.inserted("item", id), s.inserted("offer", id))
	s.awaitGone(keys...)
}
