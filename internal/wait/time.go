// Package wait holds the ways in which goroutines wait: for a time, for room in a channel, and for each other.
package wait

import (
	"context"
	"time"
)

var processStart = time.Now()

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Tick sleeps until the next multiple of the interval since the process began. Waking is most of what an idle worker costs, and
// this way its loops wake at the same moments.
func Tick(ctx context.Context, interval time.Duration) bool {
	return Sleep(ctx, UntilTick(interval))
}

// UntilTick is how long Tick would sleep.
func UntilTick(interval time.Duration) time.Duration {
	return interval - time.Since(processStart)%interval
}
