package check

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
)

// checkPublished names what a publisher's messages may hide from a key.
func (c *checker) checkPublished() {
	stream := c.policy.Spec.Source.Stream
	if stream == nil || stream.Format != v1alpha1.StreamDebezium {
		return
	}
	if !policy.HasMySQL(&c.policy.Spec) {
		c.warn(nil, v1alpha1.ReasonSpellingAssumed, "Debezium's schemas do not show ZEROFILL, BIT(1), or that a BIGINT past 2^63 is UNSIGNED, and it sends "+
			"a date with a zero part as NULL; if a key has such a column, add source.mysql, or set column.propagate.source.type for it")
	}
	for _, rule := range c.fitting {
		table := c.tableOf(rule)
		for _, key := range rule.Templates() {
			for _, name := range key.Columns(table) {
				if i := table.Find(name); i >= 0 && slices.Contains([]row.Kind{row.Date, row.DateTime}, table.Columns[i].Kind) {
					c.warn(rule, v1alpha1.ReasonSpellingAssumed, "Debezium sends a date with a zero part as NULL, so key %q is missed for such a %s; "+
						"keep NO_ZERO_DATE and NO_ZERO_IN_DATE in every session's sql_mode", key, strings.ToUpper(table.Columns[i].Type))
				}
			}
		}
	}
}
