package pipeline

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/test/testbed"
)

func TestAReturnToARedisThatLostOnlyTheCheckpointIsAGap(t *testing.T) {
	for _, left := range []string{":settings", ":freshness", ":retry:"} {
		t.Run(left, func(t *testing.T) {
			t.Parallel()
			s, _ := plainShop(t)
			s.run()
			s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
			testbed.Eventually(t, "the key is written", func() bool { return len(s.cache.Keys(ctx, "unstale:*"+left+"*").Val()) > 0 })
			s.Stop(t)
			lost := slices.DeleteFunc(s.cache.Keys(ctx, "unstale:*").Val(), func(key string) bool {
				return strings.Contains(key, left) || key == faileddelete.Stream("default.shop")
			})
			require.NoError(t, s.cache.Del(ctx, lost...).Err())
			s.fill("item:1")
			s.update(1, 1)

			s.run() // in a new folder, without the state file
			s.requireAbsent("item:1")
		})
	}
}

func TestSweepsOnFirstStartAndOnRuleChangeAreAskedForInTheSpec(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.addOffers()
	s.spec.Sweep.OnFirstStart, s.spec.Sweep.OnRuleChange = true, true
	s.fill("item:1", "offer:1")
	s.run()
	s.requireAbsent("item:1", "offer:1")

	restart := func(edit func()) {
		s.Stop(t)
		edit()
		s.fill("item:1", "offer:1", "deal:1")
		s.Rewrite(t, s.policy())
		s.Start(t)
		s.settle()
	}
	restart(func() { s.spec.Rules[0].Name = "renamed" })
	s.requireKept("item:1", "offer:1", "deal:1")

	restart(func() { s.spec.Rules[1].Keys = []string{"offer:#{id}", "deal:#{id}"} })
	s.requireAbsent("offer:1", "deal:1")
	s.requireKept("item:1")

	restart(func() {
		s.sql("CREATE TABLE bid LIKE item")
		s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "bid", Table: "bid", Keys: []string{"bid:#{id}"}})
		s.fill("bid:1")
	})
	s.requireAbsent("bid:1")

	restart(func() {})
	s.requireKept("item:1", "offer:1", "deal:1")
}

func TestACheckpointThatAnotherPolicyMovedIsAGap(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.addOffers()
	rival := *s
	s.spec.StateID, s.spec.Rules = "shared", s.spec.Rules[:1]
	rival.spec.StateID, rival.spec.Rules, rival.metadata = "shared", rival.spec.Rules[1:], metav1.ObjectMeta{Name: "rival"}
	s.run()
	s.Stop(t)
	rival.run()
	s.fill("item:1")
	s.update(1, 1)
	rival.settle()
	rival.Stop(t)

	s.Start(t)
	status := s.settle()
	s.requireAbsent("item:1")
	require.Contains(t, status.Sweeps[0].Cause, "default.rival")
}

