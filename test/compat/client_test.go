package compat

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
)

// clientSite has a Redis with what the release left in a layout. The client needs no broker.
func clientSite(t *testing.T, r release, layout string) (*site, map[string]redisKey) {
	s := newSite(t, r, standalone)
	s.layout = layout
	return s, s.restoreRedis(t)
}

func cacheOf(t *testing.T, s *site, rule string) *cacheaside.Cache[string] {
	cache, err := cacheaside.New[string](s.cache, cacheaside.Options{
		StateID: "shop.shop", Rule: rule, NotFoundTTL: time.Hour, OnError: func(err error) { t.Error(err) },
	})
	require.NoError(t, err)
	return cache
}

func loading(value string, err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return value, err }
}

func TestTheClientObeysTheSettings(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		s, released := clientSite(t, r, standalone)
		orders, ctx := cacheOf(t, s, "order"), t.Context()

		t.Run("ttl", func(t *testing.T) {
			var lifetimes []time.Duration
			for id := range 20 {
				key := fmt.Sprint("order:", id)
				_, err := orders.Get(ctx, key, loading("row", nil))
				require.NoError(t, err)
				lifetimes = append(lifetimes, s.cache.TTL(ctx, key).Val())
				assert.InDelta(t, 100, lifetimes[id].Hours(), 1.1)
			}
			assert.Greater(t, slices.Max(lifetimes)-slices.Min(lifetimes), 10*time.Minute, "the jitter")
		})
		t.Run("leases", func(t *testing.T) {
			_, err := orders.Get(ctx, "order:99", loading("", cacheaside.ErrNotFound))
			require.ErrorIs(t, err, cacheaside.ErrNotFound)
			assert.Equal(t, "absent", s.cache.Get(ctx, "unstale:lease:{order:99}:order:99").Val())
		})
		t.Run("copies", func(t *testing.T) {
			copies := namesWith(released, "unstale:copy:")
			require.Len(t, copies, 2)
			require.NoError(t, cacheOf(t, s, "product").Invalidate(ctx, "product:4"))
			assert.Empty(t, cached(t, s.cache, copies...))
		})
	})
}

// The client gets the deletes refused that the release's was. It must publish what that did: with a broker, nothing.
func TestTheClientPublishesAsTheReleaseDid(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, layout := range []string{standalone, rabbitMQ} {
			t.Run(layout, func(t *testing.T) {
				const stream = statePrefix + "failed-deletes"
				s, released := clientSite(t, r, layout)
				s.masters[0].Do(t, "DEL", stream)
				s.masters[0].Do(t, "ACL", "SETUSER", "default", "resetkeys", "~unstale:*")
				for _, key := range []string{"order:4", "order:abc"} {
					require.ErrorIs(t, cacheOf(t, s, "order").Invalidate(t.Context(), key), cacheaside.ErrNotInvalidated)
				}
				assert.Equal(t, fieldsIn(released[stream]), fieldsIn(dumpKey(t, s.masters[0], stream)))
			})
		}
	})
}

func fieldsIn(key redisKey) (fields [][]string) {
	if key.Stream != nil {
		for _, message := range key.Stream.Messages {
			fields = append(fields, message.Fields)
		}
	}
	return fields
}

func TestTheClientAsksTheFilter(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		s, _ := clientSite(t, r, standalone)
		products := cacheOf(t, s, "product")
		passing := func(until time.Duration) (ids []int) {
			// The third number is when the syncer's word for the filter runs out.
			s.masters[0].Do(t, "BITFIELD", statePrefix+"filter:v1:product", "SET", "i64", "#2", time.Now().Add(until).UnixMilli())
			for id := 1; id <= 8; id++ {
				if _, err := products.Get(t.Context(), "product:"+strconv.Itoa(id), loading("row", nil)); err == nil {
					ids = append(ids, id)
				}
			}
			return ids
		}
		assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, passing(time.Hour))
		assert.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8}, passing(-time.Hour))
	})
}

func TestTheClientFlushesTheBacklog(t *testing.T) {
	type cart = map[string]int
	eachRelease(t, func(t *testing.T, r release) {
		s, released := clientSite(t, r, standalone)
		carts, err := cacheaside.New[cart](s.cache, cacheaside.Options{})
		require.NoError(t, err)
		backlog, ctx := carts.WriteBehind("carts"), t.Context()

		waiting, err := backlog.Get(ctx, "cart:ann", func(context.Context) (cart, error) { return nil, cacheaside.ErrNotFound })
		require.NoError(t, err)
		assert.Equal(t, cart{"jam": 2}, waiting)

		var flushed []cacheaside.Write[cart]
		for range 2 { // the second must find nothing
			require.NoError(t, backlog.Flush(ctx, func(_ context.Context, writes []cacheaside.Write[cart]) error {
				flushed = append(flushed, writes...)
				return nil
			}))
		}
		// Bob's began to wait first, and was written again last.
		const prefix = "unstale:{write-behind:carts}:v1:"
		assert.Equal(t, []cacheaside.Write[cart]{
			{Key: "cart:bob", Value: cart{"tea": 3}, Sequence: decode[int64](t, released[prefix+"sequence"].String)},
			{Key: "cart:ann", Value: cart{"jam": 2}, Sequence: int64(released[prefix+"order"].Sorted["cart:ann"])},
		}, flushed)
	})
}
