package conn

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/test/testbed"
)

func awaitUpstream(t *testing.T, server *Server, what string, done func(source.Upstream) bool) {
	t.Helper()
	var last source.Upstream
	var err error
	defer func() { t.Logf("%s: %+v, %v", what, last, err) }()
	testbed.Eventually(t, what, func() bool {
		if last, err = server.Upstream(t.Context()); err == nil {
			_, err = server.Head(t.Context())
		}
		return err == nil && done(last)
	})
}

func noReplica(u source.Upstream) bool { return u == source.Upstream{} }

func current(u source.Upstream) bool { return !u.Unknown && u.Problem == nil && u.Delay < time.Second }

func unknown(reason, text string) func(source.Upstream) bool {
	return func(u source.Upstream) bool {
		return u.Unknown && u.Problem.Reason == reason && strings.Contains(u.Problem.Error(), text)
	}
}

// requireDelayedSince waits for a delay of 3 s, which must cover a change that was committed just before the given time.
func requireDelayedSince(t *testing.T, server *Server, committed time.Time) {
	t.Helper()
	awaitUpstream(t, server, "the delay grows", func(u source.Upstream) bool { return !u.Unknown && u.Delay > 3*time.Second })
	asked := time.Now()
	u, err := server.Upstream(t.Context())
	require.NoError(t, err)
	require.GreaterOrEqual(t, u.Delay, asked.Sub(committed)-time.Second, "less the time that the change took to arrive")
}

func TestTheDelayOfASourceThatIsAReplica(t *testing.T) {
	t.Parallel()
	eachFlavor(t, []testbed.Flavor{testbed.MySQL80, testbed.MySQL84, testbed.MariaDB}, func(t *testing.T, flavor testbed.Flavor) {
		const stopped = v1alpha1.ReasonReplicationStopped
		primary := testbed.StartMySQL(t, flavor)
		database := primary.Database(t)
		primary.Exec(t, database, "CREATE TABLE t(id INT PRIMARY KEY)")
		replica := primary.StartReplica(t)
		change := func(settings string) {
			statement := "CHANGE REPLICATION SOURCE TO " + settings
			if flavor == testbed.MariaDB {
				statement = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER").Replace(statement)
			}
			replica.Exec(t, "", "STOP REPLICA; "+statement+"; START REPLICA")
		}
		awaitUpstream(t, connect(t, primary.Spec(database), testbed.Secrets()), "the primary is no replica", noReplica)
		server := connect(t, replica.Spec(database), testbed.Secrets())
		if flavor == testbed.MariaDB {
			awaitUpstream(t, server, "the grant is named", unknown(v1alpha1.ReasonReplicationUnknown, "GRANT SLAVE MONITOR ON *.* TO `unstale`@`%`"))
			replica.Exec(t, "", "SET sql_log_bin = 0; GRANT SLAVE MONITOR ON *.* TO unstale")
		}
		awaitUpstream(t, server, "it is current", current)

		for _, thread := range []string{"IO_THREAD", "SQL_THREAD"} {
			replica.Exec(t, "", "STOP REPLICA "+thread)
			awaitUpstream(t, server, thread+" has stopped", unknown(stopped, "START REPLICA"))
			replica.Exec(t, "", "START REPLICA")
			awaitUpstream(t, server, "it is current", current)
		}

		t.Log("a blocked applier")
		blocker, err := replica.Open(t, database).Begin()
		require.NoError(t, err)
		_, err = blocker.Exec("INSERT INTO t VALUES (1)")
		require.NoError(t, err)
		primary.Exec(t, database, "INSERT INTO t VALUES (1)")
		requireDelayedSince(t, server, time.Now())
		require.NoError(t, blocker.Rollback())
		awaitUpstream(t, server, "it is current", current)

		t.Log("a delay on purpose")
		replica.Delay(t, 3600)
		primary.Exec(t, database, "INSERT INTO t VALUES (2)")
		requireDelayedSince(t, server, time.Now())

		t.Log("a dead link")
		change("SOURCE_DELAY = 0, SOURCE_HEARTBEAT_PERIOD = 0.2")
		replica.AwaitCaughtUp(t, primary)
		awaitUpstream(t, server, "it is current", current)
		primary.Freeze(t)
		requireDelayedSince(t, server, time.Now())
		primary.Thaw(t)
		awaitUpstream(t, server, "it is current", current)

		t.Log("a second channel, whose primary is away")
		second := fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %s, SOURCE_USER = 'root' FOR CHANNEL 'b';"+
			"START REPLICA FOR CHANNEL 'b'", testbed.Port(testbed.FreeAddress(t)))
		forget := "STOP REPLICA FOR CHANNEL 'b'; RESET REPLICA ALL FOR CHANNEL 'b'"
		if flavor == testbed.MariaDB {
			second = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER").Replace(second)
			forget = "STOP REPLICA 'b'; RESET REPLICA 'b' ALL"
		}
		replica.Exec(t, "", second)
		awaitUpstream(t, server, "the channel is named", unknown(stopped, `channel "b" is still connecting`))

		replica.Exec(t, "", forget)
		replica.Promote(t)
		awaitUpstream(t, server, "it is no replica", noReplica)
	})
}

