package sweep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/jobs/keyscan"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

var errKeysMoving = errors.New("slots are moving between masters")

// scan goes through what the pass has left of each master.
func (s *Sweeper) scan(ctx context.Context, r *run, pass *checkpoint.SweepPass) error {
	to := s.config.Target
	size := to.Size(ctx)
	s.mu.Lock()
	if placement := to.Placement(); pass.Placement != placement || pass.Cursors == nil {
		restart(pass, placement)
	}
	scan, scopes := &scan{Sweeper: s, run: r, pass: pass, size: size}, map[*rules.Rule]rules.Scope{}
	for _, rule := range s.config.Rules.Rules() {
		if _, wanted := pass.Serials[rule.Name]; wanted && rule.Sweepable() {
			if scan.wanted = append(scan.wanted, rule); s.state.Jobs[rule.Name].Scope != nil {
				scopes[rule] = s.state.Jobs[rule.Name].Scope
			}
		}
		if _, wanted := pass.Serials[rule.Name+prefixJobSuffix]; wanted {
			scan.prefixes.add(rule, s.state.Jobs[rule.Name+prefixJobSuffix])
		}
	}
	scan.patterns = s.config.Rules.Patterns(slices.Concat(s.former, s.config.Tables())).Within(scopes)
	cursors := maps.Clone(pass.Cursors)
	s.mu.Unlock()

	if pass.Scanned == 0 {
		_ = scan.sendFixedEffects(ctx) // early, to be prompt; the call after the walks is the one that must succeed
	}
	var failure error
	shards, walks := to.Shards(), scan.walks()
	scan.size *= int64(len(walks))
	for _, w := range walks {
		// A master on which the walk through the leases fails is left out of the walk through the keys, which must come after it.
		failures := keyscan.SideBySide(shards, func(shard *cache.Shard) error {
			return s.config.Scanner.Keys(ctx, shard, cursors[w.cursor(shard)], w.glob, func(keys []string, next cache.Cursor) error {
				return scan.step(ctx, w, shard, keys, next)
			})
		})
		var left []*cache.Shard
		for i, err := range failures {
			if failure = cmp.Or(failure, err); err == nil {
				left = append(left, shards[i])
			}
		}
		shards = left
	}
	if failure != nil {
		return failure
	}
	moving, err := to.Moving(ctx)
	if moving || to.Placement() != pass.Placement {
		s.mu.Lock()
		restart(pass, "")
		s.mu.Unlock()
		return errKeysMoving
	}
	if err != nil {
		return err
	}
	return scan.sendFixedEffects(ctx)
}

func restart(pass *checkpoint.SweepPass, placement string) {
	*pass = checkpoint.SweepPass{Serials: pass.Serials, Placement: placement, Cursors: map[string]cache.Cursor{}, Ambiguous: map[string]int64{}}
}

// scan is one attempt at a pass.
type scan struct {
	*Sweeper

	run      *run
	pass     *checkpoint.SweepPass
	wanted   []*rules.Rule
	prefixes prefixSet
	patterns *rules.Patterns
	size     int64
	// sourceFailed says that the source is asked no more which rows are left.
	sourceFailed atomic.Bool
}

// walk is one trip through the keys of every master.
type walk struct {
	glob string
	// leases says that the walk finds keys by their leases.
	leases bool
}

func (w walk) cursor(shard *cache.Shard) string {
	if w.leases {
		return shard.Address + " leases"
	}
	return shard.Address
}

// walks puts the leases before the keys. In a single SCAN, a reader could give up a lease that the scan has yet to reach, and
// store its old value in a key that the scan has passed.
func (s *scan) walks() (walks []walk) {
	var sought []*rules.Rule
	for name := range s.pass.Serials {
		if rule := s.rules[name]; rule != nil && !slices.Contains(sought, rule) {
			sought = append(sought, rule)
		}
	}
	if slices.ContainsFunc(sought, func(rule *rules.Rule) bool { return rule.Leases }) {
		walks = append(walks, walk{glob: keyspace.LeasePrefix + "*", leases: true})
	}
	return append(walks, walk{glob: keyscan.Glob(s.patterns, sought, slices.Collect(maps.Keys(s.prefixes.owners))...)})
}

// sendFixedEffects raises the counters and sends the messages that no scan is needed for.
func (s *scan) sendFixedEffects(ctx context.Context) error {
	var effects []effect.Effect
	for _, rule := range s.wanted {
		effects = append(effects, s.config.Rules.FixedEffects(rule)...)
	}
	for name := range s.pass.Serials {
		if rule := s.rules[name]; rule != nil && isPrefixJob(name) {
			effects = append(effects, s.config.Rules.Counters(rule)...)
		}
	}
	return s.config.Deliver(ctx, effects)
}
