package rules

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
)

// maxScope bounds a Scope. A longer one becomes that of all keys.
const maxScope = 32

// Scope narrows a sweep to the keys that some cascades can have left stale. The nil Scope is that of all a rule's keys.
// A Scope is never changed once shared, and checkpoints store its JSON.
type Scope []Cascade

// Cascade is a foreign key's action on unknown rows of a table.
type Cascade struct {
	Table       row.TableName `json:"table"`
	OnlyDeletes bool          `json:"onlyDeletes,omitempty"`
	// Known, unless empty, says that the keys which read only these columns have been handled.
	Known []string `json:"known,omitempty"`
}

// With gives the scope of both.
func (s Scope) With(other Scope) Scope {
	if s == nil || other == nil {
		return nil
	}
	for _, next := range other {
		if !slices.ContainsFunc(s, func(c Cascade) bool {
			return c.Table == next.Table && c.OnlyDeletes == next.OnlyDeletes && slices.Equal(c.Known, next.Known)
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
	if scope == nil {
		widen(anyKeys, r.allKeys...)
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
func (c Cascade) handled(key *Key) bool {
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
	narrowed.extents = map[*Key]extent{}
	for rule, scope := range scopes {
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
