package syncer_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// The linter checks each import by itself. This also finds what a library brings along.
func TestTheWorkersLinkNoSourceNoBrokerAndNoAPIServer(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./...", "../jobs/...", "../rules/...", "../retry/worker").Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "internal/syncer/stream")
	for _, unwanted := range []string{"source/mysql", "go-mysql", "go-sql-driver", "amqp", "pulsar", "rocketmq", "franz-go", "redisqueue", "k8s.io/apiserver"} {
		require.NotContains(t, string(output), unwanted)
	}
}
