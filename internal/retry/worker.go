package retry

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// tick paces counting, looking for requests, and reconnecting.
	tick = time.Second
	// outagePause follows a batch of which nothing could be tried, so that a long queue does not spin through an outage.
	outagePause = 100 * time.Millisecond
)

// Worker tries a queue's entries again. Several may share a queue.
type Worker struct {
	Policy *policy.Policy
	Queue  Queue
	Log    *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Apply carries out effects. One whose key is in neither list is done. It is called concurrently, like Admit.
	Apply func(ctx context.Context, effects []effect.Effect) (refused []effect.Refusal, undelivered []effect.Effect)
	// Admit finds a rule that could have produced a key. After an error it is asked again later.
	Admit func(ctx context.Context, key string) (rule uint16, ok bool, err error)

	protected func(key string) bool
	metrics   *metrics
	report    report
}

// Run works until ctx ends, and then returns nil. It outlasts any failure of the queue, which shows in Status.
func (w *Worker) Run(ctx context.Context) error {
	set, err := rules.Compile(&w.Policy.Spec, false)
	if err != nil {
		return err
	}
	w.protected = set.Protected
	w.metrics = newMetrics(w.report.currentStats)
	if w.Metrics != nil {
		if err := w.Metrics.Register(w.metrics); err != nil {
			return fmt.Errorf("registering the retry worker's metrics: %w", err)
		}
		defer w.Metrics.Unregister(w.metrics)
	}

	var jobs sync.WaitGroup
	jobs.Go(func() { w.repeat(ctx, tick, w.consume) })
	jobs.Go(func() { w.repeat(ctx, tick, w.count) })
	jobs.Go(func() { w.repeat(ctx, tick, w.replayOnRequest) })
	if spec := w.Policy.Spec.Retry.DeadLetters; !spec.DisableRetry {
		jobs.Go(func() { w.repeat(ctx, spec.RetryInterval.Duration, w.retryDeadLetters) })
	}
	jobs.Wait()
	return nil
}

// repeat runs a job at intervals until ctx ends, and logs an error once for as long as it stays the same.
func (w *Worker) repeat(ctx context.Context, interval time.Duration, job func(context.Context) error) {
	var logged string
	for ctx.Err() == nil {
		if err := job(ctx); err == nil {
			logged = ""
		} else if ctx.Err() == nil {
			w.metrics.errors.Inc()
			if err.Error() != logged {
				logged = err.Error()
				w.Log.Warn("the retry queue failed; trying again", "error", err)
			}
		}
		wait.Beat(ctx, interval)
	}
}

func (w *Worker) consume(ctx context.Context) error {
	err := w.Queue.Consume(ctx, func(entries []Entry) []Verdict {
		results := w.attempt(ctx, entries)
		outcomes := w.tally(results)
		verdicts := make([]Verdict, len(results))
		givenUp := map[string]int{}
		for i, r := range results {
			if verdicts[i] = judge(w.Policy.Spec.Retry, r); verdicts[i].Fate == Bury && r.entry.Attempts < w.Policy.Spec.Retry.MaxAttempts {
				givenUp[r.cause()]++
			}
		}
		for cause, count := range givenUp {
			w.Log.Warn("entries are due to become dead letters; see unstale dead-letters list", "entries", count, "cause", cause)
		}
		if outcomes[postponed] == len(entries) {
			wait.Sleep(ctx, outagePause)
		}
		return verdicts
	})
	if ctx.Err() == nil {
		w.report.consumerFailed(err)
	}
	return err
}

func (w *Worker) count(ctx context.Context) error {
	stats, err := w.Queue.Stats(ctx)
	if ctx.Err() == nil {
		w.report.counted(stats, err)
	}
	return err
}

func (w *Worker) replayOnRequest(ctx context.Context) error {
	request := w.Policy.Requests()[v1alpha1.AnnotationReplayDeadLetters]
	if request == "" || request == w.report.lastReplay() {
		return nil
	}
	count, err := Decide(ctx, w.Queue, Replay, func(Entry) bool { return true })
	if err != nil {
		return err
	}
	w.report.replayed(request)
	w.Log.Info("replayed the dead letters on request", "entries", count)
	return nil
}

// retryDeadLetters tries each where it lies, so that their count falls only when one is really done.
func (w *Worker) retryDeadLetters(ctx context.Context) error {
	return w.Queue.Review(ctx, func(letters []Entry) []Decision {
		results := w.attempt(ctx, letters)
		if healed := w.tally(results)[applied]; healed > 0 {
			w.Log.Info("dead letters went through", "entries", healed)
		}
		decisions := make([]Decision, len(results))
		for i, r := range results {
			decisions[i] = Keep
			if r.outcome == applied || r.outcome == protected {
				decisions[i] = Remove
			}
		}
		return decisions
	})
}

func (w *Worker) tally(results []result) map[outcome]int {
	outcomes := map[outcome]int{}
	for _, r := range results {
		outcomes[r.outcome]++
		w.metrics.attempts.WithLabelValues(string(r.outcome)).Inc()
	}
	if count := outcomes[protected]; count > 0 {
		w.Log.Warn("discarded entries whose keys target.redis.protect now covers", "entries", count)
	}
	return outcomes
}
