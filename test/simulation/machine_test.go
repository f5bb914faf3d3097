package simulation

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/retry/redisqueue"
	retryworker "github.com/unstale/unstale/internal/retry/worker"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/syncer"
	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/test/simulation/simnet"
	"github.com/unstale/unstale/test/simulation/simredis"
	"github.com/unstale/unstale/test/simulation/simsource"
)

// machine runs the real syncer and retry worker in one process, as `unstale run` does.
type machine struct {
	world *world
	log   *slog.Logger
	// links are by the address of a Redis node, or else sourceAddress.
	links map[string]*simnet.Link

	// These are of the running process. service is nil while there is none.
	process *simnet.Process
	service worker.Service
	stop    context.CancelFunc
	stopped chan struct{}
}

const sourceAddress = "source"

// marker is where both machines note that the policy has run, as the operator's ConfigMap is.
type marker struct {
	credentials.Memory
	process *simnet.Process
	started *atomic.Bool
}

func (marker) Requests() (map[string]string, error) { return map[string]string{}, nil }
func (m marker) Started() (bool, error)             { return m.started.Load(), nil }

func (m marker) MarkStarted() error {
	if err := m.process.Run(); err != nil {
		return err
	}
	m.started.Store(true)
	return nil
}

func (m *machine) start() {
	w, process := m.world, new(simnet.Process)
	p := &policy.Policy{CacheConsistencyPolicy: w.policy.CacheConsistencyPolicy, Surroundings: marker{process: process, started: &w.started}}
	connect := func(spec v1alpha1.Redis, to *simredis.Redis) *redisclient.Connector {
		connector, err := redisclient.NewConnector(spec, p)
		require.NoError(w.t, err)
		connector.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
			return m.links[address].Dial(ctx, process, func(socket *simnet.Socket) { to.Serve(address, socket) })
		}
		return connector
	}
	toTarget, toQueue := connect(p.Spec.Target.Redis.Redis, w.cache), connect(*cmp.Or(p.Spec.Retry.Queue.Redis, &p.Spec.Target.Redis.Redis), w.queue)
	openTarget := func(ctx context.Context) (*cache.Target, error) {
		return cache.Connect(ctx, toTarget, p.StateID(), false)
	}
	openQueue := func() (retry.Queue, error) { return redisqueue.Open(p, toQueue) }

	registry := prometheus.NewRegistry()
	service := worker.Pair{
		Syncer: syncer.New(p, syncer.Servers{
			Source: func(ctx context.Context) (source.Source, error) {
				return w.database.Connect(ctx, m.links[sourceAddress], process)
			},
			Target: openTarget, Queue: openQueue,
			Examine: func(context.Context, source.Source) []v1alpha1.Finding { return nil },
		}, m.log, registry),
		RetryWorker: retryworker.New(p, retryworker.Servers{Target: openTarget, Queue: openQueue, Codec: simsource.Codec{}}, m.log, registry),
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	m.process, m.service, m.stop, m.stopped = process, service, stop, stopped
	w.processes.Go(func() {
		defer close(stopped)
		service.Run(ctx)
	})
}

// kill takes the network away first, so that nothing of the clean stop that follows reaches a server.
func (m *machine) kill() {
	m.process.Kill()
	m.stop()
	m.service = nil
}

// terminate is SIGTERM.
func (m *machine) terminate() {
	m.stop()
	m.service = nil
	<-m.stopped
}

// status is nil while the process would not answer.
func (m *machine) status() *v1alpha1.PolicyStatus {
	if m.service == nil || m.process.Frozen.Held() {
		return nil
	}
	return new(m.service.Status())
}

func (m *machine) leads() bool {
	status := m.status()
	return status != nil && status.Checkpoint != ""
}
