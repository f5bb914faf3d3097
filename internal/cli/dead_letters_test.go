package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/test/testbed"
)

const deadLettersPolicy = `
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata: {name: shop}
spec:
  source: {mysql: {address: "127.0.0.1:1", database: shop, secretRef: {name: mysql}}}
  target: {redis: {addresses: ["%s"]}}
  rules: [{name: user, table: user, keys: ["user:#{id}"]}]
`

// buryKeys makes a dead letter for each rule and key.
func buryKeys(t *testing.T, file string, keys [][2]string) retry.Queue {
	p, err := policyfile.Load(file, "")
	require.NoError(t, err)
	queue, err := servers{p}.queue()
	require.NoError(t, err)
	t.Cleanup(func() { queue.Close() })
	for _, k := range keys {
		entry := retry.EntryFor(k[0], effect.Refusal{Effect: effect.Effect{Key: k[1]}, Err: errors.New("NOPERM " + k[1])})
		require.NoError(t, queue.Push(t.Context(), []retry.Entry{entry}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	err = queue.Consume(ctx, func(entries []retry.Entry) (verdicts []retry.Verdict) {
		cancel()
		for _, e := range entries {
			verdicts = append(verdicts, retry.Verdict{Fate: retry.Bury, Entry: e})
		}
		return verdicts
	})
	require.ErrorIs(t, err, context.Canceled)
	return queue
}

func TestDeadLettersCommands(t *testing.T) {
	const hostile = "user:\x1b[2J\xff\u202e"
	file := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, deadLettersPolicy, testbed.StartRedis(t).Address), 0o600))
	queue := buryKeys(t, file, [][2]string{{"user", hostile}, {"user", "user:é"}, {"order", "order:1"}, {"user", "user:3"}})
	run := func(args ...string) (string, error) {
		var out strings.Builder
		command := NewCommand()
		command.SetOut(&out)
		command.SetArgs(append([]string{"dead-letters", "-f", file}, args...))
		err := command.ExecuteContext(t.Context())
		return out.String(), err
	}
	output := func(args ...string) string {
		out, err := run(args...)
		require.NoError(t, err)
		return out
	}

	table, listed := output("list"), output("list", "-o", "json")
	require.Contains(t, table, `"user:\x1b[2J\xff\u202e"`)
	require.Contains(t, table, " user:é ")
	require.False(t, strings.ContainsAny(table+listed, "\x1b\u202e"))
	var letters []deadLetter
	require.NoError(t, json.Unmarshal([]byte(listed), &letters))
	require.Len(t, letters, 4)
	require.Equal(t, hostile, string(letters[0].KeyBase64))

	for message, args := range map[string][]string{
		"--all": {"drop"}, "no dead letter with the ID": {"drop", "nothing"}, "text or json": {"drop", "--all", "-o", "yaml"}, "unknown command": {"lst"},
	} {
		_, err := run(args...)
		require.ErrorContains(t, err, message)
	}
	require.Contains(t, output("drop", letters[0].ID), "dropped: 1")
	require.Contains(t, output("replay", "--rule", "order"), "queue: 1")
	require.Contains(t, output("drop", "--all"), "dropped: 2")
	require.Equal(t, "[]\n", output("list", "-o", "json"))
	stats, err := queue.Stats(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1, stats.Retrying)
	require.Zero(t, stats.DeadLettered)
}
