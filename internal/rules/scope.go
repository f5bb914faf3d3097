package rules

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
)

const (
	// maxScope bounds a Scope. A longer one becomes that of all keys.
	maxScope = 256
	// maxParameterBytes bounds the names and values in one Stale's Parameters.
	maxParameterBytes = 160
)

// Scope narrows a sweep to the keys that some changes can have left stale. The nil Scope is that of all a rule's keys.
// A Scope is never changed once shared, and checkpoints store its JSON.
type Scope []Stale

// Stale is the keys that a foreign key's action on unknown rows of a table can have left stale, or else those with some Parameters.
type Stale struct {
	Table       row.TableName `json:"table,omitzero"`
	OnlyDeletes bool          `json:"onlyDeletes,omitempty"`
	// Known, unless empty, says that the keys which read only these columns have been handled.
	Known []string `json:"known,omitempty"`
	// Parameters holds the values of some of a query's parameters.
	Parameters map[string][]byte `json:"parameters,omitempty"`
}

// ScopeOf is that of a sweep which a query asks for.
func ScopeOf(request effect.Sweep) Scope {
	parameters := map[string][]byte{}
	for pair := range slices.Chunk(effect.Parts(request.Parameters), 2) {
		parameters[pair[0]] = []byte(pair[1])
	}
	return Scope{{Parameters: parameters}}
}

// With gives the scope of both.
func (s Scope) With(other Scope) Scope {
	if s == nil || other == nil {
		return nil
	}
	for _, next := range other {
		if !slices.ContainsFunc(s, func(c Stale) bool {
			return c.Table == next.Table && c.OnlyDeletes == next.OnlyDeletes && slices.Equal(c.Known, next.Known) &&
				maps.EqualFunc(c.Parameters, next.Parameters, bytes.Equal)
		}) {
			s = append(slices.Clip(s), next)
		}
	}
	if len(s) > maxScope {
		return nil
	}
	return s
}

// extent says which of a template's keys may be stale.
type extent uint8

const (
	noKeys extent = iota
	// goneRows are the keys of rows that no longer exist.
	goneRows
	anyKeys
)

// extents has an entry for each of the rule's keys, values and effects that the scope takes in.
func (r *Rule) extents(scope Scope) map[*Key]extent {
	extents := map[*Key]extent{}
	widen := func(to extent, keys ...*Key) {
		for _, key := range keys {
			extents[key] = max(extents[key], to)
		}
	}
	if scope == nil || r.query != nil || slices.ContainsFunc(scope, func(c Stale) bool { return c.Parameters != nil }) {
		widen(anyKeys, r.allKeys...)
		return extents
	}
	for _, c := range scope {
		for _, tableRule := range r.tableRules() {
			if !tableRule.Watches(c.Table) {
				continue
			}
			lookups := tableRule.lookups
			for _, key := range tableRule.emitted() {
				switch handled := c.handled(key); {
				case key.action == effect.LookUp:
					if !handled {
						widen(anyKeys, lookups[0].related.allKeys...)
					}
					lookups = lookups[1:]
				case handled:
				case c.OnlyDeletes && tableRule == r && key.action == effect.Delete:
					widen(goneRows, key)
				default:
					widen(anyKeys, key)
				}
			}
		}
	}
	return extents
}

// handled leaves out a value that is read again, since that takes its row's primary key.
func (c Stale) handled(key *Key) bool {
	return len(c.Known) > 0 && !key.Fetched && !slices.ContainsFunc(key.Mentions(), func(column string) bool { return !containsFold(c.Known, column) })
}

// SweepWithin says whether a sweep can find some of the rule's keys in a scope, and whether it can find all of them.
func (r *Rule) SweepWithin(scope Scope) (some, all bool) {
	all = true
	for key := range r.extents(scope) {
		findable := key.Findable && !r.Sweep.Disabled
		some, all = some || findable, all && findable
	}
	return some, all
}

// Within gives patterns under which the rules' keys outside their scopes are Foreign. A rule without an entry keeps all its keys.
func (p *Patterns) Within(scopes map[*Rule]Scope) *Patterns {
	narrowed := *p
	narrowed.extents, narrowed.forms, narrowed.effectForms = map[*Key]extent{}, slices.Clone(p.forms), slices.Clone(p.effectForms)
	for rule, scope := range scopes {
		if rule.query != nil {
			narrowed.forms[rule.Index], narrowed.effectForms[rule.Index] = scope.narrow(p.forms[rule.Index]), scope.narrow(p.effectForms[rule.Index])
		}
		extents := rule.extents(scope)
		for _, key := range rule.allKeys {
			narrowed.extents[key] = extents[key]
		}
	}
	return &narrowed
}

func (p *Patterns) seeks(key *Key) bool {
	within, narrowed := p.extents[key]
	return key.Findable && (!narrowed || within != noKeys)
}

// narrow makes forms seek only the keys with the scope's parameters. Entries that give the same parameters share one shape, which
// has every combination of their values.
func (s Scope) narrow(forms []form) []form {
	if s == nil || slices.ContainsFunc(s, func(c Stale) bool { return len(c.Parameters) == 0 }) {
		return forms
	}
	groups := map[string]map[string][]string{}
	for _, c := range s {
		names := strings.Join(slices.Sorted(maps.Keys(c.Parameters)), " ")
		if groups[names] == nil {
			groups[names] = map[string][]string{}
		}
		for name, value := range c.Parameters {
			groups[names][name] = append(groups[names][name], string(value))
		}
	}
	forms = slices.Clone(forms)
	for i, f := range forms {
		if f.table == nil {
			continue
		}
		var sought pattern.OneOf
		for _, domains := range groups {
			table := &row.Table{Columns: slices.Clone(f.table.Columns)}
			for j, column := range table.Columns {
				table.Columns[j].Domain = domains[column.Name]
			}
			sought = append(sought, formOf(f.Key, table).possible)
		}
		forms[i].sought = sought
	}
	return forms
}

func (f form) takesIn(key string) bool { return f.sought == nil || pattern.Fits(f.sought, key) }
