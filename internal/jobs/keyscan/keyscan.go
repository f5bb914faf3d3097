// Package keyscan goes through the keys of Redis at a limited rate, for the jobs that must find a rule's keys without its rows.
package keyscan

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules"
)

// maxKeysPerStep is the largest COUNT of one SCAN.
const maxKeysPerStep = 1000

// Scanner keeps its scans, together, to a number of keys a second.
type Scanner struct{ pace *rate.Limiter }

// New returns a Scanner that looks at a tenth of a second's worth of keys at a time.
func New(keysPerSecond int) *Scanner {
	return &Scanner{rate.NewLimiter(rate.Limit(keysPerSecond), min(max(keysPerSecond/10, 1), maxKeysPerStep))}
}

// Step is how many keys Redis looks at for each call of a visit function, of which few may fit.
func (s *Scanner) Step() int { return s.pace.Burst() }

// Keys passes a master's keys that fit the glob to visit, with the cursor from which a later call can go on.
func (s *Scanner) Keys(ctx context.Context, master *cache.Shard, from cache.Cursor, glob string, visit func(keys []string, next cache.Cursor) error) error {
	return master.Scan(ctx, from, glob, s.Step(), func(keys []string, next cache.Cursor) error {
		if err := visit(keys, next); err != nil {
			return err
		}
		return s.pace.WaitN(ctx, s.Step())
	})
}

// Fields passes the fields of a hash to visit. Each counts as a key.
func (s *Scanner) Fields(ctx context.Context, master *cache.Shard, key string, visit func(fields []string) error) error {
	return master.ScanFields(ctx, key, s.Step(), func(fields []string) error {
		if err := s.pace.WaitN(ctx, min(len(fields), s.Step())); err != nil {
			return err
		}
		return visit(fields)
	})
}

// Glob returns a SCAN pattern that matches every key of the rules. It is * unless there is one rule, without copies: the name of
// a copy does not begin as its key does.
func Glob(patterns *rules.Patterns, sought []*rules.Rule) string {
	if len(sought) == 1 && sought[0].Copies == 0 {
		return patterns.Glob(sought[0])
	}
	return "*"
}
