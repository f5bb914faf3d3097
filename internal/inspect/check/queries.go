package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/query"
	"github.com/unstale/unstale/internal/source"
)

// checkQueryText needs no server.
func (c *checker) checkQueryText(rule *rules.Rule) {
	if parsed := rule.Parsed(); parsed != nil {
		for _, warning := range parsed.Warnings {
			c.warn(rule, v1alpha1.ReasonQueryUnsteady, "in the query, %s", warning)
		}
	}
	for _, key := range rule.Templates() {
		for _, table := range rule.TablesOfValue(key) {
			if !c.rules.Watches(table) {
				c.warn(rule, v1alpha1.ReasonTableUnwatched, "the query of value %q reads %q, which no rule watches, so a change to that table leaves "+
					"the value stale; add a rule with the same query under query, and the key under keys", key, table.String())
			}
		}
	}
}

// viewIn refuses a query that names a view, whose SELECT the account cannot read and the binlog does not follow.
func viewIn(rule *rules.Rule, views []row.TableName) *problem.Problem {
	at := slices.IndexFunc(views, rule.Watches)
	if at < 0 || rule.Query == "" {
		return nil
	}
	return problem.Stalled(v1alpha1.ReasonTableMissing, "rule %q: %q is a view, and the binlog shows only tables; "+
		"put the view's SELECT in its place, in parentheses or as a CTE, which SHOW CREATE VIEW gives", rule.Name, views[at].String())
}

func (c *checker) checkPlan(ctx context.Context, rule *rules.Rule) (err error) {
	plan := rule.Plan(c.tables)
	warned, indexesOf := map[string]bool{}, map[*row.Table][]source.Index{}
	once := func(reason, message string) {
		if !warned[message] {
			warned[message] = true
			c.warn(rule, reason, "%s", message)
		}
	}
	for _, w := range plan.Watches {
		if len(w.Path.Missing) > 0 {
			once(v1alpha1.ReasonWideTable, describeWide(w, plan))
		}
		for _, step := range w.Path.Steps {
			indexes, asked := indexesOf[step.Table]
			if !asked {
				if indexes, err = c.source.Indexes(ctx, step.Table); err != nil {
					return err
				}
				indexesOf[step.Table] = indexes
			}
			if !slices.ContainsFunc(indexes, func(index source.Index) bool { return slices.Contains(step.By, index.Columns[0]) }) {
				once(v1alpha1.ReasonIndexMissing, fmt.Sprintf("a lookup finds rows of %s by %s, which no index starts with, so each reads the whole table; run %s",
					step.Table.TableName, strings.Join(query.Names(step.Table, step.By), " and "), c.source.IndexStatement(step.Table, step.By)))
			}
		}
	}
	for _, name := range rule.Parsed().Parameters {
		for _, origin := range plan.Compared[name] {
			if err := c.checkCollations(ctx, rule, origin.Table, map[string]string{origin.Table.Columns[origin.Column].Name: name}); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeWide(w query.Watch, plan *query.Plan) string {
	missing, table := query.AnyOf(w.Path.Missing), w.Table.TableName
	swept := "all of the rule's keys"
	if !w.Wide() {
		swept = "the rule's keys that have its other parameters"
	}
	if w.Guard {
		return fmt.Sprintf("the parameters come from several tables, so deleting a row of %s, or changing its %s, sweeps %s; "+
			"if that is common, compare all parameters with columns of one table", table, strings.Join(query.Names(w.Table, w.Columns), " or "), swept)
	}
	advice := "if it changes often, join it to a parameter by = and AND alone"
	if len(plan.Unlike) > 0 {
		advice = "give the columns of " + plan.Unlike[0] + " the same type and collation, since that equality is no path"
	}
	return fmt.Sprintf("no path of equalities leads from %s to %s, so a change to it sweeps %s; %s", table, missing, swept, advice)
}
