package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
	retryworker "github.com/unstale/unstale/internal/retry/worker"
	"github.com/unstale/unstale/internal/syncer"
	"github.com/unstale/unstale/internal/worker"
)

type newWorker func(*policy.Policy, *slog.Logger, prometheus.Registerer) worker.Service

func newSyncer(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) worker.Service {
	return syncerOf(p, log, registry)
}

func syncerOf(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) *syncer.Syncer {
	return syncer.New(p, servers{p}.forSyncer(), log.With("worker", "syncer"), registry)
}

func newRetryWorker(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) worker.Service {
	return retryworker.New(p, servers{p}.forRetryWorker(), log.With("worker", "retry-worker"), registry)
}

func newPair(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) worker.Service {
	return worker.Pair{Syncer: syncerOf(p, log, registry), RetryWorker: newRetryWorker(p, log, registry)}
}

func newSyncerCommand() *cobra.Command {
	var embedded bool
	command := newPodCommand("syncer", "Follow the binlog for a mounted policy, as the operator's pods do",
		func(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) worker.Service {
			if embedded {
				return newPair(p, log, registry)
			}
			return newSyncer(p, log, registry)
		})
	command.Flags().BoolVar(&embedded, "with-retry-worker", false, "run the retry worker in this process too")
	return command
}

func newRetryWorkerCommand() *cobra.Command {
	return newPodCommand("retry-worker", "Work off a mounted policy's retry queue, as the operator's pods do", newRetryWorker)
}

func newPodCommand(name, short string, build newWorker) *cobra.Command {
	var dir, listen string
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := policy.LoadMounted(dir)
			if err != nil {
				return err
			}
			logs := slog.NewJSONHandler(command.ErrOrStderr(), nil)
			routes, stop := takeCommands(command.Context(), dir, slog.New(logs).With("policy", p.FullName()))
			defer stop()
			return serve(command, listen, "", p, logs, build, routes...)
		},
	}
	command.Flags().StringVar(&dir, "config", "/etc/unstale", "folder in which the policy and its Secrets are mounted")
	command.Flags().StringVar(&listen, "listen", ":8080", "address of /status, /readyz, /healthz and /metrics")
	return command
}

func newRunCommand() *cobra.Command {
	var file, stateFile, listen string
	command := &cobra.Command{
		Use:   "run -f FILE",
		Short: "Run a policy in this process, without a cluster",
		Long: `Run a policy's syncer and retry worker in this process, until SIGTERM or Ctrl-C.

FILE holds the policy and the Secrets that it names, as YAML documents. Edits to the Secrets and to the policy's
annotations take effect while it runs; an edit to the spec needs a restart.`,
		Example: `  unstale run -f shop.yaml
  unstale run -f shop.yaml --listen 127.0.0.1:8080 --state-file /var/lib/unstale/shop.state`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := policyfile.Load(file, stateFile)
			if err != nil {
				return err
			}
			return serve(command, listen, addressFile(file, stateFile), p, slog.NewTextHandler(command.ErrOrStderr(), nil), newPair)
		},
	}
	command.Flags().StringVarP(&file, "filename", "f", "", "file with the policy and its Secrets")
	command.Flags().StringVar(&stateFile, "state-file", "", "file that tells a lost checkpoint from a first start (default: beside FILE)")
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "address of /status, /readyz, /healthz and /metrics; port 0 takes a free one")
	_ = command.MarkFlagRequired("filename")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
	return command
}

// addressFile is where `run` tells `status` its address. It is beside the state file, whose folder can be written.
func addressFile(file, stateFile string) string { return cmp.Or(stateFile, file) + ".address" }

func serve(command *cobra.Command, listen, addressFile string, p *policy.Policy, logs slog.Handler, build newWorker, routes ...worker.Route) error {
	log, registry := slog.New(logs).With("policy", p.FullName()), prometheus.NewRegistry()
	listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; give a free address with --listen", err)
	}
	if addressFile != "" {
		if withdraw, err := worker.Announce(addressFile, listener.Addr()); err == nil {
			defer withdraw()
		} else {
			log.Info("unstale status needs --address to find this process", "file", addressFile, "error", err)
		}
	}
	if p.Spec.Suspend {
		log.Warn(v1alpha1.MessageSuspended)
		return worker.Serve(command.Context(), listener, &worker.Suspended{Generation: p.Generation}, registry, log)
	}
	return worker.Serve(command.Context(), listener, build(p, log, registry), registry, log, routes...)
}