// runMounted runs the syncer as a pod does, and returns the folder of the requests.
func (s *shop) runMounted() (live string) {
	dir := s.TempDir()
	write := func(path string, content []byte) {
		require.NoError(s.T, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		require.NoError(s.T, os.WriteFile(filepath.Join(dir, path), content, 0o600))
	}
	write("policy.yaml", []byte(s.policy()))
	loaded, err := policyfile.Load(filepath.Join(dir, "policy.yaml"), "")
	require.NoError(s.T, err)
	assignment, err := json.Marshal(policy.Assignment{Version: policy.AssignmentVersion, Policy: loaded.CacheConsistencyPolicy})
	require.NoError(s.T, err)
	write(filepath.Join(policy.AssignmentDir, policy.AssignmentFile), assignment)
	for name, value := range s.secrets.Secrets["mysql"] {
		write(filepath.Join(policy.SecretsDir, "mysql", name), value)
	}
	for name, value := range s.metadata.Annotations {
		write(filepath.Join(policy.LiveDir, strings.TrimPrefix(name, v1alpha1.AnnotationPrefix)), []byte(value))
	}
	s.Unstale = &testbed.Unstale{Address: testbed.FreeAddress(s.T)}
	s.Process = testbed.StartProcess(s.T, testbed.Binary(s.T), "syncer", "--config", dir, "--listen", s.Address)
	testbed.Eventually(s.T, "the syncer answers", func() bool {
		_, err := s.TryStatus()
		return err == nil
	})
	return filepath.Join(dir, policy.LiveDir)
}

func TestRequestsThatCannotBeReadAreNotRepeated(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Rules[0].Sweep.Disabled = true
	s.metadata.Annotations[v1alpha1.AnnotationAcknowledgeMisses] = "long ago"
	live := s.runMounted()
	s.settle()
	s.sql("TRUNCATE item")
	require.Len(t, s.settle().Misses, 1)

	// Each settle takes a save, and the requests are read before every save.
	save := func() v1alpha1.PolicyStatus {
		s.sql("INSERT INTO item (id, qty) VALUES (1, 0) ON DUPLICATE KEY UPDATE qty = qty + 1")
		return s.settle()
	}
	for _, trouble := range []struct{ begin, end func() error }{
		{func() error { return os.Mkdir(live+"/unreadable", 0o700) }, func() error { return os.Remove(live + "/unreadable") }},
		{func() error { return os.Rename(live, live+".away") }, func() error { return os.Rename(live+".away", live) }},
	} {
		require.NoError(t, trouble.begin())
		save()
		require.NoError(t, trouble.end())
		require.Len(t, save().Misses, 1)
	}
}

func TestTheWarmUpRunsAgainAfterFLUSHDB(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.holdValues()
	s.spec.Rules[0].WarmUp = &v1alpha1.WarmUp{RowsPerSecond: 100_000}
	s.run()
	s.awaitWarmUp("the warm-up ends", warmed)
	server.Do(t, "FLUSHDB")
	s.Await(t, "the values are back, and no sweep is left to take them", func(status v1alpha1.PolicyStatus) bool {
		found, _ := s.cached(items(1, 100)...)
		return len(found) == 100 && len(status.Sweeps) == 1 && isFresh(status) && warmed(status.WarmUps[0])
	})
	require.Equal(t, int64(1), s.cache.Exists(ctx, "item:1").Val())
	testbed.Eventually(t, "the settings are back", func() bool { return s.cache.Exists(ctx, contract.SettingsKey("default.shop")).Val() == 1 })
}

func TestASweepThatWaitsItsTurnShowsNoProgress(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.addOffers()
	s.crowd()
	s.spec.Sweep.KeysPerSecond = 200
	s.run()
	s.sql("TRUNCATE item")
	s.awaitSweep("the sweep is under way", func(sweep v1alpha1.SweepStatus) bool { return sweep.Percent > 0 })
	s.sql("TRUNCATE offer")
	sweeps := s.Await(t, "the second sweep waits", func(status v1alpha1.PolicyStatus) bool { return len(status.Sweeps) == 2 }).Sweeps
	require.Positive(t, sweeps[0].Percent)
	require.Zero(t, sweeps[1].Percent)
}

// A pass would take a quarter of an hour here, and the rest after it as long as the outage, nine times over.
func TestTTLNotAppliedClearsWhenRedisIsBack(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.TTL = &v1alpha1.TTL{Base: metav1.Duration{Duration: 100 * time.Hour}}
	s.useRedisUser(server, "~*", "+@all")
	s.crowd()
	s.run()
	server.Do(t, "ACL", "SETUSER", "unstale", "-scan")
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTTLNotApplied)
	server.Do(t, "ACL", "SETUSER", "unstale", "+scan")
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)

	server.Do(t, "SAVE")
	server.Kill(t)
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTargetUnreachable)
	server.Start(t)
	s.useRedisUser(server, "~*", "+@all")
	s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
}
