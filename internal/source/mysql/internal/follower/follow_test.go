package follower_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var errCaughtUp = errors.New("caught up")

// recorder watches some tables of one database, and notes what it is told as lines such as "item id=1" and "missed item".
type recorder struct {
	database string
	tables   []string
	cursor   source.Cursor
	until    conn.Position
	lines    []string
	reached  source.Bookmark
}

func (r *recorder) Databases() []string   { return []string{r.database} }
func (r *recorder) Coverage() string      { return strings.Join(r.tables, ",") }
func (r *recorder) Begin(c source.Cursor) { r.cursor = c }
func (r *recorder) Commit() error         { return nil }

func (r *recorder) Watches(name row.TableName) bool {
	return name.Database == r.database && slices.Contains(r.tables, name.Name)
}

func (r *recorder) Bind(t *row.Table) ([]row.Need, func(before, after row.Row) error) {
	id := slices.IndexFunc(t.Columns, func(c row.Column) bool { return c.Name == "id" })
	needs := make([]row.Need, len(t.Columns))
	needs[id] = row.Spell
	return needs, func(before, after row.Row) error {
		if after == nil {
			after = before
		}
		r.note(fmt.Sprintf("%s id=%s", t.Name, after[id].Text))
		return nil
	}
}

func (r *recorder) Unknown(m source.UnknownRows) error {
	switch {
	case m.Table == row.TableName{}:
		for _, name := range r.tables {
			r.note("missed " + name)
		}
	case m.OnlineSwap:
		r.note("swapped " + m.Table.Name)
	default:
		r.note(strings.Join(append([]string{"missed", m.Table.Name}, m.Columns...), " "))
	}
	return nil
}

func (r *recorder) note(line string) {
	if !slices.Contains(r.lines, line) {
		r.lines = append(r.lines, line)
	}
}

func (r *recorder) Idle() error {
	if r.reached = r.cursor.Done(); r.reached.Position.Covers(r.until) && len(r.cursor.Pending()) == 0 {
		return errCaughtUp
	}
	return nil
}

// history reads what is written to a database only afterwards, when the server's definitions are ahead of the stream.
type history struct {
	*testing.T
	recorder
	mysql  *testbed.MySQL
	server *conn.Server
}

const twoTables = "CREATE TABLE item(id INT PRIMARY KEY, qty INT); CREATE TABLE tag LIKE item; INSERT INTO item VALUES (1,0);"

func begin(t *testing.T, mysql *testbed.MySQL, setup string, watched ...string) *history {
	h := &history{T: t, mysql: mysql, recorder: recorder{database: mysql.Database(t), tables: watched}}
	h.exec(setup)
	var err error
	h.server, err = conn.Connect(t.Context(), mysql.Spec(h.database), testbed.Secrets())
	require.NoError(t, err)
	t.Cleanup(h.server.Close)
	h.reached, err = follower.Start(t.Context(), h.server, &h.recorder)
	require.NoError(t, err)
	return h
}

func (h *history) exec(sql string) {
	h.Helper()
	h.mysql.Exec(h, h.database, strings.ReplaceAll(sql, "$DB", h.database))
}

func (h *history) expect(sql string, lines ...string) {
	h.Helper()
	h.exec(sql)
	require.ElementsMatch(h, lines, h.read(), sql)
}

// read resumes from the stored form of the last bookmark, and reads to the end.
func (h *history) read() []string {
	h.Helper()
	stored, err := json.Marshal(h.reached.Schema)
	require.NoError(h, err)
	from := source.Bookmark{Position: h.reached.Position, Schema: &schema.Catalog{}}
	require.NoError(h, json.Unmarshal(stored, from.Schema))

	ctx, cancel := context.WithTimeout(h.Context(), testbed.Patience)
	defer cancel()
	h.until, err = h.server.Head(ctx)
	require.NoError(h, err)
	h.lines = nil
	require.ErrorIs(h, follower.Follow(ctx, h.server, from, &h.recorder), errCaughtUp)
	return h.lines
}

// onEveryServer keeps the tests of one server in sequence, since a statement can concern all who read its binlog.
func onEveryServer(t *testing.T, test func(*testing.T, *testbed.MySQL)) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			test(t, testbed.SharedMySQL(t, flavor))
		})
	}
}

