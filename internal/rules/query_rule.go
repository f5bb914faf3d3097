package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/query"
)

const (
	// keptPlans is enough for the stream, a lane that is behind it, a replay and a sweep.
	keptPlans = 8
	// maxSpellings bounds the combinations of the parameters' types that a sweep knows.
	maxSpellings = 64
)

// ruleQuery is a rule's query, with the plans that were last made of it.
type ruleQuery struct {
	*query.Query

	// wanted are the parameters that the rule's keys use.
	wanted []string

	mu    sync.Mutex
	plans []planFor
}

// planFor is a plan, with the definitions that it was made for. They are in the order of the query's tables, and nil if missing.
type planFor struct {
	*query.Plan

	tables []*row.Table
}

func (r *Rule) compileQuery(spent *budget) error {
	if len(r.Values)+len(r.Lookups)+len(r.Columns) > 0 || r.When != "" || r.Filter != nil || r.WarmUp != nil {
		return errors.New("a rule with a query cannot have values, lookups, columns, when, filter or warmUp; " +
			"put the tables and conditions in the query, and the keys under keys")
	}
	context := query.Context{Database: r.database, Fold: r.fold}
	for _, entry := range r.Each {
		context.Listed = append(context.Listed, entry.Name)
	}
	parsed, err := query.Parse(r.Query, context)
	if err != nil {
		return fmt.Errorf("query: %w", err)
	}
	r.query = &ruleQuery{Query: parsed}
	known := &row.Table{}
	for _, name := range parsed.Parameters {
		known.Columns = append(known.Columns, row.Column{Name: name})
	}
	for _, key := range r.allKeys {
		for _, name := range key.Columns(known) {
			if known.Find(name) < 0 {
				return fmt.Errorf("key %.200q uses %q, which is no parameter of the query%s; write column = #{%s} in the query, or list its values under each",
					key, name, suggestion(name, slices.Concat(parsed.Parameters, context.Listed)), name)
			}
			r.query.wanted = append(r.query.wanted, known.Columns[known.Find(name)].Name)
		}
	}
	slices.Sort(r.query.wanted)
	r.query.wanted = slices.Compact(r.query.wanted)
	return spent.spend(len(r.Query))
}

// Parsed returns the rule's query, or nil.
func (r *Rule) Parsed() *query.Query {
	if r.query == nil {
		return nil
	}
	return r.query.Query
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

func (r *Rule) checkQuery(tables []*row.Table) *problem.Problem {
	for i, name := range r.query.Tables {
		at := slices.IndexFunc(tables, func(t *row.Table) bool { return r.tableIndex(t.TableName) == i })
		if at < 0 {
			return problem.Stalled(v1alpha1.ReasonTableMissing,
				"rule %q: table %q was not found in database %q%s; correct the query, create the table, or grant SELECT on it; if it is a view, put its SELECT in its place",
				r.Name, name.Name, name.Database, suggestion(name.Name, r.namesIn(name.Database, tables)))
		}
		if found := r.checkRead(tables[at]); found != nil {
			return found
		}
	}
	plan := r.Plan(tables)
	if missing, ok := errors.AsType[*query.MissingColumn](plan.Err); ok {
		bare := missing.Name[strings.LastIndex(missing.Name, ".")+1:]
		return problem.Stalled(v1alpha1.ReasonColumnMissing, "rule %q: %w%s; correct the query, or add the column", r.Name, missing, suggestion(bare, missing.Known))
	}
	if plan.Err != nil {
		return problem.Stalled(v1alpha1.ReasonInvalidRule, "rule %q: query: %w", r.Name, plan.Err)
	}
	for _, table := range r.KeyTables(r.among(tables)) {
		table.TableName = parameterTable
		for _, key := range r.allKeys {
			if found := r.checkKey(key, table); found != nil {
				return found
			}
		}
	}
	return nil
}

// parameterTable is the name that messages give to a row of parameters.
var parameterTable = row.TableName{Database: "query", Name: "parameters"}

// Replanned returns the rules whose query means something else after DDL, so that a key may be stale though no row has changed.
func (s *Set) Replanned(before, after []*row.Table) (replanned []*Rule) {
	for _, rule := range s.rules {
		// While a rule does not fit, any change to its tables sweeps it.
		if was, is := rule.Plan(before), rule.Plan(after); was != is && was.Err == nil && !is.Continues(was) {
			replanned = append(replanned, rule)
		}
	}
	return replanned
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

// Joins says whether a query reads the table, so that what its rows give depends on the definitions of other tables.
func (s *Set) Joins(table row.TableName) bool {
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool { return rule.query != nil && rule.Watches(table) })
}
