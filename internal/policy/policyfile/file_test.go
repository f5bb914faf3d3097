package policyfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/problem"
)

const shopPolicy = `apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
spec:
  source:
    mysql:
      address: mysql:3306
      database: shop
      secretRef: {name: db}
  target:
    redis:
      addresses: [redis:6379]
  rules:
  - name: item
    table: item
    keys: ["thé:#{id}"]
`

const shopSecret = `---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: hunter2
`

const shopFile = shopPolicy + shopSecret

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(shopFile) }

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	overwrite(t, path, content)
	return path
}

func overwrite(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func loaded(t *testing.T, path, stateFile string) *policy.Policy {
	p, err := policyfile.Load(path, stateFile)
	require.NoError(t, err)
	return p
}

func passwordIn(t *testing.T, p *policy.Policy) string {
	data, err := p.Secret("db")
	require.NoError(t, err)
	return string(data["password"])
}

func TestFileGetsTheCRDsDefaults(t *testing.T) {
	p := loaded(t, saved(t, edited("  rules:", "  strategy:\n  rules:", "    keys:", "    values: [{key: v}]\n    keys:")), "")
	require.Equal(t, v1alpha1.StrategyDoubleDelete, p.Spec.Strategy.Type)
	require.Equal(t, time.Second, p.Spec.Strategy.SecondDeleteDelay.Duration)
	require.Zero(t, p.Spec.Sweep.KeysPerSecond)
	require.Equal(t, v1alpha1.FormatJSON, p.Spec.Rules[0].Values[0].Format)
	require.EqualValues(t, 1, p.Generation)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	item := func(document string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(document, "---")), "\n", "\n  ") + "\n"
	}
	fromCluster := strings.Replace(shopPolicy, "  name: shop\n", `  name: shop
  namespace: default
  creationTimestamp: "2026-01-02T03:04:05Z"
  generation: 4
  resourceVersion: "812"
  uid: 0b8f7a52-53c4-4c0f-9d0b-3e0c6f0f2a11
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
`, 1) + "status: {lag: 3ms, fromANewerVersion: true}\n"

	want := loaded(t, saved(t, shopFile), "").Spec
	for name, content := range map[string]string{
		"CRLF":              edited("\n", "\r\n"),
		"CR":                edited("\n", "\r"),
		"byte-order mark":   "\ufeff" + shopFile,
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
		"no final newline":  strings.TrimSpace(shopFile),
		"comments, empties": "# shop\n---\n---\n" + edited("table: item", "table: item # one", "---", "--- # next") + "---\n# end\n",
		"anchors":           edited("  - name: item\n    table: item", "  - <<: {name: other, table: &table item}\n    name: *table"),
		"Secret first":      shopSecret + "---\n" + shopPolicy,
		"data":              edited("stringData", "data", "hunter2", "aHVudGVyMg=="),
		"stringData wins":   edited("stringData:", "data: {password: b2xk}\nstringData:"),
		"other kinds":       shopFile + "---\napiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec: {ports: [{port: 1}]}\n",
		"kubectl get":       "apiVersion: v1\nkind: List\nitems:\n" + item(fromCluster) + item(shopSecret),
		"other namespace":   fromCluster + shopSecret + strings.NewReplacer("db}", "db, namespace: test}", "hunter2", "other").Replace(shopSecret),
	} {
		t.Run(name, func(t *testing.T) {
			p := loaded(t, saved(t, content), "")
			require.Equal(t, want, p.Spec)
			require.Equal(t, "default.shop", p.StateID())
			require.Equal(t, "hunter2", passwordIn(t, p))
		})
	}
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"", "no document has kind"},
		{edited("kind: Cache", "kind: Cash"), "CashConsistencyPolicy"},
		{edited("v1alpha1", "v1"), `needs "unstale.dev/v1alpha1"`},
		{shopFile + "---\n" + shopPolicy, "a file of its own"},
		{edited("keys:", "kyes:"), "spec.rules[0].kyes"},
		{edited("  name: shop", "  name: shop\n  lables: {}"), "metadata.lables"},
		{edited("name: shop", "name: Shop!"), "metadata.name"},
		{edited("metadata:\n  name: shop\n", ""), "metadata.name"},
		{edited("  name: shop", "  name: shop\n  annotations: {unstale.dev/sweep: 1}"), "put quotes"},
		{edited("    table: item\n", ""), "exactly one of table and tablePattern"},
		{edited(`    keys: ["thé:#{id}"]`, ""), "at least one of keys"},
		{edited("  rules:", "  strategy: {type: Purge}\n  rules:"), `"DoubleDelete"`},
		{edited("  rules:", "  rules:\n  - {name: item, table: t, keys: [k]}"), "Duplicate value"},
		{edited("    keys:", "    keys: [a]\n    keys:"), `line 18: mapping key "keys" already defined`},
		{edited("  password", "\tpassword"), "line 23 is indented with a tab"},
		{edited("    table", "\u00a0\u00a0\u00a0\u00a0table"), "line 16 has a no-break space"},
		{edited("apiVersion: u", "apiVersion:\u00a0u"), "line 1 has a no-break space"},
		{"```yaml\n" + shopFile + "```\n", "line 1 is a Markdown fence"},
		{edited("é", "\xe9"), "UTF-8"},
		{edited("stringData", "stringdata"), `unknown field "stringdata"`},
		{edited("stringData", "data"), "data.password is not base64"},
		{edited("password: ", "password:"), "a space after each colon"},
		{edited("hunter2", "[hunter2]"), "stringData.password is not text"},
		{edited("hunter2", "*hunter2"), "put quotes"},
		{edited("hunter2", "{{hunter2}}"), "put quotes"},
		{edited("hunter2", "!!int hunter2"), "put quotes"},
		{edited(":6379", ":6379;password=hunter2"), "addresses[0]"},
		{shopFile + "---\nhunter2\n", "document 3"},
		{shopFile + "#" + strings.Repeat("x", 4<<20), "larger than 4 MiB"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := policyfile.Load(saved(t, c.content), "")
			require.ErrorContains(t, err, c.want)
			require.NotContains(t, err.Error(), "hunter2")
			require.Equal(t, v1alpha1.ReasonInvalidPolicy, problem.From(err, "").Reason)
		})
	}
}

