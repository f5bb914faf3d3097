package delivery

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	delayMetric = prometheus.NewDesc("unstale_commit_to_effect_seconds",
		"Time that first effects waited. Each counts with the age of the oldest change in its batch.", nil, nil)
	delayBounds = prometheus.ExponentialBuckets(0.00025, 2, 24)
)

// delayHistogram records one delay for many effects in one call, which Prometheus's own histogram cannot. Counting each batch
// only once would understate the delay, since batches are few and large just when changes wait long.
type delayHistogram struct {
	mu     sync.Mutex
	count  uint64
	sum    float64
	within []uint64
}

func newDelayHistogram() *delayHistogram {
	return &delayHistogram{within: make([]uint64, len(delayBounds))}
}

func (h *delayHistogram) observe(delay time.Duration, effects int) {
	seconds := delay.Seconds()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count += uint64(effects)
	h.sum += seconds * float64(effects)
	for i, bound := range delayBounds {
		if seconds <= bound {
			h.within[i] += uint64(effects)
		}
	}
}

func (*delayHistogram) Describe(out chan<- *prometheus.Desc) { out <- delayMetric }

func (h *delayHistogram) Collect(out chan<- prometheus.Metric) {
	buckets := make(map[float64]uint64, len(delayBounds))
	h.mu.Lock()
	for i, bound := range delayBounds {
		buckets[bound] = h.within[i]
	}
	histogram := prometheus.MustNewConstHistogram(delayMetric, h.count, h.sum, buckets)
	h.mu.Unlock()
	out <- histogram
}
