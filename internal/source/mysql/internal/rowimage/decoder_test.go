package rowimage_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

func TestOnServers(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s := startServer(t, flavor)
			run := func(name string, test func(*testing.T, *server)) {
				t.Run(name, func(t *testing.T) {
					s.run(t, "DROP TABLE IF EXISTS t; SET binlog_row_image = FULL")
					test(t, s)
				})
			}
			run("awkward values", testAwkwardValues)
			run("row of defaults", testRowOfDefaults)
			run("cut events", testCutEvents)
			run("other definitions", testOtherDefinitions)
			if s.isMariaDB() {
				run("system versioning", testSystemVersioning)
			} else {
				run("partial JSON", testPartialJSON)
				run("concealed primary key", testConcealedPrimaryKey)
			}
			run("random tables", testRandomTables)
		})
	}
}

func testAwkwardValues(t *testing.T, s *server) {
	for _, c := range []struct {
		columnType, literal, options string
		// unreadable allows that state in place of SELECT's text.
		unreadable bool
	}{
		{columnType: "ENUM('', 'a')", literal: "''"},
		{columnType: "ENUM('é', '茶') CHARSET gbk", literal: "'茶'"},
		{columnType: `ENUM('a,b', 'c\\d', 'e\nf')`, literal: "2"},
		{columnType: `ENUM('a,b', 'c\\d', 'e\nf')`, literal: "3"},
		{columnType: "ENUM('why?') CHARSET latin1", literal: "1"},
		{columnType: "ENUM('😀', 'plain')", literal: "2"},
		{columnType: "ENUM('😀', 'plain')", literal: "1", unreadable: true},
		{columnType: "ENUM(X'ff') CHARSET binary", literal: "1", unreadable: true},
		{columnType: "ENUM('é') CHARSET binary", literal: "1"},
		{columnType: "ENUM('a ') CHARSET binary", literal: "1"},
		{columnType: "ENUM('a\\0b\\r') CHARSET utf16", literal: "1"},
		{columnType: "SET('', 'a', 'b')", literal: "3"},
		{columnType: "SET('a', '', 'b')", literal: "7"},
		{columnType: "SET('a', '', 'b')", literal: "3"},
		{columnType: "BIT(11)", literal: "1234", options: "ENGINE = MyISAM"},
		{columnType: "DECIMAL(3,3) ZEROFILL", literal: "0.5"},
		{columnType: "DECIMAL(3,1)", literal: "-0.01"},
		{columnType: "TIMESTAMP(6) NULL", literal: "FROM_UNIXTIME(0.5)"},
		{columnType: "CHAR(4) CHARSET ucs2", literal: "_ucs2 X'01202000'"},
		{columnType: "CHAR(4) CHARSET ucs2", literal: "_ucs2 X'd800'", unreadable: true},
		{columnType: "CHAR(4) CHARSET utf16le", literal: "'\u2020 '"},
		{columnType: "CHAR(4) CHARSET cp1250", literal: "X'81'", unreadable: true},
		{columnType: "JSON", literal: "CONCAT(REPEAT('[', 30), '1', REPEAT(']', 30))"},
	} {
		t.Run(c.columnType, func(t *testing.T) {
			l := s.run(t, fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (id %s) %s; INSERT INTO t VALUES (%s)", c.columnType, c.options, c.literal))
			table := s.definition(t)
			want := s.selectAll(t, table)[0]
			got := l.decode(t, table, row.Spell)[0].after
			if c.unreadable && got[0].State == row.Unreadable {
				return
			}
			require.Equal(t, want, got)
		})
	}
}

func testRowOfDefaults(t *testing.T, s *server) {
	l := s.run(t, "CREATE TABLE t (id INT PRIMARY KEY DEFAULT 7); SET binlog_row_image = MINIMAL; INSERT INTO t VALUES ()")
	changes := l.decode(t, s.definition(t), row.Spell)
	require.Len(t, changes, 1)
	require.Contains(t, []value{{State: row.Absent}, present("7")}, changes[0].after[0])
}

func testCutEvents(t *testing.T, s *server) {
	s.run(t, "CREATE TABLE t (id INT, note TEXT); INSERT INTO t VALUES (1, 'secret')")
	l := s.run(t, "UPDATE t SET id = 2")
	d, err := rowimage.NewDecoder(l.tableMap, s.definition(t), []row.Need{row.Spell})
	require.NoError(t, err)
	const headerSize = 3 // cut there, it is an event without rows
	whole := l.events[0].Body
	for size := range len(whole) + 1 {
		err := d.Decode(rowimage.Event{Kind: rowimage.Update, Body: whole[:size]}, func(_, _ row.Row) error { return io.EOF })
		switch size {
		case headerSize:
			require.NoError(t, err)
		case len(whole):
			require.ErrorIs(t, err, io.EOF)
		default:
			require.ErrorIs(t, err, rowimage.ErrMalformed)
		}
	}
}

func testOtherDefinitions(t *testing.T, s *server) {
	s.run(t, "SET GLOBAL binlog_row_metadata = FULL")
	for _, c := range []struct{ logged, defined, complaint string }{
		{"a INT", "a INT, b INT", "1 columns where the definition has 2"},
		{"a INT, b INT", "a INT", "2 columns where the definition has 1"},
		{"a INT", "a BIGINT", "column a has another type"},
		{"a CHAR(3)", "a CHAR(4)", "column a has another type"},
		{"a VARCHAR(3)", "a VARCHAR(4)", "column a has another type"},
		{"a TEXT", "a LONGTEXT", "column a has another type"},
		{"a BIT(3)", "a BIT(4)", "column a has another type"},
		{"a TIME(3)", "a TIME(4)", "column a has another type"},
		{"a DECIMAL(4,2)", "a DECIMAL(4,1)", "column a has another type"},
		{"a ENUM('x')", "a SET('x')", "column a has another type"},
		{"a INT, b INT", "b INT, a INT", `column 1 is "a" in the binlog`},
		{"y YEAR, a INT", "y YEAR, a INT UNSIGNED", "column a has another signedness"},
		{"p POINT, a TEXT CHARSET latin1", "p POINT, a TEXT CHARSET latin2", "column a has the character set latin1"},
	} {
		l := s.run(t, fmt.Sprintf("CREATE TABLE t (%s); INSERT INTO t VALUES (); DROP TABLE t; CREATE TABLE t (%s)", c.logged, c.defined))
		_, err := rowimage.NewDecoder(l.tableMap, s.definition(t), nil)
		require.ErrorContains(t, err, c.complaint, "%+v", c)
		s.run(t, "DROP TABLE t")
	}
}

func testPartialJSON(t *testing.T, s *server) {
	s.run(t, `CREATE TABLE t (id INT PRIMARY KEY, kept JSON, edited JSON, replaced JSON);
		SET @document = JSON_OBJECT('a', 1, 'pad', REPEAT('x', 300));
		INSERT INTO t VALUES (1, '[1]', @document, '[1]'), (2, '[1]', @document, '[1]');
		SET binlog_row_value_options = PARTIAL_JSON`)
	defer s.run(t, "SET binlog_row_value_options = ''")
	table := s.definition(t)
	for n, image := range []string{"FULL", "MINIMAL"} {
		l := s.run(t, fmt.Sprintf("SET binlog_row_image = %s; UPDATE t SET edited = JSON_SET(edited, '$.a', %d), replaced = '%[2]d'", image, n+2))
		require.Equal(t, rowimage.PartialUpdate, l.events[0].Kind)
		spelt := l.decode(t, table, row.Spell, row.Spell, row.Spell, row.Spell)
		require.Len(t, spelt, 2)
		require.Equal(t, []value{{State: row.Unreadable}, present(fmt.Sprint(n + 2))}, spelt[1].after[2:])

		compared := l.decode(t, table, row.Compare, row.Compare, row.Compare, row.Compare)[1]
		require.Equal(t, compared.before[1], compared.after[1])
		require.Equal(t, row.Present, compared.after[2].State)
		require.NotEqual(t, compared.before[2], compared.after[2])
	}

	l := s.run(t, "SET binlog_row_image = FULL; UPDATE t SET edited = JSON_REMOVE(edited, '$.missing'), replaced = '9'")
	untouched := l.decode(t, table, row.Skip, row.Skip, row.Spell)[0]
	require.Equal(t, s.selectAll(t, table)[0][2], untouched.after[2])
}

func testConcealedPrimaryKey(t *testing.T, s *server) {
	l := s.run(t, `SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF, SESSION sql_generate_invisible_primary_key = ON;
		CREATE TABLE t (id BIGINT UNSIGNED); INSERT INTO t VALUES (7); SET sql_generate_invisible_primary_key = OFF`)
	// Only new sessions follow a global setting.
	s.source.Close()
	s.connect(t)
	require.Equal(t, []value{present("1"), present("7")}, l.decode(t, s.definition(t), row.Spell, row.Spell)[0].after)
}

func testSystemVersioning(t *testing.T, s *server) {
	for _, period := range []string{"", `, since TIMESTAMP(6) AS ROW START, till TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, till)`} {
		for _, image := range []string{"FULL", "MINIMAL"} {
			s.run(t, fmt.Sprintf(`SET binlog_row_image = %s;
				CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, tag TEXT UNIQUE %s) WITH SYSTEM VERSIONING;
				SET system_versioning_alter_history = KEEP; ALTER TABLE t ADD later INT;
				INSERT INTO t (id, tag) VALUES (1, 'old')`, image, period))
			table := s.definition(t)
			updated := s.run(t, "UPDATE t SET tag = 'new'").decode(t, table, row.Spell, row.Spell)
			require.Equal(t, present("new"), updated[0].after[1])

			deleted := s.run(t, "DELETE FROM t").decode(t, table, row.Spell, row.Spell)
			require.Len(t, deleted, 1)
			require.Equal(t, present("1"), deleted[0].before[0])
			require.Nil(t, deleted[0].after, "%s %s", image, period)
		}
	}
}

func TestUnfitNamesTheCause(t *testing.T) {
	require.Contains(t, rowimage.Unfit(row.Column{Type: "float"}), "FLOAT")
	require.Contains(t, rowimage.Unfit(row.Column{Type: "xmltype"}), "XMLTYPE")
	require.Contains(t, rowimage.Unfit(row.Column{Type: "text", Charset: "ebcdic"}), "ebcdic")
}
