// Package sandbox sets up the shop of the manual: a database, a warm cache, and a folder in which the manual's commands work as written.
package sandbox

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// The addresses that the manual shows. A sandbox's servers take free ports instead.
const (
	shownMySQL = "127.0.0.1:3306"
	shownRedis = "127.0.0.1:6379"
	shownRelay = "127.0.0.1:8443"
)

//go:embed files
var files embed.FS

// Sandbox is the servers, and what a shell needs to use them.
type Sandbox struct {
	MySQL *testbed.MySQL
	Redis *testbed.Redis
	// Dir holds shop.yaml.
	Dir string
	// Env has the addresses, the account, and a PATH with unstale, mysql, redis-cli and fill-cache.
	Env []string

	relay string
}

// Start starts the servers, and fills both.
func Start(t testbed.T, flavor testbed.Flavor, kind testbed.RedisKind) *Sandbox {
	t.Helper()
	s := &Sandbox{MySQL: testbed.StartMySQL(t, flavor), Redis: testbed.StartRedisKind(t, kind), Dir: testbed.TempDir(t), relay: testbed.FreeAddress(t)}
	bin := testbed.TempDir(t)
	s.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"),
		"MYSQL_ADDRESS="+s.MySQL.Address, "REDIS_ADDRESS="+s.Redis.Address, "MYSQL_PWD="+testbed.Password,
		"UNSTALE_SECRET_SHOP_MYSQL_USERNAME="+testbed.User, "UNSTALE_SECRET_SHOP_MYSQL_PASSWORD="+testbed.Password)

	redisCLI := "redis-cli"
	if kind == testbed.Valkey {
		redisCLI = "valkey-cli"
	}
	for name, script := range map[string]string{
		"mysql":      wrapper(append(append([]string{"env", "-u", "MYSQL_PWD"}, s.MySQL.Client(t)...), "--database=shop")...),
		"redis-cli":  wrapper(testbed.Tool(t, string(kind), redisCLI), "--no-raw", "-p", testbed.Port(s.Redis.Address)),
		"fill-cache": read(t, "fill-cache.sh"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700))
	}
	require.NoError(t, os.Symlink(testbed.Binary(t), filepath.Join(bin, "unstale")))
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "shop.yaml"), []byte(s.Real(read(t, "shop.yaml"))), 0o600))

	s.MySQL.Exec(t, "", read(t, "shop.sql"))
	fill := exec.Command(filepath.Join(bin, "fill-cache"))
	fill.Env = s.Env
	output, err := fill.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return s
}

// Real puts the servers' addresses in place of those that the manual shows.
func (s *Sandbox) Real(text string) string {
	return strings.NewReplacer(shownMySQL, s.MySQL.Address, shownRedis, s.Redis.Address, shownRelay, s.relay).Replace(text)
}

// Shown undoes Real.
func (s *Sandbox) Shown(text string) string {
	return strings.NewReplacer(s.MySQL.Address, shownMySQL, s.Redis.Address, shownRedis, s.relay, shownRelay).Replace(text)
}

// wrapper is a script that runs the command with its own arguments added.
func wrapper(command ...string) string {
	for i, word := range command {
		command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", strings.Join(command, " "))
}

func read(t testbed.T, name string) string {
	content, err := files.ReadFile("files/" + name)
	require.NoError(t, err)
	return string(content)
}
