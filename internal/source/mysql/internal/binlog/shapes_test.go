package binlog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	driver "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

var (
	mysqls  = []testbed.Flavor{testbed.MySQL80, testbed.MySQL84, testbed.MySQL96}
	tagged  = []testbed.Flavor{testbed.MySQL84, testbed.MySQL96}
	mariaDB = []testbed.Flavor{testbed.MariaDB}
)

const (
	compress = "SET binlog_transaction_compression = ON; "
	// noise is 1 MB that does not compress.
	noise = "SET group_concat_max_len = 2e6 DIV 1; SET @noise = (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)" +
		" SELECT GROUP_CONCAT(RANDOM_BYTES(1000)) FROM n); "
)

func prepare(xid, sql string) string {
	return fmt.Sprintf("XA START %[1]s; %s; XA END %[1]s; XA PREPARE %[1]s", xid, sql)
}

// Each case starts with an empty table item. Each step runs on a new connection.
var shapes = []struct {
	name  string
	on    []testbed.Flavor
	steps []string
	want  []string
}{
	{
		name:  "rows",
		steps: []string{"INSERT INTO item(id) VALUES (1), (2); BEGIN; UPDATE item SET id = 3 WHERE id = 1; DELETE FROM item WHERE id = 2; COMMIT"},
		want:  []string{"+1 +2", "1>3 -2"},
	},
	{
		name:  "unwanted tables",
		steps: []string{"CREATE TABLE other(id INT); BEGIN; INSERT INTO other VALUES (7); INSERT INTO item(id) VALUES (1); COMMIT; DELETE FROM other"},
		want:  []string{"CREATE", "+1"},
	},
	{
		name: "savepoints",
		steps: []string{`BEGIN; INSERT INTO item(id) VALUES (1); SAVEPOINT s; INSERT INTO item(id) VALUES (2); ROLLBACK TO s;
			INSERT INTO item(id) VALUES (3); RELEASE SAVEPOINT s; COMMIT`},
		want: []string{"+1 +3"},
	},
	{
		name:  "engine without transactions",
		steps: []string{"ALTER TABLE item ENGINE = MyISAM; INSERT INTO item(id) VALUES (1); BEGIN; INSERT INTO item(id) VALUES (2); ROLLBACK"},
		want:  []string{"ALTER", "+1", "+2"},
	},
	{
		name:  "create from select",
		steps: []string{"INSERT INTO item(id) VALUES (1); RENAME TABLE item TO old; CREATE TABLE item SELECT * FROM old"},
		want:  []string{"+1", "RENAME", "CREATE +1"},
	},
	{
		name: "statement format",
		steps: []string{`CREATE TABLE auto(id INT AUTO_INCREMENT PRIMARY KEY, r DOUBLE); SET binlog_format = STATEMENT; SET @v = 4;
			BEGIN; INSERT INTO auto(r) VALUES (RAND() + @v); UPDATE auto SET r = 0; COMMIT`},
		want: []string{"CREATE", "INSERT UPDATE"},
	},
	{
		name:  "logged statement text",
		on:    mysqls,
		steps: []string{"SET binlog_rows_query_log_events = ON; INSERT INTO item(id) VALUES (1)"},
		want:  []string{"+1"},
	},
	{
		name:  "rotation",
		steps: []string{"INSERT INTO item(id) VALUES (1); FLUSH BINARY LOGS; FLUSH BINARY LOGS; INSERT INTO item(id) VALUES (2); FLUSH BINARY LOGS"},
		want:  []string{"+1", "+2"},
	},
	{
		name: "xa",
		steps: []string{
			prepare("'a'", "INSERT INTO item(id) VALUES (1)"),
			prepare("'a', 'b', 7", "INSERT INTO item(id) VALUES (2)"),
			"INSERT INTO item(id) VALUES (3); CREATE TABLE other(id INT)",
			"XA ROLLBACK 'a', 'b', 7",
			"XA COMMIT 'a'",
			"XA START 'c'; INSERT INTO item(id) VALUES (4); XA END 'c'; XA COMMIT 'c' ONE PHASE",
		},
		want: []string{"+3", "CREATE", "+1", "+4"},
	},
	{
		name:  "xa in statement format",
		steps: []string{"SET binlog_format = STATEMENT; " + prepare("'s'", "INSERT INTO item(id) VALUES (1)"), "INSERT INTO item(id) VALUES (2)", "XA COMMIT 's'"},
		want:  []string{"+2", "INSERT"},
	},
	{
		name: "xa over the bound",
		steps: []string{
			prepare("'big'", "INSERT INTO item VALUES (1, REPEAT('x', 9e6)), (2, REPEAT('x', 9e6))") + "; XA COMMIT 'big'",
			prepare("'next'", "INSERT INTO item VALUES (3, REPEAT('x', 9e6))") + "; XA COMMIT 'next'",
		},
		want: []string{"unknown: " + string(errXATooLarge), "+3"},
	},
	{
		name: "events over 16 MB",
		steps: []string{`INSERT INTO item VALUES (1, REPEAT('x', 9e6)); UPDATE item SET id = 2;
			CREATE TABLE other SELECT pad AS a, pad AS b FROM item; INSERT INTO item(id) VALUES (3)`},
		want: []string{"+1", "1>2", "CREATE", "+3"},
	},
	{
		name:  "event over the limit",
		on:    []testbed.Flavor{testbed.MySQL84},
		steps: []string{compress + "INSERT INTO item VALUES (1, REPEAT('x', 34e6)); BEGIN; UPDATE item SET id = 2; INSERT INTO item(id) VALUES (3); COMMIT"},
		want:  []string{"+1", "unread +3"},
	},
	{
		name: "compressed transactions",
		on:   mysqls,
		steps: []string{
			compress + "INSERT INTO item VALUES (1, REPEAT('x', 500)), (2, REPEAT('x', 1e6)); UPDATE item SET id = id + 10",
			compress + noise + "INSERT INTO item VALUES (3, @noise), (4, 'x'), (5, @noise); DELETE FROM item WHERE id = 4",
			compress + prepare("'z'", "INSERT INTO item VALUES (6, REPEAT('x', 500))"),
			compress + "SET binlog_format = STATEMENT; DELETE FROM item WHERE pad = '" + strings.Repeat("x", 500) + "' AND id = 11 LIMIT 1",
			"XA COMMIT 'z'",
		},
		want: []string{"+1 +2", "1>11 2>12", "+3 +4 +5", "-4", "DELETE", "+6"},
	},
	{
		name: "compressed events",
		on:   mariaDB,
		steps: []string{`SET GLOBAL log_bin_compress = ON; INSERT INTO item VALUES (1, REPEAT('x', 500)); UPDATE item SET id = 2; DELETE FROM item;
			ALTER TABLE item COMMENT '` + strings.Repeat("x", 500) + "'; SET GLOBAL log_bin_compress = OFF"},
		want: []string{"+1", "1>2", "-2", "ALTER"},
	},
	{
		name: "tagged GTIDs",
		on:   tagged,
		steps: []string{
			"SET gtid_next = 'AUTOMATIC:batch'; INSERT INTO item(id) VALUES (1); INSERT INTO item(id) VALUES (2)",
			"INSERT INTO item(id) VALUES (3)",
			"SET gtid_next = 'ffffffff-80ff-7f00-0000-0000000000fe:other:5000000000'; INSERT INTO item(id) VALUES (4)",
			"FLUSH BINARY LOGS",
		},
		want: []string{"+1", "+2", "+3", "+4"},
	},
	{
		name:  "empty transaction",
		on:    tagged,
		steps: []string{"SET gtid_next = 'eeeeeeee-0000-0000-0000-000000000001:9'; BEGIN; COMMIT"},
	},
	{
		name:  "replication domains",
		on:    mariaDB,
		steps: []string{"SET gtid_domain_id = 7; INSERT INTO item(id) VALUES (1)", "INSERT INTO item(id) VALUES (2)"},
		want:  []string{"+1", "+2"},
	},
	{
		name:  "two-phase alter",
		on:    mariaDB,
		steps: []string{"SET binlog_alter_two_phase = ON; ALTER TABLE item ADD INDEX (pad(5))"},
		want:  []string{"ALTER"},
	},
}