func TestRowsAreReadWithTheColumnsOfTheirTime(t *testing.T) {
	onEveryServer(t, func(t *testing.T, mysql *testbed.MySQL) {
		h := begin(t, mysql, twoTables, "item", "tag")
		h.expect(`INSERT INTO item VALUES (2,20); ALTER TABLE item MODIFY qty INT FIRST; INSERT INTO item VALUES (30,3);
			ALTER TABLE item ADD a INT FIRST; INSERT INTO item VALUES (40,40,4); ALTER TABLE item MODIFY id INT FIRST`,
			"item id=2", "item id=3", "item id=4")
		h.expect("ALTER TABLE item CHANGE id qty INT, CHANGE qty id INT; INSERT INTO item VALUES (50,50,5)",
			"missed item id qty qty id", "item id=5")
		h.expect("CREATE TABLE n(a INT, id INT); RENAME TABLE tag TO old, n TO tag; INSERT INTO tag VALUES (60,6)", "missed tag")
		h.expect("INSERT INTO tag VALUES (70,7)", "tag id=7")
	})
}

func TestDDLOutsideTheBinlogIsNoticed(t *testing.T) {
	onEveryServer(t, func(t *testing.T, mysql *testbed.MySQL) {
		h := begin(t, mysql, twoTables, "item", "tag")
		h.expect("SET sql_log_bin=0; ALTER TABLE item MODIFY qty INT FIRST", "missed item")
		h.expect("INSERT INTO item VALUES (20,2)", "item id=2")
		h.expect("SET sql_log_bin=0; ALTER TABLE tag ADD a INT FIRST; SET sql_log_bin=1; INSERT INTO tag VALUES (30,3,30)", "missed tag")
		h.expect("INSERT INTO tag VALUES (40,4,40)", "tag id=4")
	})
}

func TestTablesThatNewRulesBringIn(t *testing.T) {
	onEveryServer(t, func(t *testing.T, mysql *testbed.MySQL) {
		h := begin(t, mysql, twoTables+"CREATE TABLE moved LIKE item", "item")
		h.tables = []string{"tag", "moved"}
		h.expect("DELETE FROM item; INSERT INTO tag VALUES (2,20); INSERT INTO moved VALUES (3,30); ALTER TABLE moved MODIFY qty INT FIRST",
			"tag id=2", "missed moved")
		require.Len(t, h.reached.Schema.(*schema.Catalog).All(), 2)
	})
}

func TestCharacterSetsOfClientsAndDatabases(t *testing.T) {
	onEveryServer(t, func(t *testing.T, mysql *testbed.MySQL) {
		h := begin(t, mysql, "CREATE TABLE café(id INT); CREATE TABLE 表(id INT)", "café", "表", "t")
		h.expect("SET NAMES latin1; TRUNCATE caf\xe9", "missed café")
		h.expect("SET NAMES sjis; ALTER TABLE `\x95\x5c` COMMENT '\x95\x5c', ADD a INT FIRST; INSERT INTO `\x95\x5c` VALUES (0,1)", "表 id=1")
		h.expect(`ALTER DATABASE $DB CHARSET latin1; CREATE TABLE t(id CHAR(2)); ALTER DATABASE $DB CHARSET gbk; INSERT INTO t VALUES ('é');
			ALTER TABLE t CONVERT TO CHARSET utf8mb4; INSERT INTO t VALUES ('茶')`, "t id=é", "t id=茶")
		h.expect("SET NAMES latin1; CREATE TABLE other(e ENUM('é'))")
		h.exec("SET NAMES latin1; DROP TABLE caf\xe9")
		require.Contains(t, h.read(), "missed café")
	})
}

func TestOnlyTheToolsOwnSwapsAreOnline(t *testing.T) {
	h := begin(t, testbed.SharedMySQL(t, testbed.AnyMySQL), twoTables, "item")
	h.expect("CREATE TABLE __item_new LIKE item; RENAME TABLE item TO ___item_old, __item_new TO item", "swapped item")
	h.expect(`CREATE TABLE _item_gho LIKE item; ALTER TABLE item RENAME _item_20260101120000_del; ALTER TABLE _item_gho RENAME item;
		INSERT INTO item VALUES (2,0)`, "swapped item", "item id=2")
	h.expect("RENAME TABLE item TO _item_old", "missed item")
	h.expect("RENAME TABLE _item_old TO item", "missed item")
}

