//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/internal/worker/commandport"
	"github.com/unstale/unstale/test/testbed"
)

// requireCommands begins with a person who has the role view, and leaves them with the chart's role for commands too.
func (l *laptop) requireCommands(s shop) {
	l.kubectl("create", "rolebinding", "person-views", "--clusterrole=view", "--serviceaccount="+l.name+":person")
	l.await("the refusal names the rule", func() bool {
		output, _ := l.try(l.person, "check", "shop")
		return strings.Contains(output, "resources: [pods/portforward], verbs: [get, create]")
	})
	l.kubectl("create", "rolebinding", "person-commands", "--clusterrole=unstale-commands", "--serviceaccount="+l.name+":person")
	l.await("check passes", func() bool { _, code := l.try(l.person, "check", "shop"); return code == 0 })
	require.Contains(l, l.run(2, "check", "shop", "--via", "direct"), `cannot read Secret "shop-mysql"`)
	if l.isolated {
		output, _ := l.try(l.admin, "check", "shop", "--via", "direct")
		require.Contains(l, output, "SourceUnreachable")
		require.Contains(l, output, "TargetUnreachable")
	}

	for _, args := range [][]string{{"check", "shop", "-o", "json"}, {"explain", "shop", "product", "2"}} {
		direct, err := run("", testbed.Binary(l), append(args, "-n", l.name, "--via", "direct")...)
		require.NoError(l, err)
		require.Equal(l, direct, strings.TrimSpace(l.run(0, args...)))
	}

	follow := l.command(l.person, "explain", "shop", "--follow")
	changes, err := follow.StdoutPipe()
	require.NoError(l, err)
	follow.Stderr = follow.Stdout
	l.start(follow)
	lines := bufio.NewScanner(changes)
	awaitLine := func(text string) {
		for !strings.Contains(lines.Text(), text) {
			require.True(l, lines.Scan(), "explain --follow has ended with: %s", lines.Text())
		}
	}
	awaitLine("Following")
	s.cache(4)
	s.mysql.Exec(l.T, "shop", "INSERT INTO product VALUES (4, 40)")
	l.run(0, "wait", "shop", "--timeout", patience.String())
	require.False(l, s.isCached(4))
	awaitLine(key(4))
	require.NoError(l, follow.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, changes)
	require.NoError(l, follow.Wait())

	// A key of no rule becomes a dead letter at once.
	require.NoError(l, faileddelete.Publish(l.Context(), s.redis.Client, l.name+".shop", "foreign:1"))
	var letters []struct{ ID, Key string }
	l.await("the dead letter is listed", func() bool {
		require.NoError(l, json.Unmarshal([]byte(l.run(0, "dead-letters", "list", "shop", "-o", "json")), &letters))
		return len(letters) > 0
	})
	require.Equal(l, "foreign:1", letters[0].Key)
	require.Contains(l, l.run(0, "dead-letters", "drop", "shop", letters[0].ID), "dropped: 1")

	// On the pod's own address, only the open port answers.
	if l.isolated {
		l.requireCommandPortClosed()
	}
}

func (n namespace) requireCommandPortClosed() {
	address := n.kubectl("get", "pods", "-l", syncers, "-o", "jsonpath={.items[0].status.podIP}")
	body, err := worker.At(net.JoinHostPort(address, "8080")).Fetch(n.Context(), commandport.Route, 1<<10)
	require.NoError(n, err)
	var announced struct{ Port int }
	require.NoError(n, json.Unmarshal(body, &announced))
	_, err = net.Dial("tcp", net.JoinHostPort(address, strconv.Itoa(announced.Port)))
	require.ErrorIs(n, err, syscall.ECONNREFUSED)
}
