package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/unstale/unstale/internal/inspect/terminal"
)

// The exit codes tell a command that could not do its work from one that did, and has bad news.
const (
	exitFailed  = 1
	exitBadNews = 2
)

// errBadNews ends a command that has already said what is wrong.
var errBadNews = errors.New("see the output")

func verdict(good bool) error {
	if good {
		return nil
	}
	return errBadNews
}

// Main runs the command line, and returns the exit code.
func Main(ctx context.Context) int {
	switch err := NewCommand().ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errBadNews):
		return exitBadNews
	default:
		complain(os.Stderr, err)
		return exitFailed
	}
}

func complain(out io.Writer, err error) { fmt.Fprintln(out, "unstale:", terminal.Prose(err.Error())) }
