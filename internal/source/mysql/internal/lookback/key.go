package lookback

import (
	"bytes"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Key is a foreign key that acts on deletes, on updates or on both.
type Key struct {
	Definition    statement.ForeignKey
	Parent, Child *Table
	// ParentColumns and Columns index the tables' columns. Each is nil where a definition is unknown.
	ParentColumns, Columns []int
	OnDelete, OnUpdate     statement.Action
	// Alike says that a value of the parent is spelt as the child would spell it, and Exact that equal values have one spelling.
	Alike, Exact bool
}

func join(parent, child *Table, given statement.ForeignKey) {
	k := &Key{
		Definition: given, Parent: parent, Child: child, OnDelete: given.OnDelete, OnUpdate: given.OnUpdate,
		ParentColumns: find(parent.Row, given.ParentColumns), Columns: find(child.Row, given.Columns),
	}
	k.Alike = k.Columns != nil && len(k.Columns) == len(k.ParentColumns)
	k.Exact = k.Alike
	for i := 0; k.Alike && i < len(k.Columns); i++ {
		from, to := parent.Row.Columns[k.ParentColumns[i]], child.Row.Columns[k.Columns[i]]
		k.Alike = speltAlike(from, to)
		k.Exact = k.Exact && k.Alike && to.Kind != row.Text
	}
	parent.Keys, child.ownKeys = append(parent.Keys, k), append(child.ownKeys, k)
}

// find gives nil unless the table has all the columns.
func find(t *row.Table, names []string) (columns []int) {
	for _, name := range names {
		if columns = append(columns, t.Find(name)); t.Find(name) < 0 {
			return nil
		}
	}
	return columns
}

func speltAlike(a, b row.Column) bool {
	switch {
	case a.Unfit != "" || b.Unfit != "" || a.Kind != b.Kind:
		return false
	case a.Kind == row.Text, a.Kind == row.Bytes:
		return a.Charset == b.Charset
	}
	return a.Type == b.Type && a.Unsigned == b.Unsigned && a.Zerofill == b.Zerofill && a.Length == b.Length && a.Scale == b.Scale &&
		slices.Equal(a.Labels, b.Labels)
}

// tellsAll says that the key's own columns are all that the watcher, and the child's children, need of a child's row.
func (k *Key) tellsAll(interest Interest) bool {
	if !k.Exact || interest.Suffice != nil && !interest.Suffice(k.Columns) || k.Child.orderMatters {
		return false
	}
	return !slices.ContainsFunc(k.Child.Keys, func(onward *Key) bool {
		return onward.ParentColumns == nil || !within(onward.ParentColumns, k.Columns)
	})
}

// SetOff says whether a change of a parent's row, which has its table's width, may make the key act.
func (k *Key) SetOff(before, after row.Row) bool { return k.setOff(k.ParentColumns, before, after) }

func (k *Key) setOff(columns []int, before, after row.Row) bool {
	switch {
	case before == nil, slices.ContainsFunc(columns, func(i int) bool { return before[i].State == row.Null }):
		return false
	case after == nil:
		return k.OnDelete != ""
	}
	return k.OnUpdate != "" && (columns == nil || slices.ContainsFunc(columns, func(i int) bool { return changed(before[i], after[i]) }))
}

func changed(before, after row.Value) bool {
	return after.State != row.Absent && (after.State == row.Unreadable || !same(before, after))
}

func same(a, b row.Value) bool { return a.State == b.State && bytes.Equal(a.Text, b.Text) }

// ToChild gives the change that a parent's change makes in any child, of which only the key's Columns are then known. All rows
// have their table's width. It fails if the parent's row does not tell.
func (k *Key) ToChild(before, after row.Row) (childBefore, childAfter row.Row, ok bool) {
	if !k.Exact {
		return nil, nil, false
	}
	childBefore = make(row.Row, len(k.Child.Row.Columns))
	for i, column := range k.ParentColumns {
		if childBefore[k.Columns[i]] = before[column]; !before[column].Known() || after != nil && after[column].State == row.Unreadable {
			return nil, nil, false
		}
	}
	return childBefore, k.act(k.ParentColumns, k.Columns, before, after, childBefore), true
}

// act gives a child's row after the action, or nil if that deletes it. The columns say where the rows have those of the key.
func (k *Key) act(parentColumns, childColumns []int, before, after, child row.Row) row.Row {
	action := k.OnUpdate
	if after == nil {
		if action = k.OnDelete; action == statement.Cascade {
			return nil
		}
	}
	child = slices.Clone(child)
	for i, column := range parentColumns {
		if action == statement.SetNull {
			child[childColumns[i]] = row.Value{State: row.Null}
		} else if changed(before[column], after[column]) {
			child[childColumns[i]] = after[column]
		}
	}
	return child
}
