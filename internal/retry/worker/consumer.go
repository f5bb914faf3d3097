package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/retry"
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

// consumer tries a queue's entries again, for as long as the worker is connected. Several may share a queue.
type consumer struct {
	policy   *policy.Policy
	rules    *rules.Set
	queue    retry.Queue
	log      *slog.Logger
	registry prometheus.Registerer
	// apply carries out effects. One whose key is in neither list is done. It is called concurrently, like admit.
	apply func(ctx context.Context, effects []effect.Effect) (refused []effect.Refusal, undelivered []effect.Effect)
	admit admitFunc

	metrics *metrics
	report  report
}

// run works until ctx ends, and then returns nil. It outlasts any failure of the queue, which shows in its status.
func (c *consumer) run(ctx context.Context) error {
	c.metrics = newMetrics(c.report.failedDeletes)
	if err := c.registry.Register(c.metrics); err != nil {
		return fmt.Errorf("registering the retry worker's metrics: %w", err)
	}
	defer c.registry.Unregister(c.metrics)

	var jobs sync.WaitGroup
	jobs.Go(func() { c.repeat(ctx, tick, c.consume) })
	jobs.Go(func() { c.repeat(ctx, tick, c.count) })
	jobs.Go(func() { c.repeat(ctx, tick, c.replayOnRequest) })
	if spec := c.policy.Spec.Retry.DeadLetters; !spec.DisableRetry {
		jobs.Go(func() { c.repeat(ctx, spec.RetryInterval.Duration, c.retryDeadLetters) })
	}
	jobs.Wait()
	return nil
}

// repeat runs a job at intervals until ctx ends, and logs an error once for as long as it stays the same.
func (c *consumer) repeat(ctx context.Context, interval time.Duration, job func(context.Context) error) {
	var logged string
	for ctx.Err() == nil {
		if err := job(ctx); err == nil {
			logged = ""
		} else if ctx.Err() == nil {
			c.metrics.errors.Inc()
			if err.Error() != logged {
				logged = err.Error()
				c.log.Warn("the retry queue failed; trying again", "error", err)
			}
		}
		wait.Tick(ctx, interval)
	}
}

func (c *consumer) consume(ctx context.Context) error {
	err := c.queue.Consume(ctx, func(entries []retry.Entry) []retry.Verdict {
		results := c.attempt(ctx, entries)
		outcomes := c.tally(results)
		verdicts := make([]retry.Verdict, len(results))
		givenUp := map[string]int{}
		for i, r := range results {
			if verdicts[i] = judge(c.policy.Spec.Retry, r); verdicts[i].Fate == retry.Bury && r.entry.Attempts < c.policy.Spec.Retry.MaxAttempts {
				givenUp[r.cause()]++
			}
		}
		for cause, count := range givenUp {
			c.log.Warn("entries are due to become dead letters; see unstale dead-letters list", "entries", count, "cause", cause)
		}
		if outcomes[postponed] == len(entries) {
			wait.Sleep(ctx, outagePause)
		}
		return verdicts
	})
	if ctx.Err() == nil {
		c.report.consumerFailed(err)
	}
	return err
}

func (c *consumer) count(ctx context.Context) error {
	stats, err := c.queue.Stats(ctx)
	if ctx.Err() == nil {
		c.report.counted(stats, err)
	}
	return err
}

func (c *consumer) replayOnRequest(ctx context.Context) error {
	requests, _ := c.policy.Requests() // the syncer reports a failure, and the request is still there for the next call
	request := requests[v1alpha1.AnnotationReplayDeadLetters]
	if request == "" || request == c.report.lastReplay() {
		return nil
	}
	count, err := retry.Decide(ctx, c.queue, retry.Replay, func(retry.Entry) bool { return true })
	if err != nil {
		return err
	}
	c.report.replayed(request)
	c.log.Info("replayed the dead letters on request", "entries", count)
	return nil
}

// retryDeadLetters tries each dead letter without requeueing it, so that their count falls only when one is really done.
func (c *consumer) retryDeadLetters(ctx context.Context) error {
	return c.queue.Review(ctx, func(letters []retry.Entry) []retry.Decision {
		results := c.attempt(ctx, letters)
		if healed := c.tally(results)[applied]; healed > 0 {
			c.log.Info("dead letters went through", "entries", healed)
		}
		decisions := make([]retry.Decision, len(results))
		for i, r := range results {
			decisions[i] = retry.Keep
			if r.outcome == applied || r.outcome == protected {
				decisions[i] = retry.Remove
			}
		}
		return decisions
	})
}

func (c *consumer) tally(results []result) map[outcome]int {
	outcomes := map[outcome]int{}
	for _, r := range results {
		outcomes[r.outcome]++
		c.metrics.attempts.WithLabelValues(string(r.outcome)).Inc()
	}
	if count := outcomes[protected]; count > 0 {
		c.log.Warn("discarded entries whose keys target.redis.protect now covers", "entries", count)
	}
	return outcomes
}
