package follower_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/test/testbed"
)

// live follows in the background. It takes a view at each Idle that follows a Commit, as the syncer does.
type live struct {
	*history
	committed bool

	mu sync.Mutex
	// views holds those that await has not passed.
	views []view
}

type view struct {
	lines, pending []string
	causes         string
	done           source.Bookmark
	seen           source.Position
}

func (l *live) Commit() error {
	l.committed = true
	return nil
}

func (l *live) Idle() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.committed {
		return nil
	}
	v := view{lines: slices.Clone(l.lines), done: l.cursor.Done(), seen: l.cursor.Seen()}
	for _, p := range l.cursor.Pending() {
		v.pending, v.causes = append(v.pending, p.Table.Name), v.causes+p.Cause
	}
	l.committed, l.views = false, append(l.views, v)
	return nil
}

// follow fails the test if the stream ends before stop is called.
func (h *history) follow() (l *live, stop func()) {
	l = &live{history: h}
	h.lines = nil
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan bool)
	go func() {
		if err := follower.Follow(ctx, h.server, h.reached, l); ctx.Err() == nil {
			h.Errorf("the stream ended: %v", err)
		}
		close(ended)
	}()
	stop = func() {
		cancel()
		<-ended
	}
	h.Cleanup(stop)
	return l, stop
}

func (l *live) await(what string, holds func(view) bool) (found view) {
	l.Helper()
	testbed.Eventually(l, what, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		i := slices.IndexFunc(l.views, holds)
		if i >= 0 {
			found, l.views = l.views[i], l.views[i:]
		}
		return i >= 0
	})
	return found
}

func (l *live) head() conn.Position {
	file, offset := l.mysql.Head(l)
	return conn.Position{Server: l.server.Info().ID, File: file, Offset: offset}
}

// awaitDone waits until Done has passed all that was written, and exactly these tables are pending.
func (l *live) awaitDone(pending ...string) view {
	l.Helper()
	head := l.head()
	return l.await("the stream is done but for "+strings.Join(pending, ", "), func(v view) bool {
		return v.done.Position.Covers(head) && slices.Equal(v.pending, pending)
	})
}

func (h *history) block(table string) (release func()) {
	return h.mysql.Block(h, testbed.RenameBehindTransaction, h.database, table)
}

// ownServer keeps away the statements of other tests, which can concern all who read the binlog.
func ownServer(t *testing.T) *testbed.MySQL {
	t.Parallel()
	return testbed.StartMySQL(t, testbed.MariaDB)
}

func TestABlockedTableIsPendingUntilItIsChecked(t *testing.T) {
	h := begin(t, ownServer(t), twoTables, "item", "tag")
	h.exec("ALTER TABLE tag ADD a INT; SET sql_log_bin=0; ALTER TABLE tag MODIFY qty INT FIRST")
	release := h.block("tag")
	l, stop := h.follow()
	h.exec("INSERT INTO item VALUES (2,0)")
	blocked := l.awaitDone("tag")
	require.Equal(t, []string{"item id=2"}, blocked.lines)
	require.Contains(t, blocked.causes, "it is locked")

	stop()
	h.reached = blocked.done
	l, _ = h.follow()
	l.awaitDone("tag")
	release()
	require.Equal(t, []string{"missed tag"}, l.awaitDone().lines)
}

func TestRowsWaitForTheirTablesDefinition(t *testing.T) {
	h := begin(t, ownServer(t), twoTables, "item", "copy", "large", "locked")
	h.expect("CREATE TABLE copy LIKE tag; INSERT INTO copy VALUES (2,0); INSERT INTO item VALUES (3,0)", "copy id=2", "item id=3")
	h.expect(`CREATE TABLE wide(id INT, body LONGTEXT); CREATE TABLE large LIKE wide;
		INSERT INTO large SELECT seq, REPEAT('x', 1<<20) FROM seq_1_to_17`, "missed large")

	h.exec("CREATE TABLE locked LIKE tag; INSERT INTO locked VALUES (4,0); INSERT INTO item VALUES (5,0)")
	h.block("locked")
	l, _ := h.follow()
	head := l.head()
	waiting := l.await("later rows are passed on", func(v view) bool { return v.seen.Covers(head) })
	require.Equal(t, []string{"item id=5"}, waiting.lines)
	require.False(t, waiting.done.Position.Covers(head), "a restart would lose the rows that wait")
	require.Equal(t, []string{"item id=5", "missed locked"}, l.awaitDone("locked").lines)
}

