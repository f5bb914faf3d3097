package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// replayPatience is how long a lookup of a replay waits for a locked table. It is short, since other rules wait behind it.
const replayPatience = 2 * time.Second

var errReplayed = errors.New("the replay has reached its end")

// Replay is a stretch of the log to read again.
type Replay struct {
	From    source.Bookmark
	Through source.Position
	// SweepsKnown, unless nil, is where an earlier replay of the stretch ended. The sweeper has the sweeps and prefixes of that one,
	// and those of the live stream since. Those lack what the live stream looked back for, which a replay cannot.
	SweepsKnown source.Position
	// Deliver gets only effects and refreshes, with the source's time at which their batch began.
	Deliver func(work effect.Work, began int64) error
}

// Replay reads the stretch on a stream of its own. lookedUp says that lookups were run.
func (p Pipeline) Replay(ctx context.Context, r Replay) (lookedUp bool, err error) {
	// A sweep that begins during the replay covers the rest of the stretch too.
	swept := map[uint16]bool{}
	p.Cascades, p.Unreadable = nil, nil
	err = p.run(ctx, r.From, func(*batch) {}, func(b *batch) error {
		if r.SweepsKnown != nil {
			b.sweeps, b.work.Prefixes = slices.DeleteFunc(b.sweeps, func(request sweepRequest) bool {
				return request.forLookBack == nil || r.SweepsKnown.Covers(request.forLookBack)
			}), nil
			b.work.Sweeps = nil
		}
		p.handOver(b)
		b.work.Lookups = slices.DeleteFunc(b.work.Lookups, func(request effect.Lookup) bool { return swept[request.Rule] })
		if len(b.work.Lookups) > 0 {
			causes, err := p.lookUp(ctx, b, replayPatience)
			if lookedUp = true; err != nil {
				return err
			}
			for rule, cause := range causes {
				p.Sweeper.Note([]*rules.Rule{rule}, cause, b.done.Schema.Tables())
				swept[rule.Index] = rule.Complete()
			}
		}
		if err := r.Deliver(b.work, b.began); err != nil || !b.done.Position.Covers(r.Through) {
			return err
		}
		return errReplayed
	})
	if errors.Is(err, errReplayed) {
		return lookedUp, nil
	}
	return lookedUp, err
}
