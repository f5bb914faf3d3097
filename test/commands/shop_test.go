// Package commands tests the built program's commands for people, against real servers.
package commands

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// The exit codes.
const (
	fine    = 0
	failed  = 1
	badNews = 2
)

// shop is brands and their products, and a policy that a test may edit.
type shop struct {
	*testing.T

	mysql    *testbed.MySQL
	redis    *testbed.Redis
	database string
	spec     v1alpha1.PolicySpec
	secrets  credentials.Memory
	// binary and env are what commands run with.
	binary string
	env    []string
}

func newShop(t *testing.T, redisFlags ...string) *shop {
	return newShopOn(t, testbed.SharedMySQL(t, testbed.AnyMySQL), redisFlags...)
}

func newShopOn(t *testing.T, mysql *testbed.MySQL, redisFlags ...string) *shop {
	s := &shop{T: t, mysql: mysql, redis: testbed.StartRedis(t, redisFlags...), database: mysql.Database(t), secrets: testbed.Secrets()}
	s.binary, s.env = testbed.Binary(t), []string{"KUBECONFIG=" + filepath.Join(t.TempDir(), "none"), "KUBERNETES_SERVICE_HOST="}
	s.spec = testbed.PolicySpec(mysql.Spec(s.database), s.redis.Spec(), rule("product", "product:#{id}"))
	s.sql(`CREATE TABLE brand(id INT PRIMARY KEY, name VARCHAR(40));
		CREATE TABLE product(id INT PRIMARY KEY, sku VARCHAR(40) UNIQUE, brand_id INT, price INT, KEY(brand_id));
		INSERT INTO brand VALUES (1, 'Acme'), (2, 'Bolt');
		INSERT INTO product WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < 50) SELECT n, CONCAT('A-', n), IF(n < 3, n, NULL), 0 FROM s`)
	return s
}

// rule is one on the table product.
func rule(name string, keys ...string) v1alpha1.Rule {
	return v1alpha1.Rule{Name: name, Table: "product", Keys: keys}
}

func (s *shop) sql(statements string) {
	s.Helper()
	s.mysql.Exec(s.T, s.database, statements)
}

// fill caches a key for each number from first to last.
func (s *shop) fill(format string, first, last int) {
	for n := first; n <= last; n++ {
		s.redis.Do(s.T, "SET", fmt.Sprintf(format, n), "cached")
	}
}

func (s *shop) policy() string { return testbed.PolicyYAML(s.T, s.spec, s.secrets) }

func (s *shop) file() string { return s.write(s.policy()) }

func (s *shop) write(text string) string {
	path := filepath.Join(s.TempDir(), "file.yaml")
	require.NoError(s.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *shop) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), s.binary, args...)
	command.Env = append(os.Environ(), s.env...)
	return command
}

// run requires the exit code, and returns the output and then the errors.
func (s *shop) run(code int, args ...string) string {
	s.Helper()
	var complaints strings.Builder
	command := s.command(args...)
	command.Stderr = &complaints
	output, err := command.Output()
	require.Equal(s.T, code, command.ProcessState.ExitCode(), "%v\n%s%s", err, output, &complaints)
	s.Logf("$ unstale %s\n%.4000s%s", strings.Join(args, " "), output, &complaints)
	return string(output) + complaints.String()
}

// try is run for any exit code.
func (s *shop) try(args ...string) string {
	output, _ := s.command(args...).CombinedOutput()
	return string(output)
}

// rulesIn reads the RBAC rules that a message names.
func rulesIn(t *testing.T, message string) (rules []rbacv1.PolicyRule) {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^  - \{apiGroups.*$`).FindAllString(message, -1)
	require.NotEmpty(t, lines, message)
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.Join(lines, "\n")), &rules))
	return rules
}

func runJSON[Result any](s *shop, code int, args ...string) (result Result) {
	s.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.run(code, append(args, "-o", "json")...)), &result))
	return result
}

// start runs a command that goes on until it is interrupted, which it must take for a good end.
func (s *shop) start(args ...string) (await func(text string) string) {
	log, err := os.Create(filepath.Join(s.TempDir(), "output"))
	require.NoError(s.T, err)
	command := s.command(args...)
	command.Stdout, command.Stderr, command.Cancel = log, log, func() error { return command.Process.Signal(os.Interrupt) }
	require.NoError(s.T, command.Start())
	output := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	s.Cleanup(func() {
		_, _ = command.Wait(), log.Close()
		s.Logf("$ unstale %s\n%s", strings.Join(args, " "), output())
		require.Equal(s.T, fine, command.ProcessState.ExitCode())
	})
	return func(text string) string {
		s.Helper()
		testbed.Eventually(s.T, "the output has "+text, func() bool { return strings.Contains(squeezed(output()), text) })
		return squeezed(output())
	}
}

// squeezed puts one space between words, so that a test does not depend on the width of columns.
func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

// requireUnchanged fails if the action writes to Redis.
func (s *shop) requireUnchanged(action func()) {
	s.Helper()
	changes := func() string {
		return s.redis.Client.InfoMap(s.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save")
	}
	before := changes()
	require.NotEmpty(s.T, before)
	action()
	require.Equal(s.T, before, changes())
}

// cache stores each row of a query, which is a key and its value.
func (s *shop) cache(query string) {
	s.Helper()
	lines, err := testbed.Lines(s.mysql.Open(s.T, s.database), query)
	require.NoError(s.T, err)
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "\t")
		s.redis.Do(s.T, "SET", key, value)
	}
}

func (s *shop) keys(glob string) []string {
	keys, err := s.redis.Client.Keys(s.Context(), glob).Result()
	require.NoError(s.T, err)
	return keys
}

func without(all, some []string) []string {
	return slices.DeleteFunc(all, func(key string) bool { return slices.Contains(some, key) })
}