func TestTransactionShapes(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		for _, shape := range shapes {
			if shape.on != nil && !slices.Contains(shape.on, flavor) {
				continue
			}
			t.Run(shape.name, func(t *testing.T) {
				database := mysql.Database(t)
				mysql.Exec(t, database, createItem)
				server := connect(t, mysql.Spec(database))
				from := head(t, server)
				for _, step := range shape.steps {
					mysql.Exec(t, database, step)
					awaitDisconnected(t, mysql, database)
				}
				read := readAll(t, server, from)
				require.Equal(t, shape.want, read.log)

				done := read.cursor.Done()
				require.Equal(t, done, read.cursor.Seen())
				require.WithinDuration(t, time.Now(), time.UnixMilli(done.Time), 2*testbed.Patience)
				require.NoError(t, server.AwaitVisible(patient(t), done))
				requireSameGTIDs(t, mysql, done.GTIDs)
				resumed, gap, err := server.Resume(t.Context(), done)
				require.NoError(t, err)
				require.Empty(t, gap)
				require.Empty(t, readAll(t, server, resumed).log)
			})
		}
	})
}

// awaitDisconnected is needed because MariaDB hands a prepared transaction over only once its connection is gone.
func awaitDisconnected(t *testing.T, mysql *testbed.MySQL, database string) {
	testbed.Eventually(t, "the step's connection is gone", func() bool {
		return mysql.Value(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = ?", database) == "0"
	})
}

func requireSameGTIDs(t *testing.T, mysql *testbed.MySQL, gtids string) {
	t.Helper()
	query := "SELECT REPLACE(@@GLOBAL.gtid_executed, '\n', '')"
	if mysql.Flavor == testbed.MariaDB {
		query = "SELECT @@gtid_binlog_pos"
	}
	require.ElementsMatch(t, strings.Split(mysql.Value(t, query), ","), strings.Split(gtids, ","))
}

func TestStatementsComeWithTheirSession(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		const ansiQuotes, latin1 = 4, 8
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		server := connect(t, mysql.Spec(database))
		from := head(t, server)
		file := filepath.Join(t.TempDir(), "rows")
		require.NoError(t, os.WriteFile(file, []byte("1\n"), 0o600))
		mysql.Exec(t, database, `SET NAMES latin1, sql_mode = 'ANSI_QUOTES', auto_increment_increment = 2; CREATE TABLE "t"(id INT);
			CREATE TABLE u SELECT 1 AS id`)
		load(t, mysql, database, file)

		statements := readAll(t, server, from).statements
		require.Len(t, statements, 3)
		require.Equal(t, database, statements[0].Database)
		require.Equal(t, `CREATE TABLE "t"(id INT)`, statements[0].SQL)
		require.EqualValues(t, ansiQuotes, statements[0].SQLMode)
		require.EqualValues(t, latin1, statements[0].ClientCollation)
		require.NotZero(t, statements[0].ServerCollation)
		require.NotContains(t, statements[1].SQL, "START TRANSACTION")
		require.Regexp(t, "^LOAD DATA .* INTO TABLE `t`", statements[2].SQL)
	})
}

