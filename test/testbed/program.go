package testbed

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// Program is Main for a program that is not a test. It calls run, cleans up, also after Ctrl-C, and exits.
func Program(run func(T)) {
	p := new(program)
	interrupted, finished := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer close(finished)
		run(p)
	}()
	code := 0
	select {
	case <-finished:
		if p.Failed() {
			code = 1
		}
	case <-interrupted:
		p.interrupted.Store(true)
		code = 130
	}
	// The lock is kept, so that an interrupted run stops at the next thing that it would have to clean up.
	p.mu.Lock()
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
	exit(code)
}

type program struct {
	mu       sync.Mutex
	cleanups []func()
	failed   atomic.Bool
	// interrupted silences the failures that come from stopping the servers under a run.
	interrupted atomic.Bool
}

func (p *program) Cleanup(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *program) Logf(format string, args ...any) {
	if !p.interrupted.Load() {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
	}
}

func (p *program) Errorf(format string, args ...any) {
	p.Logf(format, args...)
	p.failed.Store(true)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Logf(format, args...)
	p.FailNow()
}

func (p *program) FailNow() {
	p.failed.Store(true)
	runtime.Goexit()
}

func (p *program) Skipf(format string, args ...any) { p.Fatalf(format, args...) }
func (p *program) Failed() bool                     { return p.failed.Load() }
func (p *program) Name() string                     { return filepath.Base(os.Args[0]) }
func (p *program) Helper()                          {}
