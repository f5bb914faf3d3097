package schema

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	// Types of a family can be turned into each other, so that ALTER often succeeds.
	numberTypes = []string{
		"BOOL", "INT2", "MIDDLEINT UNSIGNED", "INTEGER", "INT(4) ZEROFILL", "BIGINT UNSIGNED", "BIGINT NOT NULL", "DEC", "NUMERIC(7,2)",
		"DECIMAL(9,2) ZEROFILL", "FIXED(12,2)", "FLOAT(30)", "REAL", "FLOAT", "BIT(9)", "YEAR", "INT INVISIBLE", "INT DEFAULT 3 COMMENT 'a, b'",
	}
	textTypes = []string{
		"CHAR", "CHAR(9)", "NCHAR(4)", "NATIONAL CHAR VARYING(9)", "VARCHAR(2)", "VARCHAR(30) BINARY", "VARCHAR(300) COLLATE latin1_bin",
		"VARCHAR(9) CHARSET binary", "CHAR(5) ASCII", "CHAR(5) BYTE", "TINYTEXT", "TEXT", "TEXT(70)", "TEXT CHARACTER SET utf8", "LONG", "LONGTEXT",
		"BLOB(300)", "LONG VARBINARY", "VARBINARY(9)", "BINARY(12)", `ENUM('é 1','it''s','a\\b ')`, "ENUM('x','é 1') CHARSET latin1",
		"SET('é 1','y')", "SET('y','z','é 1')",
	}
	otherTypes = []string{
		"DATE", "TIME(3)", "DATETIME", "DATETIME(6) DEFAULT NOW(6)", "TIMESTAMP(2) NULL", "JSON", "POINT", "GEOMETRYCOLLECTION",
		"INT AS (id + 1)", "BIGINT GENERATED ALWAYS AS (id * 2) STORED",
	}
	families = [][]string{numberTypes, textTypes, otherTypes}
)

// experiment holds one table on a server, and what we have worked out about it from its DDL alone.
type experiment struct {
	*testing.T
	random  *rand.Rand
	mysql   *testbed.MySQL
	server  *conn.Server
	session statement.Session
	carried *Table
	names   int
}

func TestDefinitionsFollowRandomDDL(t *testing.T) {
	for seed, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			e := &experiment{T: t, random: rand.New(rand.NewPCG(1, uint64(seed))), mysql: testbed.SharedMySQL(t, flavor)}
			database := e.mysql.Database(t)
			var err error
			e.server, err = conn.Connect(t.Context(), e.mysql.Spec(database), testbed.Secrets())
			require.NoError(t, err)
			t.Cleanup(e.server.Close)
			e.session = statement.Session{Dialect: DialectOf(e.server), Database: database}

			e.create(slices.Concat(families...))
			accepted := 0
			for range 8 {
				e.create([]string{pick(e, numberTypes), pick(e, numberTypes), pick(e, textTypes), pick(e, textTypes)})
				for range 12 {
					if e.alter() {
						accepted++
					}
				}
			}
			require.Greater(t, accepted, 40, "the server refused too many statements for the test to mean anything")
		})
	}
}

func pick[T any](e *experiment, from []T) T { return from[e.random.IntN(len(from))] }

func (e *experiment) newName() string {
	e.names++
	return fmt.Sprintf("c%d", e.names)
}

func (e *experiment) create(types []string) {
	columns := []string{"id INT PRIMARY KEY"}
	for _, columnType := range types {
		columns = append(columns, e.newName()+" "+columnType)
	}
	sql := fmt.Sprintf("CREATE TABLE t (%s) %s", strings.Join(columns, ", "), pick(e, []string{"", "DEFAULT CHARSET=latin1", "COLLATE utf8_bin"}))
	e.mysql.Exec(e, e.session.Database, "DROP TABLE IF EXISTS t; "+sql)
	create := statement.Parse(sql, e.session).(statement.CreateTable)
	if create.Charset == "" {
		create.Collation = e.load(create.Name).Collation // The database's, which the statement does not tell.
	}
	e.carried = New(create, "utf8mb4")
	e.check(sql)

	fill := "SET sql_mode = ''; INSERT INTO t (id) VALUES (1), (2), (3)"
	for _, c := range e.carried.Columns[1:] {
		if hasCharset(c.Column) && c.Type != "longtext" || isBytes(c.Column) { // MariaDB's JSON is a LONGTEXT.
			fill += fmt.Sprintf("; UPDATE t SET %s = ELT(id, 'é 1', 'y,é 1 ', '茶')", c.Name)
		} else if integerBits[c.Type] > 0 && !c.Generated || c.Type == "decimal" {
			fill += fmt.Sprintf("; UPDATE t SET %s = ELT(id, -1.25, 1e19)", c.Name)
		}
	}
	e.mysql.Exec(e, e.session.Database, fill)
}

