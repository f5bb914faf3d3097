package commandport

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// port runs each request as a shell command, after printing its process's ID.
type port struct {
	*testing.T

	client *Client
	stop   func()
}

func start(t *testing.T, adjust func(*Server)) port {
	server, err := Listen(t.Context(), slog.New(slog.DiscardHandler), "sh", "-c", `echo $$; eval "$(tr -d '"')"`)
	require.NoError(t, err)
	require.True(t, server.listener.Addr().(*net.TCPAddr).IP.IsLoopback(), "the port shows keys, so no other pod may reach it")
	adjust(server)
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx) })
	t.Cleanup(serving.Wait)
	open := httptest.NewServer(http.HandlerFunc(server.Announce))
	t.Cleanup(open.Close)
	client, err := Find(t.Context(), worker.At(open.Listener.Addr().String()))
	require.NoError(t, err)
	return port{T: t, client: client, stop: func() { cancel(); serving.Wait() }}
}

func (p port) run(kind Kind, script string) error {
	ctx, cancel := context.WithTimeout(p.Context(), testbed.Patience)
	defer cancel()
	return Run(ctx, p.client, kind, script, func(int) error { return nil })
}

// begin returns once the command runs. leave hangs up, and end waits for the outcome.
func (p port) begin(kind Kind, script string) (pid int, leave func(), end func() error) {
	ctx, leave := context.WithCancel(p.Context())
	began, outcome := make(chan int, 1), make(chan error, 1)
	go func() {
		outcome <- Run(ctx, p.client, kind, script, func(pid int) error { began <- pid; return nil })
		close(began)
	}()
	pid = <-began
	require.NotZero(p, pid)
	return pid, leave, func() error { return <-outcome }
}

func isGone(pid int) bool { return syscall.Kill(pid, 0) != nil }

func TestACommandThatGoesWrongEndsAlone(t *testing.T) {
	p := start(t, func(*Server) {})
	require.Equal(t, Interruption(errTooLarge.Error()), p.run(Brief, "exec dd if=/dev/zero of=/dev/null bs=200M"))
	require.Equal(t, Interruption("the command's process failed: exit status 2"), p.run(Brief, "ls /a-row-value; exit 2"))
	require.ErrorContains(t, p.run(Brief, strings.Repeat(" ", maxRequestBytes)), "give fewer arguments")
	require.NoError(t, p.run(Brief, "true"))
}

func TestACommandGetsOnlyTheMemoryThatTheWorkerLeaves(t *testing.T) {
	leave := func(bytes int64) port {
		return start(t, func(s *Server) { s.runner.podMemory = memoryOf(os.Getpid()) + bytes })
	}
	require.Equal(t, Refusal(errNoRoom.Error()), leave(0).run(Brief, "true"))
	p := leave(64 << 20)
	require.Equal(t, Interruption(errNoRoom.Error()), p.run(Brief, "exec dd if=/dev/zero of=/dev/null bs=100M"))
	require.NoError(t, p.run(Brief, "true"))
}

func TestABusyCommandIsPaused(t *testing.T) {
	p := start(t, func(s *Server) { s.runner.cpu = rate.NewLimiter(s.runner.cpu.Limit(), 50) })
	pid, leave, _ := p.begin(Lasting, "while :; do :; done")
	testbed.Eventually(t, "the process is paused, at a low priority", func() bool {
		process, err := procfs.NewProc(pid)
		require.NoError(t, err)
		stat, err := process.Stat()
		return err == nil && stat.State == "T" && stat.Nice >= niceness
	})
	leave()
	testbed.Eventually(t, "the process ends with its caller", func() bool { return isGone(pid) })
}

func TestCommandsTakeTurnsAndEndWithTheWorker(t *testing.T) {
	p := start(t, func(s *Server) { s.turnTimeout = 100 * time.Millisecond })
	const forever = "exec sleep 1000"
	_, leave, _ := p.begin(Lasting, forever)
	pid, _, end := p.begin(Lasting, forever)
	require.ErrorAs(t, p.run(Lasting, "true"), new(Refusal))
	require.NoError(t, p.run(Brief, "true"))
	leave()
	testbed.Eventually(t, "the turn is free", func() bool { return p.run(Lasting, "true") == nil })

	p.stop()
	require.True(t, isGone(pid))
	require.ErrorAs(t, end(), new(Interruption))
}
