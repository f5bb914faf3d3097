package conn

import (
	"testing"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestAStoppedReplicaWithAFilterIsNotTakenForPromoted(t *testing.T) {
	t.Parallel()
	primary := testbed.StartMySQL(t, testbed.MariaDB)
	database := primary.Database(t)
	replica := primary.StartReplica(t, "--replicate-wild-ignore-table=ignored.%")
	primary.Exec(t, "", "CREATE DATABASE ignored")
	testbed.Eventually(t, "it has replicated more than it has logged", func() bool {
		return replica.Value(t, "SELECT @@gtid_slave_pos <> @@gtid_binlog_pos") == "1"
	})
	replica.Exec(t, "", "STOP REPLICA")
	server := connect(t, replica.Spec(database), testbed.Secrets())
	awaitUpstream(t, server, "it has stopped", unknown(v1alpha1.ReasonReplicationStopped, "START REPLICA"))

	replica.Exec(t, database, "CREATE TABLE t(id INT)")
	awaitUpstream(t, server, "it is no replica", noReplica)
}
