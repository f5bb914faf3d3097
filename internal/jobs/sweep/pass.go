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
	// gatherPause lets causes that come together, such as those of one script, share a pass.
	gatherPause = 50 * time.Millisecond
	// besideAfter is how long a last pass may keep other rules waiting. They then get a run beside it.
	besideAfter = time.Second
)

// run takes some jobs through their passes. Its fields are guarded by the Sweeper's lock.
type run struct {
	// jobs holds the serials that the last pass covers, and is nil between runs.
	jobs map[string]uint64
	// slow says that the last pass has gone on for besideAfter.
	slow    bool
	percent int32
	trouble error
}

// Run sweeps until ctx ends.
func (s *Sweeper) Run(ctx context.Context) {
	stored, beside := &s.runs[0], &s.runs[1]
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		for s.await(ctx, func() bool { return stored.slow && len(s.unclaimed()) > 0 }) == nil {
			s.sweep(ctx, beside, nil)
		}
	})
	s.mu.Lock()
	resumed := s.state.Pass
	s.mu.Unlock()
	for ; s.await(ctx, func() bool { return len(s.unclaimed()) > 0 }) == nil; resumed = nil {
		s.sweep(ctx, stored, resumed)
	}
}

// sweep goes on with a pass of an earlier leader, or else takes all jobs that wait.
func (s *Sweeper) sweep(ctx context.Context, r *run, resumed *checkpoint.SweepPass) {
	pass := resumed
	if resumed == nil {
		wait.Sleep(ctx, gatherPause)
	}
	s.mu.Lock()
	if resumed == nil {
		pass = &checkpoint.SweepPass{Serials: s.unclaimed()}
		maps.DeleteFunc(s.later, func(name string, _ laterCause) bool { return pass.Serials[name] != 0 })
	}
	r.jobs, r.percent = pass.Serials, 0
	s.mu.Unlock()

	if resumed != nil || len(pass.Serials) > 0 && s.awaitLastPass(ctx, r) {
		s.lastPass(ctx, r, pass)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.jobs, r.slow = nil, false; r != &s.runs[0] {
		r.trouble = nil // Its jobs may go to the other run, which then meets that trouble itself.
	}
	s.announce()
}

// unclaimed returns the serial of each unfinished job that no run has.
func (s *Sweeper) unclaimed() map[string]uint64 { return s.waitingFor(nil) }

// waitingFor is unclaimed, with the jobs of one run.
func (s *Sweeper) waitingFor(r *run) map[string]uint64 {
	serials := s.waiting()
	for i := range s.runs {
		if other := &s.runs[i]; other != r {
			maps.DeleteFunc(serials, func(name string, _ uint64) bool { return other.jobs[name] != 0 })
		}
	}
	return serials
}

// await returns once sweeps are not paused and the condition, which is called under the lock, holds.
func (s *Sweeper) await(ctx context.Context, condition func() bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		met, changed := !s.paused && condition(), s.changed
		s.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// awaitLastPass waits until no reader can still cache a row from before the causes so far, and reports false if the wait failed.
// New causes get early passes meanwhile, but do not restart the wait: prefixes to delete may never stop arriving.
func (s *Sweeper) awaitLastPass(ctx context.Context, r *run) bool {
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
				s.noteAttempt(ctx, r, err)
			}
			return err == nil
		case <-time.After(wait):
		}
		s.mu.Lock()
		waiting := s.waitingFor(r)
		s.mu.Unlock()
		if !maps.Equal(waiting, covered) {
			_ = s.scan(ctx, r, &checkpoint.SweepPass{Serials: waiting}) // the last pass makes up for whatever this one misses
			covered = waiting
		}
	}
}

// lastPass scans until every master is done. After a failure it gives up if there are new causes, so that one unreachable master
// does not keep those from being swept on the others.
func (s *Sweeper) lastPass(ctx context.Context, r *run, pass *checkpoint.SweepPass) {
	s.setPass(r, pass)
	slow := time.AfterFunc(besideAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.slow = r.jobs != nil
		s.announce()
	})
	defer slow.Stop()
	for {
		err := s.scan(ctx, r, pass)
		if err == nil {
			s.finish(pass)
		}
		s.noteAttempt(ctx, r, err)
		if ctx.Err() != nil {
			return // the pass stays in the state, for the next leader
		}
		if err == nil || s.superseded(r) {
			s.setPass(r, nil)
			return
		}
	}
}

func (s *Sweeper) setPass(r *run, pass *checkpoint.SweepPass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r == &s.runs[0] {
		s.state.Pass = pass
	}
}

func (s *Sweeper) superseded(r *run) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !maps.Equal(s.waitingFor(r), r.jobs)
}

// noteAttempt notes how the last attempt went, and after a failure waits a little.
func (s *Sweeper) noteAttempt(ctx context.Context, r *run, err error) {
	s.mu.Lock()
	r.trouble = err
	s.mu.Unlock()
	if err != nil {
		wait.Sleep(ctx, retryInterval)
	}
}
