package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// Plan is what a query means under one definition of its tables. It is immutable.
type Plan struct {
	// Err says why the query does not fit the tables. There are then no watches.
	Err     error
	Watches []Watch
	// Compared holds the columns that each wanted parameter is compared with, as far as they are known.
	Compared map[string][]Origin
	// Unlike describes the equalities that are no path, because of the types or collations of their columns.
	Unlike []string

	// result names the columns that the query returns, and reads holds those that it reads.
	result []string
	reads  []row.Column
}

// Origin is a column of a table.
type Origin struct {
	Table  *row.Table
	Column int
}

// As defines a parameter that is spelt as the column is.
func (o Origin) As(parameter string) row.Column {
	return parameterColumn(parameter, o.Table.Columns[o.Column])
}

// Watch says what to do with a changed row of a table.
type Watch struct {
	Table *row.Table
	// Alias is the query's name for the table.
	Alias string
	// Columns are those of which an update must change one to count.
	Columns []int
	// Tests spare the old row, or the new one, if it fails them.
	Tests Tests
	// Guard marks a watch that only makes up for another's lookups. It takes old rows alone.
	Guard bool
	Path  *Path
}

// Plan finds the paths to the wanted parameters. find returns nil for a table that is missing.
func (q *Query) Plan(find func(row.TableName) *row.Table, wanted []string) *Plan {
	r := q.resolve(find)
	p := &Plan{Err: r.err, Compared: map[string][]Origin{}, result: r.result}
	for _, name := range q.Tables {
		if find(name) == nil {
			p.Err = fmt.Errorf("table %s was not found", name)
		}
	}
	var bindable []string
	for _, name := range wanted {
		if p.compare(name, r.parameters[name]) {
			bindable = append(bindable, name)
		}
	}
	if p.Err != nil {
		return p
	}
	for _, pair := range r.unlike {
		p.Unlike = append(p.Unlike, describe(pair[0])+" = "+describe(pair[1]))
	}
	var watches []Watch
	for _, o := range r.occurrences {
		for _, c := range slices.SortedFunc(slices.Values(o.columns), func(a, b *column) int { return strings.Compare(a.name, b.name) }) {
			if c.read {
				p.reads = append(p.reads, Origin{o.table, c.index}.As(o.alias+"."+c.name))
			}
		}
		for _, f := range o.alternatives() {
			watches = append(watches, newGraph(f, r.occurrences, bindable).treeFrom(o).watches(wanted)...)
		}
	}
	p.keep(watches)
	return p
}

// compare notes the columns that a parameter is compared with. It fails if they spell it in different ways, of which the keys may have any.
func (p *Plan) compare(name string, with []*column) (oneSpelling bool) {
	var columns []*column
	for _, c := range with {
		origins, _ := c.origins()
		for _, origin := range origins {
			if !slices.Contains(columns, origin) {
				columns, p.Compared[name] = append(columns, origin), append(p.Compared[name], Origin{origin.occurrence.table, origin.index})
			}
		}
	}
	if columns == nil && p.Err == nil {
		p.Err = fmt.Errorf("#{%s} is compared only with computed values, so its spelling is unknown; compare it with a column, or list its values under each", name)
	}
	for _, a := range columns {
		if i := slices.IndexFunc(columns, func(b *column) bool { return rivals(a.definition(), b.definition()) }); i >= 0 {
			p.Unlike = append(p.Unlike, fmt.Sprintf("%s = #{%s} = %s", describe(a), name, describe(columns[i])))
			return false
		}
	}
	return true
}

func describe(c *column) string {
	if definition := c.definition(); definition.Collation != "" {
		return fmt.Sprintf("%s (%s, %s)", c, definition.Type, definition.Collation)
	}
	return fmt.Sprintf("%s (%s)", c, c.definition().Type)
}

// keep leaves out each watch whose work another does.
func (p *Plan) keep(watches []Watch) {
	for _, w := range watches {
		if !slices.ContainsFunc(p.Watches, func(kept Watch) bool { return kept.covers(w) }) {
			p.Watches = append(slices.DeleteFunc(p.Watches, w.covers), w)
		}
	}
}

func (w Watch) covers(other Watch) bool {
	samePath := w.Path.ID == other.Path.ID && slices.Equal(w.Path.From, other.Path.From)
	return w.Table == other.Table && (other.Guard || !w.Guard) && samePath &&
		!slices.ContainsFunc(other.Columns, func(column int) bool { return !slices.Contains(w.Columns, column) }) &&
		!slices.ContainsFunc(w.Tests, func(test Test) bool {
			return !slices.ContainsFunc(other.Tests, func(stricter Test) bool { return stricter.text == test.text })
		})
}

// Wide says that the watch gives none of the parameters, so that a change clears all of the rule's keys.
func (w Watch) Wide() bool { return len(w.Path.Missing) > 0 && len(w.Path.Parameters) == 0 }

// Path returns the path with the ID, or nil.
func (p *Plan) Path(id int) *Path {
	if i := slices.IndexFunc(p.Watches, func(w Watch) bool { return w.Path.ID == id }); i >= 0 {
		return p.Watches[i].Path
	}
	return nil
}

// Rounds bounds the lookups that can follow one from another before a change has all its keys: a lookup misses a row that has
// changed, that row's guard looks further, and so on.
func (p *Plan) Rounds() (rounds int) {
	for _, w := range p.Watches {
		rounds = max(rounds, len(w.Path.Steps))
	}
	if p.Forks() {
		rounds++ // the hub's guard can go back the way that the first lookup came
	}
	return rounds
}

// Forks says that some path gathers its parameters from several tables.
func (p *Plan) Forks() bool {
	return slices.ContainsFunc(p.Watches, func(w Watch) bool {
		return slices.ContainsFunc(w.Path.Steps, func(s Step) bool { return len(s.Keep) > 0 })
	})
}

// Continues says that what was cached under an earlier plan is still right, and that the lookups which were made under it have
// their guards.
func (p *Plan) Continues(earlier *Plan) bool {
	if p.Err != nil || !slices.Equal(p.result, earlier.result) || !slices.EqualFunc(p.reads, earlier.reads, comparesAlike) {
		return false
	}
	// A collation that the binlog did not tell comes a moment later from the server. It only makes a wide plan exact.
	if !slices.EqualFunc(p.reads, earlier.reads, func(c, was row.Column) bool { return c.Collation == was.Collation }) {
		return true
	}
	return slices.EqualFunc(p.Watches, earlier.Watches, func(w, was Watch) bool {
		return w.Table.TableName == was.Table.TableName && w.Path.ID == was.Path.ID && w.Tests.String() == was.Tests.String()
	})
}

// comparesAlike says that a column still sorts and compares its old values as it did. An ENUM sorts by the order of its labels.
func comparesAlike(c, was row.Column) bool {
	sameKind := c.Kind == was.Kind || c.Kind == row.LongText && was.Kind == row.Text
	return c.Name == was.Name && sameKind && (c.Collation == was.Collation || was.Collation == "") &&
		len(c.Labels) >= len(was.Labels) && slices.Equal(c.Labels[:len(was.Labels)], was.Labels)
}
