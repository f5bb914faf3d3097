package judge

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// With fewer than fewKeys, a member's name is all there is to go by. After enoughKeys, nothing more is learnt.
	fewKeys    = 5
	enoughKeys = 1000
	// varied is how many different numbers must agree before a member counts as a copy of a column with another name.
	varied = 3
)

// copies learns which members of a template's values are copies of which columns. A name alone does not show that: price may be in
// cents in one place and in euros in the other, and would then make every key seem stale.
type copies map[string]*record

// record counts, for one member, the values that had it.
type record struct {
	seen      int
	namesakes []int
	// columns is indexed like a comparison's.
	columns []tally
}

// tally counts the values in which a member agreed with one column.
type tally struct {
	agreed int
	// telling leaves out the values that are blank or in the key. examples holds the first few different ones.
	telling  int
	examples []string
	isText   bool
}

func (known *copies) learn(c comparison) {
	if *known == nil {
		*known = copies{}
	}
	for path, member := range c.members {
		if (*known)[path] == nil && len(*known) < maxMembers {
			(*known)[path] = &record{namesakes: c.namesakes(path), columns: make([]tally, len(c.columns))}
		}
		r := (*known)[path]
		if r == nil || r.seen >= enoughKeys || len(r.columns) != len(c.columns) {
			continue
		}
		r.seen++
		for i, column := range c.columns {
			if t := &r.columns[i]; member.equal(column) {
				t.agreed++
				if !member.blank() && !c.inKey(*member) {
					t.note(*member)
				}
			}
		}
	}
}

func (t *tally) note(member cell) {
	t.telling, t.isText = t.telling+1, member.class == text
	if example := member.values[0][:min(len(member.values[0]), 100)]; len(t.examples) < varied && !slices.Contains(t.examples, example) {
		t.examples = append(t.examples, strings.Clone(example))
	}
}

// sources returns the columns of which the member is a copy. If sure is false, it only may be.
func (r *record) sources(member cell, c comparison) (columns []int, sure bool) {
	var named, best tally
	for i, t := range r.columns {
		if slices.Contains(r.namesakes, i) && t.agreed >= named.agreed {
			named = t
		}
		if t.telling > best.telling {
			best = t
		}
	}
	// Columns that have agreed about as often cannot be told apart.
	for i, t := range r.columns {
		if t.telling > 0 && 2*t.telling >= best.telling {
			columns = append(columns, i)
		}
	}
	alike := slices.ContainsFunc(r.namesakes, func(i int) bool {
		return c.columns[i].class == member.class || c.columns[i].class == null || member.class == null
	})
	blank := member.blank() || slices.ContainsFunc(r.namesakes, func(i int) bool { return c.columns[i].blank() })
	switch {
	case len(r.namesakes) > 0 && 4*named.agreed >= r.seen && 2*named.agreed >= best.telling:
		return r.namesakes, named.telling > 0 || blank || r.seen < fewKeys
	case best.isText && len(best.examples) > 1 && 2*best.telling > r.seen, len(best.examples) >= varied && 10*best.telling >= 9*r.seen:
		return columns, true
	case alike && (member.class != moment || named.agreed > 0): // a time that never agrees is in another zone
		return r.namesakes, r.seen < fewKeys && (c.members[""] == nil || member.class == number)
	case best.isText:
		return columns, false
	}
	return nil, false
}

// judge calls a value stale only for a member that is surely a copy, and fresh only if no member that may be one differs.
func (known copies) judge(c comparison, heeds func(column string) bool) Opinion {
	var opinion Opinion
	var doubted []string
	for _, path := range slices.Sorted(maps.Keys(known)) {
		r, member, name := known[path], c.members[path], cmp.Or(path, "its content")
		// A list that has lost all its items has lost their members too.
		if member == nil && (!strings.Contains(path, "[]") || c.hasItems(path)) || len(r.columns) != len(c.columns) {
			continue
		}
		member = cmp.Or(member, new(cell))
		columns, sure := r.sources(*member, c)
		agrees := slices.ContainsFunc(columns, func(i int) bool { return member.equal(c.columns[i]) })
		switch {
		case c.inKey(*member) && (agrees || len(columns) == 0), c.members[path] == nil && len(columns) == 0:
		case len(columns) == 0:
			opinion.Uncompared = append(opinion.Uncompared, name)
		case agrees:
			opinion.Agrees = append(opinion.Agrees, name)
		case sure:
			opinion.Differs = append(opinion.Differs, name)
			if column := c.names[columns[0]]; !heeds(column) {
				opinion.Unheeded = append(opinion.Unheeded, column)
			}
		default:
			doubted = append(doubted, name)
		}
	}
	switch {
	case len(opinion.Differs) > 0:
		opinion.Verdict, opinion.Why = Stale, "the value differs from the database in "+strings.Join(opinion.Differs, ", ")
	case len(doubted) > 0:
		opinion.Verdict, opinion.Differs = Unjudged, doubted
		opinion.Why = "the value differs from the database in " + strings.Join(doubted, ", ") +
			", but so do too many others to tell a stale copy from another format; declare the key under values"
	case len(opinion.Agrees) > 0:
		opinion.Verdict, opinion.Why = Fresh, "the value agrees with the database in "+strings.Join(opinion.Agrees, ", ")
	default:
		return unjudged("the value is opaque: no part of it is known to be a copy of a column")
	}
	return opinion
}

// hasItems says whether the list that a path leads into has any.
func (c *comparison) hasItems(path string) bool {
	list, _, _ := strings.Cut(path, "[]")
	for other := range c.members {
		if strings.HasPrefix(other, list+"[]") || list == "" {
			return true
		}
	}
	return false
}
