// Package ttl applies a policy's ttl.
package ttl

import (
	"math/rand/v2"

	"github.com/unstale/unstale/api/v1alpha1"
)

// Range is the lifetimes that a policy allows, in milliseconds. The zero Range stands for no expiry.
type Range struct{ Shortest, Longest int64 }

// RangeOf takes a policy's ttl, which may be nil.
func RangeOf(ttl *v1alpha1.TTL) Range {
	if ttl == nil {
		return Range{}
	}
	base := ttl.Base.Milliseconds()
	jitter := base * int64(ttl.JitterPercent) / 100
	return Range{base - jitter, base + jitter}
}

// Draw picks a lifetime.
func (r Range) Draw() int64 { return r.Shortest + rand.Int64N(r.Longest-r.Shortest+1) }
