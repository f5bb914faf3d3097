package rules

import (
	"reflect"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/query"
)

const (
	// keptPlans is enough for the stream, a lane that is behind it, a replay and a sweep.
	keptPlans = 8
	// maxSpellings bounds the combinations of the parameters' types that a sweep knows.
	maxSpellings = 64
)

// planFor is a plan, with the definitions that it was made for. They are in the order of the query's tables, and nil if missing.
type planFor struct {
	*query.Plan

	tables []*row.Table
}

// Plan says what the rule's query means for the tables. It is nil for a rule without a query.
func (r *Rule) Plan(tables []*row.Table) *query.Plan {
	if r.query == nil {
		return nil
	}
	return r.planOf(r.definitions(tables), 0)
}

// Rounds bounds the lookups that can follow one from another before a change has all its keys.
func (r *Rule) Rounds(tables []*row.Table) int {
	if r.query == nil {
		return 1
	}
	return r.Plan(tables).Rounds()
}

// definitions holds all that tables has for each table of the query.
func (r *Rule) definitions(tables []*row.Table) [][]*row.Table {
	found := make([][]*row.Table, len(r.query.Tables))
	for _, table := range tables {
		if i := r.tableIndex(table.TableName); i >= 0 && table.Unread == "" && !slices.Contains(found[i], table) {
			found[i] = append(found[i], table)
		}
	}
	return found
}

func (r *Rule) tableIndex(name row.TableName) int {
	return slices.Index(r.query.Tables, row.TableName{Database: r.fold(name.Database), Name: r.fold(name.Name)})
}

// planOf takes the given version of each table, or its last one.
func (r *Rule) planOf(definitions [][]*row.Table, version int) *query.Plan {
	tables := make([]*row.Table, len(definitions))
	for i, versions := range definitions {
		if len(versions) > 0 {
			tables[i] = versions[min(version, len(versions)-1)]
		}
	}
	q := r.query
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.IndexFunc(q.plans, func(p planFor) bool { return slices.Equal(p.tables, tables) }); i >= 0 {
		return q.plans[i].Plan
	}
	plan := q.Plan(func(name row.TableName) *row.Table { return tables[r.tableIndex(name)] }, q.wanted)
	q.plans = append([]planFor{{plan, tables}}, q.plans[:min(len(q.plans), keptPlans-1)]...)
	return plan
}

// KeyTables returns the definitions from whose rows the rule's own keys are rendered. For a query they have a column for each
// parameter, in every combination of the types that it is compared with.
func (r *Rule) KeyTables(tables []*row.Table) []*row.Table {
	if r.query == nil {
		return r.among(tables)
	}
	definitions, combinations := r.definitions(tables), []*row.Table{{}}
	versions := len(slices.MaxFunc(definitions, func(a, b []*row.Table) int { return len(a) - len(b) }))
	for _, name := range r.query.wanted {
		var types []row.Column
		for version := range versions {
			for _, origin := range r.planOf(definitions, version).Compared[name] {
				if !slices.ContainsFunc(types, func(known row.Column) bool { return reflect.DeepEqual(known, origin.As(name)) }) {
					types = append(types, origin.As(name))
				}
			}
		}
		var longer []*row.Table
		for _, table := range combinations {
			for _, column := range types {
				longer = append(longer, &row.Table{Columns: append(slices.Clip(table.Columns), column)})
			}
		}
		if combinations = longer; len(combinations) > maxSpellings {
			return nil
		}
	}
	return combinations
}

// Replanned returns the rules whose query means something else after DDL, so that a key may be stale though no row has changed.
func (s *Set) Replanned(before, after []*row.Table) (replanned []*Rule) {
	for _, rule := range s.rules {
		if was, is := rule.Plan(before), rule.Plan(after); was != is && !rule.continues(was, is, before, after) {
			replanned = append(replanned, rule)
		}
	}
	return replanned
}

// continues compares the tables themselves where there is no earlier plan. The application may run a query that unstale cannot plan, as
// when one table's definition could not be read.
func (r *Rule) continues(was, is *query.Plan, before, after []*row.Table) bool {
	if was.Err == nil {
		return is.Continues(was)
	}
	return slices.EqualFunc(r.definitions(before), r.definitions(after), func(old, now []*row.Table) bool {
		return len(old) == 0 || len(now) > 0 && reflect.DeepEqual(old[0].Columns, now[0].Columns)
	})
}

// Spared says that a query needs no sweep for unseen rows of a table. If changed names columns, only those have changed. If known does,
// the rows have been mapped with just those.
func (r *Rule) Spared(tables []*row.Table, table row.TableName, changed, known []string) bool {
	plan := r.Plan(tables)
	if plan == nil || plan.Err != nil || r.tableIndex(table) < 0 {
		return false
	}
	return !slices.ContainsFunc(plan.Watches, func(w query.Watch) bool {
		matters := len(changed) == 0 || slices.ContainsFunc(query.Names(w.Table, w.Columns), func(name string) bool { return containsFold(changed, name) })
		mapped := len(known) > 0 && !slices.ContainsFunc(query.Names(w.Table, w.Path.From), func(name string) bool { return !containsFold(known, name) })
		return r.tableIndex(w.Table.TableName) == r.tableIndex(table) && matters && !mapped
	})
}
