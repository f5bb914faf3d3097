package initpolicy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
)

// query is the SELECT behind a candidate with joins. It is empty without any, and for what a query cannot name, such as shards.
func (c *candidate) query() (sql string, held []string) {
	possible, aliases := true, map[string]bool{}
	var selected, lines, conditions []string
	name := func(t *table) (declared, alias string) {
		declared, alias = quoteName(t.Name), t.Name
		for n := 2; aliases[alias]; n++ {
			alias = fmt.Sprint(t.Name, n)
			declared = quoteName(t.Name) + " " + quoteName(alias)
		}
		aliases[alias], selected = true, append(selected, quoteName(alias)+".*")
		possible = possible && len(t.shards) == 1
		return declared, quoteName(alias)
	}
	var walk func(child *table, alias string, joins []*join)
	walk = func(child *table, childAlias string, joins []*join) {
		for _, j := range joins {
			declared, alias := name(j.parent)
			var equalities []string
			for i, column := range j.columns {
				equalities = append(equalities, fmt.Sprintf("%s.%s = %s.%s",
					alias, quoteName(j.parent.Columns[j.parentColumns[i]].Name), childAlias, quoteName(child.Columns[column].Name)))
			}
			lines, held = append(lines, "LEFT JOIN "+declared+" ON "+strings.Join(equalities, " AND ")), append(held, j.held...)
			walk(j.parent, alias, j.joins)
		}
	}
	declared, alias := name(c.table)
	walk(c.table, alias, c.evidence.joins)
	for _, s := range c.slots {
		column := c.table.Columns[s.column].Name
		conditions, possible = append(conditions, fmt.Sprintf("%s.%s = #{%s}", alias, quoteName(column), column)), possible && plainName.MatchString(column)
	}
	if len(conditions) > 0 {
		lines = append(lines, "WHERE "+strings.Join(conditions, " AND "))
	}
	lines = slices.Insert(lines, 0, "SELECT "+strings.Join(selected, ", ")+" FROM "+declared)
	if len(held) == 0 || !possible || slices.ContainsFunc(lines, func(line string) bool { return terminal.Value(line) != line }) {
		return "", held
	}
	return strings.Join(lines, "\n"), held
}

// joinChildren makes one query of a row and its list of children, where the same keys hold both. The query starts from the row,
// since a post without comments has a key too.
func (m *matcher) joinChildren() {
	m.accepted = slices.DeleteFunc(slices.Clone(m.accepted), func(list *candidate) bool {
		for i, j := range list.evidence.joins {
			at := slices.IndexFunc(m.accepted, func(c *candidate) bool {
				return c.by.unique && !list.by.unique && c.table == j.parent && slices.Equal(c.literals, list.literals) &&
					slices.Equal(c.slotColumns(), j.parentColumns) && slices.Equal(list.slotColumns(), j.columns)
			})
			if at >= 0 && len(list.table.shards) == 1 && len(j.parent.shards) == 1 {
				parent, further := m.accepted[at], slices.Delete(slices.Clone(list.evidence.joins), i, i+1)
				held := []string{"rows of " + terminal.Value(list.table.Name)}
				parent.evidence.joins = append(parent.evidence.joins, &join{link{list.table, j.parentColumns, j.columns}, held, further})
				maps.Copy(parent.evidence.found, list.evidence.found)
				return true
			}
		}
		return false
	})
}

func (c *candidate) slotColumns() (columns []int) {
	for _, s := range c.slots {
		columns = append(columns, s.column)
	}
	return columns
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
