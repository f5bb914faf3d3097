package stream

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// maxRoutes bounds the tables that a follower remembers.
const maxRoutes = 16384

// route says what a table's rows are needed for, under one catalog.
type route struct {
	watched bool
	// onDelete and onAnyUpdate are what foreign keys may do, unseen by the publisher.
	onDelete, onAnyUpdate []source.UnknownRows
	// binding is for the latest layout.
	binding *binding
}

func (f *follower) route(name row.TableName) *route {
	r := f.routes[name]
	if r == nil {
		r = &route{watched: f.watcher.Watches(name), onDelete: f.cascades(name, true), onAnyUpdate: f.cascades(name, false, mysql.AnyColumn)}
		if len(f.routes) >= maxRoutes {
			clear(f.routes)
		}
		f.routes[name] = r
	}
	return r
}

func (f *follower) cascades(parent row.TableName, deleted bool, columns ...string) []source.UnknownRows {
	if database := f.source.database; database != nil && database.LogsCascades() {
		return nil
	}
	changes := f.known.catalog.Cascades(parent, deleted, columns...)
	for i, c := range changes {
		changes[i].Cause = fmt.Sprintf("a foreign key may have passed a change of %s on to %s, which the publisher cannot see", parent, c.Table)
	}
	return changes
}

// binding turns the rows of one layout into those of the table's definition.
type binding struct {
	layout *change.Layout
	// needs and onUpdate are indexed like the layout's fields.
	needs    []row.Need
	onUpdate [][]source.UnknownRows
	columns  []boundColumn
	each     func(before, after row.Row) error

	// Buffers, so that a row costs no allocation.
	before, after row.Row
	text          []byte
}

type boundColumn struct {
	index, field int
	// spell is nil for a column that is only compared.
	spell change.Speller
}

// Rows is called for the table of the latest Change.
func (f *follower) Rows(layout *change.Layout) ([]row.Need, func(before, after row.Row) error, error) {
	name := f.current.Table
	if b := f.route(name).binding; b != nil && b.layout == layout {
		return b.needs, b.each, nil
	}
	if err := f.meet(name, layout); err != nil {
		return nil, nil, err
	}
	r := f.route(name)
	r.binding = f.bind(name, r, layout)
	return r.binding.needs, r.binding.each, nil
}

// meet sees to it that the definitions have all that a layout shows.
func (f *follower) meet(name row.TableName, layout *change.Layout) error {
	if !f.watcher.Watches(name) {
		return nil
	}
	if f.source.database == nil {
		columns := make([]mysql.Declaration, len(layout.Fields))
		for i, field := range layout.Fields {
			columns[i] = declarationOf(field)
		}
		return f.adopt(f.known.catalog.Learn(name, columns, layout.PrimaryKey, layout.Whole))
	}
	table := f.known.watched(name)
	if slices.ContainsFunc(layout.Fields, func(field change.Field) bool { return table.Find(field.Name) < 0 }) {
		return f.rereadNow()
	}
	return nil
}

func declarationOf(field change.Field) mysql.Declaration {
	return mysql.Declaration{Name: field.Name, Type: field.Type, Assumed: field.Assumed}
}

func (f *follower) bind(name row.TableName, r *route, layout *change.Layout) *binding {
	b := &binding{layout: layout, needs: make([]row.Need, len(layout.Fields))}
	if len(r.onAnyUpdate) > 0 {
		for i, field := range layout.Fields {
			if b.onUpdate = append(b.onUpdate, f.cascades(name, false, field.Name)); len(b.onUpdate[i]) > 0 {
				b.needs[i] = row.Compare
			}
		}
	}
	pass := func(_, _ row.Row) error { return nil }
	if table := f.known.watched(name); table != nil && table.Unread == "" {
		pass = f.bindColumns(b, table)
	} else if r.watched {
		unknown := source.UnknownRows{Table: name, Cause: fmt.Sprintf("rows of %s were published, and source.mysql does not show that table", name)}
		pass = func(_, _ row.Row) error { return f.watcher.Unknown(unknown) }
	}
	b.each = func(before, after row.Row) error {
		for i, changes := range b.onUpdate {
			if len(changes) > 0 && before != nil && after != nil && differ(before[i], after[i]) {
				if err := f.reportCascade(changes); err != nil {
					return err
				}
			}
		}
		return pass(before, after)
	}
	return b
}

func differ(a, b row.Value) bool {
	return !a.Known() || a.State != b.State || !bytes.Equal(a.Text, b.Text)
}

// bindColumns leaves a column that the layout lacks unreadable. It may have been filtered out, so it must not pass for unchanged.
func (f *follower) bindColumns(b *binding, table *row.Table) func(before, after row.Row) error {
	if joiner, ok := f.watcher.(source.Joiner); ok && joiner.Joins(table.TableName) {
		joiner.Among(f.known.tables)
	}
	needs, each := f.watcher.Bind(table)
	b.before, b.after = change.Blank(nil, len(needs)), change.Blank(nil, len(needs))
	for index, need := range needs {
		column := table.Columns[index]
		i := slices.IndexFunc(b.layout.Fields, func(field change.Field) bool { return strings.EqualFold(field.Name, column.Name) })
		if need == row.Skip || i < 0 {
			continue
		}
		bound, field := boundColumn{index: index, field: i}, b.layout.Fields[i]
		if b.needs[i] = need; need == row.Spell {
			bound.spell = f.format.Speller(field, declarationOf(field).Column(), column)
		}
		b.columns = append(b.columns, bound)
	}
	return func(before, after row.Row) error {
		b.text = b.text[:0]
		return each(b.convert(before, b.before), b.convert(after, b.after))
	}
}

func (b *binding) convert(published, into row.Row) row.Row {
	if published == nil {
		return nil
	}
	for _, c := range b.columns {
		value, ok := published[c.field], true
		switch start := len(b.text); {
		case value.State != row.Present:
		case c.spell == nil:
			// Two values that were garbled can look alike.
			ok = !bytes.Contains(value.Text, []byte(string(utf8.RuneError)))
		default:
			b.text, ok = c.spell(b.text, value.Text)
			value.Text = b.text[start:]
		}
		if into[c.index] = value; !ok {
			into[c.index] = row.Value{State: row.Unreadable}
		}
	}
	return into
}
