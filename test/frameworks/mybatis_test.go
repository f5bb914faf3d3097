//go:build frameworks

package frameworks_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestMyBatisReadsWhatSQLWrote(t *testing.T) {
	t.Parallel()
	shop := newRecipe(t)
	shop.mysql.Exec(t, shop.database, `CREATE TABLE users (id BIGINT PRIMARY KEY, name VARCHAR(50));
		CREATE TABLE orders (id BIGINT PRIMARY KEY, user_id BIGINT);
		INSERT INTO users VALUES (2, 'bob'); INSERT INTO orders VALUES (1, 1)`)
	shop.start(t, "mybatis")
	names := startMyBatis(t, shop)

	before := names()
	require.Equal(t, "null null", before)
	for _, change := range []struct{ sql, want string }{
		{"INSERT INTO users VALUES (1, 'ann')", "ann ann"},
		{"UPDATE users SET name = 'anne' WHERE id = 1", "anne anne"},
		// The user's name stays cached, so a change that no binlog shows stays unseen.
		{"UPDATE orders SET user_id = 2; SET sql_log_bin = 0; UPDATE users SET name = 'unseen' WHERE id = 1", "anne bob"},
		{"DELETE FROM users WHERE id = 1", "null bob"},
		{"TRUNCATE users", "null null"},
	} {
		shop.change(t, change.sql, func() { require.Equal(t, before, names(), "without unstale: %s", change.sql) })
		require.Equal(t, change.want, names(), change.sql)
		before = change.want
	}
}

// startMyBatis compiles and starts testdata/mybatis. The function returns the name of user 1, and that of order 1's buyer.
func startMyBatis(t *testing.T, shop *recipe) func() string {
	classes := t.TempDir()
	sources, err := filepath.Glob("testdata/mybatis/*.java")
	require.NoError(t, err)
	run(t, append([]string{testbed.Tool(t, "mybatis", "javac"), "-Xlint:all", "-Werror", "-d", classes}, sources...))
	properties := "host=127.0.0.1\nport=" + testbed.Port(shop.redis.Address) + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(classes, "redis.properties"), []byte(properties), 0o600))

	url := fmt.Sprintf("jdbc:mariadb://%s/%s?user=%s&password=%s", shop.mysql.Address, shop.database, testbed.User, testbed.Password)
	java := exec.CommandContext(t.Context(), testbed.Tool(t, "mybatis", "java"), "com.example.shop.Shop", url)
	java.Env, java.Stderr = append(os.Environ(), "CLASSPATH="+classes), os.Stderr
	input, lines := startPiped(t, java)
	return func() string {
		_, err := fmt.Fprintln(input, 1)
		require.NoError(t, err)
		require.True(t, lines.Scan(), "the application has ended")
		return lines.Text()
	}
}
