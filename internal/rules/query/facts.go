package query

import "maps"

// maxAlternatives bounds the ways in which one table's rows can meet the branches of UNIONs. Past it, a UNION is not entered.
const maxAlternatives = 16

// block is a part of the query with the facts that its rows must meet to matter. The facts of its parent hold for them too, but
// not those of its children: a subquery, a branch of a UNION, and the nullable side of an outer join.
type block struct {
	parent *block
	// of is set on the outermost block of a SELECT, which is that branch of the relation.
	of     *relation
	branch int

	equalities [][2]*column
	bindings   []binding
	conditions []condition
	// requires is a child, and exists holds relations, that must have a row.
	requires *block
	exists   []*relation
}

// binding is an equality of a column and a parameter.
type binding struct {
	column    *column
	parameter string
}

// facts are the blocks whose facts all hold, for some rows of their tables, whenever a row of one occurrence matters.
type facts struct {
	blocks []*block
	has    map[*block]bool
	// inside holds the relations that the occurrence is part of.
	inside map[*relation]bool
	// branches says from which branch the row of each relation comes. undecided is a relation that lacks an entry.
	branches  map[*relation]int
	undecided *relation
}

// alternatives returns facts of which at least one set holds for any row of the occurrence that matters.
func (o *occurrence) alternatives() (found []*facts) {
	inside, own := map[*relation]bool{}, map[*relation]int{}
	for b := o.block; b != nil; b = b.parent {
		if b.of != nil {
			inside[b.of], own[b.of] = true, b.branch
		}
	}
	for pending := []map[*relation]int{own}; len(pending) > 0; {
		f := &facts{has: map[*block]bool{}, inside: inside, branches: pending[0]}
		pending = pending[1:]
		if f.add(o.block); f.undecided == nil || len(found)+len(pending)+len(f.undecided.branches) > maxAlternatives {
			found = append(found, f)
			continue
		}
		for branch := range f.undecided.branches {
			pending = append(pending, maps.Clone(f.branches))
			pending[len(pending)-1][f.undecided] = branch
		}
	}
	return found
}

func (f *facts) add(b *block) {
	if b == nil || f.has[b] {
		return
	}
	f.has[b], f.blocks = true, append(f.blocks, b)
	f.add(b.parent)
	f.add(b.requires)
	for _, r := range b.exists {
		f.hasRow(r)
	}
	for _, pair := range b.equalities {
		f.notNull(pair[0])
		f.notNull(pair[1])
	}
	for _, bound := range b.bindings {
		f.notNull(bound.column)
	}
	for _, c := range b.conditions {
		if c.operator != isNull {
			f.notNull(c.column)
		}
	}
}

// notNull turns an outer join into an inner one: a column has a value only if its row has met the join's condition.
func (f *facts) notNull(c *column) {
	switch {
	case c.occurrence != nil:
		f.add(c.occurrence.block)
	case c.relation != nil:
		f.hasRow(c.relation)
		if source := f.source(c); source != nil {
			f.notNull(source)
		}
	}
}

func (f *facts) hasRow(r *relation) {
	f.add(r.block)
	if len(r.branches) == 1 {
		f.branches[r] = 0
	}
	if branch, ok := f.branches[r]; ok {
		f.add(r.branches[branch].block)
	} else if f.undecided == nil && len(r.branches) > 1 {
		f.undecided = r
	}
}

// source returns the column whose value a relation's column has, or nil.
func (f *facts) source(c *column) *column {
	branch, ok := f.branches[c.relation]
	// A UNION converts columns of unlike types.
	if !ok || c.detached || f.inside[c.relation] && !c.relation.branches[branch].pushable || len(c.sources) > 1 && c.family() == "" {
		return nil
	}
	return c.sources[branch]
}

// innermost follows sources as far as they go.
func (f *facts) innermost(c *column) *column {
	if source := f.source(c); source != nil {
		return f.innermost(source)
	}
	return c
}
