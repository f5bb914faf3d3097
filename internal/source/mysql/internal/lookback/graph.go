// Package lookback finds the rows that a change touched and that the binlog does not show: those that foreign keys changed, and
// the old columns that a MINIMAL image lacks. It reads them in a snapshot that began before the change, and lays the changes since
// over them. Its answers may hold too many rows, and never too few: in doubt, it gives none.
//
//	graph.go      the tables and their foreign keys
//	journal.go    the recent rows events, kept by the stream
//	snapshots.go  the open snapshots
//	reader.go     answers questions, beside the stream
//	past.go       the rows of one snapshot, and walk.go, which carries them forward through the journal
package lookback

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Graph is the tables of one catalog, joined by the foreign keys that act. It is never changed once built.
type Graph struct {
	Catalog *schema.Catalog
	tables  map[row.TableName]*Table
}

// Table is a node of a Graph.
type Table struct {
	Name row.TableName
	// Row is nil if the definition is unknown.
	Row *row.Table
	// Keys are those that refer to the table.
	Keys []*Key
	// Tracked says that the table's rows are found by looking back, which needs all its events. Cascades into another table
	// are told from the parent.
	Tracked    bool
	Definition *schema.Table

	// ownKeys are those by which the table refers to its parents.
	ownKeys []*Key
	// kept lists the columns that are read. Within this package, a row holds only those.
	kept []int
	// identity has the places of the primary key among them, or none if rows cannot be told apart.
	identity []int
	// opaque says that the table's rows cannot be known.
	opaque bool
	// orderMatters says that two actions can meet in one column, so that the outcome depends on which the server takes first.
	orderMatters bool
}

// Interest is what the watcher needs of a table. Suffice is nil if the table is not watched.
type Interest struct {
	Needs   []row.Need
	Suffice func(columns []int) bool
}

// Gaps says what a binlog leaves out.
type Gaps struct{ Cascades, Columns bool }

// NewGraph builds the graph for a binlog with such gaps.
func NewGraph(catalog *schema.Catalog, gaps Gaps, interestIn func(*schema.Table) Interest) *Graph {
	g := &Graph{Catalog: catalog, tables: map[row.TableName]*Table{}}
	for _, child := range catalog.All() {
		if gaps.Columns {
			g.add(child.Name)
		}
		for _, given := range child.ForeignKeys {
			if gaps.Cascades && (given.OnDelete != "" || given.OnUpdate != "") {
				join(g.add(given.Parent), g.add(child.Name), given)
			}
		}
	}
	for _, t := range g.tables {
		var interest Interest
		if t.Row != nil {
			interest = interestIn(t.Definition)
			t.keep(interest.Needs)
		}
		needsChildRow := func(k *Key) bool {
			return !k.tellsAll(interest) || gaps.Columns && !within(k.ParentColumns, k.Parent.Row.PrimaryKey)
		}
		if gaps.Columns && len(t.kept) > len(t.identity) || slices.ContainsFunc(t.ownKeys, needsChildRow) || t.isOwnAncestor() {
			t.track()
		}
		if t.Definition != nil && t.Definition.Unsure {
			t.Below(func(below *Table) { below.opaque = true }) // Foreign keys that we do not know may act on them.
		}
	}
	return g
}

// Table gives a table, or nil if looking back has nothing to do with it.
func (g *Graph) Table(name row.TableName) *Table { return g.tables[name] }

// Has takes a name without a table for all the tables of its database, and the zero name for any.
func (g *Graph) Has(name row.TableName) bool {
	if name.Name != "" {
		return g.tables[name] != nil
	}
	for known := range g.tables {
		if name.Database == "" || known.Database == name.Database {
			return true
		}
	}
	return false
}

// Tracked names the tables that need snapshots.
func (g *Graph) Tracked() (names []row.TableName) {
	for _, t := range g.tables {
		if t.Tracked {
			names = append(names, t.Name)
		}
	}
	return names
}

