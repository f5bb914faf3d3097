package follower

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// counter watches every table.
type counter struct {
	source.Watcher
	rows, unknownRows int
}

func (c *counter) Watches(row.TableName) bool       { return true }
func (c *counter) Unknown(source.UnknownRows) error { c.unknownRows++; return nil }
func (c *counter) Commit() error                    { return nil }

func (c *counter) Bind(*row.Table) ([]row.Need, func(before, after row.Row) error) {
	return []row.Need{row.Spell}, func(_, _ row.Row) error { c.rows++; return nil }
}

func TestATransactionOfRowsAllocatesNothing(t *testing.T) {
	c := &counter{}
	f := &follower{
		definitions: definitions{server: &conn.Server{}, scope: c, catalog: &schema.Catalog{}},
		watcher:     c, bindings: map[row.TableName]*binding{}, questions: questions{reaches: map[lookback.Action][]source.UnknownRows{}},
	}
	const selfReferring = "CREATE TABLE d.t (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)"
	f.put(schema.New(statement.Parse(selfReferring, statement.Session{}).(statement.CreateTable), "utf8mb4"))
	oneInt, err := rowimage.ParseTableMap([]byte("\x01d\x00\x01t\x00\x01\x03\x00\x01"), false)
	require.NoError(t, err)
	oneToTwo := rowimage.Event{Kind: rowimage.Update, Body: []byte("\x01\x01\x01\x00\x01\x00\x00\x00\x00\x02\x00\x00\x00")}

	const runs = 100
	require.Zero(t, testing.AllocsPerRun(runs, func() {
		if f.Rows(oneInt, oneToTwo) != nil || f.Commit() != nil {
			t.Fail()
		}
	}))
	require.Equal(t, counter{rows: runs + 1}, *c)
}
