//go:build clients

package clients_test

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/contract/vectors"
	"github.com/unstale/unstale/test/testbed"
)

var (
	languages = []starter{spring(boot3, "jedis"), spring(boot4, "lettuce"), nativeDjangos[1], redisDjangos[1], goApp}
	record    = keyspace.State(stateID, contract.FreshnessName)
)

// abandonedShop has the settings that unstale published, and no unstale.
func abandonedShop(t *testing.T) *shop {
	s := standaloneShop(t).run(t, deletingOnce)
	s.unstale.Kill(t)
	require.NoError(t, s.redis.Del(ctx, record).Err())
	return s
}

func (s *shop) writeRecord(t *testing.T, text string, ageMillis int64) {
	_, info, _ := strings.Cut(s.redis.Info(ctx, "replication").Val(), "master_replid:")
	then := strconv.FormatInt(s.redis.Time(ctx).Val().UnixMilli()-ageMillis, 10)
	require.NoError(t, s.redis.Set(ctx, record, strings.NewReplacer("SERVER", info[:40], "TIME", then).Replace(text), 0).Err())
	if text == "" {
		require.NoError(t, s.redis.Del(ctx, record).Err())
	}
}

// withoutBackstop is for a test that counts commands. With a TTL, unstale itself sends one for each key every few seconds.
func withoutBackstop(spec *v1alpha1.PolicySpec) { spec.TTL = nil }

// watch counts the commands that anybody sends for a key from now on.
func watch(t *testing.T, s *shop, k key) (count func() int) {
	connection, err := net.Dial("tcp", s.target.Addresses[0])
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })
	fmt.Fprint(connection, "MONITOR\r\n")
	lines, commands := bufio.NewScanner(connection), 0
	require.True(t, lines.Scan())
	return func() int {
		mark := rand.Text()
		require.NoError(t, s.redis.Echo(ctx, mark).Err())
		for lines.Scan() && !strings.Contains(lines.Text(), mark) {
			if strings.Contains(lines.Text(), k.inRedis()+`"`) && !strings.Contains(lines.Text(), " lua]") {
				commands++
			}
		}
		return commands
	}
}

func TestEveryClientFollowsTheFreshnessVectors(t *testing.T) {
	t.Parallel()
	file, err := vectors.Read()
	require.NoError(t, err)
	cases, s := file.Freshness.Cases, abandonedShop(t)
	each(t, startAll(t, s, options{bound: time.Duration(file.Freshness.BoundMillis) * time.Millisecond}, languages...), func(t *testing.T, a *app) {
		s.writeRecord(t, cases[0].Record, 0)
		k := s.filled(t, a, "get", "item")
		for _, c := range cases {
			s.writeRecord(t, c.Record, c.AgeMillis)
			for _, action := range a.reads {
				require.Equal(t, c.Trusted, a.hits(action, k), "%s, in /%s", c.Name, action)
			}
			if slices.Contains(a.reads, "get_or_set") {
				require.Equal(t, c.Trusted, a.do(t, "has_key", k) == "True", c.Name)
			}
		}
	})
}

func TestAHitIsOneCommand(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, withoutBackstop)
	for _, o := range []options{{}, {bound: time.Hour}} {
		each(t, startAll(t, s, o, languages...), func(t *testing.T, a *app) {
			k := s.cachedKeys(t, []*app{a})[a]
			commands := watch(t, s, k)
			for i, action := range a.reads {
				if action == "async/siblings" {
					break // it is the last, and reads twice
				}
				require.True(t, a.hits(action, k))
				require.Equal(t, i+1, commands(), "/%s with the bound %s", action, o.bound)
			}
		})
	}
}

func TestUntrustedLoadsAreCapped(t *testing.T) {
	t.Parallel()
	s := abandonedShop(t)
	each(t, startAll(t, s, options{bound: bound, loads: 2}, languages...), func(t *testing.T, a *app) {
		var loading, most atomic.Int32
		var readers sync.WaitGroup
		k := s.newKey(t, "item")
		for i := range 3 * max(len(a.reads), 3) {
			action := a.reads[i%len(a.reads)]
			if action == "twice" && a.prefix == "" {
				continue // nothing shows when a load by hand has ended
			}
			readers.Go(func() {
				_, err := a.read(action, k, func() error {
					now := loading.Add(1)
					defer loading.Add(-1)
					for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); {
						seen = most.Load()
					}
					time.Sleep(50 * time.Millisecond) // gives a load past the cap its chance
					return nil
				})
				assert.NoError(t, err, action)
			})
		}
		readers.Wait()
		require.LessOrEqual(t, most.Load(), int32(2))
		require.False(t, s.holds(k.inRedis()))
	})
}

func TestWithoutSettingsABoundTrustsNoKey(t *testing.T) {
	t.Parallel()
	older, err := json.Marshal(contract.Settings{Format: 1, Rules: map[string]contract.Rule{"item": {Leases: true}}})
	require.NoError(t, err)
	for text, cause := range map[string]string{"": "has no settings of", string(older): "upgrade unstale"} {
		s := standaloneShop(t)
		if text != "" {
			require.NoError(t, s.redis.Set(ctx, contract.SettingsKey(stateID), text, 0).Err())
		}
		for _, start := range []starter{spring(boot4, "jedis"), nativeDjangos[1]} {
			unbounded, bounded := start(t, s, options{loads: 1}), start(t, s, options{loads: 1, bound: bound})
			k := s.filled(t, unbounded, "get", "item")
			require.True(t, unbounded.hits("get", k))
			require.False(t, bounded.hits("get", k))
			require.Contains(t, unbounded.logs(), cause)
			s.raiseAll(t)
			require.Equal(t, "1", bounded.do(t, "get", k))
			testbed.Eventually(t, "the write is kept, as the key may be anybody's", func() bool { return unbounded.do(t, "get", k) == "1" })
		}
	}
}

func TestAPolicyWithoutLeasesIsNamed(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t, deletingOnce, func(spec *v1alpha1.PolicySpec) { spec.Rules = spec.Rules[2:] })
	each(t, startAll(t, s, options{bound: bound}, spring(boot4, "jedis"), nativeDjangos[1]), func(t *testing.T, a *app) {
		s.filled(t, a, "get", "note")
		require.Contains(t, a.logs(), "set leases: true")
	})
}
