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

// KeyOf returns the texts of a row's primary key.
func (t *Table) KeyOf(values Row) (key [][]byte) {
	for _, column := range t.PrimaryKey {
		key = append(key, values[column].Text)
	}
	return key
}

// Spelt lists the columns that are needed as text.
func Spelt(needs []Need) (columns []int) {
	for i, need := range needs {
		if need == Spell {
			columns = append(columns, i)
		}
	}
	return columns
}

// Known says whether the value is NULL or has its text.
func (v Value) Known() bool { return v.State == Present || v.State == Null }
