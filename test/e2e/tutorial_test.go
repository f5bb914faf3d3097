//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// TestTheTutorial runs the commands of docs/start/cluster.md, with only the servers' addresses changed.
func TestTheTutorial(t *testing.T) {
	node := setting(t, "NODE_IP")
	installFromKustomize(t)
	s := startServers(t, "--protected-mode", "no")
	s.mysql.Exec(t, "", "DROP USER "+testbed.User)

	sample := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(sample, []byte(strings.NewReplacer(
		"mysql.shop.svc:3306", s.mysqlAddress, "redis.shop.svc:6379", fmt.Sprintf("%q", s.redisAddress),
	).Replace(read(t, "config/samples/queries.yaml"))), 0o600))
	cli := strings.TrimRight(setting(t, "E2E_REDIS"), "0123456789") + "-cli"
	here := strings.NewReplacer(
		"kubectl ", testbed.Tool(t, "kubernetes", "kubectl")+" ",
		"mysql -h mysql.shop.svc -u root -p", strings.Join(s.mysql.Client(t), " "),
		"redis-cli -h redis.shop.svc", fmt.Sprintf("%s -h %s -p %s", testbed.Tool(t, setting(t, "E2E_REDIS"), cli), node, testbed.Port(s.redisAddress)),
		"config/samples/queries.yaml", sample,
	)

	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(t, "docs/start/cluster.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		output, err := run("", "bash", "-ec", here.Replace(block[1]))
		require.NoError(t, err)
		t.Log(output)
		if strings.Contains(block[1], "MGET") {
			s.awaitDeleted(1)
			require.True(t, s.isCached(2))
		}
	}
}
