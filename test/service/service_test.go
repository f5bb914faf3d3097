// Package service runs unstale as the systemd unit and the Compose file do, with a temporary folder for the root of the file system.
package service

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const config = "../../config/"

// write replaces the file, as many editors do.
func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path+".new", []byte(text), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

// start runs unstale with args, and returns once unstale with statusArgs finds that process healthy.
func start(t *testing.T, args, env, statusArgs []string) *testbed.Process {
	t.Helper()
	binary := testbed.Binary(t)
	process := testbed.NewServer(t, binary)
	process.Args, process.Env = args, env
	process.Answers(func(ctx context.Context) error { return exec.CommandContext(ctx, binary, statusArgs...).Run() })
	process.Start(t)
	return process
}

// requireDeletesBeforeAndAfterAnEdit expects the policy to have the key product:#{id}.
func requireDeletesBeforeAndAfterAnEdit(t *testing.T, source *testbed.MySQL, cache *testbed.Redis, policyFile string) {
	t.Helper()
	requireDeletes := func(key string) {
		cache.Do(t, "SET", key, "old")
		testbed.Eventually(t, key+" is deleted", func() bool {
			source.Exec(t, "shop", "UPDATE product SET price = price + 1 WHERE id = 42")
			return cache.Do(t, "EXISTS", key) == int64(0)
		})
	}
	requireDeletes("product:42")
	write(t, policyFile, strings.ReplaceAll(testbed.ReadFile(t, policyFile), "product:#{id}", "item:#{id}"))
	requireDeletes("item:42")
}
