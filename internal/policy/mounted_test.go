package policy_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// mountVolume lays files out as the kubelet does: behind links into a folder that it can swap.
func mountVolume(t *testing.T, dir string, files map[string]string) {
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "..2026_01_01"), 0o755))
	require.NoError(t, os.Symlink("..2026_01_01", filepath.Join(dir, "..data")))
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "..data", name), []byte(content), 0o644))
		require.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
}

func TestMountsOfFormat1(t *testing.T) {
	dir := t.TempDir()
	mountVolume(t, dir+"/assignment", map[string]string{"assignment.json": `{"version":1,"restrictSecrets":true,
		"policy":{"metadata":{"namespace":"team","name":"shop","generation":3},"spec":{"rules":[{"name":"product"}]}}}`})
	mountVolume(t, dir+"/live", nil)
	mountVolume(t, dir+"/secrets/mysql", nil)
	p, err := policy.LoadMounted(dir)
	require.NoError(t, err)
	require.Equal(t, "team.shop", p.StateID())
	require.Equal(t, "product", p.Spec.Rules[0].Name)
	require.True(t, p.RestrictsSecrets())

	requests, err := p.Requests()
	require.NoError(t, err)
	require.Empty(t, requests)
	started, err := p.Started()
	require.NoError(t, err)
	require.False(t, started)
	_, err = p.Secret("mysql")
	require.Equal(t, v1alpha1.ReasonSecretMissing, problem.From(err, "").Reason)
	require.ErrorContains(t, err, "kubectl -n team create secret generic mysql")

	mountVolume(t, dir+"/live", map[string]string{"_started": "true", "sweep": "now"})
	mountVolume(t, dir+"/secrets/mysql", map[string]string{"password": "pw\n", ".hidden": ""})
	requests, err = p.Requests()
	require.NoError(t, err)
	require.Equal(t, map[string]string{v1alpha1.AnnotationSweep: "now"}, requests)
	started, err = p.Started()
	require.NoError(t, err)
	require.True(t, started)
	secret, err := p.Secret("mysql")
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{"password": []byte("pw\n"), ".hidden": {}}, secret)
}

func TestMountsThatCannotBeLoaded(t *testing.T) {
	dir := t.TempDir()
	_, err := policy.LoadMounted(dir)
	require.ErrorContains(t, err, "unstale run -f FILE")

	mountVolume(t, dir+"/assignment", map[string]string{"assignment.json": `{"version":2,"policy":{}}`})
	_, err = policy.LoadMounted(dir)
	require.ErrorContains(t, err, "its format is 2")
}
