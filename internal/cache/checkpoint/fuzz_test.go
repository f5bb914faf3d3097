package checkpoint_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/source/mysql"
)

// Anybody with access to Redis can write a checkpoint. What opens must be usable, and must survive being saved again.
func FuzzDecode(f *testing.F) {
	progress, err := os.ReadFile("testdata/progress-1.json")
	require.NoError(f, err)
	catalog, err := os.ReadFile("testdata/catalog-1.json")
	require.NoError(f, err)
	f.Add(progress, catalog)
	f.Add([]byte(`{"format": 1, "position": {}}`), []byte("{}"))
	for _, column := range []string{`"binary", "length": -1`, `"time", "scale": -1`, `"int", "unsigned": true, "zerofill": 9223372036854775807`} {
		f.Add([]byte(`{"format": 1, "position": {}, "sweeps": {"former": [{"columns": [{"name": "id", "type": `+column+`}]}]}}`), catalog)
	}
	f.Add(progress, bytes.ReplaceAll(catalog, []byte(`["id"]`), []byte(`["gone"]`)))
	f.Fuzz(func(t *testing.T, progress, catalog []byte) {
		opened, damaged, err := checkpoint.Decode(mysql.Codec{}, []cache.StoredCheckpoint{{Progress: progress, Catalog: catalog}})
		if err != nil || damaged {
			require.Empty(t, opened)
			return
		}
		first := opened[0]
		for _, table := range slices.Concat(first.Bookmark.Schema.Tables(), first.State.Sweeps.Former) {
			for _, column := range table.Columns {
				shape := pattern.Sequence{pattern.Literal("k"), pattern.OfColumn(column)}
				pattern.Fits(shape, "k1")
				pattern.OutlineOf(shape)
			}
		}
		for _, table := range first.Bookmark.Schema.Tables() {
			for _, column := range table.PrimaryKey {
				require.True(t, column >= 0 && column < len(table.Columns), "the primary key names no column")
			}
		}
		saved := func(c checkpoint.Checkpoint) cache.StoredCheckpoint {
			progress, catalog, err := checkpoint.NewEncoder(mysql.Codec{}).Encode(c.Bookmark, c.State)
			require.NoError(t, err)
			return cache.StoredCheckpoint{Progress: progress, Catalog: catalog}
		}
		second := open(t, saved(first))
		require.Equal(t, saved(second), saved(open(t, saved(second))))
		require.Equal(t, first.Bookmark.Position.String(), second.Bookmark.Position.String())
	})
}
