package rules

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
)

// Suffice says that a row's keys follow from some of its columns, and that each key reads at least one of them. Values of those
// columns that no row has then give no key of any other row.
func (b *Binding) Suffice(columns []int) bool {
	for _, rule := range b.rules {
		if slices.ContainsFunc(rule.keys, func(key boundKey) bool { return len(key.columns) == 0 }) {
			return false
		}
	}
	if slices.ContainsFunc(b.watches, func(w boundWatch) bool { return len(w.Path.From) == 0 }) {
		return false
	}
	return !slices.ContainsFunc(b.spelt, func(column int) bool { return !slices.Contains(columns, column) })
}

// MapKnown is Map for the keys that read none of the absent columns. It says whether the change has other keys.
func (b *Binding) MapKnown(absent []int, before, after row.Row, out *effect.List, missed func(rule *Rule, cause string)) (more bool) {
	b.mapSome(before, after, out, missed, func(read []int) bool {
		more = more || overlap(read, absent)
		return !overlap(read, absent)
	})
	return more
}

// MapRest is Map for those other keys.
func (b *Binding) MapRest(absent []int, before, after row.Row, out *effect.List, missed func(rule *Rule, cause string)) {
	b.mapSome(before, after, out, missed, func(read []int) bool { return overlap(read, absent) })
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(column int) bool { return slices.Contains(b, column) })
}
