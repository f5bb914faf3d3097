package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"
)

// storageFlags keep a server small. They come first, as --no-defaults must.
func (f Flavor) storageFlags() []string {
	flags := []string{"--no-defaults", "--innodb-buffer-pool-size=64M", "--innodb-use-native-aio=OFF"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if f == MariaDB {
		return append(flags, "--innodb-log-file-size=32M")
	}
	return append(flags, "--innodb-redo-log-capacity=32M", "--innodb-log-buffer-size=8M")
}

// emptyDataDir returns a data directory to copy. Making one takes many seconds, so it is kept in the user's cache.
func (f Flavor) emptyDataDir(t T) string {
	t.Helper()
	version, err := exec.Command(f.server(t), "--no-defaults", "--version").CombinedOutput()
	require.NoError(t, err, "%s", version)
	dir := filepath.Join(cacheDir(t), "data", fmt.Sprintf("%s-%.6x", f, sha256.Sum256(version)))
	require.NoError(t, os.MkdirAll(filepath.Dir(dir), 0o755))

	lock, err := os.Create(dir + ".lock")
	require.NoError(t, err)
	defer lock.Close()
	require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}

	partial := dir + ".partial"
	require.NoError(t, os.RemoveAll(partial))
	flags := append(f.storageFlags(), "--datadir="+partial, "--tmpdir="+TempDir(t), "--skip-log-bin")
	initialize := exec.Command(f.server(t), append(flags, "--initialize-insecure")...)
	if f == MariaDB {
		initialize = exec.Command(Tool(t, string(f), "mariadb-install-db"),
			append(flags, "--auth-root-authentication-method=normal", "--skip-test-db", "--force")...)
	}
	output, err := initialize.CombinedOutput()
	require.NoError(t, err, "%s", output)
	// Without auto.cnf, each copy makes a server UUID of its own.
	require.NoError(t, os.RemoveAll(filepath.Join(partial, "auto.cnf")))
	require.NoError(t, os.Rename(partial, dir))
	return dir
}
