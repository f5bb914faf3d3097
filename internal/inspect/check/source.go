package check

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

const replicaTimeout = 5 * time.Second

func (c *checker) checkSource(ctx context.Context) error {
	warnings, err := c.source.Warnings(ctx)
	for _, warning := range warnings {
		c.warn(nil, warning.Reason, "%s", warning)
	}
	if err != nil {
		return err
	}
	if err := c.source.CheckReadable(ctx, c.rules); err != nil {
		return err
	}
	head, err := c.source.Start(ctx, c.rules)
	if err != nil {
		return err
	}
	if err := c.source.CheckLogged(ctx, c.rules, head.Schema); err != nil {
		return err
	}
	c.tables = head.Schema.Tables()
	if err := c.checkFit(ctx); err != nil {
		return err
	}
	if err := c.checkCascades(ctx, head.Schema); err != nil {
		return err
	}
	c.checkReplicas(ctx, head.Position)
	c.checkPublished()
	for _, rule := range c.fitting {
		if rule.Query != "" {
			err = c.checkPlan(ctx, rule)
		} else {
			err = c.checkCollations(ctx, rule, c.tableOf(rule), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkFit(ctx context.Context) error {
	// The tables that no rule watches are there to suggest a name.
	tables := slices.Clone(c.tables)
	var views []row.TableName
	for _, database := range c.rules.Databases() {
		names, viewNames, err := c.source.TableNames(ctx, database)
		if err != nil {
			return err
		}
		views = append(views, viewNames...)
		for _, name := range names {
			if !c.rules.Watches(name) {
				tables = append(tables, &row.Table{TableName: name})
			}
		}
	}
	for _, rule := range c.rules.Rules() {
		switch misfit := cmp.Or(viewIn(rule, views), rule.Check(tables)); {
		case misfit == nil:
			c.fitting = append(c.fitting, rule)
		case misfit.Reason == v1alpha1.ReasonTableUnreadable && !policy.HasMySQL(&c.policy.Spec): // the source has a warning for all
		case misfit.Stalled:
			c.fail(rule.Name, misfit, misfit.Reason)
		default:
			c.warn(nil, misfit.Reason, "%s", misfit).Rule = rule.Name
		}
	}
	return nil
}

func (c *checker) checkCascades(ctx context.Context, schema source.Schema) error {
	cascades, err := c.source.UnloggedCascades(ctx, schema)
	unlogged := "which this server does not log"
	parents := map[*rules.Rule][]string{}
	for _, cascade := range cascades {
		if cascade.UpToPrimary {
			unlogged = "which this replica does not log unless its primary does"
		}
		for _, change := range cascade.Changes {
			for _, rule := range c.rules.Affected(change.Table, change.Columns) {
				if !rule.Spared(c.tables, change.Table, change.Columns, nil) {
					parents[rule] = append(parents[rule], cascade.Parent.String())
				}
			}
		}
		if !cascade.Readable {
			c.warn(nil, v1alpha1.ReasonGrantMissing, "%s, to which a foreign key refers, cannot be read, so its own parents are unknown, and "+
				"each delete in it sweeps, or under ON UPDATE CASCADE each update; grant the account SELECT on it", cascade.Parent)
		}
	}
	cost := "so unstale finds the rows in snapshots of the last few seconds, and sweeps if it was further behind, as after a restart"
	if c.source.Traits().Published {
		cost = "so each sweeps the rule, provided that the publisher's filter has the parent"
	} else if policy.LookBack(&c.policy.Spec) == 0 {
		cost = "and source.mysql.lookBack is 0s, so each sweeps the keys that the parent's row does not tell; remove that setting"
	}
	for _, rule := range c.fitting {
		if len(parents[rule]) > 0 {
			c.warn(rule, v1alpha1.ReasonUnloggedCascade, "a foreign key passes deletes or key changes in %s on to its rows, %s, %s. "+
				"MySQL 9.6, on the source and on every server that it replicates, needs neither", strings.Join(slices.Compact(parents[rule]), ", "), unlogged, cost)
		}
	}
	return err
}

func (c *checker) checkReplicas(ctx context.Context, head source.Position) {
	waiting, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	if err := c.source.AwaitReplicas(waiting, head); err != nil {
		c.warn(nil, v1alpha1.ReasonReplicaBehind, "a read replica could not be reached, or did not catch up within %s, and second deletes wait for it; "+
			"see SHOW REPLICA STATUS, or under Galera wsrep_local_state_comment, on each, or take it out of readReplicas", replicaTimeout)
	}
}

// checkCollations finds keys that hold a column's text as it is, where the server takes other spellings for the same. For a query,
// parameters has the keys' name for each column.
func (c *checker) checkCollations(ctx context.Context, rule *rules.Rule, table *row.Table, parameters map[string]string) error {
	loose, err := c.source.LooseColumns(ctx, table)
	for _, column := range loose {
		name := column.Name
		if parameters != nil {
			name = parameters[name]
		}
		recased := regexp.MustCompile(`(?i)(lower|upper)\([^)]*` + regexp.QuoteMeta(name))
		for _, key := range rule.Templates() {
			reads := slices.ContainsFunc(key.Columns(c.tableOf(rule)), func(read string) bool { return strings.EqualFold(read, name) })
			if reads && !recased.MatchString(key.String()) {
				c.warn(rule, v1alpha1.ReasonLooseCollation, "column %q has the collation %s, under which Ann and ann find one row, but key %q is deleted "+
					"only as the row spells it; if the application builds it from what a user typed, lower the case there and write #{lower(%s)}",
					column.Name, column.Collation, key, name)
			}
		}
	}
	return err
}
