//go:build clients

package clients_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/test/testbed"
)

const (
	warmUpRounds = 20
	rounds       = 41
)

// BenchmarkHit prints the time of a hit. The three backends take turns, in rounds of 1,000 hits on one thread.
func BenchmarkHit(b *testing.B) {
	s := standaloneShop(b).run(b)
	fmt.Printf("\n| Client | Stock | With leases | With a bound too |\n|---|--:|--:|--:|\n")
	for _, start := range frameworks {
		var timers []func() float64
		var name string
		for _, o := range []options{{stock: true}, {}, {bound: time.Hour}} {
			a, k := start(b, s, o), s.newKey(b, "item")
			testbed.Eventually(b, "the key is cached", func() bool { return a.hits("get", k) })
			name, timers = a.name, append(timers, func() float64 {
				nanos, err := strconv.ParseFloat(a.do(b, "bench", k), 64)
				require.NoError(b, err)
				return nanos
			})
		}
		compare(name, timers)
	}

	name := s.newKey(b, "item").inRedis()
	require.NoError(b, s.redis.Set(ctx, name, "0", 0).Err())
	timers := []func() float64{timed(b, func() error { return s.redis.Get(ctx, name).Err() })}
	for _, bound := range []time.Duration{0, time.Hour} {
		cache, err := cacheaside.New[string](s.redis, cacheaside.Options{StateID: stateID, Rule: "item", MaxStaleness: bound})
		require.NoError(b, err)
		timers = append(timers, timed(b, func() error {
			_, err := cache.Get(ctx, name, func(context.Context) (string, error) { return "", cacheaside.ErrNotFound })
			return err
		}))
	}
	compare("Go, beside a bare GET", timers)
}

// BenchmarkRecordAge prints how old a healthy freshness record gets under writes, which is the least bound that always trusts it.
func BenchmarkRecordAge(b *testing.B) {
	s := standaloneShop(b).run(b)
	s.newKey(b, "item")
	age := func() (millis int64, known bool) {
		var found contract.Freshness
		known = json.Unmarshal([]byte(s.redis.Get(ctx, record).Val()), &found) == nil && found.Rules["item"] != 0
		return s.redis.Time(ctx).Val().UnixMilli() - found.Rules["item"], known
	}
	testbed.Eventually(b, "the rule is fresh", func() bool { _, known := age(); return known })
	var oldest int64
	for began := time.Now(); time.Since(began) < 30*time.Second; time.Sleep(5 * time.Millisecond) {
		s.raiseAll(b)
		millis, known := age()
		require.True(b, known)
		oldest = max(oldest, millis)
	}
	b.ReportMetric(float64(oldest), "oldest-ms")
}

func timed(b *testing.B, hit func() error) func() float64 {
	return func() float64 {
		began := time.Now()
		for range 1000 {
			if err := hit(); err != nil {
				b.Fatal(err)
			}
		}
		return float64(time.Since(began).Nanoseconds()) / 1000
	}
}

// compare prints the first timer's median, and for each other the median of its ratio to the first.
func compare(name string, timers []func() float64) {
	columns := make([][]float64, len(timers))
	for round := range warmUpRounds + rounds {
		nanos := make([]float64, len(timers))
		for turn := range timers {
			i := (round + turn) % len(timers)
			nanos[i] = timers[i]()
		}
		columns[0] = append(columns[0], nanos[0])
		for i := 1; i < len(timers); i++ {
			columns[i] = append(columns[i], nanos[i]/nanos[0])
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(columns[i][warmUpRounds:]))[rounds/2] }
	fmt.Printf("| %s | %.0f µs | %.2f | %.2f |\n", name, median(0)/1000, median(1), median(2))
}
