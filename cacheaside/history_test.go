package cacheaside_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/test/testbed"
)

// An event is one of these, each with a version of the row.
type (
	committed    int
	acknowledged int
	got          int
)

type versions struct{ newest, acknowledged int }

// guarantee is what docs/client.md states: a Get returns a committed version, no older than any whose write had returned.
var guarantee = porcupine.Model{
	Init: func() any { return versions{} },
	Step: func(state, event, _ any) (bool, any) {
		v := state.(versions)
		switch event := event.(type) {
		case committed:
			return int(event) == v.newest+1, versions{int(event), v.acknowledged}
		case acknowledged:
			return true, versions{v.newest, max(v.acknowledged, int(event))}
		default:
			version := int(event.(got))
			return v.acknowledged <= version && version <= v.newest, v
		}
	},
}

type history struct {
	start      time.Time
	mu         sync.Mutex
	operations []porcupine.Operation
}

func (h *history) add(began time.Time, event any) {
	operation := porcupine.Operation{Input: event, Call: int64(began.Sub(h.start)), Return: int64(time.Since(h.start))}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, operation)
}

func TestHistoriesKeepTheGuarantee(t *testing.T) {
	for name, rule := range map[string]string{"one key": `{"leases":true}`, "copies": `{"leases":true,"copies":2}`} {
		t.Run(name, func(t *testing.T) {
			server := testbed.StartRedis(t)
			server.Do(t, "SET", contract.SettingsKey("shop"), `{"format":1,"rules":{"item":`+rule+`}}`)
			h := &history{start: time.Now()}
			var row atomic.Int64
			var clients errgroup.Group
			for process := range uint64(2) {
				cache := newCache(t, server.Client, cacheaside.Options{
					StateID: "shop", Rule: "item", TTL: 20 * time.Millisecond, RefreshAhead: 5 * time.Millisecond, LeaseTTL: 10 * time.Millisecond,
				})
				for goroutine := range uint64(3) {
					clients.Go(func() error { return h.record(cache, &row, rand.New(rand.NewPCG(process, goroutine))) })
				}
			}
			require.NoError(t, clients.Wait())
			require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(guarantee, h.operations, testbed.Patience))
		})
	}
}

// record reads and writes one key, and dawdles where that makes for races.
func (h *history) record(cache *cacheaside.Cache[string], row *atomic.Int64, random *rand.Rand) error {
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
		h.add(began, committed(version))
		return strconv.Itoa(version), nil
	}
	for range 400 {
		var err error
		switch began := time.Now(); random.IntN(10) {
		case 0:
			err = cache.Update(ctx, "k", func(ctx context.Context) error { _, err := write(ctx); return err })
			h.add(time.Now(), acknowledged(version))
		case 1:
			err = cache.WriteThrough(ctx, "k", write)
			h.add(time.Now(), acknowledged(version))
		default:
			var value string
			if value, err = cache.Get(ctx, "k", read); err == nil {
				version, err = strconv.Atoi(value)
			}
			h.add(began, got(version))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
