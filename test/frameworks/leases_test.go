//go:build frameworks

package frameworks_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestTheLeasePageShowsThePythonThatIsTested(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/leases.md")
	require.NoError(t, err)
	example, err := os.ReadFile("testdata/leases.py")
	require.NoError(t, err)
	require.Contains(t, string(page), string(example))
}

func TestPythonSharesLeasesWithGo(t *testing.T) {
	ctx, server := t.Context(), testbed.StartRedis(t)
	cache, err := cacheaside.New[string](server.Client, cacheaside.Options{LeaseTTL: time.Hour, NotFoundTTL: time.Hour})
	require.NoError(t, err)
	goGet := func(key string, load func() (string, error)) (string, error) {
		return cache.Get(ctx, key, func(context.Context) (string, error) { return load() })
	}

	for _, key := range []string{"item:1", "cart:{ann}:1"} {
		// Go refuses Python's slow fill.
		reader := startPython(t, server, "get", key)
		require.Equal(t, "loading", reader.line())
		require.NoError(t, cache.Invalidate(ctx, key))
		require.Equal(t, "old", reader.answer("old"))
		require.Empty(t, server.Client.Keys(ctx, "*").Val())

		// Python refuses Go's.
		_, err = goGet(key, func() (string, error) { return "old" + startPython(t, server, "invalidate", key).line(), nil })
		require.NoError(t, err)
		require.Empty(t, server.Client.Keys(ctx, "*").Val())

		// Python waits for Go's load instead of making its own.
		_, err = goGet(key, func() (string, error) {
			server.Do(t, "CONFIG", "RESETSTAT")
			reader = startPython(t, server, "get", key)
			testbed.Eventually(t, "Python has seen the lease", func() bool {
				return server.Client.InfoMap(ctx, "commandstats").Item("Commandstats", "cmdstat_eval") != ""
			})
			return "from Go", nil
		})
		require.NoError(t, err)
		require.Equal(t, "from Go", reader.line())

		// Each reads what the other has stored, be it a value or that there is none.
		require.NoError(t, cache.Invalidate(ctx, key))
		reader = startPython(t, server, "get", key)
		require.Equal(t, "loading", reader.line())
		require.Equal(t, "from Python", reader.answer("from Python"))
		value, err := goGet(key, func() (string, error) { return "unasked", nil })
		require.NoError(t, err)
		require.Equal(t, "from Python", value)

		require.NoError(t, cache.Invalidate(ctx, key))
		reader = startPython(t, server, "get", key)
		require.Equal(t, "loading", reader.line())
		require.Equal(t, "not found", reader.answer(""))
		server.Do(t, "PERSIST", keyspace.Lease(key))
		_, err = goGet(key, func() (string, error) { return "unasked", nil })
		require.ErrorIs(t, err, cacheaside.ErrNotFound)
		require.Equal(t, "not found", startPython(t, server, "get", key).line())
		require.NoError(t, cache.Invalidate(ctx, key))
	}
}

// python is a run of testdata/leases_app.py.
type python struct {
	// line returns the next line that it prints, or nothing once it has ended well.
	line func() string
	// answer gives its loader the row, and returns the next line.
	answer func(row string) string
}

func startPython(t *testing.T, server *testbed.Redis, command, key string) python {
	process := exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", "testdata/leases_app.py", testbed.Port(server.Address), command, key)
	process.Stderr = os.Stderr
	input, lines := startPiped(t, process)
	line := func() string {
		if !lines.Scan() {
			require.NoError(t, process.Wait(), "make test-frameworks installs what this needs")
		}
		return lines.Text()
	}
	return python{line: line, answer: func(row string) string {
		_, err := fmt.Fprintln(input, row)
		require.NoError(t, err)
		return line()
	}}
}
