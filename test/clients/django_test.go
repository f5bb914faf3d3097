//go:build clients

package clients_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestDjango(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, func(spec *v1alpha1.PolicySpec) { spec.Rules[0].Copies = 1 })
	each(t, startAll(t, s, options{}, nativeDjangos[1], redisDjangos[1]), func(t *testing.T, a *app) {
		t.Run("a default that was computed before the miss is not stored", func(t *testing.T) {
			k := s.newKey(t, "item")
			require.Equal(t, "0", a.do(t, "computed_first", k))
			require.False(t, s.holds(k.inRedis()) || s.holds(keyspace.Lease(k.inRedis())))
			s.filled(t, a, "computed_first", "note")
		})
		t.Run("the end of a request gives up its leases", func(t *testing.T) {
			k := s.newKey(t, "item")
			require.Equal(t, "None", a.do(t, "peek", k))
			testbed.Eventually(t, "the lease is gone", func() bool { return !s.holds(keyspace.Lease(k.inRedis())) })
		})
		t.Run("an eviction removes the copies that other clients read", func(t *testing.T) {
			for _, eviction := range a.evictions {
				k := s.newKey(t, "item")
				copied := keyspace.Copy(k.inRedis(), 1)
				require.NoError(t, s.redis.MSet(ctx, copied, 0, keyspace.Lease(copied), "token").Err())
				a.do(t, eviction, k)
				require.False(t, s.holds(copied) || s.holds(keyspace.Lease(copied)), eviction)
			}
		})
	})
}
