// Package wait holds the waits that end early with their context.
package wait

import (
	"context"
	"time"
)

var firstBeat = time.Now()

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

// Beat sleeps until the next multiple of the interval since the process began. Waking is most of what an idle worker
// costs, and loops that keep to one grid wake it together.
func Beat(ctx context.Context, interval time.Duration) bool {
	return Sleep(ctx, interval-time.Since(firstBeat)%interval)
}
