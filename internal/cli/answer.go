package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/internal/worker/commandport"
)

const answerCommand = "answer"

// takeCommands opens a pod's port for commands, and returns the route that announces it. The worker runs without one if it must.
func takeCommands(ctx context.Context, dir string, log *slog.Logger) (routes []worker.Route, stop func()) {
	var port *commandport.Server
	program, err := os.Executable()
	if err == nil {
		port, err = commandport.Listen(ctx, log, program, answerCommand, "--", dir)
	}
	if err != nil {
		log.Warn("this worker takes no commands, so they need --via direct", "error", err)
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { port.Serve(ctx) })
	return []worker.Route{{Path: commandport.Route, Handler: port.Announce}}, func() {
		cancel()
		serving.Wait()
	}
}

// newAnswerCommand is what a worker runs for each request to its port for commands.
func newAnswerCommand() *cobra.Command {
	return &cobra.Command{
		Use: answerCommand + " DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, out := command.Context(), json.NewEncoder(command.OutOrStdout())
			tell := func(r reply) error { return out.Encode(r) }
			err := answerMounted(ctx, args[0], command.InOrStdin(), tell)
			if err != nil && ctx.Err() == nil {
				return tell(reply{Error: err.Error()})
			}
			return err
		},
	}
}

func answerMounted(ctx context.Context, dir string, in io.Reader, tell func(reply) error) error {
	var q question
	decoder := json.NewDecoder(in)
	decoder.DisallowUnknownFields() // a later release's field may narrow what is dropped
	if err := decoder.Decode(&q); err != nil {
		return fmt.Errorf("%w (%w)", errUnknownQuestion, err)
	}
	p, err := policy.LoadMounted(dir)
	if err != nil {
		return err
	}
	return q.answer(ctx, p, tell)
}
