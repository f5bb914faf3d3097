package cacheaside_test

import (
	"context"
	"os"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/test/testbed"
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	if address := os.Getenv(crowdVariable); address != "" {
		joinCrowd(address)
		return
	}
	testbed.Program(func(t testbed.T) {
		examplesServer = testbed.StartRedis(t)
		if m.Run() != 0 {
			t.FailNow()
		}
	})
}

var examplesServer *testbed.Redis

// exampleRedis returns a client of an empty Redis.
func exampleRedis() redis.UniversalClient {
	examplesServer.Client.FlushAll(ctx)
	return examplesServer.Client
}

type loader = func(context.Context) (string, error)

func newCache(t testing.TB, client redis.UniversalClient, options cacheaside.Options) *cacheaside.Cache[string] {
	t.Helper()
	cache, err := cacheaside.New[string](client, options)
	require.NoError(t, err)
	return cache
}

func returning(value string) loader {
	return func(context.Context) (string, error) { return value, nil }
}

func failing(err error) loader {
	return func(context.Context) (string, error) { return "", err }
}

// getter is a Cache or a WriteBehind.
type getter interface {
	Get(context.Context, string, loader) (string, error)
}

// get returns what the cache gives for a key whose row is now the given one.
func get(t testing.TB, cache getter, key, row string) string {
	t.Helper()
	value, err := cache.Get(ctx, key, returning(row))
	require.NoError(t, err)
	return value
}

// stall begins a Get that has read row when stall returns, and goes on when finish is called.
func stall(t *testing.T, cache getter, key, row string) (finish func() string) {
	read, resume, result := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	go func() {
		value, _ := cache.Get(t.Context(), key, func(ctx context.Context) (string, error) {
			close(read)
			select {
			case <-resume:
			case <-ctx.Done():
			}
			return row, nil
		})
		result <- value
	}()
	<-read
	return func() string {
		close(resume)
		return <-result
	}
}

// trips is a hook that counts round trips.
type trips struct{ atomic.Int64 }

func countTrips(client *redis.Client) *trips {
	counter := &trips{}
	client.AddHook(counter)
	return counter
}

func (*trips) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *trips) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		defer c.Add(1)
		return next(ctx, command)
	}
}

func (c *trips) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		defer c.Add(1)
		return next(ctx, commands)
	}
}

// impatientClient gives up on a server at once.
func impatientClient(t *testing.T, address string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address, MaxRetries: -1, DialerRetries: 1})
	t.Cleanup(func() { client.Close() })
	return client
}
