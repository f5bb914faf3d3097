package conn

import (
	"slices"
	"time"
)

const (
	// promptHeartbeat is the longest heartbeat period under which all silence counts as delay. Under a longer one, an idle replica
	// would never be fresh, so silence counts only once a heartbeat is overdue by heartbeatGrace.
	promptHeartbeat = 2 * time.Second
	heartbeatGrace  = 2 * time.Second
	// maxReceipts bounds those of a long delay; past it, every second one is dropped.
	maxReceipts = 512
)

// delayMeter measures a feed's delay by our own clock. The server's own figure is in whole seconds, trusts the primary's clock,
// and can stay 0 while an applier is blocked or the link is dead.
type delayMeter struct {
	// waiting are the receipts that are not yet applied, oldest first.
	waiting []receipt
	// applied is the time up to which all that was received is applied. It is zero while unknown.
	applied time.Time

	last   feed
	looked time.Time
	// heard is a time after which something came from the primary.
	heard time.Time
}

// receipt says that the server had received no more than position at a time.
type receipt struct {
	position Position
	at       time.Time
}

func (m *delayMeter) measure(f feed, now time.Time) time.Duration {
	// An empty queue is believed: Galera also queues messages that are no write sets, so applied need never reach an earlier count.
	if f.isCluster && f.received != f.applied && f.applied.Covers(m.last.applied) {
		f.received.Offset = max(f.received.Offset, m.last.received.Offset)
	}
	if m.looked.IsZero() || !f.received.Covers(m.last.received) { // The first look, or another primary.
		*m = delayMeter{heard: now}
	} else if f.received != m.last.received || f.heartbeats != m.last.heartbeats {
		m.heard = m.looked
	}
	m.last, m.looked = f, now
	return max(m.backlog(f, now), m.silence(f, now))
}

func (m *delayMeter) backlog(f feed, now time.Time) time.Duration {
	if len(m.waiting) == maxReceipts {
		for i := range maxReceipts / 2 {
			m.waiting[i] = m.waiting[2*i]
		}
		m.waiting = m.waiting[:maxReceipts/2]
	}
	m.waiting = slices.DeleteFunc(append(m.waiting, receipt{f.received, now}), func(r receipt) bool {
		done := f.applied.Covers(r.position)
		if done {
			m.applied = r.at
		}
		return done
	})
	if m.applied.IsZero() {
		m.applied = now.Add(-f.reported - time.Second) // The figure is rounded down.
	}
	return max(now.Sub(m.applied), f.reported)
}

func (m *delayMeter) silence(f feed, now time.Time) time.Duration {
	silence := now.Sub(m.heard)
	if f.heartbeatPeriod == 0 || f.heartbeatPeriod > promptHeartbeat && silence < f.heartbeatPeriod+heartbeatGrace {
		return 0
	}
	return silence
}