func TestCascadesAreFoundOnceTheForeignKeysAreKnown(t *testing.T) {
	h := begin(t, ownServer(t), `CREATE TABLE shop(id INT PRIMARY KEY); INSERT INTO shop VALUES (1), (2); CREATE TABLE other LIKE shop;
		CREATE TABLE shelf(id INT PRIMARY KEY, shop INT, FOREIGN KEY (shop) REFERENCES shop(id) ON DELETE CASCADE);
		CREATE TABLE item(id INT PRIMARY KEY, shelf INT); CREATE TABLE tag LIKE item; INSERT INTO other VALUES (1)`, "item", "tag")
	const refer = " ADD FOREIGN KEY (shelf) REFERENCES shelf(id) ON DELETE CASCADE;"
	h.expect("ALTER TABLE item" + refer + "DELETE FROM other; INSERT INTO shop VALUES (3)")
	h.expect("ALTER TABLE item DROP FOREIGN KEY item_ibfk_1")

	h.exec("ALTER TABLE item" + refer + "DELETE FROM shop WHERE id = 1")
	release := h.block("shelf")
	l, stop := h.follow()
	blocked := l.awaitDone("item")
	require.Empty(t, blocked.lines)
	release()
	require.Equal(t, []string{"missed item"}, l.awaitDone().lines)
	stop()

	h.reached = blocked.done
	require.Equal(t, []string{"missed item"}, h.read(), "after a restart")
	h.expect("SET sql_log_bin=0; ALTER TABLE tag"+refer, "missed tag")
}

func TestFailedQueriesDoNotEndTheStream(t *testing.T) {
	h := begin(t, ownServer(t), twoTables+"CREATE TABLE beat(id INT); CREATE VIEW v AS SELECT * FROM tag", "item", "tag")
	awaitStatistics(t, h.mysql)
	l, _ := h.follow()
	l.awaitDone()
	h.exec(`ALTER USER ` + testbed.User + ` ACCOUNT LOCK; BEGIN NOT ATOMIC
		FOR open IN (SELECT id FROM information_schema.processlist WHERE user = '` + testbed.User + `' AND command <> 'Binlog Dump') DO
			EXECUTE IMMEDIATE CONCAT('KILL ', open.id);
		END FOR; END`)
	h.exec("ALTER TABLE tag ADD a INT FIRST; INSERT INTO tag VALUES (0,2,0); INSERT INTO item VALUES (3,0)")
	require.Equal(t, []string{"tag id=2", "item id=3"}, l.awaitDone("tag").lines)

	h.exec("SET binlog_format=STATEMENT; INSERT INTO beat VALUES (1); SET binlog_format=ROW; INSERT INTO item VALUES (4,0)")
	asking := l.await("later rows are passed on", func(v view) bool { return slices.Contains(v.lines, "item id=4") })
	require.Equal(t, []string{"item", "tag"}, asking.pending)
	require.False(t, asking.done.Position.Covers(l.head()), "a restart would lose the statement")

	h.exec("ALTER USER " + testbed.User + " ACCOUNT UNLOCK")
	require.Equal(t, []string{"tag id=2", "item id=3", "item id=4"}, l.awaitDone().lines)
}

// The stream is often past a snapshot by the time that it comes, and past DDL that the snapshot does not show.
func TestChecksThatRaceWithDDLCostNoSweep(t *testing.T) {
	var tables, want, got []string
	var setup, migration strings.Builder
	for i := range 300 {
		tables, want = append(tables, fmt.Sprint("t", i)), append(want, fmt.Sprintf("t%[1]d id=%[1]d", i))
		fmt.Fprintf(&setup, "CREATE TABLE t%d(id INT) ENGINE=MyISAM;", i)
		fmt.Fprintf(&migration, "ALTER TABLE t%[1]d ADD a INT FIRST; INSERT INTO t%[1]d VALUES (-1, %[1]d);", i)
	}
	h := begin(t, ownServer(t), setup.String(), tables...)
	pool, migrated := h.mysql.Open(t, h.database), make(chan error, 1)
	go func() {
		_, err := pool.Exec(migration.String())
		migrated <- err
	}()
	// Each stream begins with a check of all tables, which lasts long enough for several statements.
	for len(migrated) == 0 {
		got = append(got, h.read()...)
	}
	require.NoError(t, <-migrated)
	require.Equal(t, want, unique(append(got, h.read()...)))
}

// unique drops the lines that a stream repeats because the one before had passed its bookmark.
func unique(lines []string) (first []string) {
	for _, line := range lines {
		if !slices.Contains(first, line) {
			first = append(first, line)
		}
	}
	return first
}
