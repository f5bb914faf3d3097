package rules

import (
	"slices"

	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// MustStay says whether the key is a counter or a tag set of some rule. Nothing deletes those.
func (p *Patterns) MustStay(key string) bool {
	return slices.ContainsFunc(p.mustStay, func(f form) bool { return f.Findable && f.fitsUnambiguously(key) })
}

// Effects returns what a sweep of the rule does to a hash, a tag set or a counter that it has found. A DeleteField comes
// without its field: ask MatchField about each that the hash has.
func (p *Patterns) Effects(rule *Rule, key string) (effects []effect.Effect, verdict Verdict) {
	for _, f := range p.effectForms[rule.Index] {
		found := p.judge(rule, f, key)
		verdict = max(verdict, found)
		if e := (effect.Effect{Verb: f.action.(effect.Verb), Rule: rule.Index, Key: key, Arg: f.constant}); found == Ours && !slices.Contains(effects, e) {
			effects = append(effects, e)
		}
	}
	return effects, verdict
}

// MatchField judges a field of a hash that a sweep of the rule has found.
func (p *Patterns) MatchField(rule *Rule, key, field string) (verdict Verdict) {
	for _, f := range p.effectForms[rule.Index] {
		if f.action != effect.DeleteField || !pattern.Fits(f.field, field) || p.judge(rule, f, key) != Ours {
			continue
		}
		if rule.Sweep.OwnsPattern || pattern.Fits(pattern.Unambiguous(f.field), field) {
			return Ours
		}
		verdict = Ambiguous
	}
	return verdict
}

func (p *Patterns) judge(rule *Rule, f form, key string) Verdict {
	switch {
	case !p.seeks(f.Key) || !f.allows(key) || !f.takesIn(key) || p.set.Protected(key):
		return Foreign
	case f.identifies(key) || rule.Sweep.OwnsPattern:
		return Ours
	case p.certainOwner(key) != nil:
		return Foreign
	}
	return Ambiguous
}

// taggingRule returns a rule whose tag sets may name the key.
func (p *Patterns) taggingRule(key string) (*Rule, bool) {
	for _, rule := range p.set.rules {
		if slices.ContainsFunc(rule.allKeys, func(k *Key) bool { return k.action == effect.DeleteTagged && pattern.MatchGlob(k.members, key) }) {
			return rule, true
		}
	}
	return nil, false
}
