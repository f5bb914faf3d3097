package query

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
)

// graph joins the occurrences whose columns some facts make equal.
type graph struct {
	occurrences []*occurrence
	// classes numbers the columns, with one number for all that are equal. holds has an occurrence's first column in each class.
	classes map[*column]int
	holds   map[*occurrence]map[int]*column
	// shared holds the classes in which two occurrences both have a column.
	shared map[[2]*occurrence][]int
	// gives holds the columns that spell parameters.
	gives map[*occurrence]map[string]spelling
	tests map[*occurrence]Tests
}

// spelling is a column whose text is that of a parameter. own defines the column that the parameter is compared with.
type spelling struct {
	column *column
	own    row.Column
}

func newGraph(f *facts, all []*occurrence, wanted []string) *graph {
	g := &graph{
		occurrences: slices.DeleteFunc(slices.Clone(all), func(o *occurrence) bool { return !f.has[o.block] }),
		classes:     map[*column]int{}, holds: map[*occurrence]map[int]*column{}, shared: map[[2]*occurrence][]int{},
		gives: map[*occurrence]map[string]spelling{}, tests: map[*occurrence]Tests{},
	}
	for _, b := range f.blocks {
		for _, pair := range b.equalities {
			g.merge(f.innermost(pair[0]), f.innermost(pair[1]))
		}
	}
	g.link()
	for _, b := range f.blocks {
		for _, bound := range b.bindings {
			if own := f.innermost(bound.column); own.occurrence != nil && slices.Contains(wanted, bound.parameter) {
				g.bind(own, bound.parameter)
			}
		}
		for _, c := range b.conditions {
			g.restrict(f.innermost(c.column), c)
		}
	}
	return g
}

func (g *graph) merge(a, b *column) {
	for _, c := range []*column{a, b} {
		if g.classes[c] == 0 {
			g.classes[c] = len(g.classes) + 1
		}
	}
	to, from := g.classes[a], g.classes[b]
	for c, class := range g.classes {
		if class == from {
			g.classes[c] = to
		}
	}
}

func (g *graph) link() {
	for i, o := range g.occurrences {
		g.holds[o], g.gives[o] = map[int]*column{}, map[string]spelling{}
		for _, c := range o.columns {
			class := g.classes[c]
			if class == 0 || g.holds[o][class] != nil {
				continue
			}
			g.holds[o][class] = c
			for _, other := range g.occurrences[:i] {
				if g.holds[other][class] != nil {
					pair := [2]*occurrence{o, other}
					g.shared[pair] = append(g.shared[pair], class)
					g.shared[[2]*occurrence{other, o}] = g.shared[pair]
				}
			}
		}
	}
}

// equalTo returns the columns of tables that have the value of c, which comes first if it is one of them.
func (g *graph) equalTo(c *column) (equal []*column) {
	if c.occurrence != nil {
		equal = append(equal, c)
	}
	for _, o := range g.occurrences {
		if other := g.holds[o][g.classes[c]]; other != nil && other != c {
			equal = append(equal, other)
		}
	}
	return equal
}

func (g *graph) bind(own *column, parameter string) {
	for _, c := range g.equalTo(own) {
		if _, has := g.gives[c.occurrence][parameter]; !has && (c == own || speltAlike(c.definition(), own.definition())) {
			g.gives[c.occurrence][parameter] = spelling{c, own.definition()}
		}
	}
}

func (g *graph) restrict(own *column, c condition) {
	for _, to := range g.equalTo(own) {
		// Equal values pass the same test only if the server would make the same test of both.
		if to != own && (own.occurrence == nil || c.operator == isNull || to.definition().Kind != own.definition().Kind) {
			continue
		}
		test, ok := c.test(to)
		if ok && !slices.ContainsFunc(g.tests[to.occurrence], func(other Test) bool { return other.text == test.text }) {
			g.tests[to.occurrence] = append(g.tests[to.occurrence], test)
		}
	}
}

// search visits the occurrences that can be reached from start, nearest first. It returns each with the one before it.
func (g *graph) search(start *occurrence, usable func(from, to *occurrence) bool) (order []*occurrence, previous map[*occurrence]*occurrence) {
	order, previous = []*occurrence{start}, map[*occurrence]*occurrence{start: nil}
	for i := 0; i < len(order); i++ {
		for _, next := range g.occurrences {
			if _, seen := previous[next]; !seen && g.shared[[2]*occurrence{order[i], next}] != nil && usable(order[i], next) {
				order, previous[next] = append(order, next), order[i]
			}
		}
	}
	return order, previous
}

// selective is false for a shortcut that a longer way would narrow down, as where two tables share only a tenant's id.
func (g *graph) selective(from, to *occurrence) bool {
	direct := g.shared[[2]*occurrence{from, to}]
	around, _ := g.search(from, func(a, b *occurrence) bool {
		classes := g.shared[[2]*occurrence{a, b}]
		return len(classes) > len(direct) && !slices.ContainsFunc(direct, func(class int) bool { return !slices.Contains(classes, class) })
	})
	return !slices.Contains(around, to)
}

// linking returns the columns of o that are equal to columns of other, in the same order from either side.
func (g *graph) linking(o, other *occurrence) (columns []*column) {
	for _, class := range g.shared[[2]*occurrence{o, other}] {
		columns = append(columns, g.holds[o][class])
	}
	return columns
}
