package existence

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	renewInterval = 500 * time.Millisecond
	// After a failure the pause before the next build doubles, so that a lasting one does not keep the source scanning.
	firstPause = time.Second
	lastPause  = time.Minute
)

var errInvalid = errors.New("the filter may lack keys")

// filter builds and maintains one rule's filter.
type filter struct {
	Config

	rule    *rules.Rule
	key     string
	invalid atomic.Bool
	trouble atomic.Pointer[problem.Problem]

	// build is a random ID of the current fill, and steps counts its writes to Redis. Both belong to run's goroutine.
	build, steps int64
}

func (f *filter) run(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; {
		err := f.fill(ctx)
		if err == nil {
			pause = firstPause
			f.trouble.Store(nil)
			f.Log.Info("built the existence filter", "rule", f.rule.Name)
			err = f.renewTrust(ctx)
		}
		if ctx.Err() == nil && !errors.Is(err, errInvalid) {
			f.trouble.Store(problem.Passing(v1alpha1.ReasonFilterUnavailable, "the filter of rule %q lets every key through: %w", f.rule.Name, err))
			wait.Sleep(ctx, pause)
			pause = min(2*pause, lastPause)
		}
	}
}

// fill empties the filter and then reads the tables. A row that the reading misses is committed later than the emptying,
// so its change adds it.
func (f *filter) fill(ctx context.Context) error {
	f.invalid.Store(false)
	f.build, f.steps = 1+rand.Int64N(1<<52), 0
	if _, err := f.step(ctx, bloom.Step{Bits: bloom.Bits(int(f.rule.Filter.ExpectedKeys))}); err != nil {
		return err
	}
	wait.Sleep(ctx, renewInterval) // invalidations tend to come in bursts
	if err := errors.Join(f.AwaitReaders(ctx), f.AwaitApplied(ctx)); err != nil {
		return err
	}
	perSecond := int(f.rule.Filter.RowsPerSecond)
	pace := rate.NewLimiter(rate.Limit(perSecond), min(perSecond, maxRowsPerPage))
	for _, table := range f.Tables() {
		if !f.rule.Watches(table.TableName) {
			continue
		}
		if err := f.scan(ctx, table, pace, func(rows []row.Row) error { return f.add(ctx, table, rows) }); err != nil {
			return err
		}
	}
	return nil
}

// add adds the rows' keys. Each step fails unless Redis still has the one before, since no replay would repeat a lost step.
func (f *filter) add(ctx context.Context, table *row.Table, rows []row.Row) error {
	members, err := f.members(table, rows)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(members, maxMembersBytes) {
		if _, err := f.step(ctx, bloom.Step{After: f.steps, Members: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// renewTrust keeps extending the time until which clients may trust the filter. Each round reads Redis's clock, waits until the
// filter has every row that was committed before that moment, and then extends the trust to bloom.Trust after it.
func (f *filter) renewTrust(ctx context.Context) error {
	built := f.steps
	for ok := true; ok; ok = wait.Sleep(ctx, renewInterval) {
		since, err := f.step(ctx, bloom.Step{After: built})
		if err != nil {
			return err
		}
		if err := f.AwaitApplied(ctx); err != nil {
			return err
		}
		// If Redis lost additions before this step, sending the step detects that and marks the master for repair, which Owes
		// reports. If Redis loses them later, it loses this step too, and the next one fails.
		if _, err := f.step(ctx, bloom.Step{After: built}); err != nil {
			return err
		}
		if f.Target.Owes(f.key) {
			continue
		}
		if _, err := f.step(ctx, bloom.Step{After: f.steps, TrustedUntil: since + bloom.Trust.Milliseconds()}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// step makes one write to the filter, and returns Redis's time. It retries through an outage, which alone needs no rebuild.
func (f *filter) step(ctx context.Context, step bloom.Step) (now int64, err error) {
	f.steps++
	step.Build, step.Number = f.build, f.steps
	for ok := true; ok; ok = wait.Sleep(ctx, renewInterval) {
		if f.invalid.Load() {
			return 0, errInvalid
		}
		outcome := f.Sender.Try(ctx, []effect.Effect{{Verb: effect.StepFilter, Rule: f.rule.Index, Key: f.key, Arg: step.String()}})
		if len(outcome.Refused) > 0 {
			return 0, fmt.Errorf("it needs %d bytes in Redis, and BITFIELD and TIME allowed, but got: %w",
				bloom.Bits(int(f.rule.Filter.ExpectedKeys))/8, outcome.Refused[0].Err)
		}
		for _, reply := range outcome.Replies {
			if now, _ = reply.Value.(int64); now == 0 {
				return 0, errors.New("it was evicted, deleted or rolled back, and is being built anew; if that goes on, give Redis more memory")
			}
			return now, nil
		}
	}
	return 0, ctx.Err()
}
