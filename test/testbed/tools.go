package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// hack/test.sh sets these when a machine cannot get every toolset. Without them, every toolset is demanded.
const (
	withoutVariable = "UNSTALE_TEST_WITHOUT"  // the toolsets that this run goes without
	leftOutVariable = "UNSTALE_TEST_LEFT_OUT" // the file that lists the tests which needed one
)

// Tool returns the path of a program that hack/tools.sh installed. A missing one fails the test, unless the run has
// declared that it goes without the toolset: the test is then left out, and named in the run's summary.
func Tool(t T, toolset, program string) string {
	t.Helper()
	Need(t, toolset)
	path := filepath.Join(cacheDir(t), "tools", toolset, "bin", program)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is missing; run hack/tools.sh %s", path, toolset)
	}
	return path
}

// Need leaves the test out, and says so in the run's summary, if the run goes without the toolset.
func Need(t T, toolset string) {
	t.Helper()
	if !goesWithout(toolset) {
		return
	}
	list, err := os.OpenFile(os.Getenv(leftOutVariable), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err, "%s is for hack/test.sh to set", withoutVariable)
	defer list.Close()
	_, err = fmt.Fprintln(list, toolset, t.Name())
	require.NoError(t, err)
	t.Skipf("this run goes without %s", toolset)
}

func goesWithout(toolset string) bool {
	return slices.Contains(strings.Fields(os.Getenv(withoutVariable)), toolset)
}

// preferred returns the first toolset that this run has.
func preferred[Name ~string](toolsets ...Name) Name {
	for _, toolset := range toolsets {
		if !goesWithout(string(toolset)) {
			return toolset
		}
	}
	return toolsets[0]
}

func cacheDir(t T) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(dir, "unstale")
}

// TempDir is short, unlike a test's own, since it has to hold Unix sockets.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "unstale-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
