package change

import (
	"reflect"

	"github.com/unstale/unstale/internal/row"
)

// maxTables bounds what a Tables remembers.
const maxTables = 16384

// Tables remembers each table's name and latest layout, so that a message costs no allocation for them.
type Tables struct {
	byName map[string]*Table
	key    []byte
}

// Table is one of them.
type Table struct {
	Name row.TableName
	// Layout is nil at first. Described is the part of a message from which it was made.
	Layout    *Layout
	Described []byte
}

// Get makes the table if it is new.
func (t *Tables) Get(database, name []byte) *Table {
	t.key = append(append(append(t.key[:0], database...), 0), name...)
	found := t.byName[string(t.key)]
	if found == nil {
		if t.byName == nil || len(t.byName) >= maxTables {
			t.byName = map[string]*Table{}
		}
		found = &Table{Name: row.TableName{Database: string(database), Name: string(name)}}
		t.byName[string(t.key)] = found
	}
	return found
}

// Blank gives a row of that many values that the message has yet to show, in the memory of an earlier one.
func Blank(earlier row.Row, length int) row.Row {
	earlier = earlier[:0]
	for range length {
		earlier = append(earlier, row.Value{State: row.Unreadable})
	}
	return earlier
}

// Describe sets the layout, and keeps the old one's pointer if they are equal.
func (t *Table) Describe(layout *Layout, described []byte) {
	if !reflect.DeepEqual(layout, t.Layout) {
		t.Layout = layout
	}
	t.Described = append(t.Described[:0], described...)
}
