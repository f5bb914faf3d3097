package compat

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// The recorded policy has its sweeps paused, so what it stored stands still until a test lets it go on.
func TestTheCheckpointIsResumed(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, s *site) {
		released := s.restore(t)
		s.claimCheckpoints(t)
		require.NoError(t, s.cache.Del(t.Context(), statePrefix+"settings").Err()) // so that those found later are today's
		s.takeSourceAt(t, released)
		changed, unchanged := []string{"product:5", "order:5"}, []string{"product:6", "order:6"}
		// The table item is gone, and coupon's id has become a date. Only the stored definitions say that both were INT.
		swept := []string{"item:7", "coupon:7", "coupon:2030-01-31", "offer:1:view:a", "offer:3:view:a"}
		bystanders := []string{"item:abc", "coupon:abc", "offer:4:view:a", "account:1"}
		fill(t, s.cache, slices.Concat(changed, unchanged, swept, bystanders)...)
		// After the ALTER, these rows can be read only with the stored definitions.
		s.source.Exec(t, "shop", `UPDATE product SET version = 1 WHERE id = 5; UPDATE order_0 SET version = 1 WHERE id = 5;
			ALTER TABLE product ADD COLUMN note INT`)

		// With item gone, the policy starts only if the fingerprints of its rules and its account say that it ran before.
		u := s.run(t)
		u.Await(t, "the queue has been checked", func(status v1alpha1.PolicyStatus) bool { return status.FailedDeletes != nil })
		status := u.AwaitSettled(t, s.source)

		t.Run("changes since it are handled, with no new sweep", func(t *testing.T) {
			assert.Empty(t, cached(t, s.cache, changed...))
			assert.JSONEq(t, s.recorded(t, "status.json"), lasting(t, status))
		})
		t.Run("nothing is lost when it is saved again", func(t *testing.T) {
			today := dumpKeys(t, s.masters)
			for _, name := range namesWith(released, ":checkpoint") {
				assertCheckpointHolds(t, released[name].Hash, today[name].Hash)
			}
		})
		t.Run("the release's clients can read the settings and the filter", func(t *testing.T) {
			assertPublishedAnew(t, s, released)
		})
		t.Run("sweeps and warm-ups go on", func(t *testing.T) {
			u.Rewrite(t, s.policyFile(t, unpaused(t, s.recorded(t, "policy.yaml"))))
			u.Await(t, "sweeps and warm-ups end", func(status v1alpha1.PolicyStatus) bool {
				return !slices.ContainsFunc(status.Sweeps, func(s v1alpha1.SweepStatus) bool { return s.State != v1alpha1.SweepFinished }) &&
					!slices.ContainsFunc(status.WarmUps, func(w v1alpha1.WarmUpStatus) bool { return w.State != v1alpha1.WarmUpFinished })
			})
			assert.Equal(t, slices.Concat(unchanged, bystanders), cached(t, s.cache, slices.Concat(swept, unchanged, bystanders)...))
			assert.Equal(t, []string{"stock:b", "stock:c"}, cached(t, s.cache, "member:ann", "stock:a", "stock:b", "stock:c"),
				"the release had warmed member, and the first row of stock")
		})
	})
}

// These parts of a checkpoint would be written anew even if they were not read. They show only by the sweep that they cause.
func TestTheCheckpointStillWarnsOfGaps(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		for _, gap := range []struct {
			name, layout string
			cause        func(*testing.T, *site)
		}{
			{"by its queue mark, of a lost queue", standalone, func(t *testing.T, s *site) {
				require.NoError(t, s.cache.Del(t.Context(), statePrefix+"retry:dead").Err())
			}},
			{"by its open retries, of a failover", cluster, func(t *testing.T, s *site) {
				s.masters[0].Do(t, "DEBUG", "CHANGE-REPL-ID")
			}},
			{"by its foreign keys, of a cascade", standalone, func(t *testing.T, s *site) {
				s.source.Exec(t, "shop", "DELETE FROM brand WHERE id = 2; ALTER TABLE product DROP FOREIGN KEY of_brand")
			}},
		} {
			t.Run(gap.name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, r, gap.layout)
				released := s.restore(t)
				s.claimCheckpoints(t)
				s.takeSourceAt(t, released)
				gap.cause(t, s)
				s.run(t).Await(t, "product is to be swept", func(status v1alpha1.PolicyStatus) bool {
					return sweepOf(status, "product").State == v1alpha1.SweepPaused
				})
			})
		}
	})
}

