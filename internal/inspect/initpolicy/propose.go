// Package initpolicy writes a first policy, by matching the keys in a cache with the rows of a database.
//
// Pieces of a few keys are looked up in every index, and each row that turns up suggests templates (candidates.go). Each is weighed
// against what the cached values hold (evidence.go, joins.go), and tried on all keys as the syncer would render it (trial.go).
// decide.go picks among rivals, or leaves the choice to a person. The pages of a list count as one key throughout (pages.go).
package initpolicy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/keygroup"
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
	// Query takes the place of Table in the policy. Joined names the columns of other tables that were found in the values.
	Query  string   `json:"query,omitempty"`
	Joined []string `json:"joined,omitempty"`
	// Pages is the range of #{page}.
	Pages *Pages `json:"pages,omitempty"`
	Keys  []Key  `json:"keys"`
}

// Key is one template.
type Key struct {
	Template string `json:"template"`
	// Explains counts the sampled keys that it gives for a row, and WithoutRow those that only have its form.
	Explains   int `json:"explains"`
	WithoutRow int `json:"withoutRow"`
	// ByName says that the values show nothing, so only the key's words speak for the template.
	ByName bool `json:"byName,omitempty"`
	// Unplaced are members of the values that come from none of the rules' columns.
	Unplaced []string `json:"unplaced,omitempty"`
}

// Group is keys of one form. Its text is safe on a terminal.
type Group struct {
	// Form has * where the keys differ.
	Form string `json:"form"`
	Keys int    `json:"keys"`
	// Hints are columns that hold the keys' values, though nothing shows that the keys come from them.
	Hints []string `json:"hints,omitempty"`
	// Choices are rules among which the evidence does not decide, and Why says what it lacks.
	Choices []string `json:"choices,omitempty"`
	Why     string   `json:"why,omitempty"`
}

// Propose reads the source, and up to sampleSize keys of the target. With a sampleSize of 0 the target is not asked.
func Propose(ctx context.Context, server source.Inspector, spec *v1alpha1.PolicySpec, store credentials.Store, sampleSize int) (_ *Proposal, err error) {
	m := &matcher{server: server, hints: map[string][]string{}, values: map[string]*cached{}, tried: map[string]bool{}}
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
	m.foldPages()
	if err := m.match(ctx); err != nil {
		return nil, err
	}
	if err := m.matchLists(ctx); err != nil {
		return nil, err
	}
	m.joinChildren()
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
	// undecided holds the keys that were taken out of open for a person to decide.
	undecided []Group
	values    map[string]*cached
	// pages holds the keys that a folded key stands for.
	pages map[string][]string
	// tried holds the forms that have had their trial, and weighed counts the candidates.
	tried   map[string]bool
	weighed int
}

func (m *matcher) match(ctx context.Context) error {
	for range rounds {
		groups, before := keygroup.ByForm(m.open), len(m.open)
		probes, err := m.probes(ctx, groups)
		if err != nil {
			return err
		}
		candidates, err := m.suggest(ctx, probes)
		if err != nil {
			return err
		}
		if err := m.try(ctx, candidates, groups); err != nil || len(m.open) == before {
			return err
		}
	}
	return nil
}

func (p *Proposal) takeRules(m *matcher) {
	explained := map[string]bool{}
	for _, c := range m.accepted {
		maps.Copy(explained, c.explained)
		withoutRow := m.take(c.form.MatchString)
		keys := m.unfold(slices.Collect(maps.Keys(c.explained)))
		rule := c.table.rule()
		rule.Pages = c.pagesOf(keys)
		if rule.Query, rule.Joined = c.query(); rule.Query != "" || rule.Pages != nil {
			rule.Name = c.ruleName()
		}
		p.add(rule, Key{
			Template: c.withPage(), Explains: len(keys), WithoutRow: len(withoutRow), ByName: len(c.evidence.found) == 0,
			Unplaced: unplaced(c, m.accepted),
		})
	}
	p.Explained = len(m.unfold(slices.Collect(maps.Keys(explained))))
}

// take removes keys from those that are open, and returns them as Redis has them.
func (m *matcher) take(chosen func(key string) bool) []string {
	taken := slices.DeleteFunc(slices.Clone(m.open), func(key string) bool { return !chosen(key) })
	m.open = slices.DeleteFunc(m.open, chosen)
	return m.unfold(taken)
}

func (p *Proposal) guess(tables []*table) {
	for _, t := range tables {
		key := strings.ReplaceAll(t.stem, "#", "_")
		for _, column := range t.PrimaryKey {
			key += ":" + placeholder("%s", t.Columns[column])
		}
		// Keys that the evidence has left open must not get a rule by this way.
		if slices.ContainsFunc(p.Unexplained, func(g Group) bool { return strings.HasPrefix(g.Form, t.stem+":") }) {
			key = "edit-me:" + key
		}
		if len(t.PrimaryKey) > 0 && t.keyable(t.PrimaryKey) && !soundsLikeState(wordsOf(t.stem), nil) {
			p.add(t.rule(), Key{Template: key})
		}
	}
}

// add keeps within the limits of a policy.
func (p *Proposal) add(rule Rule, key Key) {
	i := slices.IndexFunc(p.Rules, func(r Rule) bool {
		return r.Table == rule.Table && r.TablePattern == rule.TablePattern && r.Query == rule.Query && slices.Equal(r.Joined, rule.Joined) &&
			r.Pages == nil && rule.Pages == nil && len(r.Keys) < rules.MaxKeys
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
	p.Unexplained = append(p.Unexplained, m.undecided...)
	groups := keygroup.ByForm(m.unfold(m.open))
	forms := keygroup.Largest(groups)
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
