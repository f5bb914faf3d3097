package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/source"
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

// NewLag begins to measure. The caller must run a Sampler for as long as it uses the Lag.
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

func (l *Lag) sample(head source.Position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = sample{head, time.Now()}
	if n := len(l.samples); l.position != nil && l.position.Covers(head) || n > 0 && l.samples[n-1].head.Covers(head) {
		return
	}
	l.samples = append(thinned(l.samples), l.latest)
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

// Oldest is when the oldest change that has not been applied was committed, or zero if none is known.
func (l *Lag) Oldest() time.Time {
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

// Age is the lag, given the commit time of the oldest change that waits beside the stream or that a master has missed, or zero.
// It is unknown when nothing waits but the source has gone silent.
func (l *Lag) Age(owedSince time.Time) (lag time.Duration, known bool) {
	if oldest := cache.Earliest(l.Oldest(), owedSince); !oldest.IsZero() {
		return time.Since(oldest), true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return 0, time.Since(l.latest.at) < sampleLife
}
