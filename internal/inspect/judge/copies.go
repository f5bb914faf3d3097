package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// With fewer than fewKeys, a member's name is all there is to go by. After enoughKeys, nothing more is learnt.
	fewKeys    = 5
	enoughKeys = 1000
	// varied is how many different numbers must agree before a member counts as a copy of a column with another name.
	varied = 3
	// roundingShare is how far rounding can move a ratio.
	roundingShare = 0.02
)

// copies learns which members of a template's values are copies of which columns. A name alone does not show that: price may be in
// cents in one place and in euros in the other, and would then make every key seem stale.
type copies struct {
	members map[string]*record
	seen    int
}

// record counts, for one member, the values that had it.
type record struct {
	// lacking counts the values that had other members but not this one.
	seen, lacking int
	namesakes     []int
	// columns is indexed like a comparison's.
	columns []tally
	// least and most are the extremes of a number's ratio to its namesake. Another unit, or a tax, gives about the same ratio throughout.
	least, most float64
}

// tally counts the values in which a member agreed with one column.
type tally struct {
	// omitted counts those that lacked the member while the column was blank.
	agreed, omitted int
	// telling leaves out the values that are blank or in the key. examples holds the first few different ones.
	telling  int
	examples []string
	isText   bool
}

// meet notes a value's members.
func (known *copies) meet(c comparison) {
	for path := range c.members {
		if known.members[path] == nil && len(known.members) < maxMembers {
			known.members[path] = &record{namesakes: c.namesakes(path), columns: make([]tally, len(c.columns)), least: math.Inf(1), most: math.Inf(-1)}
		}
	}
}

func (known *copies) learn(c comparison) {
	known.seen++
	for path, r := range known.members {
		switch member := c.members[path]; {
		case len(r.columns) != len(c.columns):
		case member != nil:
			r.count(*member, c)
		case c.leavesOut(path):
			r.lacking++
			for i, column := range c.columns {
				if column.blank() {
					r.columns[i].omitted++
				}
			}
		}
	}
}

func (r *record) count(member cell, c comparison) {
	r.seen++
	for _, i := range r.namesakes {
		if ratio, has := member.over(c.columns[i]); has {
			r.least, r.most = min(r.least, ratio), max(r.most, ratio)
		}
	}
	for i, column := range c.columns {
		if t := &r.columns[i]; member.equal(column) {
			t.agreed++
			if !member.blank() && !c.inKey(member) {
				t.note(member)
			}
		}
	}
}

// unlike says that most values have some named members, and that these are none of them.
func (known *copies) unlike(members map[string]*cell) (unlike bool) {
	for path, r := range known.members {
		if 2*r.seen > known.seen && path != "" && !strings.HasPrefix(path, "[]") {
			if members[path] != nil {
				return false
			}
			unlike = true
		}
	}
	return unlike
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
		return r.namesakes, named.telling > 0 || blank || c.few
	case best.isText && len(best.examples) > 1 && 2*best.telling > r.seen, len(best.examples) >= varied && 10*best.telling >= 9*r.seen:
		return columns, true
	case named.agreed == 0 && slices.ContainsFunc(r.namesakes, func(i int) bool { return member.inOtherZone(c.columns[i]) }):
		return nil, false
	case alike:
		noOtherFormat := member.class == moment || member.class == number && r.most-r.least > roundingShare*math.Abs(r.most)
		return r.namesakes, noOtherFormat && c.members[""] == nil || c.few && (c.members[""] == nil || member.class == number)
	case best.isText, len(best.examples) >= varied && 2*best.telling >= r.seen:
		return columns, false
	}
	return nil, false
}

// judge calls a value stale only for a member that is surely a copy, and fresh only if no member that may be one differs.
func (known *copies) judge(c comparison, heeds func(column string) bool) Opinion {
	var opinion Opinion
	var doubted []string
	for _, path := range slices.Sorted(maps.Keys(known.members)) {
		r, member, name := known.members[path], cmp.Or(c.members[path], new(cell)), nameOf(path)
		if !c.speaksOf(path) || len(r.columns) != len(c.columns) {
			continue
		}
		columns, sure := r.sources(*member, c)
		some := func(test func(column int) bool) bool { return slices.ContainsFunc(columns, test) }
		agrees := some(func(i int) bool { return member.equal(c.columns[i]) })
		if c.leavesOut(path) {
			// Serialisers leave out what is NULL or zero. Whether this one does, the other values show.
			if some(func(i int) bool { return c.columns[i].blank() }) {
				continue
			}
			sure = sure && some(func(i int) bool { return r.columns[i].omitted > 0 && 4*r.columns[i].omitted >= r.lacking })
		}
		switch {
		case c.inKey(*member) && (agrees || len(columns) == 0), c.members[path] == nil && len(columns) == 0:
		case len(columns) == 0:
			opinion.Uncompared = append(opinion.Uncompared, name)
		case agrees:
			opinion.Agrees = append(opinion.Agrees, name)
		case sure && !some(func(i int) bool { return c.mayDerive(*member, c.columns[i]) }):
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
			", which may be stale or only in another format; declare the key under values"
	case len(opinion.Agrees) > 0:
		opinion.Verdict, opinion.Why = Fresh, "the value agrees with the database in "+strings.Join(opinion.Agrees, ", ")
	default:
		return unjudged("the value is opaque: no part of it is known to be a copy of a column")
	}
	return opinion
}
