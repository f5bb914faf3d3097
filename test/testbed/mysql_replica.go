package testbed

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
)

// StartReplica starts a server with the same flags and the given ones, which replicates this one from its first binlog.
// It returns once the replica has caught up.
func (m *MySQL) StartReplica(t T, flags ...string) *MySQL {
	t.Helper()
	replica := StartMySQL(t, m.Flavor, slices.Concat(m.flags, flags)...)
	replica.Follow(t, m)
	replica.AwaitCaughtUp(t, m)
	return replica
}

// Follow makes the server a replica of source: by GTID where the server has them, else from the first binlog.
func (m *MySQL) Follow(t T, source *MySQL) {
	t.Helper()
	change := `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'root',
		SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 86400`
	switch {
	case m.Flavor == MariaDB:
		change = `SET GLOBAL gtid_slave_pos = @@gtid_current_pos;
			CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'root', MASTER_CONNECT_RETRY = 1, MASTER_USE_GTID = slave_pos`
	case m.Value(t, "SELECT @@gtid_mode") == "ON":
		change += ", SOURCE_AUTO_POSITION = 1"
	}
	m.Exec(t, "", "STOP REPLICA; "+fmt.Sprintf(change, loopback, Port(source.Address))+"; START REPLICA")
}

// Delay makes a replica apply each transaction that many seconds late.
func (m *MySQL) Delay(t T, seconds int) {
	t.Helper()
	change := "CHANGE REPLICATION SOURCE TO SOURCE_DELAY"
	if m.Flavor == MariaDB {
		change = "CHANGE MASTER TO MASTER_DELAY"
	}
	m.Exec(t, "", fmt.Sprintf("STOP REPLICA; %s = %d; START REPLICA", change, seconds))
}

// Promote makes a replica forget its source, and whatever it has not applied yet.
func (m *MySQL) Promote(t T) {
	t.Helper()
	m.Exec(t, "", "STOP REPLICA; RESET REPLICA ALL")
}

// AwaitCaughtUp waits until a replica has applied all that source has committed so far.
func (m *MySQL) AwaitCaughtUp(t T, source *MySQL) {
	t.Helper()
	file, offset := source.Head(t)
	wait := "SOURCE_POS_WAIT"
	if m.Flavor == MariaDB {
		wait = "MASTER_POS_WAIT"
	}
	Eventually(t, "the replica catches up", func() bool {
		return m.Value(t, "SELECT COALESCE("+wait+"(?, ?, 1), -1) >= 0", file, offset) == "1"
	})
}

// Head returns the end of the binlog.
func (m *MySQL) Head(t T) (file string, offset uint64) {
	t.Helper()
	query := "SHOW BINARY LOG STATUS"
	if m.Flavor == MySQL80 || m.Flavor == MariaDB {
		query = "SHOW MASTER STATUS"
	}
	columns := []any{&file, &offset, new(any), new(any)}
	if m.Flavor != MariaDB {
		columns = append(columns, new(any))
	}
	require.NoError(t, m.Root.QueryRow(query).Scan(columns...))
	return file, offset
}

// Value returns the one value that a query gives root.
func (m *MySQL) Value(t T, query string, args ...any) string {
	t.Helper()
	var value string
	require.NoError(t, m.Root.QueryRow(query, args...).Scan(&value), query)
	return value
}
