package conn

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/test/testbed"
)

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

// running counts the account's statements that name the database.
func running(t *testing.T, mysql *testbed.MySQL, database string) string {
	return mysql.Value(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = ? AND INFO LIKE ?", testbed.User, "%"+database+".%")
}

func TestALockedTableHoldsUpOnlyItsOwnReads(t *testing.T) {
	t.Parallel()
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		mysql.Exec(t, database, "CREATE TABLE a(id INT); CREATE TABLE b(id INT); CREATE TABLE free(id INT); INSERT INTO free VALUES (1)")
		server := connect(t, mysql.Spec(database), testbed.Secrets())
		find := func(ctx context.Context, table string) error {
			_, err := server.Find(ctx, row.TableName{Database: database, Name: table}, "SELECT id FROM "+database+"."+table)
			return err
		}
		_, err := mysql.Open(t, database).Exec("LOCK TABLES a WRITE, b WRITE")
		require.NoError(t, err)

		t.Log("the server keeps to the deadline by itself")
		c, err := server.finds.borrow(t.Context())
		require.NoError(t, err)
		c.thread = "" // No KILL.
		server.finds.giveBack(c)
		began := time.Now()
		require.ErrorIs(t, find(within(t, 300*time.Millisecond), "a"), source.ErrBusy)
		testbed.Eventually(t, "the query ends", func() bool { return running(t, mysql, database) == "0" })
		require.Less(t, time.Since(began), longestLockWait/2)

		blocked, giveUp := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer giveUp()
		for range maxFinds {
			callers.Go(func() { assert.Error(t, find(blocked, "a")) })
			callers.Go(func() { assert.Error(t, find(blocked, "b")) })
			callers.Go(func() {
				_, err := server.Select(blocked, database, "SELECT id FROM "+database+".a")
				assert.Error(t, err)
			})
		}
		testbed.Eventually(t, "the reads wait", func() bool { return running(t, mysql, database) == fmt.Sprint(2*maxFindsPerTable+maxSelects) })
		soon := within(t, longestLockWait/2)
		require.NoError(t, find(soon, "free"))
		head, err := server.Head(soon)
		require.NoError(t, err)
		require.NoError(t, server.AwaitVisible(soon, head))
		_, err = server.Query(soon, "SHOW CREATE TABLE "+database+".free")
		require.NoError(t, err)
	})
}

func TestReadsThatAreTooLargeOrTooSlow(t *testing.T) {
	t.Parallel()
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		mysql.Exec(t, database, "CREATE TABLE t(id INT); INSERT INTO t VALUES (1), (2), (3)")
		server := connect(t, mysql.Spec(database), testbed.Secrets())
		table := row.TableName{Database: database, Name: "t"}
		_, err := server.Find(t.Context(), table, "SELECT REPEAT('x', 3 << 20) FROM "+database+".t")
		require.ErrorIs(t, err, source.ErrTooLarge)
		require.NotErrorIs(t, err, source.ErrBusy)
		_, err = server.Find(t.Context(), table, "SELECT absent FROM "+database+".t")
		require.Error(t, err)
		require.NotErrorIs(t, err, source.ErrBusy)

		session := func() row.Value {
			found, err := server.Select(t.Context(), database, "SELECT CONNECTION_ID()")
			require.NoError(t, err)
			return found.Rows[0][0]
		}
		before := session()
		unlimited := "SELECT /*+ MAX_EXECUTION_TIME(600000) */ SLEEP(600) FROM " + database + ".t"
		if flavor == testbed.MariaDB {
			unlimited = "SET STATEMENT max_statement_time = 0 FOR " + unlimited
		}
		_, err = server.Select(within(t, 300*time.Millisecond), database, unlimited)
		require.ErrorIs(t, err, source.ErrBusy)
		testbed.Eventually(t, "the query ends", func() bool { return running(t, mysql, database) == "0" && len(server.selects.idle) == 1 })
		require.Equal(t, before, session(), "the connection is kept")
	})
}
