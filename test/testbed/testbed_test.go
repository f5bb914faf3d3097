package testbed_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTheAccountReadsButCannotWrite(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			server := testbed.SharedMySQL(t, flavor)
			database := server.Database(t)
			server.Exec(t, database, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (7)")
			replica := server.StartReplica(t)

			db, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s", testbed.User, testbed.Password, replica.Address, database))
			require.NoError(t, err)
			defer db.Close()
			var id int
			require.NoError(t, db.QueryRow("SELECT id FROM t").Scan(&id))
			require.Equal(t, 7, id)
			_, err = db.Exec("DELETE FROM t")
			require.ErrorContains(t, err, "denied")
		})
	}
}

func TestARestartedRedisReturnsToItsLastSave(t *testing.T) {
	server := testbed.StartRedis(t)
	server.Do(t, "SET", "key", "saved")
	server.Do(t, "SAVE")
	server.Do(t, "SET", "key", "lost")
	server.Kill(t)
	server.Start(t)
	require.Equal(t, "saved", server.Do(t, "GET", "key"))
}

func TestFreezeReturnsOnlyOnceTheProcessHasHalted(t *testing.T) {
	server := testbed.StartRedis(t)
	process, err := procfs.NewProc(server.PID())
	require.NoError(t, err)
	for range 50 {
		server.Freeze(t)
		stat, err := process.Stat()
		require.NoError(t, err)
		require.Equal(t, "T", stat.State)
		server.Thaw(t)
		server.Do(t, "PING")
	}
}
