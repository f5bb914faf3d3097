//go:build frameworks

package frameworks_test

import (
	"bufio"
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// startPiped starts a program that the test talks to line by line. The test's context must end the program.
func startPiped(t *testing.T, program *exec.Cmd) (io.WriteCloser, *bufio.Scanner) {
	input, err := program.StdinPipe()
	require.NoError(t, err)
	output, err := program.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, program.Start())
	t.Cleanup(func() { _ = program.Wait() })
	return input, bufio.NewScanner(output)
}
