package keyspace_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

func TestCopiesSpreadAndNameTheirKey(t *testing.T) {
	for _, key := range []string{"item:1", "cart:{7}:x", "a}:b", ""} {
		thirds := map[int]bool{keyspace.Slot(key) * 3 / keyspace.Slots: true}
		for n := 1; n <= 4; n++ {
			name := keyspace.Copy(key, n)
			thirds[keyspace.Slot(name)*3/keyspace.Slots] = true
			require.Equal(t, key, keyspace.Original(name))
			leased, _ := keyspace.LeasedKey(keyspace.Lease(name))
			require.Equal(t, name, leased)
		}
		require.Len(t, thirds, 3, "%q", key)
	}
	require.Equal(t, "unstale:copy:1:{x}:item:1", keyspace.Original("unstale:copy:1:{x}:item:1"))
}