func (e *experiment) clause() string {
	old := pick(e, e.carried.Columns[1:])
	place := pick(e, []string{"", "", " AFTER id", " AFTER " + pick(e, e.carried.Columns).Name})
	related := numberTypes
	if hasCharset(old.Column) || isBytes(old.Column) {
		related = textTypes
	}
	return pick(e, []string{
		"ADD " + e.newName() + " " + pick(e, pick(e, families)) + place,
		"ADD COLUMN (" + e.newName() + " " + pick(e, textTypes) + ", " + e.newName() + " INT)",
		"MODIFY " + old.Name + " " + pick(e, related) + place,
		"MODIFY COLUMN " + strings.ToUpper(old.Name) + " " + pick(e, related),
		"CHANGE " + old.Name + " " + pick(e, []string{old.Name, e.newName()}) + " " + pick(e, related) + place,
		pick(e, []string{"RENAME COLUMN " + old.Name + " TO " + e.newName(), "DROP " + old.Name + ", ADD " + e.newName() + " INT"}),
		pick(e, []string{"CHARSET latin1", "DEFAULT CHARACTER SET = utf8mb4 COMMENT 'x'", "ADD INDEX (id)", "DROP PRIMARY KEY, ADD PRIMARY KEY (id)"}),
	})
}

// alter runs a random ALTER TABLE, and says whether the server took it.
func (e *experiment) alter() bool {
	sql := "ALTER TABLE t " + pick(e, []string{
		e.clause(), e.clause(), e.clause() + ", " + e.clause(), e.clause() + ", " + e.clause() + ", " + e.clause(),
		pick(e, []string{e.clause(), "CONVERT TO CHARACTER SET " + pick(e, []string{"utf8mb4", "latin1", "utf8"})}),
	})
	before := e.values()
	if _, err := e.mysql.Root.Exec("USE " + e.session.Database + "; SET sql_mode = ''; " + sql); err != nil {
		return false
	}
	altered, rewritten := e.carried.Alter(statement.Parse(sql, e.session).(statement.AlterTable))
	if altered == nil {
		// MariaDB lets a clause name what an earlier one made, and CONVERT garbles labels. Giving up is safe.
		require.True(e, e.session.MariaDB || strings.Contains(sql, "CONVERT"), sql)
		e.create([]string{pick(e, numberTypes), pick(e, textTypes)})
		return false
	}
	e.carried = altered
	e.check(sql)
	after := e.values()
	for name, values := range before {
		if !hasName(rewritten, name) {
			require.Equal(e, values, after[name], "%s rewrote %s", sql, name)
		}
	}
	return true
}

func (e *experiment) load(name row.TableName) *Table {
	today, err := LoadTables(e.Context(), e.server, []row.TableName{name})
	require.NoError(e, err)
	return today.Tables[name]
}

// check compares the carried definition with the loaded one, and that with information_schema.
func (e *experiment) check(sql string) {
	loaded := e.load(e.carried.Name)
	require.Equal(e, loaded.Row(), e.carried.Row(), sql)
	require.Equal(e, loaded.Charset, e.carried.Charset, sql)
	described, err := e.server.Query(e.Context(), `SELECT column_name, data_type, character_set_name, column_type LIKE '%unsigned%',
		REPLACE(collation_name, 'utf8_', 'utf8mb3_'), extra LIKE '%INVISIBLE%'
		FROM information_schema.columns WHERE table_schema = ? AND table_name = 't' ORDER BY ordinal_position`, e.session.Database)
	require.NoError(e, err)
	require.Len(e, loaded.Columns, len(described))
	for i, c := range loaded.Columns {
		d := described[i]
		require.Equal(e,
			[]any{string(d[0].Text), string(d[1].Text), spelling.CharsetName(string(d[2].Text)), string(d[3].Text) == "1", string(d[4].Text), string(d[5].Text) == "1"},
			[]any{c.Name, c.Type, spelling.CharsetName(c.Charset), c.Unsigned, c.Collation, c.Invisible}, sql)
	}
}

// values gives what SELECT returns, by the column's name in lower case.
func (e *experiment) values() map[string][]row.Value {
	var names []string
	for _, c := range e.carried.Columns {
		names = append(names, strings.ToLower(c.Name))
	}
	rows, err := e.server.Query(e.Context(), fmt.Sprintf("SELECT %s FROM %s ORDER BY id", strings.Join(names, ", "), e.carried.Name))
	require.NoError(e, err)
	values := map[string][]row.Value{}
	for _, r := range rows {
		for i, name := range names {
			values[name] = append(values[name], r[i])
		}
	}
	return values
}
