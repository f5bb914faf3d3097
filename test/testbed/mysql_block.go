package testbed

import (
	"context"
	"sync"

	"github.com/stretchr/testify/require"
)

// Block is a way in which a table comes to be locked even against SHOW CREATE TABLE.
type Block string

// The ways.
const (
	// FlushBehindSelect is a FLUSH TABLES that waits for a long SELECT, as at the start of a backup. Only MySQL has it.
	FlushBehindSelect Block = "flush"
	// RenameBehindTransaction is a RENAME that has locked the table, and waits for an open transaction on another.
	RenameBehindTransaction Block = "rename"
)

// Block locks a table until release is called, and leaves the table as it was.
func (m *MySQL) Block(t T, how Block, database, table string) (release func()) {
	t.Helper()
	ctx := context.Background()
	pool := m.Open(t, database)
	var running sync.WaitGroup
	var sessions []string
	// begin runs a statement that is meant not to end, and returns once its session is in the state.
	begin := func(statement, state string) {
		session, err := pool.Conn(ctx)
		require.NoError(t, err)
		var id string
		require.NoError(t, session.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id))
		sessions = append([]string{id}, sessions...)
		running.Go(func() {
			_, _ = session.ExecContext(ctx, statement) // It is killed.
			_ = session.Close()
		})
		Eventually(t, statement+" waits", func() bool {
			return m.Value(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE id = "+id+" AND state = '"+state+"'") == "1"
		})
	}
	if how == FlushBehindSelect {
		begin("SELECT SLEEP(3600) FROM (SELECT 1) one LEFT JOIN "+table+" ON TRUE", "User sleep")
		begin("FLUSH LOCAL TABLES "+table, "Waiting for table flush")
	} else {
		// The server takes its locks in the order of the names.
		m.Exec(t, database, "CREATE TABLE IF NOT EXISTS zz_in_use(id INT)")
		begin("BEGIN; SELECT * FROM zz_in_use; DO SLEEP(3600)", "User sleep")
		begin("RENAME TABLE "+table+" TO "+table+"_old, zz_in_use TO "+table, "Waiting for table metadata lock")
	}
	release = sync.OnceFunc(func() {
		for _, id := range sessions {
			m.Exec(t, "", "KILL "+id)
			Eventually(t, "session "+id+" ends", func() bool {
				return m.Value(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE id = "+id) == "0"
			})
		}
		running.Wait()
	})
	t.Cleanup(release)
	return release
}
