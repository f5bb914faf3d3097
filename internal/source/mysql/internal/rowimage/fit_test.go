package rowimage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

func TestMariaDBsOwnCollationsArePlaced(t *testing.T) {
	rows, err := testbed.SharedMySQL(t, testbed.MariaDB).Root.Query(
		"SELECT id, character_set_name FROM information_schema.collation_character_set_applicability WHERE id >= 512")
	require.NoError(t, err)
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		var id int
		var charset string
		require.NoError(t, rows.Scan(&id, &charset))
		assert.Equal(t, charset, rowimage.CharsetOf(id), "collation %d", id)
	}
	require.NoError(t, rows.Err())
	require.Greater(t, count, 500)
}

// Alibaba RDS logs a row ID, which SHOW CREATE TABLE hides, for a table without a primary key.
func TestOnlyATableWithoutAKeyMayHaveAHiddenRowID(t *testing.T) {
	intAndBigint, err := rowimage.ParseTableMap([]byte("\x01d\x00\x01t\x00\x02\x03\x08\x00\x01"), false)
	require.NoError(t, err)
	table := &row.Table{Columns: []row.Column{{Name: "n", Type: "int"}}}
	decoder, err := rowimage.NewDecoder(intAndBigint, table, []row.Need{row.Spell})
	require.NoError(t, err)
	require.True(t, decoder.AssumesRowID())
	var rows []string
	insert := rowimage.Event{Kind: rowimage.Insert, Body: []byte("\x02\x03\x00\x07\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00")}
	require.NoError(t, decoder.Decode(insert, func(_, after row.Row) error {
		rows = append(rows, string(after[0].Text))
		return nil
	}))
	require.Equal(t, []string{"7"}, rows)

	table.PrimaryKey = []int{0}
	_, err = rowimage.NewDecoder(intAndBigint, table, []row.Need{row.Spell})
	require.ErrorContains(t, err, "2 columns")
}
