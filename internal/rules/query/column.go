package query

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// occurrence is one use of a table. A table that is joined to itself has two.
type occurrence struct {
	name  row.TableName
	alias string
	// table is nil if its definition is not at hand.
	table   *row.Table
	block   *block
	columns []*column
}

// relation is the result of a subquery, a derived table or one use of a CTE.
type relation struct {
	// block is where the result is used.
	block    *block
	columns  []*column
	branches []branch
	// unknown says that a * has left the columns unknown.
	unknown bool
}

// branch is one SELECT of a relation. Only a UNION and its like have several.
type branch struct {
	block *block
	// scope has the names that its ORDER BY can use.
	scope *scope
	// pushable says that a row of the SELECT matters only to the rows of the result that have its values, so that a condition on
	// the result also holds inside. Under a LIMIT or a window function, one row can change any other.
	pushable bool
}

// column is one of an occurrence, one of a relation, or with neither, a value of which nothing is known.
type column struct {
	name string
	read bool

	occurrence *occurrence
	index      int

	relation *relation
	// sources has an entry for each branch: the column that is selected, or nil for an expression.
	sources []*column
	// detached says that a value need not be that of the source in the row from which it comes.
	detached bool
}

func (c *column) markRead() {
	if c != nil && !c.read {
		c.read = true
		markRead(c.sources)
	}
}

func markRead(columns []*column) {
	for _, c := range columns {
		c.markRead()
	}
}

func (c *column) definition() row.Column { return c.occurrence.table.Columns[c.index] }

func (c *column) String() string { return c.occurrence.name.Name + "." + c.name }

// origins returns the columns of tables that c can stand for, and whether it always has the value of one of them.
func (c *column) origins() (found []*column, always bool) {
	seen, always := map[*column]bool{c: true}, true
	for pending := []*column{c}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if next.occurrence != nil {
			found = append(found, next)
			continue
		}
		always = always && !next.detached && len(next.sources) > 0
		for _, source := range next.sources {
			if source != nil && !seen[source] {
				seen[source], pending = true, append(pending, source)
			}
		}
	}
	return found, always
}

func named(columns []*column, name string) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !strings.EqualFold(c.name, name) })
}

// visible leaves out the columns that * and NATURAL JOIN pass over.
func visible(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.occurrence != nil && c.definition().Invisible })
}

func indexes(columns []*column) []int {
	found := make([]int, len(columns))
	for i, c := range columns {
		found[i] = c.index
	}
	return found
}
