//go:build frameworks

// Package frameworks_test runs the samples against the frameworks that Debian packages, unmodified.
package frameworks_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestFrameworksReadWhatSQLWrote(t *testing.T) {
	t.Parallel()
	for _, framework := range []struct{ name, sample, table, interpreter, script string }{
		{"Debian's Django", "django", "auth_user", "/usr/bin/python3", "django_app.py"},
		{"Django 5", "django", "auth_user", testbed.Tool(t, "django5", "python"), "django_app.py"},
		{"Django 6", "django", "auth_user", testbed.Tool(t, "django6", "python"), "django_app.py"},
		{"Rails", "rails", "users", "/usr/bin/ruby", "rails_app.rb"},
		{"Laravel", "laravel", "users", "/usr/bin/php", "laravel_app.php"},
	} {
		t.Run(framework.name, func(t *testing.T) {
			t.Parallel()
			mysql, redis := testbed.SharedMySQL(t, testbed.MariaDB), testbed.StartRedis(t)
			database := mysql.Database(t)
			sql := func(statements string) {
				mysql.Exec(t, database, strings.ReplaceAll(statements, "$table", framework.table))
			}
			// names returns the distinct names that the framework gives for a user.
			names := func(id string) []string {
				return slices.Compact(run(t, []string{framework.interpreter, "testdata/" + framework.script, id},
					"DB_PORT="+testbed.Port(mysql.Address), "DB_NAME="+database, "DB_USER="+testbed.User, "DB_PASSWORD="+testbed.Password,
					"REDIS_PORT="+testbed.Port(redis.Address)))
			}
			sql(`CREATE TABLE $table (id BIGINT UNSIGNED PRIMARY KEY, username VARCHAR(150), updated_at DATETIME(6));
				INSERT INTO $table VALUES (42, 'ann', '2025-01-02 03:04:05.678'), (43, 'bob', '2025-01-02 03:04:05')`)

			spec := sampleSpec(t, framework.sample, mysql.Spec(database), redis)
			unstale := testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, testbed.Secrets()))
			unstale.AwaitSettled(t, mysql)

			require.Equal(t, []string{"ann"}, names("42"))
			require.Equal(t, []string{"bob"}, names("43"))
			// A change that no binlog shows tells a cached name from one that is read again.
			sql("SET sql_log_bin = 0; UPDATE $table SET username = 'unseen'")

			sql("UPDATE $table SET username = 'anne' WHERE id = 42")
			unstale.AwaitSettled(t, mysql)
			require.Equal(t, []string{"anne"}, names("42"))
			require.Equal(t, []string{"bob"}, names("43"), "the neighbour stays cached")

			sql("TRUNCATE $table; SET sql_log_bin = 0; INSERT INTO $table VALUES (43, 'rob', '2025-01-02 03:04:05')")
			unstale.AwaitSettled(t, mysql)
			require.Equal(t, []string{"rob"}, names("43"), "a sweep finds the framework's keys")
		})
	}
}

// run returns the words that a command prints.
func run(t *testing.T, command []string, env ...string) []string {
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var complaints strings.Builder
	process.Env, process.Stderr = append(os.Environ(), env...), &complaints
	output, err := process.Output()
	require.NoError(t, err, "make test-frameworks installs what this needs\n%s%s", output, &complaints)
	return strings.Fields(string(output))
}
