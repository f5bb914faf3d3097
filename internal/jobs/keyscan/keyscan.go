// Package keyscan goes through the keys of Redis, for the jobs that must find a rule's keys without its rows. It paces them by the
// load that they cause.
package keyscan

import (
	"context"
	"sync"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// hashesPerStep bounds the hashes that share a round trip.
const hashesPerStep = 100

// Scanner is safe for concurrent use.
type Scanner struct {
	pace *pace
	// yields says that the scans give way to those of the Scanner that this one was made from.
	yields bool
}

// New returns a Scanner. Unless keysPerSecond is 0, all its scans together look at no more keys than that.
func New(keysPerSecond int) *Scanner { return &Scanner{pace: newPace(keysPerSecond)} }

// Yielding returns a Scanner for work that can wait. Both share one pace.
func (s *Scanner) Yielding() *Scanner { return &Scanner{pace: s.pace, yields: true} }

// Step is how many keys Redis looks at for each call of a visit function, of which few may fit.
func (s *Scanner) Step() int { return s.pace.step }

// SideBySide calls scan for all masters at once, and returns the errors in their order.
func SideBySide(masters []*cache.Shard, scan func(*cache.Shard) error) []error {
	failures := make([]error, len(masters))
	var scans sync.WaitGroup
	for i, master := range masters {
		scans.Go(func() { failures[i] = scan(master) })
	}
	scans.Wait()
	return failures
}

// Keys passes a master's keys that fit the glob to visit, with the cursor from which a later call can go on.
func (s *Scanner) Keys(ctx context.Context, master *cache.Shard, from cache.Cursor, glob string, visit func(keys []string, next cache.Cursor) error) error {
	scan, err := master.BeginScan(ctx, from)
	if err != nil {
		return err
	}
	defer scan.Close()
	defer s.pace.begin(master, s.yields)()
	for !scan.Cursor.Done {
		var keys []string
		err := s.pace.take(ctx, master, s.Step(), s.yields, scan.RoundTrip, func() (err error) {
			keys, err = scan.Next(ctx, glob, s.Step())
			return err
		})
		if err == nil {
			err = visit(keys, scan.Cursor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Fields passes the fields of hashes to visit, some at a time and by the hashes' names. Each field counts as a key.
func (s *Scanner) Fields(ctx context.Context, master *cache.Shard, hashes []string, visit func([]cache.HashPage) error) error {
	pending := make([]cache.HashPage, len(hashes))
	for i, key := range hashes {
		pending[i].Key = key
	}
	for len(pending) > 0 {
		pages := pending[:min(len(pending), hashesPerStep, s.Step())]
		if err := master.ScanFields(ctx, pages, max(s.Step()/len(pages), 1)); err != nil {
			return err
		}
		fields := 0
		for _, page := range pages {
			fields += len(page.Fields)
		}
		if err := s.pace.look(ctx, fields); err != nil {
			return err
		}
		if err := visit(pages); err != nil {
			return err
		}
		for pending = pending[len(pages):]; len(pages) > 0; pages = pages[1:] {
			if pages[0].Cursor != 0 {
				pending = append(pending, cache.HashPage{Key: pages[0].Key, Cursor: pages[0].Cursor})
			}
		}
	}
	return nil
}

// AwaitWrites returns when so many writes, for keys that a scan has found, may be sent.
func (s *Scanner) AwaitWrites(ctx context.Context, count int) error {
	return s.pace.write(ctx, count, s.yields)
}

// Glob returns one SCAN pattern that matches every key of the rules, their copies, and keys with the further prefixes.
func Glob(patterns *rules.Patterns, sought []*rules.Rule, prefixes ...string) string {
	for _, rule := range sought {
		if prefixes = append(prefixes, patterns.Prefixes(rule)...); rule.Copies > 0 {
			prefixes = append(prefixes, keyspace.CopyPrefix)
		}
	}
	return pattern.GlobOf(prefixes)
}
