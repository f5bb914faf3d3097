package service

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestTheUnitRunsAPolicyThatIsInstalledAsItsHeaderSays(t *testing.T) {
	source, cache, root := testbed.StartMySQL(t, testbed.AnyMySQL), testbed.StartRedis(t), testbed.TempDir(t)
	source.Exec(t, "", testbed.ReadFile(t, config+"compose/shop.sql"))
	text := strings.NewReplacer(
		"%E", root+"/etc", "/etc/", root+"/etc/", "%S", root+"/var/lib", "/var/lib/", root+"/var/lib/", "%i", "shop", "change-me", testbed.Password,
	).Replace(testbed.ReadFile(t, config+"systemd/unstale@.service"))
	header := func(pattern string) (found []string) {
		for _, match := range regexp.MustCompile(`(?m)^#   `+pattern+`$`).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		require.NotEmpty(t, found, pattern)
		return found
	}
	policyFile := header(`install .* shop.yaml (.*)`)[0]
	write(t, policyFile, strings.NewReplacer("mysql.shop.svc:3306", source.Address, "redis.shop.svc:6379", cache.Address).
		Replace(testbed.ReadFile(t, config+"samples/shop.yaml")))
	write(t, header(`install .* shop.env (.*)`)[0], strings.Join(header(`(UNSTALE_.*)`), "\n"))

	options, err := unit.DeserializeOptions(strings.NewReader(text))
	require.NoError(t, err)
	service := map[string]string{}
	for _, option := range options {
		service[option.Name] = option.Value
	}
	env := strings.Fields(service["Environment"] + " " + testbed.ReadFile(t, strings.TrimPrefix(service["EnvironmentFile"], "-")))
	variables := map[string]string{}
	for _, assignment := range env {
		name, value, _ := strings.Cut(assignment, "=")
		variables[name] = value
	}
	command := strings.Fields(os.Expand(service["ExecStart"], func(name string) string { return variables[name] }))
	require.Equal(t, header(`install .* unstale (.*)`)[0]+"unstale", command[0])
	state := filepath.Join(root, "var/lib", service["StateDirectory"])
	require.NoError(t, os.MkdirAll(state, 0o700))

	process := start(t, command[1:], env, strings.Fields(header(`unstale (status .*)`)[0]))
	requireDeletesBeforeAndAfterAnEdit(t, source, cache, policyFile)
	process.Stop(t)
	require.Zero(t, process.ExitCode(t))
	require.FileExists(t, filepath.Join(state, "state"), "a DynamicUser can write only to its StateDirectory")
}
