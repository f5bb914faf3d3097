package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/unstale/unstale/internal/inspect/explain"
	"github.com/unstale/unstale/internal/rules/query"
)

func describePlans(out io.Writer, plans []explain.Plan) {
	for _, plan := range plans {
		fmt.Fprintln(out, "rule", plan.Rule)
		if plan.Problem != "" {
			fmt.Fprintln(out, " ", plan.Problem)
		}
		for _, table := range plan.Tables {
			describePlanTable(out, table)
		}
		for _, note := range plan.Notes {
			fmt.Fprintln(out, "  note:", note)
		}
	}
}

func describePlanTable(out io.Writer, table explain.PlanTable) {
	line := func(label, text string) { fmt.Fprintf(out, "    %-8s %s\n", label, text) }
	title := table.Table
	if table.Alias != "" {
		title += " AS " + table.Alias
	}
	if table.OldRows {
		title += ", for a row that leaves another table's path"
	}
	fmt.Fprintln(out, " ", title)
	line("columns", cmp.Or(strings.Join(table.Columns, ", "), "none; only inserts and deletes count"))
	if table.Condition != "" {
		line("only if", table.Condition)
	}
	if len(table.Path) > 0 {
		line("path", strings.Join(table.Path, " -> "))
	}
	switch missing := query.AnyOf(table.Missing); {
	case table.Wide:
		line("wide", "no path leads to "+missing+", so a change sweeps all of the rule's keys")
	case len(table.Missing) > 0:
		line("wide", "no path leads to "+missing+", so a change sweeps the keys that have its other parameters")
	case len(table.Path) == 0:
		line("path", "none is needed, since the keys have no parameter")
	}
}