func (g *Graph) add(name row.TableName) *Table {
	if g.tables[name] == nil {
		t := &Table{Name: name, Definition: g.Catalog.Table(name)}
		if t.Definition != nil && !t.Definition.Unsure {
			t.Row = t.Definition.Row()
		}
		// A versioned table logs its history as rows with the same primary key.
		t.opaque = t.Row == nil || t.Definition.Versioned
		g.tables[name] = t
	}
	return g.tables[name]
}

// track goes up, since the way to a table's rows leads through those of its ancestors. A root's changes come from the binlog.
func (t *Table) track() {
	if t.Tracked {
		return
	}
	t.Tracked = true
	for _, k := range t.ownKeys {
		if len(k.Parent.ownKeys) > 0 {
			k.Parent.track()
		}
	}
}

// Below visits the table and all that its changes can reach.
func (t *Table) Below(visit func(*Table)) {
	seen := map[*Table]bool{t: true}
	for pending := []*Table{t}; len(pending) > 0; pending = pending[1:] {
		visit(pending[0])
		for _, k := range pending[0].Keys {
			if !seen[k.Child] {
				pending, seen[k.Child] = append(pending, k.Child), true
			}
		}
	}
}

func (t *Table) isOwnAncestor() (is bool) {
	if len(t.Keys) > 0 && len(t.ownKeys) > 0 {
		t.Below(func(below *Table) {
			is = is || slices.ContainsFunc(t.ownKeys, func(k *Key) bool { return k.Parent == below })
		})
	}
	return is
}

// keep chooses the columns to read: those of the watcher, of the primary key and of the foreign keys.
func (t *Table) keep(needs []row.Need) {
	identified := len(t.Row.PrimaryKey) > 0 && !slices.ContainsFunc(t.Row.PrimaryKey, func(i int) bool { return t.Row.Columns[i].Unfit != "" })
	t.kept = row.Spelt(needs)
	if identified {
		t.kept = append(t.kept, t.Row.PrimaryKey...)
	}
	var referenced []int
	for _, k := range t.Keys {
		referenced = append(referenced, k.ParentColumns...)
	}
	t.kept = append(t.kept, referenced...)
	for _, k := range t.ownKeys {
		t.kept = append(t.kept, k.Columns...)
		for _, other := range t.ownKeys {
			sets := k.OnUpdate != "" || k.OnDelete == statement.SetNull
			t.orderMatters = t.orderMatters || other != k && sets && (overlap(k.Columns, other.Columns) || overlap(k.Columns, referenced))
		}
	}
	slices.Sort(t.kept)
	if t.kept = slices.Compact(t.kept); identified {
		t.identity = t.places(t.Row.PrimaryKey)
	}
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(i int) bool { return slices.Contains(b, i) })
}

func within(some, all []int) bool {
	return !slices.ContainsFunc(some, func(i int) bool { return !slices.Contains(all, i) })
}

// places says where a kept row has some columns.
func (t *Table) places(columns []int) []int {
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.Index(t.kept, column)
	}
	return places
}

// Widen gives a row of an Answer the width of its table. It gives nil for nil.
func (t *Table) Widen(kept row.Row) row.Row {
	if kept == nil {
		return nil
	}
	wide := make(row.Row, len(t.Row.Columns))
	for place, column := range t.kept {
		wide[column] = kept[place]
	}
	return wide
}

// computedFrom adds the generated columns that may change along with some others. One can read only those before it.
func (t *Table) computedFrom(changed []int) (generated []int) {
	for i, c := range t.Definition.Columns {
		reads := func(column int) bool { return slices.Contains(c.Reads, strings.ToLower(t.Row.Columns[column].Name)) }
		if c.Generated && (len(c.Reads) == 0 || slices.ContainsFunc(changed, reads) || slices.ContainsFunc(generated, reads)) {
			generated = append(generated, i)
		}
	}
	return generated
}
