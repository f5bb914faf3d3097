package stream

import (
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

var heartbeatAdvice = map[v1alpha1.StreamFormat]string{
	v1alpha1.StreamCanal: "update a row of any table that Canal publishes once a second, as canal.instance.detecting.sql can",
	v1alpha1.StreamDebezium: "update a row of any table that Debezium publishes once a second, or set heartbeat.interval.ms and " +
		"connect.keep.alive.interval.ms to 1000 and read the heartbeats' topic too",
}

// heartbeat tells how far the publisher has come. It reads the binlog in order, so any change that it has sent, of any table, shows
// that it has sent the earlier ones. It is safe for concurrent use.
type heartbeat struct {
	publisher v1alpha1.StreamFormat
	// bound is spec.maxStaleness.
	bound time.Duration

	mu sync.Mutex
	// reached is the latest commit that has been read, and heard is when any last was.
	reached, heard time.Time
}

func (h *heartbeat) note(committed, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A session can set its own time, and a clock can be ahead.
	if h.heard = now; committed.After(now) {
		committed = now
	}
	if committed.After(h.reached) {
		h.reached = committed
	}
}

func (h *heartbeat) upstream(now time.Time) source.Upstream {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.heard) <= h.bound {
		return source.Upstream{Delay: max(time.Millisecond, now.Sub(h.reached))}
	}
	return source.Upstream{Unknown: true, Quiet: true, Problem: problem.Passing(v1alpha1.ReasonNoHeartbeat,
		"%s has sent nothing for over %s, so the database is idle or %[1]s has stopped; to tell which, %[3]s", h.publisher, h.bound, heartbeatAdvice[h.publisher])}
}