// run starts today's binary on the release's policy and state files.
func (s *site) run(t *testing.T) *testbed.Unstale {
	return testbed.StartUnstale(t, s.policyFile(t, s.recorded(t, "policy.yaml")), "--state-file", s.stateFile(t))
}

// claimCheckpoints makes each master the one that its checkpoint was written to. Otherwise this would be a failover of Redis.
func (s *site) claimCheckpoints(t *testing.T) {
	for _, master := range s.masters {
		lineage := master.Client.InfoMap(context.Background(), "replication").Item("Replication", "master_replid")
		for _, name := range master.Do(t, "KEYS", "unstale:*:checkpoint").([]any) {
			master.Do(t, "HSET", name, "lineage", lineage)
		}
	}
}

// takeSourceAt makes the source a promoted replica of the recorded one, with exactly the transactions of the checkpoint.
func (s *site) takeSourceAt(t *testing.T, released map[string]redisKey) {
	testbed.Need(t, string(testbed.MySQL84)) // the position is MySQL's
	s.takeSource(t, "schema.sql", "changes.sql")
	progress := decode[object](t, released[namesWith(released, ":checkpoint")[0]].Hash["progress"])
	s.source.Exec(t, "", "RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '"+progress["position"].(object)["gtids"].(string)+"'")
}

// lasting is the part of a status that comes from the checkpoint.
func lasting(t *testing.T, status v1alpha1.PolicyStatus) string {
	for i := range status.Sweeps {
		status.Sweeps[i].Percent = 0
	}
	return encodeJSON(t, v1alpha1.PolicyStatus{Sweeps: status.Sweeps, Misses: status.Misses, WarmUps: status.WarmUps, HandledRequests: status.HandledRequests})
}

func unpaused(t *testing.T, policy string) string {
	const paused = `"unstale.dev/pause-sweeps": "true"`
	require.Contains(t, policy, paused)
	return strings.Replace(policy, paused, `"unstale.dev/pause-sweeps": "false"`, 1)
}

func assertCheckpointHolds(t *testing.T, released, today map[string]string) {
	require.NotEqual(t, released["progress"], today["progress"], "it was not saved again")
	// The position has moved on, so only the names of its fields can be the same.
	progress := func(checkpoint map[string]string) facts {
		found, positionValue := valuesIn(t, checkpoint["progress"]), regexp.MustCompile(`^(\.position\S*) = .*`)
		for i, fact := range found {
			found[i] = positionValue.ReplaceAllString(fact, "$1")
		}
		return found
	}
	assertNoneLost(t, progress(released).lostIn(progress(today)))
	assertHolds(t, released["catalog"], today["catalog"])
	assert.Equal(t, released["slots"], today["slots"])
}

// assertPublishedAnew has today's syncer write the settings and the filter, and compares them with the release's.
func assertPublishedAnew(t *testing.T, s *site, released map[string]redisKey) {
	const settings, filter = statePrefix + "settings", statePrefix + "filter:v1:product"
	// A filter starts with three 64-bit numbers: its build, its step, and until when it is trusted, which is 0 while it is built.
	const header = 24
	var built string
	testbed.Eventually(t, "the filter is built anew", func() bool {
		built = s.cache.Get(t.Context(), filter).Val()
		return len(built) > header && built[:8] != released[filter].String[:8] && strings.Trim(built[16:header], "\x00") != ""
	})
	assert.Equal(t, released[filter].String[header:], built[header:])

	testbed.Eventually(t, "the settings are back", func() bool { return len(cached(t, s.cache, settings)) == 1 })
	assertHolds(t, released[settings].String, s.cache.Get(t.Context(), settings).Val())
}
