package judge

import (
	"context"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

// MaxRows is the most rows that are read for one key.
const MaxRows = 20

// tableFacts is what the source tells of a table beside its definition.
type tableFacts struct {
	typed  *row.Table
	unique [][]int
	loose  []source.LooseColumn
}

func (j *Judge) factsOf(ctx context.Context, key *rules.Key, table *row.Table) (*tableFacts, error) {
	if known := j.facts[table]; known != nil {
		return known, nil
	}
	facts := new(tableFacts)
	err := j.read(ctx, key, func() error {
		indexes, err := j.Database.Indexes(ctx, table)
		if err != nil {
			return err
		}
		for _, index := range indexes {
			if index.Unique {
				facts.unique = append(facts.unique, index.Columns)
			}
		}
		if facts.loose, err = j.Database.LooseColumns(ctx, table); err != nil {
			return err
		}
		facts.typed, err = j.Database.Refine(ctx, table)
		return err
	})
	if err != nil {
		return nil, err
	}
	j.facts[table] = facts
	return facts, nil
}

// namesOneRow says whether the columns have all those of a unique index.
func (f *tableFacts) namesOneRow(columns []int) bool {
	return slices.ContainsFunc(f.unique, func(index []int) bool {
		return !slices.ContainsFunc(index, func(column int) bool { return !slices.Contains(columns, column) })
	})
}

// finds says whether the server finds a row by a clue, which it does not if the key has changed the case of a text that it heeds.
func (f *tableFacts) finds(clue rules.Clue, column int) bool {
	return !clue.Recased || slices.ContainsFunc(f.loose, func(c source.LooseColumn) bool { return c.Name == f.typed.Columns[column].Name })
}

// match gives the columns of the table that the clues have values for.
func (f *tableFacts) match(clues []rules.Clue) (columns []int, values []string) {
	for _, clue := range clues {
		if column := f.typed.Find(clue.Definition.Name); !clue.Each && column >= 0 && f.finds(clue, column) {
			columns, values = append(columns, column), append(values, clue.Text)
		}
	}
	return columns, values
}

// judgeRows is for a rule on a table. It leaves without an opinion the origins whose value is to be matched with their row.
func (j *Judge) judgeRows(ctx context.Context, origins []*Origin, thorough bool) {
	for _, table := range origins[0].Tables(j.Tables) {
		facts, err := j.factsOf(ctx, origins[0].Key, table)
		if err != nil {
			settle(origins, unread(err))
			return
		}
		j.findRows(ctx, facts, origins, thorough)
	}
	for _, o := range origins {
		switch {
		case o.Verdict != "":
		case len(o.Rows) == 0 && o.single && o.whole:
			o.Opinion = withoutRow(o)
		case unreadable(o.entry) != "":
			o.Opinion = unjudged(unreadable(o.entry))
		case o.Key.Value != nil:
			o.Opinion = j.judgeDeclared(ctx, o)
		case len(o.Rows) == 1 && o.single:
			o.result = &source.Result{Columns: o.Rows[0].Table.Columns, Rows: []row.Row{o.Rows[0].Values}}
		default:
			o.Opinion = unjudged(whyNoRow(o))
		}
	}
}

const whyNoPage = `the key holds a value from "each", such as a page's number, and nothing says which rows go with that value`

func whyNoRow(o *Origin) string {
	switch {
	case o.single && len(o.Rows) == 0:
		return "no row gives the key now, and the key does not tell all of its row's values"
	case !o.whole && !o.single:
		return "the key does not tell which row it comes from"
	case slices.ContainsFunc(o.Clues, func(c rules.Clue) bool { return c.Each }):
		return whyNoPage
	}
	return "several rows can give the key; give the rule the query behind its value"
}

// findRows asks for all keys at once where each names one row, and else for one key at a time.
func (j *Judge) findRows(ctx context.Context, facts *tableFacts, origins []*Origin, thorough bool) {
	var together, alone []*Origin
	var batchBy []int
	for i, o := range origins {
		by, _ := facts.match(o.Clues)
		o.single = facts.namesOneRow(by)
		o.whole = o.whole && len(by) == len(slices.DeleteFunc(slices.Clone(o.Clues), func(c rules.Clue) bool { return c.Each }))
		switch {
		case o.Verdict != "" || len(by) == 0:
		case o.single && (together == nil || slices.Equal(by, batchBy)):
			together, batchBy = append(together, o), by
		case o.single || o.Key.Value != nil || thorough && i == 0:
			alone = append(alone, o)
		}
	}
	if len(together) > 1 {
		err := j.find(ctx, facts, together)
		// Only the server knows which other spellings of a text it takes for the same.
		exact := err == nil && !slices.ContainsFunc(batchBy, func(column int) bool { return facts.typed.Columns[column].Kind != row.Integer })
		together = slices.DeleteFunc(together, func(o *Origin) bool { return exact || len(o.Rows) > 0 })
	}
	for _, o := range slices.Concat(together, alone) {
		if err := j.find(ctx, facts, []*Origin{o}); err != nil {
			o.Opinion = unread(err)
		}
	}
}

func (j *Judge) find(ctx context.Context, facts *tableFacts, origins []*Origin) error {
	table := facts.typed
	m := source.Match{Table: table, Limit: max(len(origins), MaxRows)}
	for column := range table.Columns {
		m.Columns = append(m.Columns, column)
	}
	for _, o := range origins {
		var values []string
		m.By, values = facts.match(o.Clues)
		m.Values = append(m.Values, values)
	}
	render := origins[0].Renderer(table)
	return j.read(ctx, origins[0].Key, func() error {
		_, rows, err := j.Database.Find(ctx, m)
		if err != nil {
			return err
		}
		for values := range rows {
			for _, o := range origins {
				key, err := render(values, o.Clues)
				respelt := err == nil && key != o.key && len(origins) == 1 && o.whole
				if respelt {
					o.Respelt = key
				}
				if respelt || err == nil && key == o.key {
					o.Rows = append(o.Rows, Row{table, slices.Clone(values)})
				}
			}
		}
		return nil
	})
}
