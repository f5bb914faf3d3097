package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/policy"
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

func newPair(p *policy.Policy, log *slog.Logger, registry prometheus.Registerer) worker.Pair {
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
			ctx, registry := command.Context(), prometheus.NewRegistry()
			log := slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil)).With("policy", p.FullName())
			listener, err := listenOn(ctx, listen)
			if err != nil {
				return err
			}
			if p.Spec.Suspend {
				return worker.Serve(ctx, listener, worker.Suspend(p.Generation, log), registry, log)
			}
			routes, stop := takeCommands(ctx, dir, log)
			defer stop()
			return worker.Serve(ctx, listener, build(p, log, registry), registry, log, routes...)
		},
	}
	command.Flags().StringVar(&dir, "config", "/etc/unstale", "folder in which the policy and its Secrets are mounted")
	command.Flags().StringVar(&listen, "listen", ":8080", "address of /status, /readyz, /healthz and /metrics")
	return command
}

func listenOn(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give a free address with --listen", err)
	}
	return listener, nil
}
