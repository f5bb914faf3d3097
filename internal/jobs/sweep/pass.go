package sweep

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// A sweep ends with a last pass, which begins once no reader can still cache an old row. If the wait for that is longer than
	// earlyPassAfter, an early pass removes the stale keys meanwhile.
	earlyPassAfter = 3 * time.Second
	// earlyPassInterval is the time between further early passes, which are made only for new causes.
	earlyPassInterval = 10 * time.Second
	retryInterval     = 500 * time.Millisecond
)

// Run sweeps until ctx ends.
func (s *Sweeper) Run(ctx context.Context) {
	for s.await(ctx, func() bool { return len(s.waiting()) > 0 }) == nil {
		s.mu.Lock()
		pass, resumed := s.state.Pass, s.state.Pass != nil
		if !resumed {
			pass = &checkpoint.SweepPass{Serials: s.waiting()}
			clear(s.later)
		}
		s.percent = 0
		s.mu.Unlock()

		if resumed || s.awaitLastPass(ctx) {
			s.lastPass(ctx, pass)
		}
	}
}

// await returns once sweeps are not paused and the condition, which is called under the lock, holds.
func (s *Sweeper) await(ctx context.Context, condition func() bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		met := !s.paused && condition()
		s.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// awaitLastPass waits until no reader can still cache a row from before the causes so far, and reports false if the wait failed.
// New causes get early passes meanwhile, but do not restart the wait: prefixes to delete may never stop arriving.
func (s *Sweeper) awaitLastPass(ctx context.Context) bool {
	var waiter sync.WaitGroup
	defer waiter.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	readersDone := make(chan error, 1)
	waiter.Go(func() { readersDone <- s.config.AwaitReaders(ctx) })

	var covered map[string]uint64
	for wait := earlyPassAfter; ; wait = earlyPassInterval {
		select {
		case err := <-readersDone:
			if err != nil {
				s.noteAttempt(ctx, err)
			}
			return err == nil
		case <-time.After(wait):
		}
		s.mu.Lock()
		waiting := s.waiting()
		s.mu.Unlock()
		if !maps.Equal(waiting, covered) {
			_ = s.scan(ctx, &checkpoint.SweepPass{Serials: waiting}) // the last pass makes up for whatever this one misses
			covered = waiting
		}
	}
}

// lastPass scans until every master is done. After a failure it gives up if there are new causes, so that one unreachable master
// does not keep those from being swept on the others.
func (s *Sweeper) lastPass(ctx context.Context, pass *checkpoint.SweepPass) {
	s.setPass(pass)
	for {
		err := s.scan(ctx, pass)
		if err == nil {
			s.finish(pass)
		}
		s.noteAttempt(ctx, err)
		if ctx.Err() != nil {
			return // the pass stays in the state, for the next leader
		}
		if err == nil || s.superseded(pass) {
			s.setPass(nil)
			return
		}
	}
}

func (s *Sweeper) setPass(pass *checkpoint.SweepPass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Pass = pass
}

func (s *Sweeper) superseded(pass *checkpoint.SweepPass) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !maps.Equal(s.waiting(), pass.Serials)
}

// noteAttempt notes how the last attempt went, and after a failure waits a little.
func (s *Sweeper) noteAttempt(ctx context.Context, err error) {
	s.mu.Lock()
	s.trouble = err
	s.mu.Unlock()
	if err != nil {
		wait.Sleep(ctx, retryInterval)
	}
}
