package follower_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/test/testbed"
)

var trials = flag.Int("trials", 120, "how many DDL statements each server takes")

// family is types of which a migration may turn one into another, from the narrowest, and values for them.
type family struct{ types, values []string }

var families = []family{
	{[]string{"TINYINT", "SMALLINT UNSIGNED", "MEDIUMINT", "INT", "INT UNSIGNED", "BIGINT", "BIGINT UNSIGNED"}, []string{"0", "7", "-3", "1e19"}},
	{[]string{"DECIMAL(5,2)", "DECIMAL(9,2)", "NUMERIC(12,2) UNSIGNED", "DECIMAL(16,2)", "DECIMAL(18,4)"}, []string{"0", "1.005", "-2.5", "1e19"}},
	{[]string{"FLOAT(7,2)", "FLOAT(9,2)", "DOUBLE(10,2)", "DOUBLE(16,2)", "DOUBLE"}, []string{"0", "0.1", "-12345.67", "1e19"}},
	{
		[]string{"CHAR(4)", "CHAR(8)", "VARCHAR(10)", "VARCHAR(40) CHARSET latin1", "VARCHAR(40)", "VARCHAR(300) COLLATE utf8mb4_bin", "TEXT", "LONGTEXT"},
		[]string{"''", "'café '", "'茶'", "'😀'", "REPEAT('x', 400)", "CONCAT('a', SPACE(50))"},
	},
	{[]string{"BINARY(4)", "VARBINARY(8)", "VARBINARY(40)", "BLOB", "LONGBLOB"}, []string{"''", "X'00ff'", "'a '", "REPEAT('x', 400)"}},
	{
		[]string{"ENUM('a','b')", "ENUM('a','b','groß')", "ENUM('b','groß','a','c')", "ENUM('A','b','groß','c')", "VARCHAR(20)"},
		[]string{"'a'", "'b'", "'groß'", "'none'"},
	},
	{[]string{"SET('a','b')", "SET('a','b','c')", "SET('c','b','a')"}, []string{"''", "'a,b'", "'a,b,c'"}},
	{
		[]string{"DATE", "DATETIME", "TIMESTAMP", "DATETIME(3)", "DATETIME(6)"},
		[]string{"'2024-02-29 23:59:59.5678'", "'2001-01-01'", "'0000-00-00'", "'2024-00-00'"},
	},
	{[]string{"BIT(3)", "BIT(8)", "BIT(12)"}, []string{"1", "5", "4095"}},
	{[]string{"JSON"}, []string{`'{"b": 1, "a": [2]}'`, "'null'"}},
}

// Most sessions have the server's own mode, which is strict.
var modes = []string{
	"DEFAULT", "DEFAULT", "DEFAULT", "DEFAULT", "DEFAULT", "DEFAULT", "'TRADITIONAL'", "'STRICT_ALL_TABLES,ANSI_QUOTES'", "''", "'ANSI'",
	"'NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO'", "'STRICT_TRANS_TABLES,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES'",
}

type trialColumn struct {
	name   string
	family family
	// level indexes the family's types.
	level   int
	notNull bool
}

func (c trialColumn) definition() string {
	if c.notNull {
		return c.family.types[c.level] + " NOT NULL"
	}
	return c.family.types[c.level] + " NULL"
}

// trial is a random table, with rows, and one random statement about it.
type trial struct {
	random      *rand.Rand
	columns     []trialColumn
	generated   string
	partitioned bool
}

func oneOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (x *trial) table() string {
	parts := []string{"id INT NOT NULL PRIMARY KEY", "qty INT"}
	for i := range 3 {
		f := oneOf(x.random, families...)
		x.columns = append(x.columns, trialColumn{fmt.Sprint("c", i), f, x.random.IntN(len(f.types)), x.random.IntN(3) == 0})
		parts = append(parts, x.columns[i].name+" "+x.columns[i].definition())
	}
	if x.random.IntN(3) == 0 {
		x.generated = oneOf(x.random, "INT AS (qty*2 + id) STORED", "BIGINT AS ((qty + 1) * 2) VIRTUAL", "VARCHAR(30) AS (CONCAT('n', qty)) STORED",
			"CHAR(32) AS (MD5(c0)) VIRTUAL", "INT AS (c0 LIKE 'CAF%') VIRTUAL")
		parts = append(parts, "g "+x.generated)
	}
	sql := fmt.Sprintf("SET sql_mode = ''; DROP TABLE IF EXISTS t; CREATE TABLE t (%s) %s ", strings.Join(parts, ", "),
		oneOf(x.random, "", "", "CHARSET latin1", "CHARSET utf8mb3", "ENGINE MyISAM"))
	if x.partitioned = x.random.IntN(6) == 0; x.partitioned {
		sql += "PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (2), PARTITION rest VALUES LESS THAN MAXVALUE)"
	}
	// The last rows hold what a stricter mode would refuse.
	for id := range 2 + x.random.IntN(5) {
		values := []string{fmt.Sprint(id), fmt.Sprint(id * 3)}
		for _, c := range x.columns {
			values = append(values, append(slices.Clone(c.family.values), "NULL")[id%(len(c.family.values)+1)])
		}
		sql += fmt.Sprintf("; INSERT IGNORE INTO t (id, qty, c0, c1, c2) VALUES (%s)", strings.Join(values, ", "))
	}
	return sql
}

func (x *trial) clause() string {
	c := oneOf(x.random, x.columns...)
	wider, other, flipped := c, c, c
	wider.level += x.random.IntN(len(c.family.types) - c.level)
	other.level, flipped.notNull = x.random.IntN(len(c.family.types)), !c.notNull
	fresh, newType := fmt.Sprint("n", x.random.IntN(1000)), oneOf(x.random, oneOf(x.random, families...).types...)
	place := oneOf(x.random, "", "", " FIRST", " AFTER qty")
	clauses := []string{
		"ADD " + fresh + " " + newType + place,
		"ADD COLUMN " + fresh + " " + oneOf(x.random, "ENUM('👍','no')", "SET('⭐','🌟')", "VARCHAR(70000)", "NUMBER(8,2)", "SERIAL", "INT INVISIBLE", "TEXT(0)"),
		"ADD " + fresh + " INT, MODIFY " + fresh + " BIGINT" + place,
		"MODIFY " + c.name + " " + wider.definition() + place,
		"CHANGE " + c.name + " " + c.name + " " + wider.definition(),
		"MODIFY " + oneOf(x.random, "", "t.") + c.name + " " + c.definition() + " COMMENT 'a, b'" + place,
		"MODIFY " + c.name + " " + oneOf(x.random, other, flipped).definition(),
		"MODIFY id " + oneOf(x.random, "BIGINT", "BIGINT UNSIGNED", "INT UNSIGNED", "BIGINT AUTO_INCREMENT"),
		oneOf(x.random, "DROP "+c.name, "RENAME COLUMN "+c.name+" TO "+fresh, "ALTER qty SET DEFAULT 4", "ALTER "+c.name+" DROP DEFAULT"),
		oneOf(x.random, "ADD INDEX (qty)", "ADD UNIQUE (id, qty)", "ADD CHECK (id >= 0)", "DROP PRIMARY KEY, ADD PRIMARY KEY (id)"),
		oneOf(x.random, "ENGINE InnoDB", "ENGINE = MyISAM", "FORCE", "ALGORITHM = COPY", "COMMENT 'x'", "AUTO_INCREMENT 9", "DELAY_KEY_WRITE 1",
			"ROW_FORMAT DYNAMIC", "STATS_PERSISTENT 0", "PAGE_CHECKSUM 1", "TRANSACTIONAL 0", "INSERT_METHOD LAST", "DEFAULT CHARSET latin1"),
		"CONVERT TO CHARACTER SET " + oneOf(x.random, "utf8mb4", "utf8mb4 COLLATE utf8mb4_bin", "DEFAULT", "latin1"),
	}
	if x.generated != "" {
		clauses = append(clauses, "MODIFY g "+x.generated+" COMMENT 'same'", "MODIFY g "+strings.NewReplacer("2", "3", "'n'", "'m'", "(qty + 1)", "qty + 1").Replace(x.generated))
	}
	return oneOf(x.random, clauses...)
}

