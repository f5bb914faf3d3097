package commands

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

const policyHead = `apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata: {name: shop}
spec:
  source: {mysql: {address: "127.0.0.1:1", database: shop, secretRef: {name: db}}}
  target: {redis: {addresses: ["127.0.0.1:1"]}}
  rules:
`

// numbered repeats a text, with the count in place of each @.
func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "@", fmt.Sprint(i)))
	}
	return all.String()
}

func policyWith(fields string) string {
	return policyHead + "  - {name: r, table: t, " + fields + "}\n"
}

func policyWhen(test string) string { return policyWith(`keys: [k], when: "` + test + `"`) }

func policyKey(expression string) string { return policyWith(`keys: ["k:#{` + expression + `}"]`) }

// largestPolicy has 128 rules, each of which repeats a key 32 times.
func largestPolicy(key string) string {
	return policyHead + "  - {name: r, table: t, keys: &keys [" + numbered(32, `"k@:`+key+`", `) + "]}\n" + numbered(127, "  - {name: r@, table: t, keys: *keys}\n")
}

func TestCheckOfflineAnswersAnyFileInBoundedMemory(t *testing.T) {
	t.Parallel()
	plain, repeat := policyWith("keys: [k]"), strings.Repeat
	nestedAliases, nestedMerges := "a0: &a0 [x, x]\n", "a0: &a0 {x: y}\n"
	for i := range 40 {
		nestedAliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		nestedMerges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	doubled := "[1]" + repeat(".map(x,[x,x,x,x,x,x,x,x])", 15)
	// An empty answer is that the file is accepted.
	for name, c := range map[string]struct{ file, answer string }{
		"a repeated key":          {plain + repeat("status: 1\n", 10_000), `key "status" already defined`},
		"a repeated key in JSON":  {"{" + repeat(`"kind": 1, `, 10_000) + `"spec": 1}`, `key "kind" already defined`},
		"a large ConfigMap":       {plain + "---\nkind: ConfigMap\ndata:\n" + numbered(100_000, "  k@: v\n"), ""},
		"many unknown fields":     {plain + numbered(100_000, "  k@: v\n"), "unknown field"},
		"many faults in a map":    {policyWith("values: [{key: k, rename: {" + numbered(100_000, "k@: 1, ") + "}}]"), "and maybe more"},
		"many faults in a list":   {policyWith("keys: [" + repeat("1, ", 200_000) + "]"), "and maybe more"},
		"too many values":         {plain + "status: [" + repeat("a,", 999_000) + "]", "limit of 300000 keys and values"},
		"nothing but values":      {plain + "status: [" + repeat("a,", 2_000_000) + "]", "the limit is 1000000"},
		"aliases of a long text":  {plain + "status: [&a " + repeat("x", 1e6) + repeat(", *a", 900) + "]", "with its aliases written out"},
		"aliases of aliases":      {nestedAliases, "with its aliases written out"},
		"merges of merges":        {nestedMerges, "with its aliases written out"},
		"an alias of itself":      {"a: &a [*a]", "inside its own anchor"},
		"deep nesting":            {plain + "status: " + repeat("[", 500_000), "not valid YAML"},
		"many documents":          {plain + repeat("---\n", 300_000), "more than 10000 documents"},
		"a type that doubles":     {policyKey("[1]" + repeat(".map(x,{x:x})", 28)), "more than 16 loops"},
		"the same by bindings":    {policyWhen("cel.bind(x, id, " + repeat("cel.bind(x, {x:x}, ", 40) + "size(x) > 0" + repeat(")", 41)), ""},
		"a deep type":             {policyWhen("size([1]" + repeat(".map(x,"+repeat("[", 50)+"x"+repeat("]", 50)+")", 16) + ") > 0"), ""},
		"a macro that doubles":    {policyKey("doc.?a" + repeat(".optMap(x,x)", 40)), "name a part with cel.bind"},
		"a value that doubles":    {policyKey(doubled + " == " + doubled), "costs more than"},
		"a text that doubles":     {policyKey(repeat("'%x'.format([", 40) + "'a'" + repeat("])", 40)), "costs more than"},
		"a text that squares":     {policyKey("cel.bind(s, '" + repeat("a", 300) + "', cel.bind(t, s.replace('', s), t.replace('', t)))"), "costs more than"},
		"costly constants":        {largestPolicy("#{cel.bind(l, [1,2,3,4,5,6,7,8,9], size(l.map(a, l.map(b, l.map(c, 1)))))}"), "limit of 1 MiB in all"},
		"a large regexp":          {policyWhen("a.matches('(" + repeat("a", 1900) + "){1000}')"), "once its repeats are written out"},
		"many regexps":            {largestPolicy("#{a.matches('(" + repeat("a", 90) + "){1000}')}"), "limit of 1 MiB in all"},
		"large table patterns":    {policyHead + numbered(128, "  - {name: r@, keys: [k], tablePattern: '("+repeat("a", 1000)+"){1000}'}\n"), "once its repeats are written out"},
		"dense expressions":       {largestPolicy("#{" + repeat("("+repeat("a+", 30)+"a)+", 30) + "a}"), "limit of 1 MiB in all"},
		"two expressions per key": {largestPolicy("#{lower(sku)}:#{id % 16}"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "policy.yaml")
			require.NoError(t, os.WriteFile(path, []byte(c.file), 0o600))
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			// The limit keeps a failure of this test from starving the others.
			command := exec.CommandContext(ctx, "sh", "-c", `ulimit -d 2097152 && exec "$@"`, "sh", testbed.Binary(t), "check", "--offline", "-f", path)
			output, _ := command.CombinedOutput()
			state := command.ProcessState
			peak := state.SysUsage().(*syscall.Rusage).Maxrss >> 10
			t.Logf("%d MiB, and %s of CPU", peak, state.UserTime()+state.SystemTime())

			require.Less(t, peak, int64(512))
			require.Less(t, len(output), 64<<10)
			require.Equal(t, map[bool]int{true: fine, false: badNews}[c.answer == ""], state.ExitCode(), "%.3000s", output)
			require.Contains(t, squeezed(string(output)), c.answer)
		})
	}
}
