//go:build release

// Package release runs the binaries that users get, outside the checkout. Run it with make test-dist.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

const checkout = "../.."

func TestMain(m *testing.M) { testbed.Main(m) }

func TestABinaryFromDistRunsTheSample(t *testing.T) {
	checked := run(t, checkout+"/dist", "sha256sum", "--check", "SHA256SUMS")
	name := "unstale-" + runtime.GOOS + "-" + runtime.GOARCH
	require.Contains(t, checked, name+": OK")

	binary := filepath.Join(t.TempDir(), "unstale")
	run(t, checkout, "cp", "dist/"+name, binary)
	runSample(t, binary)
}

func TestDistHasTheSchemasAndTheUnit(t *testing.T) {
	checked := run(t, checkout+"/dist", "sha256sum", "--check", "SHA256SUMS")
	for _, name := range []string{"cacheconsistencypolicy_v1alpha1.json", "sharedsource_v1alpha1.json", "unstale@.service"} {
		require.Contains(t, checked, name+": OK")
	}
}

func TestABinaryInstalledFromAGitURLRunsTheSample(t *testing.T) {
	clone, installed := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "file://"+run(t, checkout, "git", "rev-parse", "--show-toplevel"), ".")
	t.Setenv("GOBIN", installed)
	// -buildvcs=auto is the default, which a builder's GOFLAGS may have turned off.
	run(t, clone, "go", "install", "-buildvcs=auto", "./cmd/unstale")
	require.NoError(t, os.RemoveAll(clone))
	runSample(t, filepath.Join(installed, "unstale"))
}

func runSample(t *testing.T, binary string) {
	require.Contains(t, run(t, t.TempDir(), binary, "version"), "commit "+run(t, checkout, "git", "rev-parse", "HEAD"))

	source, cache := testbed.StartMySQL(t, testbed.AnyMySQL), testbed.StartRedis(t)
	source.Exec(t, "", "CREATE DATABASE shop; CREATE TABLE shop.product (id INT PRIMARY KEY, price INT); INSERT INTO shop.product VALUES (42, 30), (43, 18)")
	unstale := testbed.StartUnstaleBinary(t, binary, testbed.SampleYAML(t, checkout+"/config/samples/shop.yaml", source, cache))
	unstale.AwaitSettled(t, source)
	cache.Do(t, "MSET", "product:42", 30, "product:43", 18)

	source.Exec(t, "shop", "UPDATE product SET price = 25 WHERE id = 42")
	unstale.AwaitSettled(t, source)
	require.Equal(t, []any{"product:43"}, cache.Do(t, "KEYS", "product:*"))
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}
