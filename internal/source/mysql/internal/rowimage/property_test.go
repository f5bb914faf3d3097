package rowimage_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

// testRandomTables inserts, updates and deletes random rows of random tables, and compares their events with SELECT.
func testRandomTables(t *testing.T, s *server) {
	types := columnTypes(s.Flavor, s.collations(t))
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(types, 4, 20).Draw(t, "columns")
		s.run(t, drawSettings(t, s)+"; DROP TABLE IF EXISTS t; "+drawTable(t, s, columns))
		table := s.definition(t)
		image := rapid.SampledFrom([]string{"FULL", "FULL", "MINIMAL", "NOBLOB"}).Draw(t, "image")
		s.run(t, "SET binlog_row_image = "+image)
		needs := rapid.SliceOfN(rapid.SampledFrom([]row.Need{row.Spell, row.Spell, row.Spell, row.Compare, row.Skip}),
			len(table.Columns), len(table.Columns)).Draw(t, "needs")

		var old [][]value
		for _, statement := range []string{drawInsert(t, columns), drawUpdate(t, columns), "DELETE FROM t ORDER BY id"} {
			l := s.run(t, statement)
			current := s.selectAll(t, table)
			changes := l.decode(t, table, needs...)
			require.Len(t, changes, rowsPerTable)
			for i, c := range changes {
				check := comparison{t: t, table: table, needs: needs, full: image == "FULL"}
				check.image(c.before, old, i)
				check.mayBeReplace = s.Flavor == testbed.MariaDB && old != nil
				check.image(c.after, current, i)
				if old != nil && current != nil {
					check.differences(c, change{old[i], current[i]})
				}
			}
			requireGoMySQLAgrees(t, s, table, l)
			old = current
		}
	})
}

const rowsPerTable = 4

func (s *server) collations(t *testing.T) (all []collation) {
	rows, err := s.Root.Query(`SELECT collation_name, character_set_name FROM information_schema.collations
		WHERE character_set_name IS NOT NULL ORDER BY is_default DESC, CRC32(collation_name)`)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var c collation
		require.NoError(t, rows.Scan(&c.name, &c.charset))
		all = append(all, c)
	}
	require.NoError(t, rows.Err())
	return all
}

func drawSettings(t *rapid.T, s *server) string {
	if s.isMariaDB() {
		return rapid.StringMatching(`SET GLOBAL binlog_row_metadata = (NO_LOG|MINIMAL|FULL), GLOBAL mysql56_temporal_format = (ON|OFF), `+
			`SESSION column_compression_zlib_wrap = (ON|OFF)`).Draw(t, "settings")
	}
	return rapid.StringMatching(`SET GLOBAL binlog_row_metadata = (MINIMAL|FULL), SESSION sql_generate_invisible_primary_key = (ON|OFF)`).Draw(t, "settings")
}

func drawTable(t *rapid.T, s *server, columns []columnType) string {
	parts := []string{"id INT NOT NULL" + rapid.StringMatching(`( PRIMARY KEY)?`).Draw(t, "key"), "version INT", "tag TEXT"}
	for i, c := range columns {
		parts = append(parts, fmt.Sprintf("c%d %s NULL%s", i, c.sql, rapid.SampledFrom([]string{"", "", " INVISIBLE"}).Draw(t, "visibility")))
	}
	extras := []string{"doubled BIGINT AS (version * 2) VIRTUAL", "named VARCHAR(20) AS (CONCAT('é', version)) STORED"}
	if s.isMariaDB() {
		extras = append(extras, "UNIQUE (tag)")
	} else {
		extras = append(extras, "INDEX ((version + 1))", "INDEX ((CONCAT(id, 'x')))",
			"INDEX ((CAST(JSON_ARRAY(id) AS UNSIGNED ARRAY)))", "INDEX ((CAST(JSON_ARRAY(CONCAT(id)) AS CHAR(9) ARRAY)))")
	}
	parts = append(parts, rapid.SliceOfDistinct(rapid.SampledFrom(extras), rapid.ID).Draw(t, "extras")...)
	return "CREATE TABLE t (" + strings.Join(rapid.Permutation(parts).Draw(t, "order"), ", ") + ")"
}

func drawValue(t *rapid.T, c columnType) string {
	if rapid.IntRange(0, 7).Draw(t, "null") == 5 {
		return "NULL"
	}
	return c.values.Draw(t, "value")
}

func drawInsert(t *rapid.T, columns []columnType) string {
	names := "id, version"
	for i := range columns {
		names += fmt.Sprintf(", c%d", i)
	}
	rows := make([]string, rowsPerTable)
	for id := range rows {
		rows[id] = fmt.Sprintf("%d, 1", id)
		for _, c := range columns {
			rows[id] += ", " + drawValue(t, c)
		}
	}
	return "INSERT INTO t (" + names + ") VALUES (" + strings.Join(rows, "), (") + ")"
}