func (x *trial) statement() string {
	statements := []string{
		"ALTER TABLE t " + x.clause(), "ALTER TABLE t " + x.clause(), "ALTER TABLE t " + x.clause(), "ALTER TABLE t " + x.clause() + ", " + x.clause(),
		oneOf(x.random, "CREATE INDEX i ON t (qty)", "OPTIMIZE TABLE t", "ANALYZE TABLE t", "TRUNCATE t", "RENAME TABLE IF EXISTS absent TO t",
			"CREATE TABLE IF NOT EXISTS t (a INT)", "DROP TABLE IF EXISTS absent", "CREATE TABLE copy AS SELECT * FROM t; DROP TABLE copy"),
	}
	if x.partitioned {
		statements = append(statements, "ALTER TABLE t "+oneOf(x.random, "DROP PARTITION p0", "TRUNCATE PARTITION p0", "REMOVE PARTITIONING",
			"REORGANIZE PARTITION rest INTO (PARTITION p1 VALUES LESS THAN (4), PARTITION rest VALUES LESS THAN MAXVALUE)"))
	}
	return oneOf(x.random, statements...)
}

// selectEach gives each column's values, or nil for one that is gone.
func (h *history) selectEach(columns []string) map[string][]row.Row {
	values := map[string][]row.Row{}
	for _, name := range columns {
		values[name], _ = h.server.Query(h.Context(), fmt.Sprintf("SELECT %s FROM %s.t ORDER BY qty", name, h.database))
	}
	return values
}

// The servers are the oracle. A statement that changes what SELECT gives must be reported, with every column that it changed.
func TestDDLIsSweptWhenItChangesRowsAndSeldomOtherwise(t *testing.T) {
	var harmless, needless [4]int
	t.Run("on", func(t *testing.T) {
		for i, flavor := range testbed.Flavors {
			t.Run(string(flavor), func(t *testing.T) {
				t.Parallel()
				h := begin(t, testbed.StartMySQL(t, flavor, "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0"), "DO 0", "t")
				harmless[i], needless[i] = h.tryDDL(rand.New(rand.NewPCG(*seed, uint64(i))))
			})
		}
	})
	sum := func(counts [4]int) int { return counts[0] + counts[1] + counts[2] + counts[3] }
	t.Logf("%d of %d statements that changed nothing were swept", sum(needless), sum(harmless))
	limit := 5
	if slices.Contains(harmless[:], 0) {
		limit = 10 // A run without some server has too few statements to tell the share closely.
	}
	require.Less(t, 100*sum(needless), limit*sum(harmless))
}

func (h *history) tryDDL(random *rand.Rand) (harmless, needless int) {
	sessions := h.mysql.Open(h, h.database)
	sessions.SetMaxIdleConns(0)
	for taken := 0; taken < *trials; {
		x := &trial{random: random}
		table := x.table()
		if _, err := sessions.Exec(table); err != nil {
			continue // A server may not have such a table.
		}
		h.read()
		columns := []string{"id", "qty", "c0", "c1", "c2"}
		if x.generated != "" {
			columns = append(columns, "g")
		}
		before := h.selectEach(columns)
		var sql string
		for refused := true; refused; {
			sql = fmt.Sprintf("SET sql_mode = %s, time_zone = '%s', explicit_defaults_for_timestamp = %s; %s", oneOf(random, modes...),
				oneOf(random, "+00:00", "+00:00", "+05:30"), oneOf(random, "ON", "ON", "ON", "OFF"), x.statement())
			_, err := sessions.Exec(sql)
			refused = err != nil
		}
		taken++
		after, reports := h.selectEach(columns), h.read()
		changed := slices.DeleteFunc(columns, func(name string) bool { return reflect.DeepEqual(before[name], after[name]) })
		for _, name := range changed {
			require.True(h, slices.ContainsFunc(reports, func(report string) bool {
				return report == "missed t" || slices.Contains(strings.Fields(report), name)
			}), "%s changed, and only %q was reported\n%s\n%s", name, reports, table, sql)
		}
		if len(changed) == 0 {
			if harmless++; len(reports) > 0 {
				needless++
				h.Logf("needless %q: %s\n\t%s", reports, sql, strings.Split(table, "; ")[2])
			}
		}
	}
	return harmless, needless
}
