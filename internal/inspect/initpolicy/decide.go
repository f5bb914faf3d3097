package initpolicy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
)

const maxChoices = 6

// ordinalWords, just before a number, show that it is no id.
var ordinalWords = []string{
	"batch", "bucket", "chunk", "count", "day", "first", "from", "hour", "last", "latest", "level", "limit", "list", "month", "newest", "offset", "page",
	"part", "popular", "rank", "recent", "shard", "size", "start", "step", "top", "week", "year",
}

// decide accepts those rivals that the evidence leaves no doubt of, or else none.
func (m *matcher) decide(ctx context.Context, rivals []*candidate) error {
	var chosen []*candidate
	var doubt string
	if shown := slices.DeleteFunc(slices.Clone(rivals), func(c *candidate) bool { return len(c.evidence.found) == 0 }); len(shown) > 0 {
		chosen, doubt = chooseByValues(shown)
	} else {
		chosen, doubt = m.chooseByName(rivals)
	}
	for _, c := range chosen {
		// A list of the same table accounts for more rows.
		if doubt != "" || !c.by.unique || slices.ContainsFunc(chosen, func(o *candidate) bool { return o.table == c.table && !o.by.unique }) {
			continue
		}
		if several, err := m.holdsSeveralRows(ctx, c); err != nil {
			return err
		} else if several {
			doubt = "the values hold several rows of " + terminal.Value(c.table.Name) + ", but the keys seem to name one"
		}
	}
	if doubt != "" {
		m.leaveUndecided(chosen, doubt)
		return nil
	}
	for _, c := range chosen {
		m.accept(c)
	}
	return nil
}

// chooseByName gives one rival, or else the choices and the doubt.
func (m *matcher) chooseByName(rivals []*candidate) (chosen []*candidate, doubt string) {
	best := bestNamed(rivals)
	switch {
	case m.telling(best[0].evidence.keys):
		return rivals, "the values hold nothing of the rows that the keys seem to name"
	case m.namesSomethingElse(best[0]):
		return rivals, "the values show nothing, and the key's words leave open what its value is"
	case len(best) > 1:
		return best, "the values show nothing, and the key's words fit several columns"
	}
	return best, ""
}

// chooseByValues gives more than one rival if each explains a part of the values that no other does, as a user and her orders do.
func chooseByValues(rivals []*candidate) (chosen []*candidate, doubt string) {
	slices.SortStableFunc(rivals, func(a, b *candidate) int { return len(b.evidence.found) - len(a.evidence.found) })
	for len(rivals) > 0 {
		first := rivals[0]
		var level []*candidate
		rivals = slices.DeleteFunc(rivals, func(c *candidate) bool {
			// Within one table, the column that leads to more of the same texts is the right one.
			have, most := len(c.evidence.found), len(first.evidence.found)
			repeats := c.evidence.repeats(first.evidence)
			if repeats && (have == most || c.table != first.table && 5*have >= 4*most) {
				level = append(level, c)
			}
			return repeats
		})
		level = bestNamed(level)
		if chosen = append(chosen, level...); len(level) > 1 {
			return chosen, "the values fit several columns equally well"
		}
	}
	return chosen, ""
}

// repeats says that another's evidence has most of this.
func (e evidence) repeats(other evidence) bool {
	shared := 0
	for found := range e.found {
		if other.found[found] {
			shared++
		}
	}
	return 2*shared >= len(e.found)
}

// bestNamed returns the rivals whose names the key repeats most, and of those the ones of whose table's name it leaves out least.
func bestNamed(rivals []*candidate) []*candidate {
	unsaid := func(c *candidate) int {
		if !c.named {
			return maxPieceWords
		}
		words := wordsOf(strings.Join(c.literals, " "))
		return len(slices.DeleteFunc(wordsOf(c.table.stem), func(w string) bool { return says(words, w) }))
	}
	order := func(a, b *candidate) int { return cmp.Or(b.affinity-a.affinity, unsaid(a)-unsaid(b)) }
	best := slices.MinFunc(rivals, order)
	return slices.DeleteFunc(slices.Clone(rivals), func(c *candidate) bool { return order(c, best) != 0 })
}

// namesSomethingElse finds, beside a slot, a word that the candidate does not account for: the name of another table, as orders is in
// user:7:orders, or a word such as offset.
func (m *matcher) namesSomethingElse(c *candidate) bool {
	own := wordsOf(c.table.stem)
	for _, s := range c.slots {
		own = append(own, wordsOf(c.table.Columns[s.column].Name)...)
	}
	foreign := func(w string) bool {
		return !says(own, w) && slices.ContainsFunc(m.tables, func(t *table) bool { return namesTable(w, t) })
	}
	for _, literal := range c.literals[:len(c.slots)] {
		if words := wordsOf(literal); len(words) > 0 {
			if last := words[len(words)-1]; foreign(last) || slices.Contains(ordinalWords, last) && !says(own, last) {
				return true
			}
		}
	}
	return slices.ContainsFunc(wordsOf(c.literals[len(c.slots)]), foreign)
}

func (m *matcher) accept(c *candidate) {
	m.accepted = append(m.accepted, c)
	m.take(func(key string) bool { return c.explained[key] })
}

// leaveUndecided also keeps weaker candidates from the keys.
func (m *matcher) leaveUndecided(choices []*candidate, why string) {
	if likely := slices.DeleteFunc(slices.Clone(choices), m.namesSomethingElse); len(likely) > 0 && len(choices[0].evidence.found) == 0 {
		choices = likely
	}
	first := choices[0]
	keys := m.take(first.form.MatchString)
	group := Group{Form: terminal.Value(strings.ReplaceAll(strings.Join(first.literals, "*"), pageMark, "*")), Keys: len(keys), Why: why}
	for _, c := range choices[:min(len(choices), maxChoices)] {
		group.Choices = append(group.Choices, c.choice(c.withPage(), c.pagesOf(keys)))
	}
	if pages := first.asPages(keys); pages != nil && first.by.unique && first.literals[1] == "" && (len(choices) == 1 || len(first.evidence.found) == 0) {
		group.Choices = append(group.Choices, first.choice(first.literals[0]+"#{"+pages.Name+"}", pages))
	}
	m.undecided = append(m.undecided, group)
}

// choice is a rule as one line of YAML.
func (c *candidate) choice(template string, pages *Pages) string {
	rule, each := c.table.rule(), ""
	table := fmt.Sprintf("table: %q", rule.Table)
	if rule.Table == "" {
		table = fmt.Sprintf("tablePattern: %q", rule.TablePattern)
	}
	if pages != nil {
		each = fmt.Sprintf(", each: [{name: %s, from: %d, to: %d}]", pages.Name, pages.From, pages.To)
	}
	return fmt.Sprintf("- {name: %s, %s, keys: [%q]%s}", c.ruleName(), table, template, each)
}
