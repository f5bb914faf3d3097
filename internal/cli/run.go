package cli

import (
	"cmp"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/rollout"
	"github.com/unstale/unstale/internal/worker"
)

type runOptions struct {
	fileFlag

	stateFile, listen string
}

func newRunCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run -f FILE",
		Short: "Run a policy in this process, without a cluster",
		Long: `Run a policy's syncer and retry worker in this process, until SIGTERM or Ctrl-C.

An edit of FILE takes effect within seconds. After one that cannot work, the earlier spec goes on, and status says why.

A Secret that the policy names is another YAML document in FILE, or comes from the environment. For the key password of the
Secret shop-mysql, set UNSTALE_SECRET_SHOP_MYSQL_PASSWORD, or UNSTALE_SECRET_SHOP_MYSQL_PASSWORD_FILE to the path of a file.`,
		Example: `  unstale run -f shop.yaml
  unstale run -f shop.yaml --listen 127.0.0.1:8080 --state-file /var/lib/unstale/shop.state`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	o.register(command.Flags(), "file with the policy, and perhaps its Secrets")
	command.Flags().StringVar(&o.stateFile, "state-file", "", "file that tells a lost checkpoint from a first start (default: beside FILE)")
	command.Flags().StringVar(&o.listen, "listen", "127.0.0.1:0", "address of /status, /readyz, /healthz and /metrics; port 0 takes a free one")
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return command
}

func (o *runOptions) run(command *cobra.Command, _ []string) error {
	current, err := policyfile.Watch(o.file, o.stateFile)
	if err != nil {
		return err
	}
	p, err := current()
	if err != nil {
		return err
	}
	ctx, registry := command.Context(), prometheus.NewRegistry()
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)).With("policy", p.FullName())
	listener, err := listenOn(ctx, o.listen)
	if err != nil {
		return err
	}
	file := addressFile(o.file, o.stateFile)
	if withdraw, err := worker.Announce(file, listener.Addr()); err == nil {
		defer withdraw()
	} else {
		log.Info("unstale status needs --address to find this process", "file", file, "error", err)
	}
	return worker.Serve(ctx, listener, rollout.New(p, current, newPair, log, registry), registry, log)
}

// addressFile is where `run` tells `status` its address. It is beside the state file, whose folder can be written.
func addressFile(file, stateFile string) string { return cmp.Or(stateFile, file) + ".address" }
