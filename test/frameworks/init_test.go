//go:build frameworks

package frameworks_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestInitCheckAndRunNeedNoHandEditForDjango(t *testing.T) {
	t.Parallel()
	mysql, redis := testbed.SharedMySQL(t, testbed.MariaDB), testbed.StartRedis(t)
	database := mysql.Database(t)
	mysql.Exec(t, "", "CREATE USER django IDENTIFIED BY 'django'; GRANT ALL ON "+database+".* TO django")
	django := func(action string) []string {
		return run(t, []string{testbed.Tool(t, "django6", "python"), "testdata/django_site.py", action},
			"DB_PORT="+testbed.Port(mysql.Address), "DB_NAME="+database, "REDIS_PORT="+testbed.Port(redis.Address))
	}
	django("install")
	before := django("read")
	sessions := redis.Client.Keys(t.Context(), "*session*").Val()
	require.NotEmpty(t, sessions)

	file := filepath.Join(t.TempDir(), "policy.yaml")
	run(t, []string{
		testbed.Binary(t), "init", "--mysql", mysql.Address, "--database", database, "--redis", redis.Address, "--write", file,
	}, "MYSQL_PWD="+testbed.Password)
	run(t, []string{testbed.Binary(t), "check", "-f", file})
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	t.Logf("%s", written)
	require.Contains(t, string(written), "20  :1:template.cache.profile.*", "the hashed keys are named as unexplained")
	unstale := testbed.StartUnstale(t, string(written))
	unstale.AwaitSettled(t, mysql)

	// A change that no binlog shows tells a cached value from one that is read again.
	mysql.Exec(t, database, "SET sql_log_bin = 0; UPDATE auth_user SET first_name = 'unseen'; UPDATE auth_group SET name = CONCAT('unseen', id)")
	mysql.Exec(t, database, "UPDATE auth_user SET first_name = 'Anne' WHERE id = 2; UPDATE auth_group SET name = 'Editors' WHERE id = 3")
	unstale.AwaitSettled(t, mysql)
	changed := slices.DeleteFunc(django("read"), func(line string) bool { return slices.Contains(before, line) })
	require.Equal(t, "user:2=Anne user:name:member2=Anne group-3=Editors", strings.Join(changed, " "))
	require.EqualValues(t, len(sessions), redis.Client.Exists(t.Context(), sessions...).Val())
}
