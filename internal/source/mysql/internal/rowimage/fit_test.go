package rowimage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
