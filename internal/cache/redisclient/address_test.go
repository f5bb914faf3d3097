package redisclient_test

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// watched starts a Redis behind an address that can move, and a watch of a client that has no old connection left.
func watched(t *testing.T) (*testbed.Redis, *testbed.Forwarder, *redisclient.AddressWatch) {
	server := testbed.StartRedis(t)
	forwarder := testbed.StartForwarder(t, server.Address)
	connector, err := redisclient.NewConnector(v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: []string{forwarder.Address}}, nil)
	require.NoError(t, err)
	watch := connector.WatchAddress(t.Context(), func(context.Context) *redis.Client {
		client := connector.Node(forwarder.Address)
		t.Cleanup(func() { _ = client.Close() })
		return client
	})
	t.Cleanup(watch.Close)
	return server, forwarder, watch
}

func TestAMoveIsSeenThoughTheWatchLostItsConnection(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]func(*testing.T, *testbed.Redis){
		"to a silent server": func(t *testing.T, server *testbed.Redis) {
			server.Freeze(t)
			t.Cleanup(func() { server.Thaw(t) })
		},
		"to a server that refuses logins": func(t *testing.T, server *testbed.Redis) {
			server.Do(t, "CONFIG", "SET", "requirepass", "another")
			server.Do(t, "CLIENT", "KILL", "TYPE", "normal")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, forwarder, watch := watched(t)
			trouble(t, server)
			for range 2 { // the first check may only find its connection closed
				require.False(t, watch.Moved(t.Context()))
			}

			forwarder.LeadTo(testbed.StartRedis(t).Address)
			require.True(t, watch.Moved(t.Context()))
			require.True(t, watch.Moved(t.Context()), "every caller must hear of the move")
		})
	}
}

func TestARestartIsNoMove(t *testing.T) {
	t.Parallel()
	server, _, watch := watched(t)
	server.Freeze(t)
	require.False(t, watch.Moved(t.Context()))
	server.Thaw(t)
	require.False(t, watch.Moved(t.Context()))

	server.Kill(t)
	require.False(t, watch.Moved(t.Context()))
	server.Start(t)
	require.False(t, watch.Moved(t.Context()))
}
