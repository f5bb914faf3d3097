package keyscan

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// keysPerStep is the COUNT of one SCAN, which takes Redis a millisecond or two. Under a cap it is a tenth of a second's worth,
	// up to keysPerCappedStep.
	keysPerStep       = 2000
	keysPerCappedStep = 1000
	// longestRest bounds the rest after a step. One that took longer was slow for some other reason.
	longestRest = 5 * time.Millisecond

	writesPerSecond = 50_000
	// A scan that yields makes writes that count yieldingWeight times, and waits yieldPause for each step while another runs.
	yieldingWeight = 5
	yieldPause     = 100 * time.Millisecond
)

// pace bounds the load of all scans: their share of each master's time, their writes, and the policy's cap, if it has one.
type pace struct {
	step          int
	looks, writes *rate.Limiter

	mu      sync.Mutex
	masters map[*cache.Shard]*turns
}

// turns lets the scans of one master take their steps one at a time.
type turns struct {
	// scans counts them, and urgent those that do not yield. Both are guarded by pace.mu.
	scans, urgent int

	stepping wait.Mutex
	// due is when the next step may begin.
	due time.Time
}

func newPace(keysPerSecond int) *pace {
	p := &pace{step: keysPerStep, writes: rate.NewLimiter(writesPerSecond, keysPerStep), masters: map[*cache.Shard]*turns{}}
	limit := rate.Inf
	if keysPerSecond > 0 {
		limit, p.step = rate.Limit(keysPerSecond), min(max(keysPerSecond/10, 1), keysPerCappedStep)
	}
	p.looks = rate.NewLimiter(limit, p.step)
	return p
}

// begin counts a scan until end is called.
func (p *pace) begin(master *cache.Shard, yields bool) (end func()) {
	count := func(change int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.masters[master] == nil {
			p.masters[master] = &turns{stepping: wait.NewMutex()}
		}
		t := p.masters[master]
		if t.scans += change; !yields {
			t.urgent += change
		}
		if t.scans == 0 {
			delete(p.masters, master)
		}
	}
	count(1)
	return func() { count(-1) }
}

// take makes a step that looks at so many keys. The master then gets half as long for its other clients as the step took it. The
// network's share of a round trip is no work for the master, and so counts as rest.
func (p *pace) take(ctx context.Context, master *cache.Shard, keys int, yields bool, roundTrip time.Duration, step func() error) error {
	p.mu.Lock()
	t := p.masters[master]
	givesWay := yields && t.urgent > 0
	p.mu.Unlock()
	if givesWay {
		wait.Sleep(ctx, yieldPause)
	}
	if err := p.look(ctx, keys); err != nil {
		return err
	}
	t.stepping.Lock()
	defer t.stepping.Unlock()
	if rest := time.Until(t.due); rest > 0 {
		wait.Sleep(ctx, rest)
	}
	began := time.Now()
	err := step()
	t.due = time.Now().Add(min((time.Since(began)-roundTrip)/2-roundTrip, longestRest))
	return err
}

func (p *pace) look(ctx context.Context, keys int) error { return spend(ctx, p.looks, keys) }

func (p *pace) write(ctx context.Context, count int, yields bool) error {
	if yields {
		count *= yieldingWeight
	}
	return spend(ctx, p.writes, count)
}

func spend(ctx context.Context, limiter *rate.Limiter, count int) error {
	for ; count > 0; count -= limiter.Burst() {
		if err := limiter.WaitN(ctx, min(count, limiter.Burst())); err != nil {
			return err
		}
	}
	return ctx.Err()
}
