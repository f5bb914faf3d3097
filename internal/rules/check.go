package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
)

// Check returns the first problem of each rule that does not fit the tables. Tables that no rule watches serve to
// suggest a name.
func (s *Set) Check(tables []*row.Table) []*problem.Problem {
	var problems []*problem.Problem
	for _, rule := range s.rules {
		if found := rule.Check(tables); found != nil {
			problems = append(problems, found)
		}
	}
	return problems
}

// Check returns the rule's first problem with the tables, or nil.
func (r *Rule) Check(tables []*row.Table) *problem.Problem {
	if r.query != nil {
		return r.checkQuery(tables)
	}
	watched := r.among(tables)
	if len(watched) == 0 {
		return r.missingTable(tables)
	}
	for _, table := range watched {
		if found := r.CheckTable(table); found != nil {
			return found
		}
	}
	for _, lookup := range r.lookups {
		if found := lookup.related.Check(tables); found != nil {
			return found
		}
	}
	return nil
}

func (r *Rule) missingTable(tables []*row.Table) *problem.Problem {
	if r.tablePattern != nil {
		return problem.Passing(v1alpha1.ReasonTableMissing,
			"rule %q: no table of database %q matches %q as a whole yet; correct tablePattern, create a table, or grant SELECT on it",
			r.Name, r.database, r.TablePattern)
	}
	return problem.Stalled(v1alpha1.ReasonTableMissing, "rule %q: table %q was not found in database %q%s; correct the rule, create the table, or grant SELECT on it",
		r.Name, r.Table, r.database, suggestion(r.Table, r.namesIn(r.database, tables)))
}

func (r *Rule) namesIn(database string, tables []*row.Table) (names []string) {
	for _, table := range tables {
		if r.fold(table.Database) == database {
			names = append(names, table.Name)
		}
	}
	return names
}

func (r *Rule) checkRead(table *row.Table) *problem.Problem {
	if table.Unread == "" {
		return nil
	}
	return problem.Passing(v1alpha1.ReasonTableUnreadable, "rule %q: the definition of %s could not be read: %s", r.Name, table.TableName, table.Unread)
}

// CheckTable returns the rule's first problem with one table that it watches, or nil.
func (r *Rule) CheckTable(table *row.Table) *problem.Problem {
	if found := r.checkRead(table); found != nil {
		return found
	}
	for _, key := range r.emitted() {
		if found := r.checkKey(key, table); found != nil {
			return found
		}
	}
	if found := r.checkPresent(slices.Concat(r.Columns, r.whenColumns()), table); found != nil {
		return found
	}
	if r.when != nil {
		if err := r.when.Check(table); err != nil {
			return problem.Stalled(v1alpha1.ReasonInvalidRule, "rule %q: when %q does not fit the columns of %s: %w", r.Name, r.When, table.TableName, err)
		}
	}
	return nil
}

func (r *Rule) checkKey(key *Key, table *row.Table) *problem.Problem {
	if found := r.checkColumns(key, table); found != nil {
		return found
	}
	if err := key.Check(table); err != nil {
		return problem.Stalled(v1alpha1.ReasonInvalidRule, "rule %q: key %q does not fit the columns of %s: %w", r.Name, key, table.TableName, err)
	}
	return r.checkValue(key, table)
}

// checkColumns makes sure that the columns which a key reads exist and can be spelt.
func (r *Rule) checkColumns(key *Key, table *row.Table) *problem.Problem {
	names := key.Columns(table)
	if found := r.checkPresent(names, table); found != nil {
		return found
	}
	for _, name := range names {
		if why := table.Columns[table.Find(name)].Unfit; why != "" {
			return problem.Stalled(v1alpha1.ReasonColumnUnsupported, "rule %q: column %q of %s cannot be part of key %q: %s", r.Name, name, table.TableName, key, why)
		}
	}
	return nil
}

func (r *Rule) checkPresent(names []string, table *row.Table) *problem.Problem {
	missing := slices.IndexFunc(names, func(name string) bool { return table.Find(name) < 0 })
	if missing < 0 {
		return nil
	}
	var present []string
	for _, column := range table.Columns {
		present = append(present, column.Name)
	}
	return problem.Stalled(v1alpha1.ReasonColumnMissing, "rule %q: table %s has no column %q%s; correct the rule, or add the column",
		r.Name, table.TableName, names[missing], suggestion(names[missing], present))
}

func suggestion(wanted string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(wanted), strings.ToLower(name))
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	// For id, customer_id is likelier than email, though it takes more edits. A table's own id tends to come first.
	hasWord := func(name string) bool {
		return slices.Contains(strings.Split(strings.ToLower(name), "_"), strings.ToLower(wanted))
	}
	if i := slices.IndexFunc(names, hasWord); i >= 0 && 2*distance(nearest) >= len(wanted) {
		nearest = names[i]
	}
	return fmt.Sprintf(" (the nearest is %q)", nearest)
}
