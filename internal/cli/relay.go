package cli

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/relay"
	"github.com/unstale/unstale/internal/worker"
)

func newRelayCommand() *cobra.Command {
	var given fileFlag
	var dir, listen, serve string
	command := &cobra.Command{
		Use:   "relay -f FILE",
		Short: "Read one server's binlog for many policies",
		Long: `Run the relay of a SharedSource in this process, until SIGTERM or Ctrl-C.

FILE holds the SharedSource and the Secrets that it names, as YAML documents. Edits to the grants and to the Secrets
take effect while it runs; any other edit needs a restart. A second relay with the same FILE is a standby.`,
		Example: `  unstale relay -f main.yaml
  unstale relay -f main.yaml --serve 10.0.0.5:8443 --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			load, from, logs := policyfile.LoadShared, given.file, slog.Handler(slog.NewTextHandler(command.ErrOrStderr(), nil))
			if given.file == "" {
				load, from, logs = policy.LoadMountedShared, dir, slog.NewJSONHandler(command.ErrOrStderr(), nil)
			}
			source, err := load(from)
			if err != nil {
				return err
			}
			members, err := new(net.ListenConfig).Listen(command.Context(), "tcp", serve)
			if err != nil {
				return fmt.Errorf("%w; give a free address with --serve", err)
			}
			status, err := listenOn(command.Context(), listen)
			if err != nil {
				return err
			}
			log, registry := slog.New(logs).With("sharedSource", source.Name), prometheus.NewRegistry()
			return worker.ServeProcess(command.Context(), status, relay.New(source, members, log, registry), registry, log)
		},
	}
	flags := command.Flags()
	given.register(flags, "file with the SharedSource and its Secrets")
	flags.StringVar(&dir, "config", "/etc/unstale", "without -f, the folder in which the operator mounts them")
	flags.StringVar(&serve, "serve", fmt.Sprintf(":%d", policy.RelayPort), "address at which members connect")
	flags.StringVar(&listen, "listen", "127.0.0.1:0", "address of /status, /readyz, /healthz and /metrics; port 0 takes a free one")
	command.MarkFlagsMutuallyExclusive("filename", "config")
	return command
}
