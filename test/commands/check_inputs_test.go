package commands

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// policyText has its key on line 12.
func policyText(name, key string) string {
	return fmt.Sprintf(`apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata: {name: %s}
spec:
  source:
    mysql: {address: "127.0.0.1:1", database: shop, secretRef: {name: mysql}}
  target:
    redis: {addresses: ["127.0.0.1:1"]}
  rules:
  - name: product
    table: product
    keys: [%q]
`, name, key)
}

// places runs check in a folder with the files, and gives where each finding is.
func (s *shop) places(code int, files map[string]string, stdin string, args ...string) (places []string) {
	s.Helper()
	command := s.command(append([]string{"check", "-o", "json"}, args...)...)
	command.Dir, command.Stdin = s.TempDir(), strings.NewReader(stdin)
	for name, text := range files {
		require.NoError(s, os.MkdirAll(filepath.Dir(filepath.Join(command.Dir, name)), 0o700))
		require.NoError(s, os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600))
	}
	output, _ := command.Output()
	require.Equal(s, code, command.ProcessState.ExitCode(), "%s", output)
	var report struct {
		Findings []struct {
			File, Reason string
			Line         int
		}
	}
	require.NoError(s, json.Unmarshal(output, &report))
	for _, f := range report.Findings {
		places = append(places, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Reason))
	}
	return places
}

func TestCheckReadsAllThatItIsGiven(t *testing.T) {
	s := newShop(t)
	good, bad := policyText("good", "product:#{id}"), policyText("bad", "product:#{id")
	_, headless, _ := strings.Cut(bad, "Policy\n")
	other := "# Source: chart/templates/service.yaml\napiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
	files := map[string]string{
		"good.yaml": good, "bad.yaml": bad, "service.yaml": other,
		"tree/a/good.yml": good, "tree/b/c/bad.yaml": bad, "tree/kustomization.yaml": "resources: [a]\n", "tree/template.yaml": "{{ if .x }}: [",
		"tree/field.yaml": strings.Replace(good, "table:", "tabel:", 1), "tree/notes.txt": bad,
		"windows.yaml":  "\ufeff" + strings.ReplaceAll(good+"---\n"+bad, "\n", "\r\n"),
		"headless.yaml": good + "---\n" + headless,
		"list.yaml": "apiVersion: unstale.dev/v1alpha1\nkind: CacheConsistencyPolicyList\nitems:\n- " +
			strings.ReplaceAll(headless, "\n", "\n  "),
		"wide/good.yaml": good, "wide/bad.yaml": strings.Join(strings.Split(bad, ""), "\x00"),
		"kind.yaml": good + "---\n" + strings.Replace(bad, "Policy", "Polcy", 1),
	}
	offline := func(code int, stdin string, paths ...string) []string {
		t.Helper()
		args := []string{"--offline"}
		for _, path := range paths {
			args = append(args, "-f", path)
		}
		return s.places(code, files, stdin, args...)
	}
	require.Equal(t, []string{"bad.yaml:12 InvalidRule"}, offline(badNews, "", "bad.yaml", "good.yaml"))
	require.Equal(t, []string{"bad.yaml:12 InvalidRule"}, offline(badNews, "", "good.yaml", "bad.yaml"))
	require.Subset(t, offline(badNews, "", "tree"), []string{"tree/b/c/bad.yaml:12 InvalidRule", "tree/field.yaml:11 InvalidPolicy"})
	require.Empty(t, offline(fine, "", "tree/a"))
	require.Equal(t, []string{"windows.yaml:25 InvalidRule"}, offline(badNews, "", "windows.yaml"))
	require.Equal(t, []string{"kind.yaml:15 InvalidPolicy"}, offline(badNews, "", "kind.yaml"))
	require.Equal(t, []string{"headless.yaml:14 InvalidPolicy"}, offline(badNews, "", "headless.yaml"))
	require.Equal(t, []string{"list.yaml:13 InvalidRule"}, offline(badNews, "", "list.yaml"))
	require.Len(t, offline(badNews, "", "wide"), 1)
	require.Len(t, offline(badNews, good+"---\n"+good+"items: []\n", "-"), 1)
	require.Len(t, offline(badNews, good+"---\nkind: List\nitem: []\n", "-"), 1)
	require.Equal(t, []string{"<stdin>:31 InvalidRule"}, offline(badNews, "---\n"+other+"---\n"+good+"---\n"+bad, "-"))
	require.Empty(t, offline(fine, other+"---\n"+good+"---\n", "-", "good.yaml"))
	require.Equal(t, []string{"<stdin>:16 InvalidPolicy"}, offline(badNews, good+"---\n"+good, "-"), "the second would replace the first")

	t.Log("what holds nothing to check does not pass")
	require.Equal(t, []string{"<stdin>:0 InvalidPolicy"}, offline(badNews, "", "-", "good.yaml"))
	require.Equal(t, []string{"service.yaml:0 InvalidPolicy"}, offline(badNews, "", "service.yaml"))
	require.Equal(t, []string{"missing.yaml:0 InvalidPolicy"}, offline(badNews, "", "missing.yaml", "good.yaml"))
	require.Contains(t, s.run(failed, "run", "-f", "a.yaml", "-f", "b.yaml"), "-f")
}

func TestCheckWarnsOfPlaceholdersInOtherSpellings(t *testing.T) {
	s := newShop(t)
	for _, key := range []string{"actor:#actor_id", "actor:$actor_id", "actor:{id}", "actor#actorId", "actor:$name", "actor:#{id}:$film_id"} {
		require.Contains(t, s.places(badNews, nil, policyText("shop", key), "--offline", "--strict", "-f", "-"), "<stdin>:12 KeyMistyped", key)
	}
	for _, key := range []string{"price:$:#{id}:#1", "com.acme.Cache$Entry::all", "config#all", "user:#{id}:#profile", "x:#{id}:$valid"} {
		require.Empty(t, s.places(fine, nil, policyText("shop", key), "--offline", "--strict", "-f", "-"), key)
	}
}

func TestCheckAsksTheServersForEachPolicyWithSecretsFromAnyFile(t *testing.T) {
	s := newShop(t)
	s.fill("product:%d", 1, 3)
	onServers := strings.NewReplacer(`address: "127.0.0.1:1", database: shop`, fmt.Sprintf("address: %q, database: %s", s.mysql.Address, s.database),
		`["127.0.0.1:1"]`, fmt.Sprintf("[%q]", s.redis.Address))
	_, secrets, _ := strings.Cut(s.policy(), "---\n")
	files := map[string]string{
		"policies.yaml": onServers.Replace(policyText("good", "product:#{id}") + "---\n" + policyText("bad", "product:#{idd}")), "secrets.yaml": secrets,
	}
	found := s.places(badNews, files, "", "-f", "policies.yaml", "-f", "secrets.yaml")
	require.Contains(t, found, "policies.yaml:25 ColumnMissing")
	require.NotContains(t, strings.Join(found, " "), "SecretMissing")
}

func TestCheckSuggestsTheColumnThatHasTheWantedWord(t *testing.T) {
	s := newShop(t)
	s.sql("CREATE TABLE customer(customer_id INT PRIMARY KEY, email VARCHAR(60), store_id INT)")
	s.spec.Rules[0].Table = "customer"
	require.Contains(t, s.check(badNews, "-f", s.file())["Error ColumnMissing product"], `the nearest is "customer_id"`)
}
