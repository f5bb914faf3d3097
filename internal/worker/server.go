package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/unstale/unstale/api/v1alpha1"
)

const requestTimeout = 10 * time.Second

// Process is what runs until its context ends.
type Process[Status any] interface {
	Run(context.Context)
	// Status and Ready never wait for a server.
	Status() Status
	Ready() bool
}

// Service is what a process runs for one policy: a syncer, a retry worker, or both.
type Service = Process[v1alpha1.PolicyStatus]

// Route is a further read-only endpoint.
type Route struct {
	Path    string
	Handler http.HandlerFunc
}

// Serve runs the worker, and serves its read-only endpoints on the listener until the worker has stopped.
func Serve(ctx context.Context, listener net.Listener, w Service, registry *prometheus.Registry, log *slog.Logger, more ...Route) error {
	registry.MustRegister(statusCollector{w})
	return ServeProcess(ctx, listener, w, registry, log, more...)
}

// ServeProcess is Serve without the metrics of a policy.
func ServeProcess[Status any](ctx context.Context, listener net.Listener, w Process[Status], registry *prometheus.Registry, log *slog.Logger, more ...Route) error {
	log.Info("serving status", "url", "http://"+listener.Addr().String()+"/status")
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	server := &http.Server{
		Handler:     routes(w, registry, more),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
		stop()
	}()
	w.Run(ctx)
	_ = server.Close()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func routes[Status any](w Process[Status], registry *prometheus.Registry, more []Route) http.Handler {
	mux := http.NewServeMux()
	for _, route := range more {
		mux.Handle("GET "+route.Path, route.Handler)
	}
	mux.HandleFunc("GET /status", func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(reply).Encode(w.Status())
	})
	mux.HandleFunc("GET /readyz", func(reply http.ResponseWriter, _ *http.Request) {
		if !w.Ready() {
			http.Error(reply, "not ready; see /status", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(reply, "ok")
	})
	// A restart mends no server, so the process is healthy for as long as it answers.
	mux.HandleFunc("GET /healthz", func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprintln(reply, "ok") })
	if waiter, ok := w.(Waiter); ok {
		mux.Handle("GET /wait", waitHandler(waiter))
	}
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}
