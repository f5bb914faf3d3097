package statement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		"CREATE TABLE t (id SERIAL KEY, e ENUM('a', 0x62, x'63') NOT NULL, g INT AS (id + 1) STORED, FOREIGN KEY (id) REFERENCES d.p (a) ON DELETE SET NULL) CHARSET latin1",
		"ALTER IGNORE TABLE [t] WAIT 1 ADD (a REAL, b TIMESTAMP), CHANGE c d DECIMAL(9,2) ZEROFILL AFTER a, RENAME TO u, EXCHANGE PARTITION p WITH TABLE v",
		"/*!50003 CREATE*/ /*M! OR REPLACE */ DEFINER=`a`@`b` TRIGGER r AFTER INSERT ON t FOR EACH ROW BEGIN UPDATE u SET a = f(1); CALL d.p; END",
		"CREATE VIEW v AS SELECT * FROM (a JOIN { OJ b LEFT JOIN c ON 1 }) USE INDEX FOR JOIN (i), (SELECT 1) s UNION TABLE u",
		"SET STATEMENT sql_mode='' FOR DELETE a FROM a, b USING (c) -- d\n WHERE e = 'f\\'' # g",
		"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1, t.b := 2",
		"RENAME TABLE a NOWAIT TO b, .c TO d.e",
		"DROP INDEX IF EXISTS `PRIMARY` ON t",
		"CREATE TABLE t (e ENUM(0x, '",
		"UPDATE { OJ a JOIN (b) } SET c = 'd", "DELETE a FROM", "/*! `", "CREATE TABLE a (b SET(0x))", "RENAME TABLE",
	} {
		f.Add(sql, uint64(0), true, false)
		f.Add(sql, ^uint64(0), false, true)
	}
	f.Fuzz(func(t *testing.T, sql string, mode uint64, mariaDB, implicitTimestamps bool) {
		session := Session{Dialect: Dialect{MariaDB: mariaDB, FoldNames: mariaDB}, Database: "d", SQLMode: mode, ImplicitTimestamps: implicitTimestamps}
		require.NotNil(t, Parse(sql, session))
		ParseBody(sql, session)
		ParseView(sql, session)
	})
}

// Each of these took minutes or hours, in which nothing else was read from the binlog.
func TestIntricateStatementsAreGivenUp(t *testing.T) {
	const n = 100_000
	for name, sql := range map[string]string{
		"nested joins":     "UPDATE " + strings.Repeat("(", n) + "t" + strings.Repeat(")", n) + " SET a = 1",
		"repeated clauses": "INSERT INTO t " + strings.Repeat("KEY UPDATE ", n),
		"nested queries":   "CREATE VIEW v AS " + strings.Repeat("SELECT * FROM (", n) + "TABLE t" + strings.Repeat(")", n),
	} {
		require.Equal(t, Unknown{}, Parse(sql, Session{}), name)
	}
	_, ok := ParseBody(strings.Repeat("DO 1;", maxTokens/3+1)+"DELETE FROM t", Session{})
	require.False(t, ok, "a body that was cut off must not pass for one that writes nothing")
}

func TestLongStatementsAreNotGivenUp(t *testing.T) {
	var calls strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&calls, "a = f%d(1), ", i)
	}
	require.Len(t, Parse("UPDATE t SET "+calls.String()+"b = 1", Session{}).(Write).Routines, 100_000)
}
