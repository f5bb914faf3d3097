//go:build clients

package clients_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

var frameworks = slices.Concat(springs, nativeDjangos, redisDjangos)

// slowRead is a read that selected version 0, and went on only once unstale had done all its deletes for version 1.
type slowRead struct {
	*app

	action string
	key    key
}

func (s *shop) forceSlowReads(t *testing.T, apps []*app) (reads []slowRead) {
	var finishes []func() string
	for _, a := range apps {
		for _, action := range a.reads {
			k := s.newKey(t, "item")
			reads, finishes = append(reads, slowRead{a, action, k}), append(finishes, a.stall(t, action, k))
		}
	}
	s.raiseAll(t)
	s.unstale.AwaitSettled(t, s.mysql)
	for _, finish := range finishes {
		require.Equal(t, "0", finish())
	}
	return reads
}

func (s *shop) requireSlowReadsLeaveNothing(t *testing.T, apps []*app) {
	for _, r := range s.forceSlowReads(t, apps) {
		require.False(t, s.holds(r.key.inRedis()), "%s has stored the old row in /%s", r.name, r.action)
		// A sibling's lease may outlast its task.
		require.NoError(t, s.redis.Del(ctx, keyspace.Lease(r.key.inRedis())).Err())
		require.Equal(t, "1", r.do(t, r.action, r.key), "%s in /%s", r.name, r.action)
		require.True(t, r.hits(r.action, r.key), "%s has not stored the new row in /%s", r.name, r.action)
	}
}

func TestASlowReaderLeavesAStaleValueWithTheStockBackends(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t)
	for _, r := range s.forceSlowReads(t, startAll(t, s, options{stock: true}, frameworks...)) {
		testbed.Eventually(t, "the put has arrived", func() bool { return s.holds(r.key.inRedis()) })
		assert.Equal(t, "0", r.do(t, "get", r.key), "%s in /%s", r.name, r.action)
	}
}

func TestASlowReaderLeavesNoStaleValue(t *testing.T) {
	t.Parallel()
	s := standaloneShop(t).run(t)
	apps := startAll(t, s, options{}, frameworks...)
	for _, springCache := range []string{"own", "subclass", "composite", "proxied"} {
		for _, a := range startAll(t, s, options{springCache: springCache}, spring(boot3, "lettuce"), spring(boot4, "lettuce")) {
			if a.name += " with its " + springCache + " manager"; springCache == "subclass" {
				a.reads = slices.DeleteFunc(a.reads, func(action string) bool { return action == "future" || action == "mono" })
			}
			apps = append(apps, a)
		}
	}
	s.requireSlowReadsLeaveNothing(t, append(apps, goApp(t, s, options{})))
	each(t, apps, func(t *testing.T, a *app) { require.GreaterOrEqual(t, a.fills(t, "refused"), len(a.reads)) })
}
