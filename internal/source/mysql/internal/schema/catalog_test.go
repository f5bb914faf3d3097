package schema

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

const catalogV1 = `{"version":1,"coverage":"0a1b","layouts":[{
	"tables":[{"database":"shop","name":"order_0"},{"database":"shop","name":"order_1"}],
	"columns":[{"name":"id","type":"int","unsigned":true,"notNull":true},{"name":"state","type":"enum","charset":"latin1","labels":["new"]}],
	"primaryKey":["id"],
	"foreignKeys":[{"name":"fk","columns":["id"],"parent":{"database":"shop","name":"cart"},"parentColumns":["id"],"onDelete":"CASCADE"}],
	"charset":"latin1","watched":true
}],"charsets":{"shop":"latin1"},"relays":[{"name":{"database":"shop","name":"sale"},"to":{"tables":[{"database":"shop","name":"cart"}]}}]}`

func TestAStoredCatalogOfFormat1Opens(t *testing.T) {
	var c Catalog
	require.NoError(t, json.Unmarshal([]byte(catalogV1), &c))
	table := c.Tables()[1]
	require.Equal(t, row.TableName{Database: "shop", Name: "order_1"}, table.TableName)
	require.Equal(t, []row.Column{
		{Name: "id", Kind: row.Integer, Bits: 32, Type: "int", Unsigned: true},
		{Name: "state", Kind: row.Enum, Type: "enum", Charset: "latin1", Labels: []string{"new"}},
	}, table.Columns)
	require.Equal(t, []int{0}, table.PrimaryKey)
	require.Contains(t, table.PartialRowAdvice, "binlog_row_image=FULL")
	require.Len(t, c.Children(row.TableName{Database: "shop", Name: "cart"}), 2)

	again, err := json.Marshal(&c)
	require.NoError(t, err)
	require.JSONEq(t, catalogV1, string(again))
}

func TestALaterFormatIsRefused(t *testing.T) {
	require.ErrorContains(t, json.Unmarshal([]byte(`{"version":2}`), &Catalog{}), "format 2")
}

func TestAnEditLeavesTheOldCatalogAlone(t *testing.T) {
	var c Catalog
	require.NoError(t, json.Unmarshal([]byte(catalogV1), &c))
	first := c.All()[0]
	require.Same(t, &c, c.With(first.Named(first.Name)).Without(row.TableName{Name: "none"}).WithCharset("shop", "latin1"))

	edited := c.WithKeys(first.Parents()[0], func(key *statement.ForeignKey) { key.ParentColumns[0] = "x" }).Without(first.Name)
	for i := range 2 * maxSideWrites {
		edited = edited.WithSideWrite(SideWrite{Name: row.TableName{Name: fmt.Sprint(i)}})
	}
	require.Len(t, edited.sideWrites, maxSideWrites)
	unchanged, err := json.Marshal(&c)
	require.NoError(t, err)
	require.JSONEq(t, catalogV1, string(unchanged))
}