func TestAReplicaIsRecognisedByAnAccountThatMayNotAsk(t *testing.T) {
	t.Parallel()
	const stopped = v1alpha1.ReasonReplicationStopped
	primary := testbed.StartMySQL(t, testbed.MariaDB)
	database := primary.Database(t)
	replica := primary.StartReplica(t)
	server := connect(t, replica.Spec(database), testbed.Secrets())
	replica.Exec(t, "", "CREATE DATABASE written_while_a_replica")
	awaitUpstream(t, server, "the grant is named", unknown(v1alpha1.ReasonReplicationUnknown, "SLAVE MONITOR"))
	replica.Exec(t, "", "STOP REPLICA IO_THREAD")
	awaitUpstream(t, server, "the receiver has stopped", unknown(stopped, "or is still connecting"))
	replica.Exec(t, "", "STOP REPLICA")
	awaitUpstream(t, server, "it has stopped", unknown(stopped, "START REPLICA"))

	replica.Promote(t)
	replica.Exec(t, database, "CREATE TABLE t(id INT)")
	awaitUpstream(t, server, "it is no replica", noReplica)
	awaitUpstream(t, connect(t, replica.Spec(database), testbed.Secrets()), "nor to a new syncer", noReplica)
}

func TestAMemberThatHasLeftItsReplicationGroup(t *testing.T) {
	t.Parallel()
	member := testbed.StartMySQL(t, testbed.MySQL84, "--plugin-load-add=group_replication.so", "--report-host=127.0.0.1",
		"--group-replication-group-name=aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", "--group-replication-start-on-boot=OFF",
		"--group-replication-communication-stack=MYSQL", "--group-replication-bootstrap-group=ON")
	database := member.Database(t)
	member.Exec(t, "", "CREATE USER narrow IDENTIFIED BY 'p'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow;"+
		"GRANT SELECT ON "+database+".* TO narrow")
	server := connect(t, member.Spec(database), testbed.Secrets())
	awaitUpstream(t, server, "it stands alone", noReplica)
	member.Exec(t, "", "SET GLOBAL group_replication_local_address = '"+member.Address+"'; START GROUP_REPLICATION USER = 'root'")
	awaitUpstream(t, server, "it is a member", func(u source.Upstream) bool { return current(u) && !noReplica(u) })
	awaitUpstream(t, connect(t, member.Spec(database), account("narrow", "p")), "the grant is named",
		unknown(v1alpha1.ReasonReplicationUnknown, "GRANT SELECT ON performance_schema.*"))
	member.Exec(t, "", "STOP GROUP_REPLICATION")
	awaitUpstream(t, server, "it has left", unknown(v1alpha1.ReasonReplicationStopped, "START GROUP_REPLICATION"))
}

func TestGaleraNodes(t *testing.T) {
	t.Parallel()
	first, second := testbed.StartGalera(t)
	database := first.Database(t)
	first.Exec(t, database, "CREATE TABLE t(id INT PRIMARY KEY)")
	spec := first.Spec(database)
	spec.ReadReplicas = []v1alpha1.ReadReplica{{Address: second.Address}}
	server := connect(t, spec, testbed.Secrets())
	awaitReplicas := func(limit time.Duration) error {
		head, err := server.Head(t.Context())
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return server.AwaitReplicas(ctx, head)
	}
	require.NoError(t, awaitReplicas(testbed.Patience))
	onSecond := connect(t, second.Spec(database), testbed.Secrets())
	awaitUpstream(t, onSecond, "it is current", current)

	t.Log("a node that applies nothing")
	session, err := second.Root.Conn(t.Context())
	require.NoError(t, err)
	defer session.Close()
	_, err = session.ExecContext(t.Context(), "FLUSH TABLES WITH READ LOCK")
	require.NoError(t, err)
	first.Exec(t, database, "INSERT INTO t VALUES (1)")
	require.ErrorIs(t, awaitReplicas(time.Second), context.DeadlineExceeded)
	awaitUpstream(t, onSecond, "it is not synced", unknown(v1alpha1.ReasonReplicationStopped, "Desynced"))
	_, err = session.ExecContext(t.Context(), "UNLOCK TABLES")
	require.NoError(t, err)
	require.NoError(t, awaitReplicas(testbed.Patience))
	require.Equal(t, "1", second.Value(t, "SELECT COUNT(*) FROM "+database+".t"))

	second.Exec(t, "", "SET GLOBAL wsrep_provider_options = 'gmcast.isolate=1'")
	awaitUpstream(t, onSecond, "it is cut off", unknown(v1alpha1.ReasonReplicationStopped, "non-Primary"))
}
