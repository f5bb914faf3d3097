//go:build clients

package clients_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func run(t testbed.T, dir string, env []string, command ...string) {
	t.Helper()
	process := exec.Command(command[0], command[1:]...)
	process.Dir, process.Env = dir, append(os.Environ(), env...)
	output, err := process.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, output)
}

// withRepository lends a Git repository of the files that the clients are built from. It is outside the checkout, and is gone
// before any application starts, so an installed package cannot lean on it.
func withRepository(t testbed.T, use func(dir string)) {
	dir := testbed.TempDir(t)
	defer os.RemoveAll(dir)
	for _, part := range []string{"clients", "internal/contract"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, part), os.DirFS(filepath.Join("../..", part))))
	}
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "clients/spring/target")))
	run(t, dir, nil, "git", "init", "--quiet")
	run(t, dir, nil, "git", "add", ".")
	run(t, dir, nil, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "test")
	use(dir)
}

// installedDjangoClient installs the package by its Git URL, runs its own tests, and returns a PYTHONPATH.
func installedDjangoClient(t testbed.T) string {
	return testbed.Share(t, "unstale-django", func(t testbed.T) string {
		python, site := testbed.Tool(t, "django6", "python"), testbed.TempDir(t)
		withRepository(t, func(dir string) {
			run(t, site, nil, python, "-m", "pip", "install", "--no-deps", "--target", site, "git+file://"+dir+"#subdirectory=clients/django")
			run(t, dir, []string{"PYTHONPATH=" + site}, python, "-m", "unittest", "discover", "-s", "clients/django/tests")
		})
		return site
	})
}

// maven shares the lock of hack/tools.sh, since runs of Maven do not lock their repository.
func maven(t testbed.T, dir string, goals ...string) {
	mvn := testbed.Tool(t, "jdk", "mvn")
	env := []string{"PATH=" + filepath.Dir(mvn) + ":" + os.Getenv("PATH"), "MAVEN_OPTS=" + os.Getenv("MAVEN_OPTS") + " " + quickJVM}
	run(t, dir, env, append([]string{"flock", filepath.Join(mvn, "../../../maven.lock"), mvn, "--batch-mode", "--quiet"}, goals...)...)
}

const quickJVM = "-XX:TieredStopAtLevel=1"

// builtSpringApp installs the starter, which runs its own tests, and builds the application on a release of Boot. It returns a
// class path.
func builtSpringApp(t testbed.T, boot string) string {
	testbed.Share(t, "the starter", func(t testbed.T) bool {
		withRepository(t, func(dir string) { maven(t, dir, "--file", "clients/spring", "install") })
		return true
	})
	return testbed.Share(t, "the application on Boot "+boot, func(t testbed.T) string {
		dir := testbed.TempDir(t)
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/spring")))
		pom, err := os.ReadFile(filepath.Join(dir, "pom.xml"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(strings.Replace(string(pom), "BOOT", boot, 1)), 0o600))
		maven(t, dir, "compile", "dependency:copy-dependencies")
		return dir + "/target/classes:" + dir + "/target/dependency/*"
	})
}

// The installs take a while, so they begin here, side by side, and not in the first test that needs them.
func TestThePackagesInstallFromTheRepository(t *testing.T) {
	t.Run("Django", func(t *testing.T) {
		t.Parallel()
		require.FileExists(t, filepath.Join(installedDjangoClient(t), "unstale_django/lua/claim.lua"))
	})
	for _, boot := range []string{boot3, boot4} {
		t.Run("Boot "+boot, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, jvmOf(t, boot, quickJVM).ping())
		})
	}
}
