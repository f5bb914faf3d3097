package rules

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/rules/template"
)

// Producer is a template that can have given a key.
type Producer struct {
	// Rule is the policy's, also for the key of a lookup.
	Rule *Rule
	Key  *Key
	// Sure is false for a key that may as well be somebody else's, as user:ann:cart is for user:#{name}.
	Sure bool

	form form
}

// Producers returns the templates that the key fits. Those that it surely comes from hide the others. It ignores protect.
func (p *Patterns) Producers(key string) (producers []Producer) {
	for _, byRule := range [][][]form{p.forms, p.effectForms} {
		for i, forms := range byRule {
			for j := range forms {
				f, rule := &forms[j], p.set.rules[i]
				if f.allows(key) && !slices.ContainsFunc(producers, func(known Producer) bool { return known.Key == f.Key }) {
					producers = append(producers, Producer{rule, f.Key, f.identifies(key) || rule.Sweep.OwnsPattern && f.Findable, *f})
				}
			}
		}
	}
	if slices.ContainsFunc(producers, func(p Producer) bool { return p.Sure }) {
		return slices.DeleteFunc(producers, func(p Producer) bool { return !p.Sure })
	}
	return producers
}

// Action is the verb as the policy spells it.
func (k *Key) Action() string { return k.action.String() }

// NamesKey is false for the channel of a publish.
func (k *Key) NamesKey() bool { return k.action != effect.Publish }

// Prefix is the text with which all of the template's keys start.
func (k *Key) Prefix() string { return k.prefix }

// Deletes says that a change removes the very key that the template gives.
func (p Producer) Deletes() bool { return p.Key.action == effect.Delete }

// Tables are those whose rows give the key. A rule with a query has none.
func (p Producer) Tables(tables []*row.Table) []*row.Table {
	if p.form.rule.query != nil {
		return nil
	}
	return p.form.rule.among(tables)
}

// Clue is what a key tells of one column of its row, one parameter of its query, or one entry of its rule's each.
type Clue struct {
	template.Piece

	Definition row.Column
	Each       bool
}

// Clues reads a key of a producer that Deletes. whole says that every placeholder has given a clue.
func (p Producer) Clues(key string) (clues []Clue, whole bool) {
	table := p.Key.withEach(p.form.table)
	texts, unique := pattern.Split(p.form.possible, key)
	if !unique {
		texts, unique = pattern.Split(p.form.unambiguous, key)
	}
	if !unique || len(texts) != len(p.Key.Literals()) {
		return nil, false
	}
	pieces, whole := p.Key.Reverse(table, texts)
	for _, piece := range pieces {
		column := table.Columns[piece.Column]
		clues = append(clues, Clue{piece, column, column.Domain != nil})
	}
	return clues, whole
}

// Renderer gives the keys of a table's rows, with the values of each that the clues have.
func (p Producer) Renderer(table *row.Table) func(row.Row, []Clue) (string, error) {
	renderer := p.Key.Bind(p.Key.withEach(table))
	return func(values row.Row, clues []Clue) (string, error) {
		values = slices.Clip(values)
		for _, column := range p.Key.each {
			var listed row.Value
			if i := slices.IndexFunc(clues, func(c Clue) bool { return c.Each && c.Definition.Name == column.Name }); i >= 0 {
				listed = row.Value{Text: []byte(clues[i].Text), State: row.Present}
			}
			values = append(values, listed)
		}
		key, err := renderer.Render(nil, values)
		return string(key), err
	}
}

// Counts is false for a row that fails the rule's when.
func (p Producer) Counts(table *row.Table, values row.Row) bool {
	if p.form.rule.when == nil {
		return true
	}
	holds, err := p.form.rule.when.Bind(table).Test(values)
	return holds || err != nil
}

// Heeds says whether an update of the column of the key's own table deletes the key.
func (p Producer) Heeds(column string) bool {
	return p.form.rule.query != nil || p.form.rule.owner != nil || p.form.rule.dependsOn(column)
}