func TestFileIsReadAgain(t *testing.T) {
	path := saved(t, shopPolicy)
	p := loaded(t, path, "")
	_, err := p.Secret("db")
	require.Equal(t, v1alpha1.ReasonSecretMissing, problem.From(err, "").Reason)

	overwrite(t, path, shopFile+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {ca.crt: PEM}}")
	require.Equal(t, "hunter2", passwordIn(t, p))
	authority, err := p.ConfigMap("ca")
	require.NoError(t, err)
	require.Equal(t, "PEM", string(authority["ca.crt"]))

	rotated := edited("hunter2", "hunter3", "  name: shop", "  name: shop\n  annotations: {unstale.dev/sweep: now, team: a}")
	overwrite(t, path, rotated)
	for _, cutBefore := range []string{"apiVersion", "  annotations", "name: db}", "---", "stringData", "  password"} {
		require.Equal(t, "hunter3", passwordIn(t, p))
		requests, err := p.Requests()
		require.NoError(t, err)
		require.Equal(t, map[string]string{v1alpha1.AnnotationSweep: "now"}, requests)
		written, _, _ := strings.Cut(rotated, cutBefore)
		overwrite(t, path, written)
	}
	require.Equal(t, "hunter3", passwordIn(t, p))
	require.NoError(t, os.Remove(path))
	require.Equal(t, "hunter3", passwordIn(t, p))
}

func TestStartMarker(t *testing.T) {
	started := func(path, stateFile string) bool {
		is, err := loaded(t, path, stateFile).Started()
		require.NoError(t, err)
		return is
	}
	path := saved(t, shopFile)
	require.False(t, started(path, ""))
	require.NoError(t, loaded(t, path, "").MarkStarted())
	require.True(t, started(path, ""))
	require.True(t, started(saved(t, edited("spec:", "spec:\n  stateID: fresh")), path+".state"), "a new state ID is a gap")

	other := saved(t, edited("name: shop", "name: blog"))
	require.False(t, started(other, path+".state"))
	require.NoError(t, loaded(t, other, path+".state").MarkStarted())
	require.True(t, started(other, path+".state"))
	require.True(t, started(path, ""))

	require.True(t, started(path, saved(t, `{"version":1,"started":{"default.shop":"default.shop"}}`)))
	for content, want := range map[string]string{`{"version":2}`: "run a newer one", "notes": "not a state file"} {
		stateFile := saved(t, content)
		p := loaded(t, path, stateFile)
		_, err := p.Started()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, p.MarkStarted(), want, "the file is not overwritten")
	}
}