func drawUpdate(t *rapid.T, columns []columnType) string {
	statement := "UPDATE t SET version = 2"
	for i, c := range columns {
		if rapid.Bool().Draw(t, "changes") {
			statement += fmt.Sprintf(", c%d = %s", i, drawValue(t, c))
		}
	}
	return statement + " ORDER BY id"
}

type comparison struct {
	t     *rapid.T
	table *row.Table
	needs []row.Need
	full  bool
	// mayBeReplace allows an omitted column to be unreadable, as in the new row of an update on MariaDB.
	mayBeReplace bool
}

// image compares one side of a change with the nth of the rows that SELECT gave.
func (c comparison) image(got []value, selected [][]value, n int) {
	if selected == nil {
		require.Nil(c.t, got)
		return
	}
	for i, want := range selected[n] {
		column := c.table.Columns[i]
		switch {
		case c.needs[i] == row.Skip:
			require.Equal(c.t, value{}, got[i])
		case !c.full && (got[i].State == row.Absent || c.mayBeReplace && got[i].State == row.Unreadable):
		case c.needs[i] == row.Compare || want.State == row.Null:
			require.Equal(c.t, want.State, got[i].State, "%+v", column)
		case column.Type == "float" || column.Type == "double":
			require.NotEmpty(c.t, rowimage.Unfit(column))
			wantNumber, _ := strconv.ParseFloat(want.Text, 64)
			gotNumber, err := strconv.ParseFloat(got[i].Text, 64)
			require.NoError(c.t, err)
			const digitsSelected = 1e-5
			require.InDelta(c.t, wantNumber, gotNumber, digitsSelected*max(wantNumber, -wantNumber))
		default:
			require.Empty(c.t, rowimage.Unfit(column))
			require.Equal(c.t, want, got[i], "%+v", column)
		}
	}
}

// differences requires that every change which SELECT shows can be told from the event, whatever its image.
func (c comparison) differences(got, selected change) {
	for i, need := range c.needs {
		// MariaDB's MINIMAL image leaves out a virtual column that changed.
		if need != row.Skip && selected.before[i] != selected.after[i] && (c.full || !c.table.Columns[i].Virtual) {
			require.NotEqual(c.t, row.Absent, got.after[i].State, "%+v", c.table.Columns[i])
			require.NotEqual(c.t, got.before[i], got.after[i], "%+v", c.table.Columns[i])
		}
	}
}

// requireGoMySQLAgrees compares every column's state, and the text of the types that go-mysql spells as SELECT does.
func requireGoMySQLAgrees(t *rapid.T, s *server, table *row.Table, l logged) {
	var ours [][]value
	for _, c := range l.decode(t, table, slices.Repeat([]row.Need{row.Spell}, len(table.Columns))...) {
		ours = append(ours, c.before, c.after)
	}
	ours = slices.DeleteFunc(ours, func(image []value) bool { return image == nil })

	parser := replication.NewBinlogParser()
	parser.SetTimestampStringLocation(time.UTC)
	for _, raw := range slices.Concat([][]byte{s.format}, l.raw) {
		event, err := parser.Parse(raw)
		require.NoError(t, err)
		switch e := event.Event.(type) {
		case *replication.TableMapEvent:
			const oldTimestamp, oldTime, oldDatetime, compressedBlob, compressedVarchar = 7, 11, 12, 140, 141
			if slices.ContainsFunc(e.ColumnType, func(code byte) bool {
				return slices.Contains([]byte{oldTimestamp, oldTime, oldDatetime, compressedBlob, compressedVarchar}, code)
			}) {
				return // go-mysql cannot read these
			}
		case *replication.RowsEvent:
			for n, theirs := range e.Rows {
				for i, c := range table.Columns {
					require.Equal(t, theirs[i] == nil && !slices.Contains(e.SkippedColumns[n], i), ours[0][i].State == row.Null, "%+v", c)
					require.Equal(t, theirs[i] != nil, ours[0][i].State == row.Present, "%+v", c)
					if text, alike := goMySQLText(c, theirs[i]); alike {
						require.Equal(t, text, ours[0][i].Text, "%+v", c)
					}
				}
				ours = ours[1:]
			}
		}
	}
	require.Empty(t, ours)
}

func goMySQLText(c row.Column, v any) (text string, alike bool) {
	switch {
	case v == nil || c.Unsigned:
		return "", false
	case strings.HasSuffix(c.Type, "int"), slices.Contains([]string{"decimal", "date", "datetime"}, c.Type):
		return fmt.Sprint(v), c.Type != "point"
	case strings.HasSuffix(c.Type, "blob"), c.Type == "varbinary", c.Type == "varchar" && c.Charset == "utf8mb4":
		return fmt.Sprintf("%s", v), true
	default:
		return "", false
	}
}
