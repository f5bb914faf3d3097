package row

import (
	"slices"
	"strings"
)

// Find returns the index of the named column, or -1. It ignores case. A nil table has no columns.
func (t *Table) Find(column string) int {
	if t == nil {
		return -1
	}
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, column) })
}

// Names lists the table's columns.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Known says whether the value is NULL or has its text.
func (v Value) Known() bool { return v.State == Present || v.State == Null }
