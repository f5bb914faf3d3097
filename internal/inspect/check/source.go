package check

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

const (
	// shortRetention is less than an outage that begins in the evening can last.
	shortRetention  = 12 * time.Hour
	replicaPatience = 5 * time.Second
)

func (c *checker) checkSource(ctx context.Context) error {
	if err := c.checkSettings(ctx); err != nil {
		return err
	}
	if err := c.server.CheckReadable(ctx, c.rules.Databases()); err != nil {
		return err
	}
	head, err := follower.Start(ctx, c.server, c.rules)
	if err != nil {
		return err
	}
	if err := follower.CheckLogged(ctx, c.server, c.rules, head.Catalog); err != nil {
		return err
	}
	c.tables = head.Catalog.Tables()
	if err := c.checkFit(ctx); err != nil {
		return err
	}
	c.checkCascades(head.Catalog)
	c.checkReplicas(ctx, head.Position)
	for _, rule := range c.fitting {
		if err := c.checkCollations(ctx, rule, c.tableOf(rule)); err != nil {
			return err
		}
	}
	return nil
}

// checkSettings is for those under which a syncer runs, but less well. Connect has refused the others.
func (c *checker) checkSettings(ctx context.Context) error {
	partial, err := c.server.Query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name = 'binlog_row_image' AND Value NOT LIKE 'FULL%'"+
		" OR Variable_name = 'binlog_row_value_options' AND Value != ''")
	for _, setting := range partial {
		c.warn(nil, v1alpha1.ReasonPartialRowImages, "the source has %[1]s=%[2]s, so a change may lack a value that a key needs, which costs a sweep; "+
			"unless keys read only primary keys, run SET GLOBAL %[1]s = DEFAULT, and remove it from the server's configuration", setting[0].Text, setting[1].Text)
	}
	if !c.server.ConfirmsVisibility() {
		c.warn(nil, v1alpha1.ReasonVisibilityAssumed, "without GTIDs the source cannot confirm that a change can be read, so every key is deleted twice; "+
			"set gtid_mode=ON and enforce_gtid_consistency=ON")
	}
	if retention, known := c.server.Retention(ctx); known && retention < shortRetention {
		c.warn(nil, v1alpha1.ReasonRetentionAtRisk, "the source keeps binlogs for only %s, and a longer outage sweeps every rule; "+
			"raise binlog_expire_logs_seconds to 86400 or more", retention)
	}
	return err
}

func (c *checker) checkFit(ctx context.Context) error {
	// The tables that no rule watches are there to suggest a name.
	tables := slices.Clone(c.tables)
	for _, database := range c.rules.Databases() {
		names, err := c.server.Query(ctx, "SHOW FULL TABLES FROM "+conn.QuoteName(database)+" WHERE Table_type <> 'VIEW'")
		if err != nil {
			return err
		}
		for _, found := range names {
			if name := (row.TableName{Database: database, Name: string(found[0].Text)}); !c.rules.Watches(name) {
				tables = append(tables, &row.Table{TableName: name})
			}
		}
	}
	for _, rule := range c.rules.Rules() {
		switch misfit := rule.Check(tables); {
		case misfit == nil:
			c.fitting = append(c.fitting, rule)
		case misfit.Stalled:
			c.fail(rule.Name, misfit, misfit.Reason)
		default:
			c.warn(nil, misfit.Reason, "%s", misfit).Rule = rule.Name
		}
	}
	return nil
}

func (c *checker) checkCascades(catalog *schema.Catalog) {
	if c.server.Info().LogsCascades {
		return
	}
	parents := map[*rules.Rule][]string{}
	for _, parent := range catalog.Parents() {
		for _, miss := range follower.Cascades(catalog, parent) {
			for _, rule := range c.rules.Affected(miss.Table, miss.Columns) {
				parents[rule] = append(parents[rule], parent.String())
			}
		}
		if catalog.Table(parent) == nil {
			c.warn(nil, v1alpha1.ReasonGrantMissing, "%s, to which a foreign key refers, cannot be read, so its own parents are unknown, and under "+
				"ON UPDATE CASCADE each of its updates sweeps; grant the account SELECT on it", parent)
		}
	}
	for _, rule := range c.fitting {
		if len(parents[rule]) > 0 {
			c.warn(rule, v1alpha1.ReasonUnloggedCascade, "a foreign key passes deletes or key changes in %s on to its rows, which this server does not log, "+
				"so each sweeps the whole rule; if they are frequent, have the application change the child rows and make the key RESTRICT, or use MySQL 9.6",
				strings.Join(slices.Compact(parents[rule]), ", "))
		}
	}
}

func (c *checker) checkReplicas(ctx context.Context, head conn.Position) {
	waiting, cancel := context.WithTimeout(ctx, replicaPatience)
	defer cancel()
	if err := c.server.AwaitReplicas(waiting, head); err != nil {
		c.warn(nil, v1alpha1.ReasonReplicaBehind, "a read replica could not be reached, or did not catch up within %s, and second deletes wait for it; "+
			"see SHOW REPLICA STATUS on each, or take it out of readReplicas", replicaPatience)
	}
}

// checkCollations finds keys that hold a column's text as it is, where the server takes other spellings for the same.
func (c *checker) checkCollations(ctx context.Context, rule *rules.Rule, table *row.Table) error {
	loose, err := c.server.Query(ctx, "SELECT column_name, collation_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ?"+
		" AND RIGHT(collation_name, 3) = '_ci' AND data_type NOT IN ('enum', 'set') ORDER BY ordinal_position", table.Database, table.Name)
	for _, column := range loose {
		name := string(column[0].Text)
		recased := regexp.MustCompile(`(?i)(lower|upper)\([^)]*` + regexp.QuoteMeta(name))
		for _, key := range rule.Templates() {
			reads := slices.ContainsFunc(key.Columns(table), func(read string) bool { return strings.EqualFold(read, name) })
			if reads && !recased.MatchString(key.String()) {
				c.warn(rule, v1alpha1.ReasonLooseCollation, "column %q has the collation %s, under which Ann and ann find one row, but key %q is deleted "+
					"only as the row spells it; if the application builds it from what a user typed, lower the case there and write #{lower(%[1]s)}",
					name, column[1].Text, key)
			}
		}
	}
	return err
}
