package cacheaside_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/history"
)

func TestHistoriesKeepTheGuarantee(t *testing.T) {
	for name, rule := range map[string]string{"one key": `{"leases":true}`, "copies": `{"leases":true,"copies":2}`} {
		t.Run(name, func(t *testing.T) {
			server := testbed.StartRedis(t)
			server.Do(t, "SET", contract.SettingsKey("shop"), `{"format":1,"rules":{"item":`+rule+`}}`)
			h := history.New()
			var row atomic.Int64
			var clients errgroup.Group
			for process := range uint64(2) {
				cache := newCache(t, server.Client, cacheaside.Options{
					StateID: "shop", Rule: "item", TTL: 20 * time.Millisecond, RefreshAhead: 5 * time.Millisecond, LeaseTTL: 10 * time.Millisecond,
				})
				for goroutine := range uint64(3) {
					clients.Go(func() error { return record(h, cache, &row, rand.New(rand.NewPCG(process, goroutine))) })
				}
			}
			require.NoError(t, clients.Wait())
			require.True(t, h.KeepsTheGuarantee())
		})
	}
}

// record reads and writes one key, and dawdles where that makes for races.
func record(h *history.History, cache *cacheaside.Cache[string], row *atomic.Int64, random *rand.Rand) error {
	dawdle := func() { time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond) }
	var version int
	read := func(context.Context) (string, error) {
		defer dawdle()
		return strconv.FormatInt(row.Load(), 10), nil
	}
	write := func(context.Context) (string, error) {
		dawdle()
		defer dawdle()
		began := time.Now()
		version = int(row.Add(1))
		h.Committed(began, version)
		return strconv.Itoa(version), nil
	}
	for range 400 {
		var err error
		switch began := time.Now(); random.IntN(10) {
		case 0:
			err = cache.Update(ctx, "k", func(ctx context.Context) error { _, err := write(ctx); return err })
			h.Acknowledged(version)
		case 1:
			err = cache.WriteThrough(ctx, "k", write)
			h.Acknowledged(version)
		default:
			var value string
			if value, err = cache.Get(ctx, "k", read); err == nil {
				version, err = strconv.Atoi(value)
			}
			h.Got(began, version)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
