package cacheaside_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/test/testbed"
)

const (
	// crowdVariable makes the test binary one of the crowd's processes, on the Redis that it names.
	crowdVariable  = "CACHEASIDE_TEST_CROWD"
	crowdProcesses = 4
	crowdReaders   = 1000
)

func TestAThousandReadersInFourProcessesLoadOnce(t *testing.T) {
	server := testbed.StartRedis(t)
	var processes errgroup.Group
	for range crowdProcesses {
		process := exec.CommandContext(t.Context(), os.Args[0])
		process.Env, process.Stderr = append(os.Environ(), crowdVariable+"="+server.Address), os.Stderr
		processes.Go(process.Run)
	}
	testbed.Eventually(t, "every reader has missed", func() bool { return missesOf(server) >= crowdReaders })
	server.Do(t, "RPUSH", "go on", "")
	require.NoError(t, processes.Wait())
	require.Equal(t, "1", server.Client.Get(ctx, "loads").Val())
}

// missesOf counts the readers that have tried for the lease: each runs one script before the load ends.
func missesOf(server *testbed.Redis) (scripts int) {
	stats := server.Client.InfoMap(ctx, "commandstats")
	_, _ = fmt.Sscanf(stats.Item("Commandstats", "cmdstat_evalsha"), "calls=%d", &scripts)
	return scripts
}

func joinCrowd(address string) {
	client := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: testbed.Patience})
	cache, err := cacheaside.New[string](client, cacheaside.Options{LeaseTTL: time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	var readers errgroup.Group
	for range crowdReaders / crowdProcesses {
		readers.Go(func() error {
			value, err := cache.Get(ctx, "cold", func(ctx context.Context) (string, error) {
				if client.Incr(ctx, "loads").Val() == 1 {
					client.BLPop(ctx, testbed.Patience, "go on")
				}
				return "row", nil
			})
			if err == nil && value != "row" {
				return fmt.Errorf("got %q", value)
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		log.Fatal(err)
	}
}
