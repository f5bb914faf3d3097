package initpolicy

import (
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
)

// maxDepth is how many foreign keys are followed in a row, and maxJoins how many of one table.
const maxDepth, maxJoins = 3, 12

// link is a foreign key, or a column that is named like one.
type link struct {
	parent                 *table
	columns, parentColumns []int
}

// join is a link whose parent the values hold columns of, or that leads to such a parent.
type join struct {
	link

	held  []string
	joins []*join
}

// parentsOf also takes brand_id for a link to brand or brands, since many schemas declare no foreign keys.
func (m *matcher) parentsOf(ctx context.Context, t *table) ([]link, error) {
	if t.parents != nil {
		return *t.parents, nil
	}
	declared, err := m.server.ForeignKeys(ctx, t.Table)
	var links []link
	for _, key := range declared {
		if i := slices.IndexFunc(m.tables, func(parent *table) bool { return parent.Name == key.Parent }); i >= 0 {
			links = append(links, link{m.tables[i], t.findAll(key.Columns), m.tables[i].findAll(key.ParentColumns)})
		}
	}
	for column, c := range t.Columns {
		words := wordsOf(c.Name)
		if len(words) < 2 || words[len(words)-1] != "id" || slices.ContainsFunc(links, func(l link) bool { return slices.Contains(l.columns, column) }) {
			continue
		}
		for _, parent := range m.tables {
			if parent != t && len(parent.PrimaryKey) == 1 && parent.Columns[parent.PrimaryKey[0]].Kind == c.Kind &&
				slices.Equal(wordsOf(parent.stem), words[:len(words)-1]) {
				links = append(links, link{parent, []int{column}, parent.PrimaryKey})
			}
		}
	}
	links = slices.DeleteFunc(links, func(l link) bool { return !t.keyable(l.columns) || !l.parent.keyable(l.parentColumns) })
	t.parents = new(links[:min(len(links), maxJoins)])
	return *t.parents, err
}

func (t *table) findAll(names []string) (columns []int) {
	for _, name := range names {
		columns = append(columns, t.Find(name))
	}
	return columns
}

// joinsOf follows the links of a table whose rows the samples have. path holds the links that have led there.
func (m *matcher) joinsOf(ctx context.Context, c *candidate, t *table, samples []sample, path []link) (joins []*join, err error) {
	if len(path) == maxDepth || len(samples) == 0 {
		return nil, nil
	}
	links, err := m.parentsOf(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, l := range links {
		parents, err := m.follow(ctx, l, samples)
		if err != nil {
			return nil, err
		}
		j, longer := &join{link: l}, append(slices.Clip(path), l)
		// The row that the key itself names would be found from any table that refers to it, so it speaks for none of them.
		speaks := slices.ContainsFunc(longer[0].columns, func(column int) bool { return !c.hasSlot(column) })
		for column, definition := range l.parent.Columns {
			if slices.Contains(l.parentColumns, column) {
				continue
			}
			texts := columnOf(l.parent, column, parents)
			sure := speaks && c.note(texts) || !speaks && texts.significant(chance, true)
			if (sure || texts.common()) && !texts.repeats(t, samples) || !isText(definition) && c.hasMemberFor(t, l, definition, samples) {
				j.held = append(j.held, terminal.Value(l.parent.Name+"."+definition.Name))
			}
		}
		if j.joins, err = m.joinsOf(ctx, c, l.parent, parents, longer); err != nil {
			return nil, err
		}
		if len(j.held)+len(j.joins) > 0 {
			joins = append(joins, j)
		}
	}
	return joins, nil
}

// follow gives the samples with their rows' parents.
func (m *matcher) follow(ctx context.Context, l link, samples []sample) (parents []sample, err error) {
	tupleOf := func(values row.Row, columns []int) (tuple []string) {
		for _, column := range columns {
			tuple = append(tuple, string(values[column].Text))
		}
		return tuple
	}
	idOf := func(values row.Row, columns []int) string { return fmt.Sprintf("%q", tupleOf(values, columns)) }
	var tuples [][]string
	byID := map[string]row.Row{}
	for _, s := range samples {
		for _, values := range s.rows {
			if _, asked := byID[idOf(values, l.columns)]; !asked && values[l.columns[0]].State == row.Present {
				tuples, byID[idOf(values, l.columns)] = append(tuples, tupleOf(values, l.columns)), nil
			}
		}
	}
	rows, err := l.parent.readWhole(ctx, m.server, l.parentColumns, tuples)
	for _, values := range rows {
		byID[idOf(values, l.parentColumns)] = values
	}
	for _, s := range samples {
		found := sample{key: s.key, value: s.value}
		for _, values := range s.rows {
			if parent := byID[idOf(values, l.columns)]; parent != nil {
				found.rows = append(found.rows, parent)
			}
		}
		if len(found.rows) > 0 {
			parents = append(parents, found)
		}
	}
	return parents, err
}

// common asks less than significant: a needless join costs some deletes, and a missing one leaves keys stale.
func (c columnSample) common() bool {
	hits := 0
	for i := range c.samples {
		if c.hit(i, i, false) {
			hits++
		}
	}
	return !c.isNumber && hits > 0 && 3*hits >= len(c.samples)
}

// repeats says that the child's rows have all the same texts themselves, as an order keeps its customer's name.
func (c columnSample) repeats(child *table, samples []sample) bool {
	own := map[finding]bool{}
	for column := range child.Columns {
		for _, found := range columnOf(child, column, samples).findings() {
			own[found] = true
		}
	}
	return !slices.ContainsFunc(c.findings(), func(found finding) bool { return !own[found] })
}
