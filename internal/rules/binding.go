package rules

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/template"
)

// Binding maps the rows of one definition of a table to keys, in one goroutine.
type Binding struct {
	set   *Set
	table *row.Table
	rules []boundRule
	// watches are those of the queries that read the table.
	watches []boundWatch
	needs   []row.Need
	// spelt lists the columns that keys and `when` read as text.
	spelt []int

	// Buffers, so that a row costs no allocation.
	completed               row.Row
	oldKey, newKey, operand []byte
}

type boundRule struct {
	*Rule

	keys []boundKey
	when *expression.Evaluator
	// relevant lists the columns of which an update must change at least one to count. It is nil if every update counts.
	relevant []int
}

type boundKey struct {
	*Key

	renderer, operandRenderer *template.Renderer
	columns                   []int
	// refreshable says that the key gives a Refresh, which names the row to read again, in place of a delete.
	refreshable bool
	// broken says why the table can give no such key, if it cannot.
	broken string
}

// Bind prepares for the rows of a table. among holds the definitions of the other tables that queries read.
func (s *Set) Bind(t *row.Table, among ...*row.Table) *Binding { return s.bind(t, among, s.tableRules) }

func (s *Set) bind(t *row.Table, among []*row.Table, tableRules []*Rule) *Binding {
	b := s.newBinding(t)
	for _, rule := range tableRules {
		switch {
		case !rule.Watches(t.TableName):
		case rule.query != nil:
			b.bindQuery(rule, among)
		default:
			b.rules = append(b.rules, b.bindRule(rule))
		}
	}
	b.spelt = row.Spelt(b.needs)
	return b
}

func (s *Set) newBinding(t *row.Table) *Binding {
	return &Binding{set: s, table: t, needs: make([]row.Need, len(t.Columns)), completed: make(row.Row, len(t.Columns))}
}

func (b *Binding) bindRule(rule *Rule) boundRule {
	bound := boundRule{Rule: rule}
	relevant := slices.Concat(b.need(rule.Columns, row.Compare), b.need(rule.whenColumns(), row.Spell))
	if rule.when != nil {
		bound.when = rule.when.Bind(b.table)
	}
	for _, key := range rule.emitted() {
		if found := rule.checkColumns(key, b.table); found != nil {
			bound.keys = append(bound.keys, boundKey{Key: key, broken: found.Error()})
			relevant = append(relevant, -1)
			continue
		}
		columns := b.need(key.Columns(b.table), row.Spell)
		ready := boundKey{Key: key, renderer: key.Bind(key.withEach(b.table)), columns: columns}
		if key.operand != nil {
			ready.operandRenderer = key.operand.Bind(key.withEach(b.table))
		}
		if key.Value != nil {
			relevant = append(relevant, b.bindValue(&ready, len(rule.Columns) > 0)...)
		}
		bound.keys = append(bound.keys, ready)
		relevant = append(relevant, ready.columns...)
	}
	// A missing column may have been renamed, and its changes would go unseen, so then every update counts.
	if len(rule.Columns) > 0 && !slices.Contains(relevant, -1) {
		bound.relevant = relevant
	}
	return bound
}

// need asks the source for columns, and returns their indexes: -1 for one that the table lacks.
func (b *Binding) need(names []string, need row.Need) []int {
	indexes := make([]int, len(names))
	for i, name := range names {
		if indexes[i] = b.table.Find(name); indexes[i] >= 0 {
			b.needs[indexes[i]] = max(b.needs[indexes[i]], need)
		}
	}
	return indexes
}

// Needs says, for each column of the table, how much of it Map must be given.
func (b *Binding) Needs() []row.Need { return b.needs }

// Map adds the keys of a changed row to out. before is nil for an insert, and after for a delete. For each rule with a key
// that cannot be told, missed is called once, with a cause that holds no row values.
func (b *Binding) Map(before, after row.Row, out *effect.List, missed func(rule *Rule, cause string)) {
	b.mapSome(before, after, out, missed, nil)
}

