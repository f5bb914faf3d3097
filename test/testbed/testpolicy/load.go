// Package testpolicy gives a test the policy that a worker would get. It stands apart from the testbed because the CRD's
// validation is slow to link, and most tests do not need it.
package testpolicy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/test/testbed"
)

// Load defaults and validates a spec as "unstale run" does. The policy has never been started.
func Load(t testing.TB, spec v1alpha1.PolicySpec, secrets credentials.Memory) *policy.Policy {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte(testbed.PolicyYAML(t, spec, secrets)), 0o600))
	loaded, err := policyfile.Load(path, "")
	require.NoError(t, err)
	return loaded
}
