package pipeline

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestStandbyTakesOver(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.run()
	other := testbed.StartUnstale(t, s.policy())
	s.fill(items(1, 10)...)

	for id, fail := range []func(*testbed.Unstale) (revive func(testbed.T)){
		func(u *testbed.Unstale) func(testbed.T) { u.Kill(t); return u.Start },
		func(u *testbed.Unstale) func(testbed.T) { u.Stop(t); return u.Start },
		func(u *testbed.Unstale) func(testbed.T) { u.Freeze(t); return u.Thaw },
	} {
		other.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
		code, _ := other.Get(t, "/readyz")
		require.Equal(t, http.StatusOK, code)

		revive := fail(s.Unstale)
		s.Unstale, other = other, s.Unstale
		s.update(id+1, id+1)
		s.awaitGone(items(1, id+1)...)
		s.settle()
		revive(t)
	}
	other.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept(items(4, 10)...)
}

// The standby starts before there is a checkpoint, and has never led when the checkpoint is lost.
func TestStandbySweepsForALostCheckpoint(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.run()
	s.Freeze(t)
	server.Do(t, "PERSIST", "unstale:{default.shop}:leader")
	server.Do(t, "DEL", "unstale:{default.shop}:checkpoint")
	standby := testbed.StartUnstale(t, s.policy())
	standby.Await(t, "the standby waits", func(status v1alpha1.PolicyStatus) bool {
		return strings.Contains(status.Conditions[0].Message, "last leader's lock")
	})
	server.Do(t, "HSET", "unstale:{default.shop}:leader", "beat", "renewed")
	standby.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)

	s.Kill(t)
	standby.Stop(t)
	s.fill("item:1")
	s.update(1, 1)
	server.Do(t, "DEL", "unstale:{default.shop}:leader")
	standby.Start(t)
	s.awaitGone("item:1")
}

// Of two leaders, only the first to reach a master that went back can see that a sweep is due.
func TestSweepOfAnOverlappingLeaderIsTakenOver(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.run()
	s.fill("item:1")
	server.Do(t, "EVAL", `
		local progress = redis.call('HGET', KEYS[1], 'progress')
		for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
			if string.find(field, '^count:') then redis.call('HDEL', KEYS[1], field) end
		end
		return redis.call('HSET', KEYS[1], 'progress', '{"sweeps":{"jobs":{"item":{"serial":1,"cause":"a gap"}}},' .. string.sub(progress, 2))`,
		1, "unstale:{default.shop}:checkpoint")
	s.awaitGone("item:1")
}

func TestBothPoliciesHearOfASharedStateID(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.StateID = "shared"
	s.run()
	s.metadata.Name, s.spec.Rules[0].Keys = "rival", []string{"other:#{id}"}
	rival := testbed.StartUnstale(t, s.policy())
	rival.Await(t, "the rival is told", stalledBy(v1alpha1.ReasonStateIDConflict, "default.shop"))
	require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonStateIDConflict).Message, "default.rival")
}