// mapSome is Map for the keys that are chosen by the columns which they read, or with nil for all.
func (b *Binding) mapSome(before, after row.Row, out *effect.List, missed func(rule *Rule, cause string), chosen func(columns []int) bool) {
	updated := before != nil && after != nil
	current := after
	if updated {
		current = b.complete(before, after)
	}
	for i := range b.rules {
		rule := &b.rules[i]
		if updated && rule.relevant != nil && !b.changed(rule.relevant, before, after) {
			continue
		}
		if rule.when != nil && !rule.counts(before) && !rule.counts(current) {
			continue
		}
		var cause string
		for k := range rule.keys {
			key := &rule.keys[k]
			if chosen != nil && !chosen(key.columns) {
				continue
			}
			if key.broken != "" {
				cause = key.broken
				continue
			}
			second := current
			if updated && !b.changed(key.columns, before, after) {
				second = nil
			}
			var err error
			if len(key.each) > 0 {
				err = b.emitEach(rule.Rule, key, before, second, out)
			} else {
				err = b.emitKey(rule.Rule, key, before, second, out)
			}
			if err != nil {
				cause = b.cause(key, err, before, current)
			}
		}
		if cause != "" {
			missed(rule.declared(), cause)
		}
	}
	for i := range b.watches {
		if w := &b.watches[i]; chosen == nil || chosen(w.Path.From) {
			b.mapWatch(w, before, after, current, out, missed)
		}
	}
}

func (b *Binding) emitKey(rule *Rule, key *boundKey, before, after row.Row, out *effect.List) error {
	switch {
	case key.refreshable:
		return b.emitRefresh(rule, key, before, after, out)
	case key.action == effect.Delete:
		return b.emit(rule.Index, key.renderer, before, after, out)
	}
	return b.emitEffect(rule.Index, key, before, after, out)
}

// counts says whether the row passes `when`. A row on which the test fails with an error passes.
func (r *boundRule) counts(values row.Row) bool {
	if values == nil {
		return false
	}
	holds, err := r.when.Test(values)
	return holds || err != nil
}

// leftAlone says that an update's new image omits a column because it kept its value. That does not follow for a generated
// column, which a replica computes again.
func (b *Binding) leftAlone(column int, after row.Row) bool {
	return after[column].State == row.Absent && !b.table.Columns[column].Generated
}

// complete fills the gaps in a new row of which the source logs only the changed columns.
func (b *Binding) complete(before, after row.Row) row.Row {
	for _, column := range b.spelt {
		if b.leftAlone(column, after) {
			b.completed[column] = before[column]
		} else {
			b.completed[column] = after[column]
		}
	}
	return b.completed
}

// changed says whether an update may have changed one of the columns.
func (b *Binding) changed(columns []int, before, after row.Row) bool {
	for _, column := range columns {
		was, is := &before[column], &after[column]
		same := was.State == is.State && (is.State == row.Null || is.State == row.Present && bytes.Equal(was.Text, is.Text))
		if !same && !b.leftAlone(column, after) {
			return true
		}
	}
	return false
}

// emit adds the keys of the rows that are not nil. It adds the one that it can tell even if it fails on the other.
func (b *Binding) emit(rule uint16, renderer *template.Renderer, before, after row.Row, out *effect.List) error {
	oldErr, newErr := expression.ErrNull, expression.ErrNull
	if before != nil {
		if b.oldKey, oldErr = renderer.Render(b.oldKey, before); oldErr == nil {
			b.add(rule, b.oldKey, out)
		}
	}
	if after != nil {
		if b.newKey, newErr = renderer.Render(b.newKey, after); newErr == nil && (oldErr != nil || !bytes.Equal(b.oldKey, b.newKey)) {
			b.add(rule, b.newKey, out)
		}
	}
	for _, err := range [...]error{oldErr, newErr} {
		if err != nil && !errors.Is(err, expression.ErrNull) {
			return err
		}
	}
	return nil
}

func (b *Binding) add(rule uint16, key []byte, out *effect.List) {
	if !protected(b.set, key) && (len(b.set.mustStay) == 0 || !b.set.mustStay[string(key)]) {
		out.Add(effect.Delete, rule, key, nil)
	}
}

func (b *Binding) cause(key *boundKey, err error, images ...row.Row) string {
	why := "its expression failed"
	switch {
	case errors.Is(err, expression.ErrUnknown):
		why = b.whyUnknown(key.columns, images...)
	case expression.LimitIn(err) != nil:
		why = expression.LimitIn(err).Error()
	case errors.Is(err, template.ErrTooLong):
		why = template.ErrTooLong.Error()
	case errors.Is(err, errEachTooLarge):
		why = errEachTooLarge.Error()
	}
	return fmt.Sprintf("key %.200q is unknown for a row of %s: %s", key.String(), b.table.TableName, why)
}

func (b *Binding) whyUnknown(columns []int, images ...row.Row) string {
	for _, values := range images {
		for _, column := range columns {
			if values != nil && values[column].State == row.Unreadable {
				return fmt.Sprintf("column %q is too large or cannot be read, or else %s", b.table.Columns[column].Name, b.table.PartialRowAdvice)
			}
		}
	}
	return b.table.PartialRowAdvice
}