func TestForeignKeysFollowDDL(t *testing.T) {
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			h := begin(t, testbed.SharedMySQL(t, flavor), twoTables+`CREATE DATABASE $DB_2;
				CREATE TABLE $DB_2.p(a INT PRIMARY KEY, note INT); INSERT INTO $DB_2.p VALUES (0,0), (5,0), (6,0), (7,0), (8,0);
				ALTER TABLE item ADD CONSTRAINT fk FOREIGN KEY (qty) REFERENCES $DB_2.p(a) ON DELETE CASCADE ON UPDATE SET NULL`, "item", "tag")
			h.expect("SET binlog_row_image=MINIMAL; UPDATE $DB_2.p SET note=1")
			h.expect("SET binlog_row_image=MINIMAL; UPDATE $DB_2.p SET a=50 WHERE a=5", "missed item qty")
			h.expect("RENAME TABLE $DB_2.p TO $DB_2.q; ALTER TABLE $DB_2.q RENAME COLUMN a TO b; UPDATE $DB_2.q SET note=2")
			h.expect("RENAME TABLE $DB_2.q TO $DB_2.r; UPDATE $DB_2.r SET b=60 WHERE b=6", "missed item qty")
			h.expect("SET binlog_format=STATEMENT; DELETE FROM $DB_2.r WHERE b=7", "missed item")
			h.expect("ALTER TABLE item DROP FOREIGN KEY fk; DELETE FROM $DB_2.r")
			require.Len(t, h.reached.Schema.(*schema.Catalog).All(), 2)
		})
	}
}

// awaitStatistics waits until a new server's statistics are sure to cover a write. The server's start is worked out in whole
// seconds from two queries, so a write just after the start may count as older, and then costs a sweep.
func awaitStatistics(t *testing.T, mysql *testbed.MySQL) {
	testbed.Eventually(t, "the server has been up for some seconds", func() bool {
		var name string
		var uptime int
		require.NoError(t, mysql.Root.QueryRow("SHOW GLOBAL STATUS LIKE 'Uptime'").Scan(&name, &uptime))
		return uptime >= 3
	})
}

func TestWritesThatAreLoggedAsStatements(t *testing.T) {
	const asStatement = "SET binlog_format=STATEMENT; "
	const trigger = "CREATE TRIGGER %[1]s AFTER INSERT ON %[1]s FOR EACH ROW UPDATE $DB.item SET qty=qty+1;"
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			// The server's statistics must not have seen another test's triggers.
			mysql := testbed.StartMySQL(t, flavor)
			awaitStatistics(t, mysql)
			h := begin(t, mysql, twoTables+`CREATE TABLE beat(id INT); CREATE TABLE sale(id INT); CREATE VIEW old AS SELECT * FROM item;
				CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN DELETE FROM tag; RETURN 1; END;
				CREATE DATABASE $DB_2; CREATE TABLE $DB_2.far(id INT); CREATE VIEW $DB_2.v AS SELECT * FROM $DB.tag;
				CREATE FUNCTION $DB_2.g() RETURNS INT DETERMINISTIC BEGIN INSERT INTO $DB.tag VALUES (9,9); RETURN 1; END`, "item", "tag")
			h.expect(asStatement + "INSERT INTO beat VALUES (SIGN(1))")
			h.expect(asStatement+"UPDATE item SET qty=1", "missed item")
			h.expect(asStatement+"INSERT INTO beat VALUES (f())", "missed tag")
			h.expect(asStatement+"USE $DB_2; DO g()", "missed tag")
			h.expect(asStatement+"USE $DB_2; UPDATE v SET qty=2", "missed item", "missed tag")
			h.expect(asStatement+"UPDATE old SET qty=2", "missed item", "missed tag")
			h.expect(asStatement+"CREATE VIEW fresh AS SELECT * FROM item; UPDATE fresh SET qty=3", "missed item")

			unlogged := func(sql string) { h.exec("SET sql_log_bin=0;" + sql) }
			unlogged(fmt.Sprintf(trigger, "sale") + fmt.Sprintf(trigger, "$DB_2.far"))
			h.expect(asStatement+"INSERT INTO sale VALUES (1); FLUSH TABLES", "missed item", "missed tag")
			h.expect(asStatement+"USE $DB_2; LOCK TABLES far WRITE; INSERT INTO far VALUES (1); INSERT INTO far VALUES (2)", "missed item", "missed tag")
			h.expect(asStatement+"USE $DB_2; INSERT INTO far VALUES (1); DROP TRIGGER far", "missed item", "missed tag")

			h.exec("GRANT TRIGGER ON $DB.* TO " + testbed.User)
			h.expect(asStatement + "INSERT INTO beat VALUES (1)")
			h.expect(asStatement+"INSERT INTO sale VALUES (1)", "missed item")
		})
	}
}

func TestAStatementThatIsNotUnderstoodMissesEverything(t *testing.T) {
	h := begin(t, testbed.SharedMySQL(t, testbed.MariaDB), twoTables, "item", "tag")
	// The client's character set has no such byte, so the statement cannot be read.
	h.expect("SET NAMES ascii; CREATE TABLE other(a INT) /* \xff */", "missed item", "missed tag")
	h.expect("INSERT INTO tag VALUES (2,0)", "tag id=2")
}
