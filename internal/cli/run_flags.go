package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unstale/unstale/internal/worker"
)

// runFlags name a running policy: on a cluster, or under `unstale run`.
type runFlags struct {
	policyFlags
	address, stateFile string
}

func (f *runFlags) register(command *cobra.Command, flags *pflag.FlagSet) {
	f.policyFlags.register(command, flags)
	flags.StringVar(&f.address, "address", "", "ask the unstale run that has this --listen address")
	flags.StringVar(&f.stateFile, "state-file", "", "with -f: the --state-file that unstale run was given, if any")
}

func (f *runFlags) findRun() (address string, err error) {
	if f.address != "" {
		return f.address, nil
	}
	address, running := worker.Announced(addressFile(f.file, f.stateFile))
	if !running {
		return "", fmt.Errorf("found no unstale run for %s on this machine; start one with unstale run -f %[1]s, or give its --state-file or --address", f.file)
	}
	return address, nil
}
