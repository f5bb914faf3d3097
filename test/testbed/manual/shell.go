package manual

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// Shell is one bash, so that variables and background jobs last from one command of a page to the next.
type Shell struct {
	// Real changes a command before it runs, and Shown its output afterwards, as for the servers' addresses.
	Real, Shown func(string) string

	t       testbed.T
	input   io.Writer
	codes   *os.File
	scratch string
}

// StartShell starts a shell, which ends with the test, and its jobs with it.
func StartShell(t testbed.T, dir string, env []string) *Shell {
	t.Helper()
	codes, codesEnd, err := os.Pipe()
	require.NoError(t, err)
	defer codesEnd.Close()
	bash := exec.Command("bash")
	bash.Dir, bash.Env, bash.ExtraFiles, bash.SysProcAttr = dir, env, []*os.File{codesEnd}, &syscall.SysProcAttr{Setpgid: true}
	input, err := bash.StdinPipe()
	require.NoError(t, err)
	same := func(text string) string { return text }
	s := &Shell{Real: same, Shown: same, t: t, input: input, codes: codes, scratch: testbed.TempDir(t)}
	require.NoError(t, bash.Start())
	t.Cleanup(func() {
		_, _, _ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL), bash.Wait(), codes.Close()
	})
	return s
}

// Follow runs a console block. A command with no output shown must succeed in silence. One with output is repeated until it gives that.
func (s *Shell) Follow(block Block) {
	s.t.Helper()
	for _, step := range block.Steps() {
		output, code := s.run(step.Command)
		for deadline := time.Now().Add(patience()); step.Shown != "" && !step.Fits(output) && time.Now().Before(deadline); {
			time.Sleep(200 * time.Millisecond)
			output, code = s.run(step.Command)
		}
		if !step.Fits(output) || step.Shown == "" && code != 0 {
			s.t.Fatalf("$ %sexited with %d, and gave:\n%s\nThe page shows:\n%s", step.Command, code, output, step.Shown)
		}
	}
}

// patience can be cut short while a page is being written, when a difference is the page's fault.
func patience() time.Duration {
	if short, err := time.ParseDuration(os.Getenv("UNSTALE_TEST_PAGE_PATIENCE")); err == nil {
		return short
	}
	return testbed.Patience
}

// run leaves the command's exit code in $?, for the next one.
func (s *Shell) run(command string) (output string, code int) {
	s.t.Helper()
	// A file for each command, since a background job keeps writing to its own.
	file, err := os.CreateTemp(s.scratch, "output")
	require.NoError(s.t, err)
	require.NoError(s.t, file.Close())
	script := filepath.Join(s.scratch, "command")
	require.NoError(s.t, os.WriteFile(script, []byte(s.Real(command)), 0o600))
	_, err = fmt.Fprintf(s.input, "(exit ${code:-0}); . %s >%s 2>&1 </dev/null 3>&-; code=$?; echo $code >&3\n", script, file.Name())
	require.NoError(s.t, err)
	require.NoError(s.t, s.codes.SetReadDeadline(time.Now().Add(3*testbed.Patience)))
	line, err := bufio.NewReader(s.codes).ReadString('\n')
	require.NoError(s.t, err, "waiting for the end of: %s", command)
	code, err = strconv.Atoi(strings.TrimSpace(line))
	require.NoError(s.t, err)
	content, err := os.ReadFile(file.Name())
	require.NoError(s.t, err)
	return s.Shown(string(content)), code
}
