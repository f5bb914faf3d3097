package explain

import (
	"slices"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/query"
)

// Plan is what has been understood of one rule's query. Its text is safe on a terminal.
type Plan struct {
	Rule string `json:"rule"`
	// Problem says why the query does not fit the tables. It then has no Tables.
	Problem string      `json:"problem,omitempty"`
	Tables  []PlanTable `json:"tables"`
	Notes   []string    `json:"notes,omitempty"`
}

// PlanTable says what a change to one table does. A table that the query uses in several ways has several.
type PlanTable struct {
	Table string `json:"table"`
	// Alias is absent if the query calls the table by its name.
	Alias string `json:"alias,omitempty"`
	// Columns are those of which an update must change one to count. An insert or a delete always counts.
	Columns []string `json:"columns"`
	// Condition spares a row that fails it.
	Condition string `json:"condition,omitempty"`
	// OldRows marks an entry that takes only the old row of an update or a delete.
	OldRows bool `json:"oldRows,omitempty"`
	// Path has a condition for each lookup, and then the columns that give the parameters.
	Path []string `json:"path"`
	// Missing names the parameters that the path does not give. If there are any, a change costs a sweep.
	Missing []string `json:"missing,omitempty"`
	// Wide says that it gives none, so that the sweep takes all of the rule's keys.
	Wide bool `json:"wide,omitempty"`
}

// Plans explains the query of the named rule, or with no name, that of each rule.
func (e *Explainer) Plans(name string) (plans []Plan) {
	for _, rule := range e.rules.Rules() {
		if rule.Query != "" && (name == "" || name == rule.Name) {
			plans = append(plans, planOf(rule, e.head.Schema.Tables()))
		}
	}
	return plans
}

func planOf(rule *rules.Rule, tables []*row.Table) Plan {
	shown := Plan{Rule: rule.Name, Tables: []PlanTable{}, Notes: safe(terminal.Prose, rule.Parsed().Warnings)}
	if misfit := rule.Check(tables); misfit != nil {
		shown.Problem = terminal.Prose(misfit.Error())
		return shown
	}
	plan := rule.Plan(tables)
	for _, w := range plan.Watches {
		table := PlanTable{
			Table: terminal.Value(w.Table.String()), Columns: safe(terminal.Value, query.Names(w.Table, w.Columns)),
			Condition: terminal.Prose(w.Tests.String()), OldRows: w.Guard,
			Path: safe(terminal.Prose, w.Path.Parts()), Missing: safe(terminal.Value, w.Path.Missing), Wide: w.Wide(),
		}
		if w.Alias != w.Table.Name {
			table.Alias = terminal.Value(w.Alias)
		}
		shown.Tables = append(shown.Tables, table)
	}
	for _, equality := range plan.Unlike {
		shown.Notes = append(shown.Notes, terminal.Prose(equality+" is no path, since the columns are of unlike types or collations"))
	}
	shown.Notes = slices.Compact(shown.Notes)
	return shown
}

func safe(clean func(string) string, texts []string) []string {
	cleaned := make([]string, len(texts))
	for i, text := range texts {
		cleaned[i] = clean(text)
	}
	return cleaned
}
