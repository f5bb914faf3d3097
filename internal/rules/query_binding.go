package rules

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/query"
)

// boundWatch is one watch of a query on a Binding's table.
type boundWatch struct {
	query.Watch

	rule *Rule
	// broken, unless empty, is the cause for which every change sweeps the rule.
	broken string
	// keys is set if the path has no steps, and else id is its ID as text.
	keys *PathKeys
	id   []byte
	// tuple is a buffer.
	tuple row.Row
}

func (b *Binding) bindQuery(rule *Rule, tables []*row.Table) {
	// The plan must be for the very definition with which rows are read. An equal one has its plan already.
	if !slices.ContainsFunc(tables, func(t *row.Table) bool { return t.TableName == b.table.TableName && reflect.DeepEqual(t, b.table) }) {
		tables = append([]*row.Table{b.table}, tables...)
	}
	if misfit := rule.Check(tables); misfit != nil {
		b.watches = append(b.watches, boundWatch{Watch: query.Watch{Path: &query.Path{}}, rule: rule, broken: misfit.Error()})
		return
	}
	for _, w := range rule.Plan(tables).Watches {
		if w.Table.TableName != b.table.TableName {
			continue
		}
		bound := boundWatch{Watch: w, rule: rule, id: []byte(strconv.Itoa(w.Path.ID)), tuple: make(row.Row, len(w.Path.From))}
		if len(w.Path.Steps) == 0 {
			bound.keys = b.set.BindPath(rule, w.Path)
		}
		b.need(query.Names(w.Table, w.Columns), row.Compare)
		b.need(query.Names(w.Table, slices.Concat(w.Path.From, w.Tests.Columns())), row.Spell)
		b.watches = append(b.watches, bound)
	}
}

// mapWatch takes current in place of after for all but telling what has changed.
func (b *Binding) mapWatch(w *boundWatch, before, after, current row.Row, out *effect.List, missed func(*Rule, string)) {
	if w.broken != "" {
		missed(w.rule, w.broken)
		return
	}
	if before != nil && after != nil && !b.changed(w.Columns, before, after) {
		return
	}
	if w.Guard {
		current = nil
	}
	followed := false
	for _, values := range [...]row.Row{before, current} {
		if values == nil || !w.Tests.MayPass(values) || !w.take(values) {
			continue
		}
		if slices.ContainsFunc(w.tuple, func(v row.Value) bool { return !v.Known() }) {
			missed(w.rule, fmt.Sprintf("the way to the query's parameters is unknown for a row of %s: %s", b.table.TableName, b.whyUnknown(w.Path.From, values)))
			continue
		}
		b.newKey = b.newKey[:0]
		for _, value := range w.tuple {
			b.newKey = effect.AppendPart(b.newKey, value.Text)
		}
		switch {
		case followed && bytes.Equal(b.oldKey, b.newKey):
		case w.keys != nil:
			w.keys.Map(w.tuple, out, missed)
		default:
			out.Add(effect.LookUp, w.rule.Index, b.newKey, w.id)
		}
		followed, b.oldKey, b.newKey = true, b.newKey, b.oldKey
	}
}

// take fills the tuple from a row. It fails on a NULL, which is equal to nothing.
func (w *boundWatch) take(values row.Row) bool {
	for i, column := range w.Path.From {
		if w.tuple[i] = values[column]; w.tuple[i].State == row.Null {
			return false
		}
	}
	return true
}

// PathKeys turns the last tuples of a path into keys, in one goroutine.
type PathKeys struct {
	rule *Rule
	path *query.Path
	// binding is nil if the path lacks some parameter. cause is then that of the sweep.
	binding *Binding
	cause   string

	parameters row.Row
	packed     []byte
}

// BindPath prepares for a path of the rule's plan.
func (s *Set) BindPath(rule *Rule, path *query.Path) *PathKeys {
	k := &PathKeys{rule: rule, path: path, parameters: make(row.Row, len(path.Parameters))}
	if len(path.Missing) > 0 {
		k.cause = fmt.Sprintf("a row of %s changed, and no path of equalities leads from it to %s", path.Start, query.AnyOf(path.Missing))
		return k
	}
	k.binding = s.newBinding(&row.Table{TableName: parameterTable, Columns: path.Parameters})
	k.binding.rules = []boundRule{k.binding.bindRule(rule)}
	return k
}

// Map adds the keys of a tuple to out. If the path gives only some parameters, it asks for a sweep of the keys that have those.
func (k *PathKeys) Map(tuple row.Row, out *effect.List, missed func(rule *Rule, cause string)) {
	for i, place := range k.path.Places {
		k.parameters[i] = tuple[place]
	}
	if k.binding != nil {
		k.binding.Map(nil, k.parameters, out, missed)
		return
	}
	k.packed = k.packed[:0]
	for i, value := range k.parameters {
		k.packed = effect.AppendPart(effect.AppendPart(k.packed, k.path.Parameters[i].Name), value.Text)
	}
	if len(k.packed) == 0 || len(k.packed) > maxParameterBytes {
		missed(k.rule, k.cause)
	} else {
		out.Add(effect.SweepSome, k.rule.Index, k.packed, []byte(k.cause))
	}
}
