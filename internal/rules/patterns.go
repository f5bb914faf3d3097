package rules

import (
	"reflect"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// Verdict says what a sweep does with a key.
type Verdict uint8

const (
	// Foreign keys are left alone: they are protected, cannot come from the rule, or plainly come from another.
	Foreign Verdict = iota
	// Ambiguous keys may be the rule's or somebody else's, as user:ann:cart is for user:#{name}. They are left,
	// counted and reported.
	Ambiguous
	// Ours are deleted.
	Ours
)

func (v Verdict) String() string { return [...]string{"Foreign", "Ambiguous", "Ours"}[v] }

// Patterns tells the rules' keys from others. It is immutable and safe for concurrent use.
type Patterns struct {
	set *Set
	// forms are of keys to delete, and effectForms of hashes, tag sets and counters. Both are indexed like the rules.
	forms, effectForms [][]form
	// mustStay are the forms of counters and tag sets.
	mustStay []form
	// soleTables are indexed like the rules. extents has an entry for each key of a rule whose sweep is narrowed.
	soleTables []*row.Table
	extents    map[*Key]extent
}

// form is what one template's keys look like under one definition of a table.
type form struct {
	*Key

	// rule emits the key. It may be the hidden rule of a lookup.
	rule *Rule
	// table is nil if none has the key's columns.
	table *row.Table
	// sought, unless nil, fits the keys that a narrowed sweep is after.
	sought pattern.Shape
	// possible fits every key of the template, and unambiguous only those with no separator, such as a colon, in a text value.
	possible, unambiguous pattern.Shape
	// field is the shape of a DeleteField's fields.
	field pattern.Shape
	// guessed says that the type of a column is unknown, so that even an unambiguous key may be somebody else's.
	guessed bool
}

// Patterns matches placeholders by the types of the tables' columns. Given several definitions of a table, it matches the
// keys of each, so that a sweep finds those from before a change.
func (s *Set) Patterns(tables []*row.Table) *Patterns {
	p := &Patterns{set: s, forms: make([][]form, len(s.rules)), effectForms: make([][]form, len(s.rules))}
	for _, rule := range s.tableRules {
		i, watched := rule.Index, rule.KeyTables(tables)
		for _, key := range rule.emitted() {
			switch key.action {
			case effect.Delete, effect.DeletePrefix:
				p.forms[i] = append(p.forms[i], formsOf(rule, key, watched)...)
			case effect.DeleteField, effect.DeleteTagged, effect.RaiseCounter:
				p.effectForms[i] = append(p.effectForms[i], formsOf(rule, key, watched)...)
			}
		}
	}
	for _, rule := range s.rules {
		p.soleTables = append(p.soleTables, rule.soleTable(tables))
	}
	p.mustStay = slices.DeleteFunc(slices.Concat(p.effectForms...), func(f form) bool { return !f.mustStay() })
	return p
}

func formsOf(rule *Rule, key *Key, tables []*row.Table) []form {
	var forms []form
	var seen [][]row.Column
	for _, table := range tables {
		columns, ok := columnsRead(key, table)
		// Shards have the same columns, and need only one form.
		if ok && !slices.ContainsFunc(seen, func(other []row.Column) bool { return reflect.DeepEqual(other, columns) }) {
			seen = append(seen, columns)
			forms = append(forms, formOf(key, table))
		}
	}
	if forms == nil {
		forms = []form{formOf(key, nil)}
	}
	for i := range forms {
		forms[i].rule = rule
	}
	return forms
}

func columnsRead(key *Key, table *row.Table) (columns []row.Column, ok bool) {
	for _, name := range key.Columns(table) {
		index := table.Find(name)
		if index < 0 {
			return nil, false
		}
		columns = append(columns, table.Columns[index])
	}
	return columns, true
}

func formOf(key *Key, table *row.Table) form {
	shape := key.Shape(table)
	f := form{Key: key, table: table, possible: shape, unambiguous: pattern.Unambiguous(shape), guessed: table == nil && len(key.Columns(nil)) > 0}
	switch key.action {
	case effect.DeletePrefix:
		f.possible, f.unambiguous = pattern.Sequence{f.possible, pattern.AnyText}, pattern.Sequence{f.unambiguous, pattern.AnyText}
	case effect.DeleteField:
		f.field = key.operand.Shape(key.withEach(table))
	}
	return f
}

func (f form) allows(key string) bool {
	return strings.HasPrefix(key, f.prefix) && pattern.Fits(f.possible, key)
}

func (f form) fitsUnambiguously(key string) bool {
	return strings.HasPrefix(key, f.prefix) && pattern.Fits(f.unambiguous, key)
}

// identifies says that the key is surely one of this template's.
func (f form) identifies(key string) bool {
	return f.Findable && !f.guessed && f.fitsUnambiguously(key)
}

// Prefixes has, for each key that a sweep of the rule can find, a text that the key starts with.
func (p *Patterns) Prefixes(rule *Rule) (prefixes []string) {
	for _, key := range rule.allKeys {
		if p.seeks(key) && key.action != effect.Publish {
			prefixes = append(prefixes, key.prefix)
		}
	}
	return prefixes
}

// Match judges a key that a sweep of the rule has found. Templates that are not findable match nothing.
func (p *Patterns) Match(rule *Rule, key string) Verdict {
	if p.set.Protected(key) || p.MustStay(key) {
		return Foreign
	}
	var possible, plain bool
	for _, f := range p.forms[rule.Index] {
		if !p.seeks(f.Key) || !f.takesIn(key) {
			continue
		}
		if f.identifies(key) {
			return Ours
		}
		if f.allows(key) {
			possible, plain = true, plain || f.fitsUnambiguously(key)
		}
	}
	switch {
	case !possible:
		return Foreign
	case rule.Sweep.OwnsPattern:
		return Ours
	case p.certainOwner(key) == nil:
		return Ambiguous
	case plain:
		return Ours // it fits this rule but for unknown column types, and another template is sure of it
	}
	return Foreign
}

// Owner returns a rule that could have produced the key, the likeliest first.
func (p *Patterns) Owner(key string) (*Rule, bool) {
	if p.set.Protected(key) || p.MustStay(key) {
		return nil, false
	}
	if rule := p.certainOwner(key); rule != nil {
		return rule, true
	}
	for _, rule := range p.set.rules {
		for _, f := range p.forms[rule.Index] {
			// If the column types are unknown and the key is ambiguous too, nothing shows that it is the
			// rule's, short of ownsPattern.
			if f.fitsUnambiguously(key) || (!f.guessed || rule.Sweep.OwnsPattern) && f.allows(key) {
				return rule, true
			}
		}
	}
	return p.taggingRule(key)
}

func (p *Patterns) certainOwner(key string) *Rule {
	for i, forms := range p.forms {
		if slices.ContainsFunc(forms, func(f form) bool { return f.identifies(key) }) {
			return p.set.rules[i]
		}
	}
	return nil
}
