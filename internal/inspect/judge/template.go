package judge

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
)

// maxVariants bounds the values of each for which a template's values are learnt.
const maxVariants = 64

// compare judges the values that the policy does not declare, after it has learnt from all of them.
func (s *templateState) compare(origins []*Origin) {
	comparisons := map[*Origin]comparison{}
	for _, o := range origins {
		if known := s.copiesOf(o); o.Verdict == "" && known == nil {
			o.Opinion = unjudged(whyNoPage)
		} else if o.Verdict == "" {
			comparisons[o] = comparisonOf(o)
			known.meet(comparisons[o])
		}
	}
	for _, o := range origins {
		if c, compared := comparisons[o]; compared && !s.learnt[o.key] && len(s.learnt) < enoughKeys {
			s.learnt[o.key] = true
			s.copiesOf(o).learn(c)
		}
	}
	for _, o := range origins {
		known := s.copiesOf(o)
		c, compared := comparisons[o]
		switch {
		case compared && o.hasRow() && marksAbsence(o.entry) && known.unlike(c.members):
			o.Opinion = Opinion{Verdict: Stale, Why: `the value stands for "not found", but there is a row`}
		case compared:
			c.few = len(s.learnt) < fewKeys
			o.Opinion = known.judge(c, o.Heeds)
		case o.Gone && o.Verdict == Stale && known != nil && o.mayBeForeign(known):
			o.Verdict, o.Why = Unjudged, "no row gives the key, but its value is unlike those of the template's other keys"
		}
	}
}

// copiesOf is nil past maxVariants.
func (s *templateState) copiesOf(o *Origin) *copies {
	var variant string
	for _, clue := range o.Clues {
		if clue.Each {
			variant += clue.Text + "\x00"
		}
	}
	if s.copies[variant] == nil && len(s.copies) < maxVariants {
		s.copies[variant] = &copies{members: map[string]*record{}}
	}
	return s.copies[variant]
}

// hasRow is false of a row that the rule's when leaves out, which the application may well cache as "not found".
func (o *Origin) hasRow() bool {
	return o.single && len(o.result.Rows) > 0 && !slices.ContainsFunc(o.Rows, func(r Row) bool { return !o.Counts(r.Table, r.Values) })
}

// mayBeForeign is true of user:count under user:#{name}, and of an object such as {"error": "not found"} under any template.
func (o *Origin) mayBeForeign(known *copies) bool {
	members := membersOf(o.entry)
	byText := slices.ContainsFunc(o.Clues, func(c rules.Clue) bool { return c.Definition.Kind == row.Text && !c.Each })
	return known.unlike(members) && (byText || len(members) > 0 && members[""] == nil)
}
