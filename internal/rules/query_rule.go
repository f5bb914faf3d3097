package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/query"
)

// ruleQuery is a rule's query, with the plans that were last made of it.
type ruleQuery struct {
	*query.Query

	// wanted are the parameters that the rule's keys use.
	wanted []string

	mu    sync.Mutex
	plans []planFor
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
var parameterTable = row.TableName{Name: "the query's parameters"}

// Joins says whether a query reads the table, so that what its rows give depends on the definitions of other tables.
func (s *Set) Joins(table row.TableName) bool {
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool { return rule.query != nil && rule.Watches(table) })
}
