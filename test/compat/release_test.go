//go:build record || upgrade

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// tree returns a folder with the release's source, from Git's history.
func (r release) tree(t *testing.T) string {
	return testbed.Share(t, "the source of "+string(r), func(shared testbed.T) string {
		dir, err := os.MkdirTemp("", "unstale-")
		require.NoError(t, err)
		shared.Cleanup(func() { _ = os.RemoveAll(dir) })
		archive := filepath.Join(t.TempDir(), "source.tar")
		output(t, "git", "-C", checkout, "archive", "-o", archive, string(r))
		output(t, "tar", "-C", dir, "-xf", archive)
		return dir
	})
}

// binary returns the release's program: UNSTALE_RELEASE_BINARY if that names this commit, and else one built from its source.
func (r release) binary(t *testing.T) string {
	if given := os.Getenv("UNSTALE_RELEASE_BINARY"); given != "" {
		if strings.Contains(output(t, given, "version"), "commit "+string(r)) {
			return given
		}
		t.Logf("%s is not of the commit %s, so that is built", given, r)
	}
	tree := r.tree(t)
	return testbed.Share(t, "the binary of "+string(r), func(testbed.T) string {
		output(t, "go", "build", "-C", tree, "-buildvcs=false", "-ldflags=-s", "-o", "bin/unstale", "./cmd/unstale")
		return filepath.Join(tree, "bin/unstale")
	})
}

func awaitFailedDeletes(t *testing.T, u *testbed.Unstale, retrying, deadLettered int) {
	t.Helper()
	want := v1alpha1.FailedDeletes{Retrying: int64(retrying), DeadLettered: int64(deadLettered)}
	u.Await(t, "failedDeletes is "+encode(t, want), func(status v1alpha1.PolicyStatus) bool {
		return status.FailedDeletes != nil && *status.FailedDeletes == want
	})
}
