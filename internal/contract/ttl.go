package contract

import "math/rand/v2"

// TTL is the lifetime that a policy gives to keys. The zero TTL stands for no expiry.
type TTL struct {
	BaseMillis int64 `json:"baseMillis"`
	// JitterPercent is how far a lifetime may be from the base, so that keys stored together do not expire together.
	JitterPercent int `json:"jitterPercent"`
}

func (t TTL) spread() int64 { return t.BaseMillis * int64(t.JitterPercent) / 100 }

// Longest is the most that Draw gives.
func (t TTL) Longest() int64 { return t.BaseMillis + t.spread() }

// Draw picks a lifetime, in milliseconds.
func (t TTL) Draw() int64 { return t.Longest() - rand.Int64N(2*t.spread()+1) }
