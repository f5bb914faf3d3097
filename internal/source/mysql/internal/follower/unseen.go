package follower

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// maxUnseen bounds the tables that unseenCascades tells apart.
const maxUnseen = 4096

// unseenCascades notes which tables have rows deleted or updated while some table's foreign keys are unknown. Once the keys are
// known, that tells whether they may have acted. Its times count the calls of now, and 0 is before the stream began.
type unseenCascades struct {
	noting bool
	time   uint64
	// last holds the latest time of each change, and lastOfAny that of a change which did not fit.
	last      map[parentChange]uint64
	lastOfAny uint64
}

type parentChange struct {
	table   row.TableName
	deleted bool
}

func (u *unseenCascades) now() uint64 {
	u.time++
	return u.time
}

func (u *unseenCascades) note(table row.TableName, deleted bool) {
	change := parentChange{table, deleted}
	switch _, known := u.last[change]; {
	case !u.noting:
	case known || len(u.last) < maxUnseen:
		u.last[change] = u.time
	default:
		u.lastOfAny = u.time
	}
}

// rename lets what was noted follow a table to its new name.
func (u *unseenCascades) rename(r statement.Rename) {
	for _, deleted := range [...]bool{false, true} {
		if _, noted := u.last[parentChange{r.From, deleted}]; noted {
			u.note(r.To, deleted)
		}
	}
}

// missed gives what the changes since a time did along the foreign keys of one catalog, and not along those of an earlier one.
func (u *unseenCascades) missed(before, after *schema.Catalog, since uint64) (missed []source.UnknownRows) {
	for _, parent := range after.Parents() {
		happened := func(deleted bool) bool { return max(u.last[parentChange{parent, deleted}], u.lastOfAny) >= since }
		deleted := happened(true)
		var columns []string
		if t := after.Table(parent); happened(false) {
			columns, deleted = []string{statement.AnyColumn}, deleted || t != nil && t.Versioned
		}
		reported := cascade(before, parent, deleted, columns)
		for _, change := range cascade(after, parent, deleted, columns) {
			if !slices.ContainsFunc(reported, func(r source.UnknownRows) bool { return sameRows(r, change) }) {
				missed = append(missed, change)
			}
		}
	}
	return missed
}

// updateNoting has the rows of all tables passed to us for as long as any table's foreign keys are unknown.
func (f *follower) updateNoting() {
	noting := false
	for _, d := range f.doubts {
		noting = noting || d.keysUnknown
	}
	f.unseen.noting = noting
	f.cursor.stream.AskAgain()
}
