package sweep

import (
	"context"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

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

func (s scan) step(ctx context.Context, w walk, shard *cache.Shard, keys []string, next cache.Cursor) error {
	if err := s.await(ctx, func() bool { return true }); err != nil { // while sweeps are paused
		return err
	}
	found := &stepResult{deleted: map[string]int64{}, ambiguous: map[string]int64{}}
	for _, key := range keys {
		if w.leases {
			// Delete the leased key, which takes its lease along. If Redis refuses, the retry then also removes
			// a value stored meanwhile.
			key, _ = keyspace.LeasedKey(key)
		} else if err := s.addEffects(ctx, shard, key, found); err != nil {
			return err
		}
		if job, verdict := s.judge(keyspace.Original(key)); verdict != rules.Foreign {
			found.add(job, verdict, effect.Effect{Verb: effect.Delete, Rule: s.rules[job].Index, Key: key})
		}
	}
	if err := s.config.Deliver(ctx, found.effects); err != nil {
		return err
	}
	s.record(w.cursor(shard), next, found)
	return nil
}

func (s scan) record(cursor string, next cache.Cursor, found *stepResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pass.Cursors[cursor] = next
	s.pass.Scanned += int64(s.scanner.Step())
	s.percent = int32(min(100*s.pass.Scanned/max(s.size, 1), 99))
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
func (s scan) judge(key string) (job string, verdict rules.Verdict) {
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

// addEffects deals with a key that is a swept rule's hash, tag set or counter.
func (s scan) addEffects(ctx context.Context, shard *cache.Shard, key string, found *stepResult) error {
	for _, rule := range s.wanted {
		effects, verdict := s.patterns.Effects(rule, key)
		if verdict == rules.Ambiguous {
			found.ambiguous[rule.Name]++
		}
		for _, e := range effects {
			if e.Verb != effect.DeleteField {
				found.effects = append(found.effects, e)
			} else if err := s.deleteFields(ctx, shard, rule, key, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteFields takes only the rule's own fields, since a hash may hold others. It delivers them as it goes.
func (s scan) deleteFields(ctx context.Context, shard *cache.Shard, rule *rules.Rule, key string, found *stepResult) error {
	return s.scanner.Fields(ctx, shard, key, func(fields []string) error {
		page := stepResult{deleted: found.deleted, ambiguous: found.ambiguous}
		for _, field := range fields {
			page.add(rule.Name, s.patterns.MatchField(rule, key, field), effect.Effect{Verb: effect.DeleteField, Rule: rule.Index, Key: key, Arg: field})
		}
		return s.config.Deliver(ctx, page.effects)
	})
}
