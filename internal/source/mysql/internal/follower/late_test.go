package follower_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/test/testbed"
)

func TestATableJoinsInWhenItComesToExist(t *testing.T) {
	onEveryServer(t, func(t *testing.T, mysql *testbed.MySQL) {
		h := begin(t, mysql, twoTables, "created", "selected", "renamed")
		home := h.database
		h.database = home + "_late"
		var err error
		h.reached, err = follower.Start(t.Context(), h.server, &h.recorder)
		require.NoError(t, err)
		require.Empty(t, h.read())
		require.Empty(t, h.reached.Schema.Tables())

		mysql.Exec(t, "", "CREATE DATABASE "+h.database)
		h.expect("CREATE TABLE created(qty INT, id INT); INSERT INTO created VALUES (0,2)", "created id=2")
		h.expect("CREATE TABLE selected AS SELECT * FROM "+home+".item", "selected id=1")
		h.expect("RENAME TABLE "+home+".tag TO renamed", "missed renamed")
		h.expect("INSERT INTO renamed VALUES (3,0)", "renamed id=3")
		require.Len(t, h.reached.Schema.Tables(), 3)
	})
}
