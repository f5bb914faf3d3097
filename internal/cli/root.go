// Package cli holds the commands of the unstale binary: flags, wiring and output.
package cli

import (
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

// NewCommand returns the root command.
func NewCommand() *cobra.Command {
	// go-redis logs each failed dial. The commands report those once, with the fix.
	redis.SetLogger(&logging.VoidLogger{})
	root := &cobra.Command{
		Use:           "unstale",
		Short:         "Keep Redis true to MySQL",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newInitCommand(),
		newCheckCommand(),
		newExplainCommand(),
		newAuditCommand(),
		newStatusCommand(),
		newWaitCommand(),
		newRunCommand(),
		newRelayCommand(),
		newSyncerCommand(),
		newRetryWorkerCommand(),
		newDeadLettersCommand(),
		newAnswerCommand(),
		newOperatorCommand(),
		newVersionCommand(),
	)
	answerAsPlugin(root)
	return root
}
