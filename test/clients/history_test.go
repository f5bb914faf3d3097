//go:build clients

package clients_test

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/test/testbed/history"
)

// With no second delete, only leases stand between these readers and a stale value.
func TestThreeLanguagesOnOneHotKeyKeepTheGuarantee(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce)
	apps := startAll(t, s, options{digits: true}, languages...)
	for _, writer := range apps {
		k := s.filled(t, writer, "get", "item")
		for _, reader := range apps {
			require.True(t, reader.hits("get", k), "%s reads what %s has stored", reader.name, writer.name)
		}
	}

	k, h := s.newKey(t, "item"), history.New()
	var ended atomic.Bool
	var reads, loads atomic.Int64
	var readers errgroup.Group
	for i, a := range apps {
		readers.Go(func() error {
			for random := rand.New(rand.NewPCG(1, uint64(i))); !ended.Load(); reads.Add(1) {
				action, dawdle := a.reads[random.IntN(len(a.reads))], time.Duration(random.IntN(60))*time.Millisecond
				if action == "async/siblings" {
					continue // it leaves a lease that only a write removes
				}
				began := time.Now()
				answer, err := a.read(action, k, func() error { loads.Add(1); time.Sleep(dawdle); return nil })
				if err != nil {
					return err
				}
				version, err := strconv.Atoi(answer)
				if err != nil {
					return err
				}
				h.Got(began, version)
				time.Sleep(5 * time.Millisecond) // only paces the reads
			}
			return nil
		})
	}
	defer ended.Store(true)
	random := rand.New(rand.NewPCG(2, 2))
	const writes = 60
	for version := 1; version <= writes; version++ {
		began := time.Now()
		s.raiseAll(t)
		h.Committed(began, version)
		time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) // so that the next write crosses a load
		if version%3 == 0 {
			s.unstale.AwaitSettled(t, s.mysql)
			h.Acknowledged(version)
		}
	}
	ended.Store(true)
	require.NoError(t, readers.Wait())
	require.True(t, h.KeepsTheGuarantee())
	require.Greater(t, reads.Load(), loads.Load(), "some reads were hits")
	t.Logf("%d writes, %d reads, %d loads", writes, reads.Load(), loads.Load())
}
