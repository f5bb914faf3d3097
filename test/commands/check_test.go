package commands

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/test/testbed"
)

// check returns each finding's message and example, by its severity, reason and rule.
func (s *shop) check(code int, args ...string) map[string]string {
	s.Helper()
	found := map[string]string{}
	for _, f := range runJSON[struct {
		Findings []struct{ Severity, Reason, Rule, Message, Example string }
	}](s, code, append([]string{"check"}, args...)...).Findings {
		// Whether there are GTIDs depends on the flavor.
		if f.Reason != v1alpha1.ReasonVisibilityAssumed {
			found[squeezed(f.Severity+" "+f.Reason+" "+f.Rule)] += f.Message + " " + f.Example
		}
	}
	return found
}

func requireFindings(t *testing.T, found, want map[string]string) {
	t.Helper()
	for name, text := range want {
		require.Contains(t, found[name], text, "%s, among %q", name, found)
	}
	require.Len(t, found, len(want))
}

func TestCheckPassesARightPolicyAndChangesNothing(t *testing.T) {
	s := newShop(t)
	s.spec.Rules[0].Keys = append(s.spec.Rules[0].Keys, "sku:#{lower(sku)}", "cart:{#{id}}")
	s.fill("product:%d", 1, 5)
	s.fill("sku:a-%d", 1, 5)
	s.fill("cart:{%d}", 1, 5)
	s.requireUnchanged(func() { require.Empty(t, s.check(fine, "-f", s.file())) })
}

func TestCheckOfflineNeedsNoServerOrSecret(t *testing.T) {
	s := newShop(t)
	require.Contains(t, s.run(fine, "check", "--offline", "--strict", "-f", "../../config/samples/shop.yaml"), "0 errors, 0 warnings")
	requireFindings(t, s.check(badNews, "--offline", "-f", s.write("apiVersion: unstale.dev/v1alpha1\nkind: CacheConsistencyPolicy\nspec: {rulez: []}")),
		map[string]string{"Error InvalidPolicy": "spec.rulez"})

	s.redis.Stop(t)
	s.spec.Target.Redis.Protect = []string{"login:*"}
	s.spec.Rules = []v1alpha1.Rule{rule("braces", "product:{id}"), rule("bare", "#{sku}"), rule("guarded", "login:#{id}")}
	s.run(fine, "check", "--offline", "-f", s.file())
	s.run(badNews, "check", "--offline", "--strict", "-f", s.file())
	s.spec.Rules = append(s.spec.Rules, rule("open", "a:#{id"), rule("unknown", "a:#{lowr(sku)}"))
	requireFindings(t, s.check(badNews, "--offline", "-f", s.file()), map[string]string{
		"Error InvalidRule open": "add }", "Error InvalidRule unknown": "lowr", "Warning KeyMistyped braces": "#{column}",
		"Warning NotSweepable bare": "give the key a prefix", "Warning KeyProtected guarded": "narrow the glob",
	})
}

func TestCheckNamesEachFaultOfTheRules(t *testing.T) {
	s := newShop(t)
	s.fill(":1:product:%d", 1, 3)
	s.fill("sku:A-%d", 1, 3)
	s.fill("sku:login:\x1b[2J%d", 1, 2)
	s.fill("page:A-%d:en", 1, 1)
	s.fill("item%d", 1, 1)
	s.spec.Rules = []v1alpha1.Rule{
		rule("prefix", "product:#{id}"), rule("column", "p:#{skew}"), {Name: "table", Table: "brands", Keys: []string{"b:#{id}"}},
		rule("sku", "sku:#{sku}"), rule("owner", "page:#{sku}"), rule("open", "item#{lower(sku)}"),
	}
	s.spec.Rules[4].Sweep.OwnsPattern = true
	requireFindings(t, s.check(badNews, "-f", s.file()), map[string]string{
		"Error ColumnMissing column": `the nearest is "sku"`, "Error TableMissing table": `the nearest is "brand"`,
		"Warning KeyNotCached prefix": ":1:product:1", "Warning LooseCollation sku": "#{lower(sku)}", "Warning LooseCollation owner": "_ci",
		"Warning SweepAmbiguous sku": "leave 2 of 10", "Warning SweepTooWide owner": "page:A-1:en", "Warning SweepTooWide open": "no separator",
	})
	require.Contains(t, s.run(badNews, "check", "-f", s.file()), `"sku:login:\x1b[2J1"`)
}

func TestCheckNamesEachFaultOfTheServers(t *testing.T) {
	mysql := testbed.StartMySQL(t, testbed.MariaDB, "--binlog-row-image=MINIMAL", "--binlog-expire-logs-seconds=600")
	s := newShopOn(t, mysql, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	s.sql("ALTER TABLE product ADD FOREIGN KEY (brand_id) REFERENCES brand(id) ON DELETE CASCADE")
	s.redis.Do(t, "ACL", "SETUSER", "unstale", "on", ">secret", "~unstale:*", "+@all")
	s.secrets.Secrets["redis"] = map[string][]byte{"username": []byte("unstale"), "password": []byte("secret")}
	s.spec.Target.Redis.SecretRef = &v1alpha1.SecretRef{Name: "redis"}
	requireFindings(t, s.check(fine, "-f", s.file()), map[string]string{
		"Warning PartialRowImages": "binlog_row_image=MINIMAL", "Warning RetentionAtRisk": "10m0s", "Warning UnloggedCascade product": ".brand",
		"Warning StateEvictable": "volatile-lru", "Warning QueueEvictable": "allkeys-lru", "Warning TargetAuthFailed product": "~product:*",
	})

	s.sql("REVOKE REPLICATION SLAVE ON *.* FROM " + testbed.User)
	s.secrets.Secrets["redis"]["password"] = []byte("secret\n")
	requireFindings(t, s.check(badNews, "-f", s.file()), map[string]string{
		"Error GrantMissing": "GRANT REPLICATION SLAVE", "Error TargetAuthFailed": "trailing newline",
	})
}

func TestTheSyncerPutsFindingsInStatusWithoutKeys(t *testing.T) {
	s := newShop(t)
	s.fill("sku:login:private%d", 1, 2)
	s.spec.Rules = []v1alpha1.Rule{rule("sku", "sku:#{sku}")}
	unstale := testbed.StartUnstale(t, s.policy())
	status := unstale.Await(t, "the checks are done", func(status v1alpha1.PolicyStatus) bool {
		return slices.ContainsFunc(status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == v1alpha1.ReasonSweepAmbiguous })
	})
	text, err := json.Marshal(status)
	require.NoError(t, err)
	require.NotContains(t, string(text), "private")
	require.Contains(t, s.run(fine, "status", "-f", unstale.File), "Warning LooseCollation")
}

func TestANamespaceCompletesAFileAsWithKubectl(t *testing.T) {
	s := newShop(t)
	in := func(namespace string) string {
		return s.write(testbed.NamedPolicyYAML(t, metav1.ObjectMeta{Name: "shop", Namespace: namespace}, s.spec, s.secrets))
	}
	require.NoError(t, faileddelete.Publish(t.Context(), s.redis.Client, "team.shop", "login:1"))
	unstale := testbed.StartUnstale(t, testbed.NamedPolicyYAML(t, metav1.ObjectMeta{Name: "shop", Namespace: "team"}, s.spec, s.secrets))
	unstale.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonDeadLetters)
	require.Contains(t, s.run(fine, "dead-letters", "list", "-f", in(""), "-n", "team"), "login:1")
	require.Contains(t, s.run(failed, "dead-letters", "list", "-f", in("other"), "-n", "team"), `is for namespace "other"`)
}
