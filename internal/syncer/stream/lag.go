package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	sampleInterval = time.Second
	// sampleLife is how long a sample of the head counts as proof that nothing else has been committed.
	sampleLife = 3 * sampleInterval
	// maxSamples bounds the samples of a long backlog; past it, every second one is dropped.
	maxSamples = 512
)

// Lag measures the age of the oldest change that has not had its first pass. It uses our own clock, not the source's: a change
// was committed no later than we read it, and no later than the first sample of the log's head that covers it.
type Lag struct {
	log source.Log
	// sourceStart and start are one instant, by the source's clock and by ours.
	sourceStart, start time.Time
	// backlogEnd is the source's position at the start. Only the source's clock can tell the age of changes before it.
	backlogEnd source.Position

	mu sync.Mutex
	// samples are those not yet applied, oldest first.
	samples []sample
	latest  sample
	// inFlight holds a time for each batch that is read and not applied, in the order of the log.
	inFlight []time.Time
	// position is what has been applied, or nil before the first batch.
	position source.Position
	// inBacklog is set until backlogEnd is applied. backlogAt is the commit time that it has been applied up to, if any.
	inBacklog bool
	backlogAt time.Time
}

type sample struct {
	head source.Position
	at   time.Time
}

// NewLag begins to measure. The caller must run Sample for as long as it uses the Lag.
func NewLag(ctx context.Context, log source.Log) (*Lag, error) {
	head, err := log.Head(ctx)
	if err != nil {
		return nil, err
	}
	now, err := log.Now(ctx)
	l := &Lag{log: log, sourceStart: now, start: time.Now(), backlogEnd: head, inBacklog: true}
	l.sample(head)
	return l, err
}

// ByOurClock converts a time by the source's clock, in Unix milliseconds, to ours. The two clocks need not agree.
func (l *Lag) ByOurClock(sourceTime int64) time.Time {
	if sourceTime == 0 {
		return time.Now()
	}
	return cache.Earliest(time.Now(), l.start.Add(time.UnixMilli(sourceTime).Sub(l.sourceStart)))
}

// Sample asks the source for its head at intervals, and also passes that to onHead. It returns when the source fails.
func (l *Lag) Sample(ctx context.Context, onHead func(source.Position)) error {
	for wait.Tick(ctx, sampleInterval) {
		head, err := l.log.Head(ctx)
		if err != nil {
			return err
		}
		l.sample(head)
		onHead(head)
	}
	return ctx.Err()
}

func (l *Lag) sample(head source.Position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = sample{head, time.Now()}
	if n := len(l.samples); l.position != nil && l.position.Covers(head) || n > 0 && l.samples[n-1].head.Covers(head) {
		return
	}
	if len(l.samples) == maxSamples {
		for i := range maxSamples / 2 {
			l.samples[i] = l.samples[2*i]
		}
		l.samples = l.samples[:maxSamples/2]
	}
	l.samples = append(l.samples, l.latest)
}

func (l *Lag) read(b *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := time.Now()
	if l.inBacklog && b.began != 0 {
		at = l.ByOurClock(b.began)
	}
	l.inFlight = append(l.inFlight, at)
}

func (l *Lag) applied(b *batch) {
	position := b.done.Position
	l.mu.Lock()
	defer l.mu.Unlock()
	l.position = position
	l.inFlight = slices.Delete(l.inFlight, 0, b.parts)
	for len(l.samples) > 0 && position.Covers(l.samples[0].head) {
		l.samples = l.samples[1:]
	}
	l.inBacklog, l.backlogAt = l.inBacklog && !position.Covers(l.backlogEnd), time.Time{}
	if l.inBacklog && b.began != 0 {
		l.backlogAt = l.ByOurClock(b.seen.CommitTime())
	}
}

// Applied reports whether every change up to the position has had its first pass. A master that missed it is marked for repair.
func (l *Lag) Applied(position source.Position) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.position != nil && l.position.Covers(position)
}

// oldest is when the oldest change that has not been applied was committed, or zero if none is known.
func (l *Lag) oldest() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest := l.backlogAt
	if len(l.inFlight) > 0 {
		// Not simply the first: a batch without a transaction is timed now, though older changes may follow it.
		oldest = slices.MinFunc(l.inFlight, time.Time.Compare)
	}
	if len(l.samples) > 0 {
		oldest = cache.Earliest(oldest, l.samples[0].at)
	}
	return oldest
}

// Age is the lag, given the commit time of the oldest change that a master has missed, or zero.
// It is unknown when nothing waits but the source has gone silent.
func (l *Lag) Age(owedSince time.Time) (lag time.Duration, known bool) {
	if oldest := cache.Earliest(l.oldest(), owedSince); !oldest.IsZero() {
		return time.Since(oldest), true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return 0, time.Since(l.latest.at) < sampleLife
}
