package query

import (
	"maps"
	"slices"
)

// tree is the occurrences on the way from one of them to all the parameters that it can reach.
type tree struct {
	*graph

	// members are in order of distance from the first, and previous has the one before each.
	members  []*occurrence
	previous map[*occurrence]*occurrence
	// givers holds the member that spells each parameter.
	givers map[string]*occurrence
}

func (g *graph) treeFrom(start *occurrence) *tree {
	order, previous := g.search(start, g.selective)
	t := &tree{graph: g, previous: previous, givers: map[string]*occurrence{}}
	adds := func(o *occurrence) []string {
		return slices.DeleteFunc(slices.Collect(maps.Keys(g.gives[o])), func(name string) bool { return t.givers[name] != nil })
	}
	onTheWay := map[*occurrence]bool{start: true}
	for {
		best := slices.MaxFunc(order, func(a, b *occurrence) int { return len(adds(a)) - len(adds(b)) })
		names := adds(best)
		if len(names) == 0 {
			break
		}
		for _, name := range names {
			t.givers[name] = best
		}
		for o := best; o != nil; o = previous[o] {
			onTheWay[o] = true
		}
	}
	t.members = slices.DeleteFunc(order, func(o *occurrence) bool { return !onTheWay[o] })
	return t
}

func (t *tree) adjacent(a, b *occurrence) bool { return t.previous[a] == b || t.previous[b] == a }

func (t *tree) neighbours(o *occurrence) []*occurrence {
	return slices.DeleteFunc(slices.Clone(t.members), func(other *occurrence) bool { return !t.adjacent(o, other) })
}

// split returns the members that only lead towards the parameters, and the core: the givers and what lies between them.
func (t *tree) split() (stem, core []*occurrence) {
	givers := slices.Collect(maps.Values(t.givers))
	for i, o := range t.members {
		if slices.Contains(givers, o) || len(t.neighbours(o)) != min(i+1, 2) {
			return t.members[:i], t.members[i:]
		}
	}
	return nil, t.members
}

// hub picks the member of the core that refers to the primary keys of most others. Its rows are those that come and go most.
func (t *tree) hub(core []*occurrence) *occurrence {
	references := func(o *occurrence) (count int) {
		for _, other := range core {
			key, linked := other.table.PrimaryKey, indexes(t.linking(other, o))
			if t.adjacent(o, other) && len(key) > 0 && !slices.ContainsFunc(key, func(index int) bool { return !slices.Contains(linked, index) }) {
				count++
			}
		}
		return count
	}
	inQueryOrder := slices.DeleteFunc(slices.Clone(t.occurrences), func(o *occurrence) bool { return !slices.Contains(core, o) })
	return slices.MaxFunc(inQueryOrder, func(a, b *occurrence) int { return references(a) - references(b) })
}

// watches returns the watch of the first member, and the guards that make its lookups sound.
//
// A lookup reads the present, and so misses a row of the way that has changed since. A guard takes that row's old image, and goes on
// from there. Within the core, each member needs the others, and two that both change would miss each other. So only the hub looks
// the others up, and the guard of any other member sweeps the keys that have its parameters.
func (t *tree) watches(wanted []string) []Watch {
	start := t.members[0]
	own := Watch{Table: start.table, Alias: start.alias, Tests: t.tests[start], Path: t.path(start, t.members, wanted)}
	for _, c := range start.columns {
		if c.read {
			own.Columns = append(own.Columns, c.index)
		}
	}
	watches := []Watch{own}
	stem, core := t.split()
	hub := t.hub(core)
	for i, o := range t.members {
		switch {
		case i == 0 && (len(stem) > 0 || o == hub):
		case i < len(stem):
			watches = append(watches, t.guard(o, t.path(o, t.members[i:], wanted)))
		case o == hub:
			watches = append(watches, t.guard(o, t.path(o, core, wanted)))
		default:
			watches = append(watches, t.guard(o, t.graph.alone(o).path(o, []*occurrence{o}, wanted)))
		}
	}
	return watches
}

func (g *graph) alone(o *occurrence) *tree {
	t := &tree{graph: g, givers: map[string]*occurrence{}}
	for name := range g.gives[o] {
		t.givers[name] = o
	}
	return t
}

func (t *tree) guard(o *occurrence, path *Path) Watch {
	columns := slices.Concat(t.tests[o].Columns(), path.From)
	for _, other := range t.neighbours(o) {
		columns = append(columns, indexes(t.linking(o, other))...)
	}
	slices.Sort(columns)
	return Watch{Table: o.table, Alias: o.alias, Columns: slices.Compact(columns), Tests: t.tests[o], Guard: true, Path: path}
}
