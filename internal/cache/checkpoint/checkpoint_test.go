package checkpoint_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql"
)

// The samples are what format 1 stored. They must never be edited.
func sample(t *testing.T) cache.StoredCheckpoint {
	progress, err := os.ReadFile("testdata/progress-1.json")
	require.NoError(t, err)
	catalog, err := os.ReadFile("testdata/catalog-1.json")
	require.NoError(t, err)
	return cache.StoredCheckpoint{Progress: progress, Catalog: catalog}
}

func open(t *testing.T, stored cache.StoredCheckpoint) checkpoint.Checkpoint {
	opened, damaged, err := checkpoint.Decode(mysql.Codec{}, []cache.StoredCheckpoint{stored})
	require.NoError(t, err)
	require.False(t, damaged)
	require.Len(t, opened, 1)
	return opened[0]
}

func TestFormat1OpensWhole(t *testing.T) {
	stored := sample(t)
	opened := open(t, stored)
	progress, catalog, err := checkpoint.NewEncoder(mysql.Codec{}).Encode(opened.Bookmark, opened.State)
	require.NoError(t, err)
	require.JSONEq(t, string(stored.Progress), string(progress))
	require.JSONEq(t, string(stored.Catalog), string(catalog))
}

// A table without its kinds would make a sweep take any text for an id.
func TestFormerTablesGetTheirKindsBack(t *testing.T) {
	stored := sample(t)
	opened := open(t, stored)
	opened.State.Sweeps.Former = opened.Bookmark.Schema.Tables()
	var err error
	stored.Progress, _, err = checkpoint.NewEncoder(mysql.Codec{}).Encode(opened.Bookmark, opened.State)
	require.NoError(t, err)

	former := open(t, stored).State.Sweeps.Former
	require.Equal(t, opened.State.Sweeps.Former, former)
	require.Equal(t, row.Integer, former[0].Columns[0].Kind)
}

func TestLaterFormatIsRefusedAndRubbishIsAGap(t *testing.T) {
	_, _, err := checkpoint.Decode(mysql.Codec{}, []cache.StoredCheckpoint{{Progress: []byte(`{"position": 7, "format": 2}`)}})
	require.ErrorContains(t, err, "format 2")

	good := sample(t)
	for _, stored := range []cache.StoredCheckpoint{
		{Progress: []byte(`{"format": 1, "posi`), Catalog: good.Catalog},
		{Progress: []byte(`{"format": 1, "position": 7}`), Catalog: good.Catalog},
		{Progress: []byte(`{"format": 1, "position": {}, "sweeps": 7}`), Catalog: good.Catalog},
		{Progress: []byte(`{"format": 1, "position": {}, "sweeps": {"former": [null]}}`), Catalog: good.Catalog},
		{Progress: good.Progress, Catalog: []byte("{")},
	} {
		opened, damaged, err := checkpoint.Decode(mysql.Codec{}, []cache.StoredCheckpoint{stored})
		require.NoError(t, err)
		require.True(t, damaged, "%s", stored.Progress)
		require.Empty(t, opened)
	}
}
