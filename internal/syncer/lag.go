package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/source/mysql/conn"
)

const (
	sampleInterval = time.Second
	// sampleLife is how long a sample vouches that nothing else has been committed.
	sampleLife = 3 * sampleInterval
	// maxSamples bounds the samples of a long backlog; past it, every second one is dropped.
	maxSamples = 512
)

// lagMeter knows the age of the oldest change that has not been applied. It times changes by our own clock: a change is
// at least as old as the moment when it was read, and as the first sample of the source's position that covered it.
type lagMeter struct {
	// sourceStart and start are one instant, by the source's clock and by ours.
	sourceStart, start time.Time
	// backlogEnd is the source's position at the start. Only the source's clock can tell the age of changes before it.
	backlogEnd conn.Position

	mu sync.Mutex
	// samples are those not yet applied, oldest first.
	samples []sample
	latest  sample
	// inFlight holds a time for each batch that is read and not applied, in the order of the binlog.
	inFlight []time.Time
	position *conn.Position
	// inBacklog is set until backlogEnd is applied. backlogAt is the commit time that it has been applied up to, if any.
	inBacklog bool
	backlogAt time.Time
}

type sample struct {
	head conn.Position
	at   time.Time
}

func newLagMeter(ctx context.Context, server *conn.Server) (*lagMeter, error) {
	head, err := server.Head(ctx)
	if err != nil {
		return nil, err
	}
	now, err := server.Now(ctx)
	m := &lagMeter{sourceStart: now, start: time.Now(), backlogEnd: head, inBacklog: true}
	m.sample(head)
	return m, err
}

// byOurClock converts a time of the source's, in milliseconds. The two clocks need not agree.
func (m *lagMeter) byOurClock(sourceTime int64) time.Time {
	if sourceTime == 0 {
		return time.Now()
	}
	return cache.Earliest(time.Now(), m.start.Add(time.UnixMilli(sourceTime).Sub(m.sourceStart)))
}

func (m *lagMeter) sample(head conn.Position) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = sample{head, time.Now()}
	if n := len(m.samples); m.position != nil && m.position.Covers(head) || n > 0 && m.samples[n-1].head.Covers(head) {
		return
	}
	if len(m.samples) == maxSamples {
		for i := range maxSamples / 2 {
			m.samples[i] = m.samples[2*i]
		}
		m.samples = m.samples[:maxSamples/2]
	}
	m.samples = append(m.samples, m.latest)
}

func (m *lagMeter) read(b *batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := time.Now()
	if m.inBacklog && b.began != 0 {
		at = m.byOurClock(b.began)
	}
	m.inFlight = append(m.inFlight, at)
}

func (m *lagMeter) applied(b *batch) {
	position := b.done.Position
	m.mu.Lock()
	defer m.mu.Unlock()
	m.position = &position
	m.inFlight = slices.Delete(m.inFlight, 0, b.parts)
	for len(m.samples) > 0 && position.Covers(m.samples[0].head) {
		m.samples = m.samples[1:]
	}
	m.inBacklog, m.backlogAt = m.inBacklog && !position.Covers(m.backlogEnd), time.Time{}
	if m.inBacklog && b.began != 0 {
		m.backlogAt = m.byOurClock(b.seen.Time)
	}
}

// covers reports whether all up to the position has been applied.
func (m *lagMeter) covers(position conn.Position) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.position != nil && m.position.Covers(position)
}

// oldest is when the oldest change that has not been applied was committed, or zero if none is known.
func (m *lagMeter) oldest() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	oldest := m.backlogAt
	if len(m.inFlight) > 0 {
		// Not simply the first: a batch without a transaction is timed now, though older changes may follow it.
		oldest = slices.MinFunc(m.inFlight, time.Time.Compare)
	}
	if len(m.samples) > 0 {
		oldest = cache.Earliest(oldest, m.samples[0].at)
	}
	return oldest
}

// lag adds the oldest change that a shard is owed. It is unknown when nothing waits but the source has gone silent.
func (m *lagMeter) lag(owedSince time.Time) (lag time.Duration, known bool) {
	if oldest := cache.Earliest(m.oldest(), owedSince); !oldest.IsZero() {
		return time.Since(oldest), true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return 0, time.Since(m.latest.at) < sampleLife
}
