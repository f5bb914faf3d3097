// Package commandport lets people run commands in a worker's pod. The port is on the pod's loopback, so the only way to it is a
// port-forward, which the API server authorizes. Each command is a process of its own, which cannot take the worker down with it.
package commandport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"
)

// Route is where the worker's open port gives the number of this one.
const Route = "/command-port"

const (
	maxConnections = 32
	// maxRequestBytes holds the IDs of ten thousand dead letters.
	maxRequestBytes = 256 << 10
	readTimeout     = 10 * time.Second
	// turnTimeout is how long a command waits for others to end.
	turnTimeout = 20 * time.Second
	// outcomeTrailer is outcomeDone, or says why a command was cut short.
	outcomeTrailer = "Unstale-Outcome"
	outcomeDone    = "done"
)

// Kind is a class of commands. Each has its own turns, so that those which run for long keep no other waiting.
type Kind struct {
	path    string
	atOnce  int64
	timeout time.Duration
}

// The kinds.
var (
	Brief   = Kind{"/brief", 2, 5 * time.Minute}
	Lasting = Kind{"/lasting", 2, time.Hour}
)

// announcement is the body of Route.
type announcement struct {
	Port int `json:"port"`
}

// Server is the port of one worker.
type Server struct {
	listener    net.Listener
	runner      *runner
	log         *slog.Logger
	turnTimeout time.Duration
}

// Listen takes any free port, since other containers of the pod may hold a fixed one. For each request, the program is run
// with the request as its input, and its output is the answer.
func Listen(ctx context.Context, log *slog.Logger, program ...string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the port for commands: %w", err)
	}
	return &Server{listener: netutil.LimitListener(listener, maxConnections), runner: newRunner(program), log: log, turnTimeout: turnTimeout}, nil
}

// Announce is the handler of Route.
func (s *Server) Announce(reply http.ResponseWriter, _ *http.Request) {
	reply.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(reply).Encode(announcement{Port: s.listener.Addr().(*net.TCPAddr).Port})
}

// Serve returns once ctx has ended, and every command with it.
func (s *Server) Serve(ctx context.Context) {
	mux := http.NewServeMux()
	for _, kind := range []Kind{Brief, Lasting} {
		turns := semaphore.NewWeighted(kind.atOnce)
		defer turns.Acquire(context.WithoutCancel(ctx), kind.atOnce) //nolint:errcheck // that context does not end
		mux.HandleFunc("POST "+kind.path, func(reply http.ResponseWriter, request *http.Request) { s.handle(kind, turns, reply, request) })
	}
	server := &http.Server{
		Handler: mux, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: readTimeout, WriteTimeout: readTimeout + turnTimeout, MaxHeaderBytes: 4 << 10,
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Warn("the port for commands has closed; delete the pod to open it again", "error", err)
		}
	})
	<-ctx.Done()
	_ = server.Close()
	serving.Wait()
}

// handle answers with an error status only while nothing has been done.
func (s *Server) handle(kind Kind, turns *semaphore.Weighted, reply http.ResponseWriter, request *http.Request) {
	input, err := io.ReadAll(http.MaxBytesReader(reply, request.Body, maxRequestBytes))
	if err != nil {
		http.Error(reply, fmt.Sprintf("the request must be at most %d KiB; give fewer arguments", maxRequestBytes>>10), http.StatusRequestEntityTooLarge)
		return
	}
	waiting, stopWaiting := context.WithTimeout(request.Context(), s.turnTimeout)
	defer stopWaiting()
	if turns.Acquire(waiting, 1) != nil {
		http.Error(reply, fmt.Sprintf("the worker is running %d such commands, which is the most; try again later", kind.atOnce), http.StatusTooManyRequests)
		return
	}
	defer turns.Release(1)
	if !s.runner.hasRoom(leastMemory) {
		http.Error(reply, errNoRoom.Error(), http.StatusServiceUnavailable)
		return
	}

	ctx, cancel := context.WithTimeoutCause(request.Context(), kind.timeout, fmt.Errorf("a worker runs this command for at most %s", kind.timeout))
	defer cancel()
	control := http.NewResponseController(reply)
	_ = control.SetWriteDeadline(time.Now().Add(kind.timeout + 2*stopGrace))
	reply.Header().Set("Trailer", outcomeTrailer)
	_ = control.Flush()
	outcome := outcomeDone
	if err := s.runner.run(ctx, input, flushing{reply, control}); err != nil {
		if outcome = err.Error(); request.Context().Err() != nil {
			outcome = "the worker is stopping" // or else nobody is left to read this
		} else {
			s.log.Info("a command was cut short", "cause", err)
		}
	}
	reply.Header().Set(outcomeTrailer, outcome)
}

// flushing sends each write at once.
type flushing struct {
	out     io.Writer
	control *http.ResponseController
}

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.out.Write(p)
	return n, errors.Join(err, f.control.Flush())
}
