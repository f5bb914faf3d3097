package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/unstale/unstale/internal/row"
)

// Path leads from a changed row to parameters. It works on tuples of values: the first comes from the row, and each step turns
// tuples into the next ones. A NULL is equal to nothing, and ends its tuple.
type Path struct {
	// Start is the changed row's table, and From holds its columns that make the first tuple.
	Start row.TableName
	From  []int
	Steps []Step
	// Parameters defines a column for each parameter that the path gives, and Places says where the last tuple has it.
	Parameters []row.Column
	Places     []int
	// Missing names the parameters that it does not give.
	Missing []string
	// ID is the same for paths that do the same, even in plans for different definitions of the tables.
	ID int

	// ends says which column gives each parameter, for people.
	ends []string
}

// Step finds the rows of a table that match a tuple.
type Step struct {
	Table *row.Table
	// By holds the columns that are compared, and Match the places of their values in the tuple.
	By, Match []int
	// Alike says that a row which is found has the very texts that were looked for.
	Alike bool
	Tests Tests
	// The next tuple has the places Keep of this one, and then the columns Take of the row.
	Keep, Take []int

	// equalities are those of By, for people.
	equalities []string
}

// path goes from root through the given members.
func (t *tree) path(root *occurrence, members []*occurrence, wanted []string) *Path {
	order, previous := t.search(root, func(from, to *occurrence) bool { return slices.Contains(members, to) && t.adjacent(from, to) })
	p := &Path{Start: root.table.TableName}
	var ends []*column
	for _, name := range wanted {
		if giver := t.givers[name]; giver != nil {
			given := t.gives[giver][name]
			p.Parameters, ends = append(p.Parameters, parameterColumn(name, given.own)), append(ends, given.column)
			p.ends = append(p.ends, fmt.Sprintf("#{%s} = %s", name, given.column))
		} else {
			p.Missing = append(p.Missing, name)
		}
	}
	// neededAfter keeps those of some columns that the steps after the i-th member, or the parameters, will use.
	neededAfter := func(i int, columns []*column) []*column {
		needed := slices.Clone(ends)
		for _, o := range order[i+1:] {
			needed = append(needed, t.linking(previous[o], o)...)
		}
		return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !slices.Contains(needed, c) })
	}
	tuple := neededAfter(0, root.columns)
	p.From = indexes(tuple)
	for i, o := range order[1:] {
		by, match := t.linking(o, previous[o]), t.linking(previous[o], o)
		kept, taken := neededAfter(i+1, tuple), neededAfter(i+1, o.columns)
		step := Step{Table: o.table, By: indexes(by), Match: places(match, tuple), Alike: true, Tests: t.tests[o], Keep: places(kept, tuple), Take: indexes(taken)}
		for j := range by {
			step.Alike = step.Alike && speltAlike(by[j].definition(), match[j].definition())
			step.equalities = append(step.equalities, fmt.Sprintf("%s = %s", by[j], match[j]))
		}
		p.Steps, tuple = append(p.Steps, step), slices.Concat(kept, taken)
	}
	p.Places = places(ends, tuple)
	p.ID = int(xxhash.Sum64String(p.signature()) >> 1)
	return p
}

func parameterColumn(name string, own row.Column) row.Column {
	own.Name, own.Generated, own.Virtual, own.Invisible = name, false, false, false
	return own
}

func places(columns, tuple []*column) []int {
	found := make([]int, len(columns))
	for i, c := range columns {
		found[i] = slices.Index(tuple, c)
	}
	return found
}

func (p *Path) signature() string {
	text := fmt.Sprintf("%q%v%q", p.Parts(), p.Places, p.Missing)
	for _, s := range p.Steps {
		text += fmt.Sprint(s.Table.TableName, s.Match, s.Keep, s.Alike, Names(s.Table, s.Take))
	}
	return text
}

// Parts describes each step, and then the columns that give the parameters.
func (p *Path) Parts() (parts []string) {
	for _, s := range p.Steps {
		parts = append(parts, s.String())
	}
	if len(p.ends) > 0 {
		parts = append(parts, strings.Join(p.ends, ", "))
	}
	return parts
}

func (s Step) String() string {
	conditions := slices.Clone(s.equalities)
	for _, test := range s.Tests {
		conditions = append(conditions, s.Table.Name+"."+test.text)
	}
	return strings.Join(conditions, " AND ")
}

// Names are those of some columns of a table.
func Names(table *row.Table, columns []int) []string {
	names := make([]string, len(columns))
	for i, index := range columns {
		names[i] = table.Columns[index].Name
	}
	return names
}

// AnyOf names some parameters for people, as in "#{a} or #{b}".
func AnyOf(parameters []string) string { return "#{" + strings.Join(parameters, "} or #{") + "}" }
