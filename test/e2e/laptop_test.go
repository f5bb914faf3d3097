//go:build e2e

package e2e

import (
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/unstale/unstale/test/testbed"
)

// laptop runs commands in a network namespace whose one way out leads to the API server.
type laptop struct {
	namespace

	// isolated is false on a cluster that is not the test's own, where the test may not be root.
	isolated bool
	// inside takes work for the one thread that is in the network namespace. The processes that it starts are in there too.
	inside chan func()
	// admin and person are kubeconfigs. The person has no rights yet.
	admin, person string
}

func newLaptop(n namespace) *laptop {
	l := &laptop{namespace: n, isolated: os.Getenv("E2E_USE_KUBECONFIG") == "", inside: make(chan func())}
	go func() {
		runtime.LockOSThread() // never undone, so that the thread ends with the goroutine
		for work := range l.inside {
			work()
		}
	}()
	n.Cleanup(func() { close(l.inside) })

	config, err := clientcmd.Load([]byte(n.kubectl("config", "view", "--minify", "--flatten")))
	require.NoError(n, err)
	current := config.Contexts[config.CurrentContext]
	if l.isolated {
		l.isolate(config.Clusters[current.Cluster])
	}
	l.admin, l.person = filepath.Join(n.TempDir(), "admin"), filepath.Join(n.TempDir(), "person")
	require.NoError(n, clientcmd.WriteToFile(*config, l.admin))
	n.kubectl("create", "serviceaccount", "person")
	config.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: n.kubectl("create", "token", "person")}
	require.NoError(n, clientcmd.WriteToFile(*config, l.person))
	return l
}

func (l *laptop) do(work func() error) {
	l.Helper()
	done := make(chan error)
	l.inside <- func() { done <- work() }
	require.NoError(l, <-done)
}

// isolate makes the network namespace, and points the cluster's entry at its way out.
func (l *laptop) isolate(cluster *clientcmdapi.Cluster) {
	server, err := url.Parse(cluster.Server)
	require.NoError(l, err)
	var exit net.Listener
	l.do(func() error { return syscall.Unshare(syscall.CLONE_NEWNET) })
	l.do(exec.Command("ip", "link", "set", "lo", "up").Run)
	l.do(func() (err error) { exit, err = net.Listen("tcp", "127.0.0.1:0"); return err })
	l.Cleanup(func() { _ = exit.Close() })
	cluster.Server, cluster.TLSServerName = "https://"+exit.Addr().String(), server.Hostname()
	pass := func(from, to net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for inner, err := exit.Accept(); err == nil; inner, err = exit.Accept() {
			if outer, err := net.Dial("tcp", server.Host); err == nil {
				go pass(inner, outer)
				go pass(outer, inner)
			} else {
				_ = inner.Close()
			}
		}
	}()
}

func (l *laptop) command(kubeconfig string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(l.Context(), 2*patience)
	l.Cleanup(cancel)
	return exec.CommandContext(ctx, testbed.Binary(l), append(args, "-n", l.name, "--kubeconfig", kubeconfig)...)
}

func (l *laptop) start(command *exec.Cmd) { l.do(command.Start) }

func (l *laptop) try(kubeconfig string, args ...string) (output string, code int) {
	var written strings.Builder
	command := l.command(kubeconfig, args...)
	command.Stdout, command.Stderr = &written, &written
	l.start(command)
	_ = command.Wait()
	l.Logf("$ unstale %s\n%s", strings.Join(args, " "), &written)
	return written.String(), command.ProcessState.ExitCode()
}

// run is the person's, and requires the exit code.
func (l *laptop) run(code int, args ...string) string {
	l.Helper()
	output, exited := l.try(l.person, args...)
	require.Equal(l, code, exited)
	return output
}
