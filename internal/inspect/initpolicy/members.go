package initpolicy

import (
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
)

const maxUnplaced = 8

// commonMembers names the members that most of the values have. Those of a few are more likely data than names.
func commonMembers(samples []sample) []string {
	counts := map[string]int{}
	for _, s := range samples {
		for name := range s.value.members {
			counts[name]++
		}
	}
	maps.DeleteFunc(counts, func(name string, count int) bool { return name == "" || 2*count <= len(samples) })
	return slices.Sorted(maps.Keys(counts))
}

func sameName(member string, parts ...string) bool {
	return strings.Join(wordsOf(member), "") == strings.Join(wordsOf(strings.Join(parts, " ")), "")
}

func (t *table) hasColumnLike(member string) bool {
	return slices.ContainsFunc(t.Columns, func(c row.Column) bool { return sameName(member, c.Name) || sameName(member, t.stem, c.Name) })
}

// hasMemberFor goes by names where texts cannot tell: a time has many spellings, and a number may be the same in most rows.
func (c *candidate) hasMemberFor(child *table, l link, column row.Column, samples []sample) bool {
	return slices.ContainsFunc(commonMembers(samples), func(member string) bool {
		return (sameName(member, column.Name) || sameName(member, l.parent.stem, column.Name)) && !child.hasColumnLike(member) && !c.table.hasColumnLike(member)
	})
}

// unplaced names the members that differ from key to key, and that none of the rules for those keys accounts for.
func unplaced(c *candidate, all []*candidate) (names []string) {
	all = slices.DeleteFunc(slices.Clone(all), func(other *candidate) bool { return !slices.Equal(other.literals, c.literals) })
	samples := c.evidence.samples
	for _, member := range commonMembers(samples) {
		seen, found := map[string]bool{}, 0
		for _, s := range samples {
			texts := s.value.members[member]
			seen[strings.Join(texts, "\x00")] = true
			if slices.ContainsFunc(texts, func(text string) bool {
				return piecesOf(s.key)[text] != nil || slices.ContainsFunc(all, func(o *candidate) bool { return o.evidence.found[finding{s.key, text}] })
			}) {
				found++
			}
		}
		placed := 2*found > len(samples) || slices.ContainsFunc(all, func(o *candidate) bool { return accountsFor(o.table, o.evidence.joins, member) })
		if !placed && len(seen) > 1 && len(names) < maxUnplaced {
			names = append(names, terminal.Value(member))
		}
	}
	return names
}

// accountsFor says that a table, or one that is joined to it, has a column with the member's name, or is what the member is named after.
func accountsFor(t *table, joins []*join, member string) bool {
	return t.hasColumnLike(member) || sameName(member, t.stem) ||
		slices.ContainsFunc(joins, func(j *join) bool { return accountsFor(j.parent, j.joins, member) })
}
