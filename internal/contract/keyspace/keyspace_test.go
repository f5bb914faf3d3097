package keyspace_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestSlotsAndLeasesAgreeWithRedis(t *testing.T) {
	server := testbed.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", testbed.Port(testbed.FreeAddress(t)))
	slot := func(key string) int { return int(server.Client.ClusterKeySlot(context.Background(), key).Val()) }
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		letters := make([]byte, random.IntN(8))
		for i := range letters {
			letters[i] = "{}:a1\x00\xff"[random.IntN(7)]
		}
		key := string(letters)
		require.Equal(t, slot(key), keyspace.Slot(key), "%q", key)
		require.Equal(t, slot(key), slot(keyspace.Lease(key)), "%q", key)
		back, ok := keyspace.LeasedKey(keyspace.Lease(key))
		require.True(t, ok, "%q", key)
		require.Equal(t, key, back)
	}
}
