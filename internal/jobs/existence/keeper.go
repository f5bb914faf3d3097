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
	// trustSpan is the longest that a committed row can be unknown to a filter that denies keys.
	trustSpan     = 5 * time.Second
	vouchInterval = 500 * time.Millisecond
	// After a failure the pause before the next build doubles, so that a lasting one does not keep the source scanning.
	firstPause = time.Second
	lastPause  = time.Minute
)

var errSpoilt = errors.New("the filter may lack keys")

// keeper keeps one rule's filter.
type keeper struct {
	Config

	rule    *rules.Rule
	key     string
	spoilt  atomic.Bool
	trouble atomic.Pointer[problem.Problem]

	// build and steps belong to run's goroutine.
	build, steps int64
}

func (k *keeper) run(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; {
		err := k.fill(ctx)
		if err == nil {
			pause = firstPause
			k.trouble.Store(nil)
			k.Log.Info("built the existence filter", "rule", k.rule.Name)
			err = k.vouch(ctx)
		}
		if ctx.Err() == nil && !errors.Is(err, errSpoilt) {
			k.trouble.Store(problem.Passing(v1alpha1.ReasonFilterUnavailable, "the filter of rule %q lets every key through: %w", k.rule.Name, err))
			wait.Sleep(ctx, pause)
			pause = min(2*pause, lastPause)
		}
	}
}

// fill empties the filter and then reads the tables. A row that the reading misses is committed later than the emptying,
// so the binlog adds it.
func (k *keeper) fill(ctx context.Context) error {
	k.spoilt.Store(false)
	k.build, k.steps = 1+rand.Int64N(1<<52), 0
	if _, err := k.step(ctx, bloom.Step{Bits: bloom.Bits(int(k.rule.Filter.ExpectedKeys))}); err != nil {
		return err
	}
	wait.Sleep(ctx, vouchInterval) // causes tend to come in runs
	if err := errors.Join(k.AwaitQuiet(ctx), k.AwaitApplied(ctx)); err != nil {
		return err
	}
	perSecond := int(k.rule.Filter.RowsPerSecond)
	pace := rate.NewLimiter(rate.Limit(perSecond), min(perSecond, maxRowsPerPage))
	for _, table := range k.Tables() {
		if !k.rule.Watches(table.TableName) {
			continue
		}
		if err := k.scan(ctx, table, pace, func(rows []row.Row) error { return k.add(ctx, table, rows) }); err != nil {
			return err
		}
	}
	return nil
}

// add makes each step depend on the last, since no replay would repeat one that Redis has lost.
func (k *keeper) add(ctx context.Context, table *row.Table, rows []row.Row) error {
	members, err := k.members(table, rows)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(members, maxMembersBytes) {
		if _, err := k.step(ctx, bloom.Step{After: k.steps, Members: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// vouch renews the trust in a filter that has all that was committed before some moment, for trustSpan from that moment.
func (k *keeper) vouch(ctx context.Context) error {
	built := k.steps
	for ok := true; ok; ok = wait.Sleep(ctx, vouchInterval) {
		since, err := k.step(ctx, bloom.Step{After: built})
		if err != nil {
			return err
		}
		if err := k.AwaitApplied(ctx); err != nil {
			return err
		}
		// If Redis has lost additions before this step, sending it raises a debt. If it loses them later, the step goes too.
		if _, err := k.step(ctx, bloom.Step{After: built}); err != nil {
			return err
		}
		if k.Target.Owes(k.key) {
			continue
		}
		if _, err := k.step(ctx, bloom.Step{After: k.steps, TrustedUntil: since + trustSpan.Milliseconds()}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// step returns Redis's time. It waits out an outage, which by itself costs no build.
func (k *keeper) step(ctx context.Context, step bloom.Step) (now int64, err error) {
	k.steps++
	step.Build, step.Number = k.build, k.steps
	for ok := true; ok; ok = wait.Sleep(ctx, vouchInterval) {
		if k.spoilt.Load() {
			return 0, errSpoilt
		}
		outcome := k.Target.Apply(ctx, []effect.Effect{{Verb: effect.StepFilter, Rule: k.rule.Index, Key: k.key, Arg: step.String()}})
		if len(outcome.Refused) > 0 {
			return 0, fmt.Errorf("it needs %d bytes in Redis, and BITFIELD and TIME allowed, but got: %w",
				bloom.Bits(int(k.rule.Filter.ExpectedKeys))/8, outcome.Refused[0].Err)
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
