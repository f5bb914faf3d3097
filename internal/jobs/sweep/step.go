package sweep

import (
	"context"
	"slices"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

// writesPerRoundTrip keeps the other clients of Redis from waiting much over a millisecond.
const writesPerRoundTrip = 2000

// stepResult is what one step of a scan has found. The counts are by job.
type stepResult struct {
	effects            []effect.Effect
	deleted, ambiguous map[string]int64
}

func (h *stepResult) add(job string, verdict rules.Verdict, e effect.Effect) {
	switch verdict {
	case rules.Ours:
		h.effects = append(h.effects, e)
		h.deleted[job]++
	case rules.Ambiguous:
		h.ambiguous[job]++
	case rules.Foreign:
	}
}

func (s *scan) step(ctx context.Context, w walk, shard *cache.Shard, keys []string, next cache.Cursor) error {
	if err := s.await(ctx, func() bool { return true }); err != nil { // while sweeps are paused
		return err
	}
	found := &stepResult{deleted: map[string]int64{}, ambiguous: map[string]int64{}}
	hashes, suspects := map[*rules.Rule][]string{}, map[rules.RowKeys][]suspect{}
	for _, key := range keys {
		if w.leases {
			// Delete the leased key, which takes its lease along. If Redis refuses, the retry then also removes
			// a value stored meanwhile.
			key, _ = keyspace.LeasedKey(key)
		} else {
			s.addEffects(key, found, hashes)
		}
		job, verdict := s.judge(keyspace.Original(key))
		if verdict == rules.Foreign {
			continue
		}
		e := effect.Effect{Verb: effect.Delete, Rule: s.rules[job].Index, Key: key}
		if template, primaryKey, ok := s.patterns.RowOf(s.rules[job], keyspace.Original(key)); ok && verdict == rules.Ours && s.prefixes.owner(keyspace.Original(key)) == nil {
			suspects[template] = append(suspects[template], suspect{job, primaryKey, e})
		} else {
			found.add(job, verdict, e)
		}
	}
	s.sortOut(ctx, suspects, found)
	for rule, keys := range hashes {
		if err := s.deleteFields(ctx, shard, rule, keys, found); err != nil {
			return err
		}
	}
	if err := s.deliver(ctx, found.effects); err != nil {
		return err
	}
	s.record(w.cursor(shard), next, found)
	return nil
}

func (s *scan) deliver(ctx context.Context, effects []effect.Effect) error {
	for chunk := range slices.Chunk(effects, writesPerRoundTrip) {
		if err := s.config.Scanner.AwaitWrites(ctx, len(chunk)); err != nil {
			return err
		}
		if err := s.config.Deliver(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) record(cursor string, next cache.Cursor, found *stepResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pass.Cursors[cursor] = next
	s.pass.Scanned += int64(s.config.Scanner.Step())
	s.run.percent = int32(min(100*s.pass.Scanned/max(s.size, 1), 99))
	for name, count := range found.deleted {
		job := s.state.Jobs[name]
		job.Deleted += count
		s.state.Jobs[name] = job
	}
	for name, count := range found.ambiguous {
		s.pass.Ambiguous[name] += count
	}
}

// judge returns the job that the key belongs to. A sure match, or a queued prefix, goes before an ambiguous one.
func (s *scan) judge(key string) (job string, verdict rules.Verdict) {
	for _, rule := range s.wanted {
		switch s.patterns.Match(rule, key) {
		case rules.Ours:
			return rule.Name, rules.Ours
		case rules.Ambiguous:
			job, verdict = rule.Name, rules.Ambiguous
		case rules.Foreign:
		}
	}
	if rule := s.prefixes.owner(key); rule != nil && !s.config.Rules.Protected(key) && !s.patterns.MustStay(key) {
		return rule.Name + prefixJobSuffix, rules.Ours
	}
	return job, verdict
}

// addEffects deals with a key that is a swept rule's hash, tag set or counter. It leaves a hash's fields to be read.
func (s *scan) addEffects(key string, found *stepResult, hashes map[*rules.Rule][]string) {
	for _, rule := range s.wanted {
		effects, verdict := s.patterns.Effects(rule, key)
		if verdict == rules.Ambiguous {
			found.ambiguous[rule.Name]++
		}
		for _, e := range effects {
			if e.Verb == effect.DeleteField {
				hashes[rule] = append(hashes[rule], key)
			} else {
				found.effects = append(found.effects, e)
			}
		}
	}
}

// deleteFields takes only the rule's own fields, since a hash may hold others. It delivers them as it goes.
func (s *scan) deleteFields(ctx context.Context, shard *cache.Shard, rule *rules.Rule, hashes []string, found *stepResult) error {
	return s.config.Scanner.Fields(ctx, shard, hashes, func(pages []cache.HashPage) error {
		own := stepResult{deleted: found.deleted, ambiguous: found.ambiguous}
		for _, page := range pages {
			for _, field := range page.Fields {
				e := effect.Effect{Verb: effect.DeleteField, Rule: rule.Index, Key: page.Key, Arg: field}
				own.add(rule.Name, s.patterns.MatchField(rule, page.Key, field), e)
			}
		}
		return s.deliver(ctx, own.effects)
	})
}
