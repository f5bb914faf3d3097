package cli

import (
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/unstale/unstale/controllers"
)

func newOperatorCommand() *cobra.Command {
	var options controllers.Options
	var workerSettings string
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run the Kubernetes operator",
		Long: "Run the Kubernetes operator, which gives each policy its workers and writes its status.\n" +
			"In a pod it needs POD_NAMESPACE and POD_NAME; elsewhere it uses KUBECONFIG.\n" +
			"With POD_MEMORY_LIMIT, in bytes, it collects garbage in time to stay within that.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Workers, err = controllers.ParseWorkerSettings(workerSettings); err != nil {
				return err
			}
			options.Self.Namespace, options.Self.Name = os.Getenv("POD_NAMESPACE"), os.Getenv("POD_NAME")
			// The last fifth is for the program's own pages, and the kernel's for a socket to each worker.
			if limit, err := strconv.ParseInt(os.Getenv("POD_MEMORY_LIMIT"), 10, 64); err == nil && limit > 0 {
				debug.SetMemoryLimit(min(limit/5*4, debug.SetMemoryLimit(-1)))
			}
			log := logr.FromSlogHandler(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			ctrl.SetLogger(log)
			klog.SetLogger(log)
			config, err := ctrl.GetConfig()
			if err != nil {
				return fmt.Errorf("find a cluster: %w; set KUBECONFIG", err)
			}
			return controllers.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Namespaces, "namespaces", nil, "serve only these namespaces (default all)")
	flags.BoolVar(&options.LeaderElection, "leader-elect", false, "act only while holding a lease, so that several operators can run")
	flags.StringVar(&options.MetricsAddress, "metrics-listen", ":8080", "address of /metrics, or 0 for none")
	flags.StringVar(&options.HealthAddress, "health-listen", ":8081", "address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&workerSettings, "worker-settings", "", "the platform's settings for worker pods, as YAML or JSON text")
	return command
}
