package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

const logTailLines = 40

// Process is a server that can be stopped and started again, on the same address and with the same files.
type Process struct {
	// Dir is the working directory. It is removed when the test ends.
	Dir string
	// Args are the arguments of the next Start.
	Args []string
	// Env is added to the environment of the next Start.
	Env []string

	program string
	// startUp bounds the wait for an answer after a start.
	startUp time.Duration
	answers func(context.Context) error
	cmd     *exec.Cmd
	exited  chan struct{}
	frozen  bool
}

func newProcess(t T, program string, answers func(context.Context) error) *Process {
	t.Helper()
	p := &Process{Dir: TempDir(t), program: program, startUp: Patience, answers: answers}
	t.Cleanup(func() {
		p.end(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("the last output of %s:\n%s", filepath.Base(program), p.logTail())
		}
	})
	return p
}

// NewServer is for servers that other packages start, and that compute for many seconds as they do. Call Answers before Start.
func NewServer(t T, program string) *Process {
	t.Helper()
	p := newProcess(t, program, nil)
	p.startUp = 4 * Patience
	return p
}

// Answers sets the test that Start repeats until it passes.
func (p *Process) Answers(test func(context.Context) error) { p.answers = test }

// StartProcess starts a program that gives no sign of being ready.
func StartProcess(t T, program string, args ...string) *Process {
	t.Helper()
	p := newProcess(t, program, func(context.Context) error { return nil })
	p.Args = args
	p.Start(t)
	return p
}

// Start starts the server and waits until it answers.
func (p *Process) Start(t T) {
	t.Helper()
	p.launch(t)
	eventuallyWithin(t, p.startUp, p.program+" answers", func() bool {
		if !p.Running() {
			t.Fatalf("%s ended with %s:\n%s", p.program, p.cmd.ProcessState, p.logTail())
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		return p.answers(ctx) == nil
	})
}

func (p *Process) launch(t T) {
	t.Helper()
	require.False(t, p.Running(), "%s is running already", p.program)
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer log.Close()

	cmd := exec.Command(p.program, p.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, append(os.Environ(), p.Env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Pdeathsig fires when the starting thread ends, so that thread must live as long as the server.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	require.NoError(t, <-started)
	p.cmd, p.exited, p.frozen = cmd, exited, false
}

// Stop sends SIGTERM and waits for the end.
func (p *Process) Stop(t T) {
	t.Helper()
	require.True(t, p.end(syscall.SIGTERM), "%s outlived SIGTERM", p.program)
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill(t T) {
	t.Helper()
	require.True(t, p.end(syscall.SIGKILL), "%s outlived SIGKILL", p.program)
}

// Freeze halts the server. Its connections stay open, and nothing answers on them.
func (p *Process) Freeze(t T) {
	t.Helper()
	require.NoError(t, p.signal(syscall.SIGSTOP))
	p.frozen = true
	// The signal takes effect only when one thread has run to receive it. On a busy machine the others work on meanwhile.
	Eventually(t, p.program+" halts", func() bool { return !p.Running() || halted(p.PID()) })
}

func halted(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && stat.State == "T"
}

// Thaw undoes Freeze.
func (p *Process) Thaw(t T) {
	t.Helper()
	require.NoError(t, p.signal(syscall.SIGCONT))
	p.frozen = false
}

// Running is true from Start until the process ends.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Awake is true while the process is running and not frozen.
func (p *Process) Awake() bool { return p.Running() && !p.frozen }

// PID is the process ID of the latest Start.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// ExitCode waits for the process to end. It is -1 if a signal ended it.
func (p *Process) ExitCode(t T) int {
	t.Helper()
	Eventually(t, p.program+" ends", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Logs is all that the server has printed, over all of its starts.
func (p *Process) Logs() string {
	text, _ := os.ReadFile(p.logPath())
	return string(text)
}

func (p *Process) end(signal syscall.Signal) (ended bool) {
	if !p.Running() {
		return true
	}
	_ = p.signal(signal)
	_ = p.signal(syscall.SIGCONT)
	select {
	case <-p.exited:
		return true
	case <-time.After(Patience):
		return false
	}
}

// signal reaches the server's children too, such as a Redis that is saving.
func (p *Process) signal(signal syscall.Signal) error {
	if !p.Running() {
		return os.ErrProcessDone
	}
	return syscall.Kill(-p.PID(), signal)
}

// Write puts a file into Dir and returns its path. A running server sees the old content or the new, never a part.
func (p *Process) Write(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(p.Dir, name)
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

func (p *Process) logPath() string { return filepath.Join(p.Dir, "output.log") }

func (p *Process) logTail() string {
	lines := strings.SplitAfter(p.Logs(), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "")
}