func load(t *testing.T, mysql *testbed.MySQL, database, file string) {
	driver.RegisterLocalFile(file)
	conn, err := mysql.Open(t, database).Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	for _, statement := range []string{"SET binlog_format = STATEMENT", "LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE t"} {
		_, err := conn.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}

func TestXACommitWithoutItsPrepareIsUnknown(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		mysql.Exec(t, database, createItem+"; "+prepare("'early'", "INSERT INTO item(id) VALUES (1)"))
		awaitDisconnected(t, mysql, database)
		server := connect(t, mysql.Spec(database))
		from := head(t, server)
		mysql.Exec(t, database, "XA COMMIT 'early'")
		require.Equal(t, []string{"unknown: " + string(errXAUnseen)}, readAll(t, server, from).log)
	})
}

// kinds records only the kinds of rows events and the questions about tables.
type kinds struct {
	recorder
	seen  []rowimage.Kind
	asked []*rowimage.TableMap
}

func (k *kinds) Table(m *rowimage.TableMap) bool {
	k.asked = append(k.asked, m)
	return true
}

func (k *kinds) Rows(_ *rowimage.TableMap, e rowimage.Event) error {
	k.seen = append(k.seen, e.Kind)
	return nil
}

func TestPartialJSONAndAskingAgain(t *testing.T) {
	mysql := testbed.SharedMySQL(t, testbed.MySQL84)
	database := mysql.Database(t)
	mysql.Exec(t, database, "CREATE TABLE t(id INT PRIMARY KEY, doc JSON)")
	server := connect(t, mysql.Spec(database))
	from := head(t, server)
	mysql.Exec(t, database, `INSERT INTO t VALUES (1, JSON_OBJECT('a', 1, 'pad', REPEAT('x', 300))); FLUSH LOCAL TABLES;
		SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET doc = JSON_SET(doc, '$.a', 2); ALTER TABLE t COMMENT 'x'; DELETE FROM t`)
	k := &kinds{recorder: recorder{until: head(t, server)}}
	require.ErrorIs(t, Read(patient(t), server, from, k), errEnough)
	require.Equal(t, []rowimage.Kind{rowimage.Insert, rowimage.PartialUpdate, rowimage.Delete}, k.seen)
	require.Len(t, k.asked, 2, "once at first, and once after the statement")
}
