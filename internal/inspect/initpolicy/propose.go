// Package initpolicy writes a first policy, by matching the keys in a cache with the rows of a database.
//
// Pieces of a few keys are looked up in every index, and each row that turns up suggests templates (candidates.go). Those that a
// table's name (names.go) or a cached value supports are then tried on all keys, as the syncer would render them (trial.go).
package initpolicy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/source"
)

const (
	// rounds bounds how often the keys that are still unexplained are probed anew.
	rounds = 4
	// maxGroups bounds the unexplained groups that are listed.
	maxGroups = 20
)

// Proposal is a set of rules, with the evidence for them.
type Proposal struct {
	// Sampled counts the keys that were read, and Explained those of them that a rule gives for a row.
	Sampled   int    `json:"sampled"`
	Explained int    `json:"explained"`
	Rules     []Rule `json:"rules"`
	// Guessed says that no key explained a rule, so the rules follow only a common convention.
	Guessed bool `json:"guessed"`
	// Unexplained are the largest groups of keys that fit no rule.
	Unexplained []Group `json:"unexplained"`
	// Protect holds globs of unexplained keys that look like state, not like a cache.
	Protect []string `json:"protect,omitempty"`
}

// Rule is the keys of one table, or of its shards.
type Rule struct {
	Name         string `json:"name"`
	Table        string `json:"table,omitempty"`
	TablePattern string `json:"tablePattern,omitempty"`
	Keys         []Key  `json:"keys"`
}

// Key is one template.
type Key struct {
	Template string `json:"template"`
	// Explains counts the sampled keys that it gives for a row, and WithoutRow those that only have its form.
	Explains   int `json:"explains"`
	WithoutRow int `json:"withoutRow"`
	// Rivals are tables that the evidence speaks for just as much.
	Rivals []string `json:"rivals,omitempty"`
}

// Group is keys of one form. Its text is safe on a terminal.
type Group struct {
	// Form has * where the keys differ.
	Form string `json:"form"`
	Keys int    `json:"keys"`
	// Hints are columns that hold the keys' values, though nothing shows that the keys come from them.
	Hints []string `json:"hints,omitempty"`
}

// Propose reads the source, and up to sampleSize keys of the target. With a sampleSize of 0 the target is not asked.
func Propose(ctx context.Context, server source.Inspector, spec *v1alpha1.PolicySpec, store credentials.Store, sampleSize int) (_ *Proposal, err error) {
	m := &matcher{server: server, hints: map[string][]string{}}
	if m.tables, err = loadTables(ctx, server, policy.DefaultDatabase(spec)); err != nil {
		return nil, err
	}
	if sampleSize > 0 {
		if m.view, err = redisview.Open(ctx, spec.Target.Redis.Redis, store); err != nil {
			return nil, err
		}
		defer m.view.Close()
		if m.open, err = m.view.Sample(ctx, sampleSize); err != nil {
			return nil, err
		}
	}

	p := &Proposal{Sampled: len(m.open), Unexplained: []Group{}}
	if err := m.match(ctx); err != nil {
		return nil, err
	}
	p.Explained = p.Sampled - len(m.open)
	p.takeRules(m)
	p.takeUnexplained(m)
	if p.Guessed = len(p.Rules) == 0; p.Guessed {
		p.guess(m.tables)
	}
	if len(p.Rules) == 0 {
		return nil, fmt.Errorf("database %q has no table with a primary key that a key could hold; check its name, and the account's grants", policy.DefaultDatabase(spec))
	}
	return p, nil
}

type matcher struct {
	server source.Inspector
	view   *redisview.View
	tables []*table
	// open holds the sampled keys that are not yet explained.
	open     []string
	accepted []*candidate
	// hints holds, for a key, the columns that have one of its pieces.
	hints map[string][]string
}

func (m *matcher) match(ctx context.Context) error {
	for range rounds {
		groups, before := groupKeys(m.open), len(m.accepted)
		candidates, err := m.suggest(ctx, m.probes(ctx, groups))
		if err != nil {
			return err
		}
		if err := m.try(ctx, candidates, groups); err != nil || len(m.accepted) == before {
			return err
		}
	}
	return nil
}

func (p *Proposal) takeRules(m *matcher) {
	for _, c := range m.accepted {
		key, open := Key{Template: c.template, Explains: len(c.explained), Rivals: c.rivals}, len(m.open)
		m.open = slices.DeleteFunc(m.open, c.form.MatchString)
		key.WithoutRow = open - len(m.open)
		p.add(c.table, key)
	}
}

func (p *Proposal) guess(tables []*table) {
	for _, t := range tables {
		key := strings.ReplaceAll(t.stem, "#", "_")
		for _, column := range t.PrimaryKey {
			key += ":" + placeholder("%s", t.Columns[column])
		}
		if len(t.PrimaryKey) > 0 && t.keyable(t.PrimaryKey) && !soundsLikeState(wordsOf(t.stem), nil) {
			p.add(t, Key{Template: key})
		}
	}
}

// add keeps within the limits of a policy.
func (p *Proposal) add(t *table, key Key) {
	rule := t.rule()
	i := slices.IndexFunc(p.Rules, func(r Rule) bool {
		return r.Table == rule.Table && r.TablePattern == rule.TablePattern && len(r.Keys) < rules.MaxKeys
	})
	if i >= 0 {
		p.Rules[i].Keys = append(p.Rules[i].Keys, key)
	} else if len(p.Rules) < rules.MaxRules {
		if slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Name == rule.Name }) {
			rule.Name += fmt.Sprintf("-%d", len(p.Rules)+1)
		}
		rule.Keys = []Key{key}
		p.Rules = append(p.Rules, rule)
	}
}

func (p *Proposal) takeUnexplained(m *matcher) {
	groups := groupKeys(m.open)
	forms := slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(len(groups[b])-len(groups[a]), cmp.Compare(a, b)) })
	for _, form := range forms[:min(len(forms), maxGroups)] {
		group := Group{Form: terminal.Value(form), Keys: len(groups[form])}
		prefix, _, varies := strings.Cut(form, "*")
		glob := pattern.EscapeGlob(prefix) + "*"
		if !soundsLikeState(wordsOf(form), nil) {
			group.Hints = m.hintsFor(groups[form])
		} else if varies && soundsLikeState(wordsOf(prefix), nil) && terminal.Value(glob) == glob && !slices.Contains(p.Protect, glob) &&
			!slices.ContainsFunc(m.accepted, func(c *candidate) bool { return c.overlaps(prefix) }) {
			p.Protect = append(p.Protect, glob)
		}
		p.Unexplained = append(p.Unexplained, group)
	}
}

func (m *matcher) hintsFor(keys []string) (hints []string) {
	const shown = 3
	for _, key := range keys {
		for _, hint := range m.hints[key] {
			if len(hints) < shown && !slices.Contains(hints, hint) {
				hints = append(hints, hint)
			}
		}
	}
	return hints
}
